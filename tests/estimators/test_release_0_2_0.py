"""Estimators that release 0.2.0 pickled must open for ever. Never remake the files."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).with_name("release_0_2_0")
EXPECTED = json.loads((HERE / "expected.json").read_text())
TABLE = pd.read_csv(HERE / "rows.csv")
X = TABLE[["weight", "heat", "skin"]]


def unpickle(name):
    return pickle.loads((HERE / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("default", "predict"),
        ("regressor", "predict"),
        ("warm", "predict"),
        ("classifier", "predict_proba"),
        ("perceptron", "decision_function"),
    ],
)
def test_predictions_are_as_they_were(name, method):
    estimator = unpickle(name)
    np.testing.assert_allclose(getattr(estimator, method)(X)[:5], EXPECTED[name], atol=1e-5)
    assert list(estimator.feature_names_in_) == list(X)
    assert estimator.get_params().keys() == type(estimator)().get_params().keys()


def test_intervals_settings_and_history_are_whole():
    regressor, classifier = unpickle("regressor"), unpickle("classifier")
    bounds = np.array(regressor.predict_interval(X, 0.8))[:, :5]
    np.testing.assert_allclose(bounds, EXPECTED["regressor_interval"], atol=1e-5)
    assert (classifier.hidden_layer_sizes, classifier.max_iter) == (6, 40)
    assert list(classifier.classes_) == ["a", "b", "c"]
    assert classifier.history_["kept"].sum() == 2


def test_training_continues_as_it_would_have():
    warm = unpickle("warm").fit(X, TABLE["sugar"])
    np.testing.assert_allclose(warm.predict(X)[:5], EXPECTED["warm_continued"], atol=1e-4)
    perceptron = unpickle("perceptron").partial_fit(X, TABLE["ripe"])
    net_inputs = perceptron.decision_function(X)[:5]
    np.testing.assert_allclose(net_inputs, EXPECTED["perceptron_continued"], atol=1e-5)
    assert len(perceptron.trace_) == 3 * len(X)
