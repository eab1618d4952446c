from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from melonnet import MLPClassifier, MLPRegressor

SCRIPT = "<script>alert(1)</script>"


class Case(NamedTuple):
    """A fitted estimator, and rows that it never saw."""

    estimator: Any
    X: Any
    y: Any


@pytest.fixture(scope="session")
def cases():
    """A small model of each task, on a table of awkward names, a date, text and gaps."""
    random, rows = np.random.default_rng(0), 600
    X = pd.DataFrame(
        {
            "$x^$": random.normal(size=rows),
            SCRIPT: random.choice(["_low", "$hi^$", "中"], rows),
            "_noise": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "when": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        }
    )
    amount = 3 * X["$x^$"] + 2 * (X[SCRIPT] == "_low") + random.normal(0, 0.7, rows)
    weekend = X["when"].dt.day_of_week >= 5
    grade = pd.cut(amount, [-np.inf, -1, 2, np.inf], labels=["_a", "$b^$", SCRIPT]).astype(str)
    targets = {
        "regression": amount.rename("$y^$"),
        "several": pd.DataFrame({"_amount": amount, "sales": 100 + 50 * weekend}),
        "binary": (amount > 0).map({False: "$no^$", True: "_yes"}).rename("ripe"),
        "multiclass": grade.rename("grade"),
        "one-hot": pd.get_dummies(grade, dtype=int),
        "multilabel": pd.DataFrame({"_big": amount > 0, "$rest^$": weekend}).astype(int),
    }
    fitted = {}
    for task, y in targets.items():
        kind = MLPRegressor if task in ("regression", "several") else MLPClassifier
        estimator = kind(16, n_networks=2, max_iter=40, n_jobs=1).fit(X[:400], y[:400])
        fitted[task] = Case(estimator, X[400:], y[400:])
    return fitted


@pytest.fixture
def pyplot():
    plt.switch_backend("agg")
    yield plt
    plt.close("all")
