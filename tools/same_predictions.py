"""Check that a refactoring changed no prediction, by making small fits with two copies of the code.

    PYTHONPATH=OTHER/src python tools/same_predictions.py before.npz
    python tools/same_predictions.py after.npz --like before.npz

It uses only what users can, so the other copy may be an earlier release.
"""

import argparse
import io
import json
import sys
import tempfile
import time
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import melonnet
from melonnet import MLPClassifier, MLPRegressor, Perceptron
from melonnet.cli import main as command_line


def table(rows):
    random = np.random.default_rng(rows)
    X = pd.DataFrame(random.uniform(-1, 1, (rows, 3)).round(3), columns=["a", "b", "c"])
    X["kind"] = random.choice(["red", "green", "blue"], rows)
    y = np.sin(3 * X.a) + X.b * X.c + (X.kind == "red") + random.normal(0, 0.2, rows)
    X.loc[::17, "b"] = np.nan
    return X, y.rename("y")


def outputs(model, X):
    if isinstance(model, Perceptron):
        return model.decision_function(X)
    if isinstance(model, MLPClassifier):
        return model.predict_proba(X)
    found = [model.predict(X)]
    with suppress(melonnet.MelonError):
        found += model.predict_interval(X, 0.8)
    return np.array(found)


def fit(kind, rows=120, target=lambda y: y, inputs=lambda X: X, given=None, calls=("fit",), **kw):
    X, y = table(rows)
    model = kind(**kw, **({} if kind is Perceptron else {"n_jobs": 1}))
    for call in calls:
        getattr(model, call)(inputs(X), target(y), **(given or {}))
    return outputs(model, inputs(X))


def command(*options, rows=150, extra=lambda X: {}):
    X, y = table(rows)
    with tempfile.TemporaryDirectory() as folder:
        data, saved, printed = Path(folder, "t.csv"), Path(folder, "t.melon"), io.StringIO()
        X.assign(**extra(X), y=y).to_csv(data, index=False)
        arguments = ["fit", str(data), "--target", "y", "--out", str(saved), "--jobs", "1"]
        with redirect_stdout(printed), redirect_stderr(io.StringIO()), suppress(SystemExit):
            command_line([*arguments, "--json", *options])
        scores = json.loads(printed.getvalue())["test"]["scores"]["y"]
        predicted = outputs(melonnet.load(saved), pd.read_csv(data).head(200))
        return np.append(predicted, [each["value"] for each in scores.values()])


def compared():
    found = melonnet.compare(*table(60), hidden=[2, 4], max_iter=10, n_jobs=1)
    return found[["r2", "training_r2", "error"]].to_numpy()


def numbers(X):
    return X[["a", "c"]]


def classes(y):
    return np.digitize(y, [0, 0.8])


regress, classify = partial(fit, MLPRegressor), partial(fit, MLPClassifier, target=classes)
small = partial(regress, hidden_layer_sizes=6, max_iter=30)
QUICK = "--hidden", "6", "--epochs", "10"
CASES = {
    "default": regress,
    "default, 30 rows": partial(regress, rows=30),
    "default, skewed": partial(regress, target=lambda y: np.exp(1.5 * y)),
    "default, floor": partial(regress, target=lambda y: y.clip(0)),
    "default, design": partial(regress, rows=40, inputs=lambda X: numbers(X).round()),
    "default, copies": partial(regress, inputs=lambda X: X.iloc[np.arange(len(X)) // 3]),
    "default, ordered": partial(regress, split="ordered"),
    "default, groups": partial(regress, given={"groups": np.arange(120) // 4}),
    "default, weights": partial(regress, given={"sample_weight": np.arange(120) % 3}),
    "several targets": partial(regress, target=lambda y: np.c_[y, y**2]),
    "multiclass": classify,
    "binary, balanced": partial(classify, target=lambda y: y > 1, class_weight="balanced"),
    "multilabel": partial(classify, target=lambda y: np.c_[y > 0, y > 1].astype(int), max_iter=20),
    "named": small,
    "named, 30 rows": partial(small, rows=30),
    "named, one": partial(small, n_networks=1),
    "named, X_val": partial(small, given=dict(zip(("X_val", "y_val"), table(40), strict=True))),
    "named, several targets": partial(small, target=lambda y: np.c_[y, y**2]),
    **{name: partial(small, solver=name) for name in ("sgd", "lbfgs", "lm", "bayes", "anneal")},
    "genetic start": partial(small, start="ga", n_networks=1),
    "poisson": partial(small, loss="poisson", target=lambda y: np.exp(y).round()),
    "huber, log": partial(small, loss="huber", target_scale="log", target=np.exp),
    "scikit-learn's": partial(regress, preprocess=None, inputs=numbers, max_iter=20),
    "warm start": partial(small, warm_start=True, calls=("fit", "fit")),
    "partial_fit": partial(classify, calls=("partial_fit",) * 3),
    "perceptron": partial(fit, Perceptron, target=classes, max_iter=20, shuffle=True),
    "command": partial(command, *QUICK),
    "command, groups": partial(
        command, *QUICK, "--group", "lot", extra=lambda X: {"lot": X.index // 5}
    ),
    "command, time": partial(
        command,
        *QUICK,
        "--time",
        "day",
        extra=lambda X: {"day": pd.date_range("2020", periods=150)},
    ),
    "command, stream": partial(command, "--hidden", "4", "--epochs", "1", "--stream", rows=130_000),
    "compare": compared,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="Where to save the predictions.")
    parser.add_argument("--like", help="Saved predictions that these should equal.")
    parser.add_argument("--only", default="", help="Run the cases whose names hold this.")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    earlier, found, differing = options.like and np.load(options.like), {}, 0
    for name in (name for name in CASES if options.only in name):
        started = time.process_time()
        found[name] = CASES[name]()
        is_same = not earlier or np.allclose(
            earlier[name], found[name], rtol=1e-12, atol=0, equal_nan=True
        )
        differing += not is_same
        print(f"{name:24} {time.process_time() - started:6.2f} s  {'' if is_same else 'DIFFERS'}")
    np.savez(options.out, **found)
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
