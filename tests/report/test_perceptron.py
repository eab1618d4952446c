"""The report on a perceptron."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from melonnet import MelonError, Perceptron, write_report
from melonnet.report import figures
from melonnet.report.sections.perceptron import perceptron_section, unscaled_weights

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
CORNERS = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"mass": random.normal(5000, 300, 150), "skin": random.choice(["dull", "glossy"], 150)}
    )
    return X, X["mass"] + 200 * (X["skin"] == "dull")


def test_the_equation_is_the_one_that_was_learned():
    estimator = Perceptron().fit(CORNERS, ["no", "no", "no", "yes"])
    verdict, rule, *_ = perceptron_section(estimator.model_).blocks
    (a, b), theta = estimator.coef_[0], -estimator.intercept_[0]
    assert rule == f"It answers “yes” where {a:g} × a + {b:g} × b > {theta:g}, and otherwise “no”."
    assert verdict.text.startswith("A line separates the classes")
    assert not verdict.is_warning


def test_xor_is_called_inseparable():
    verdict = perceptron_section(Perceptron().fit(CORNERS, [0, 1, 1, 0]).model_).blocks[0]
    assert "no line separates" in verdict.text
    assert verdict.is_warning


def test_weights_are_in_the_tables_own_units(table):
    X, size = table
    estimator = Perceptron().fit(X, pd.qcut(size, 3, labels=False))
    names, weights, thresholds = unscaled_weights(estimator.model_)
    assert names == ["mass", "[skin = dull]", "[skin = glossy]"]
    assert_allclose(
        pd.get_dummies(X).to_numpy(float) @ weights - thresholds,
        estimator.decision_function(X),
        atol=1e-8,
    )


def test_nothing_on_the_page_needs_probabilities(table, tmp_path):
    (X, size), page = table, tmp_path / "report.html"
    y = size > 5100
    estimator = Perceptron().fit(X[:100], y[:100])
    write_report(estimator, X[100:], y[100:], page)
    text = page.read_text(encoding="utf-8")
    assert f"is right {estimator.score(X[100:], y[100:]):.1%}".replace(".0%", "") in text
    assert "fall in accuracy" in text
    assert not [word for word in ("probabilit", "chance", "log loss", "AUC") if word in text]
    with pytest.raises(MelonError, match="a perceptron gives none"):
        figures.plot_roc(estimator, X[100:], y[100:])
