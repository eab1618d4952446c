"""Every format answers as `predict` does. Workbooks are recalculated in test_excel.py."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor
from melonnet.engine.activations import ACTIVATIONS
from melonnet.engine.losses import LOSSES, predictions
from melonnet.export.operations import FUNCTIONS
from melonnet.model.output import InverseLink
from melonnet.planning.settings import SOLVERS, RegressionLoss

pytestmark = pytest.mark.slow

TASKS = ("regression", "several", "poisson", "binary", "multiclass", "multilabel", "one-hot")


@pytest.fixture
def check_formats(check_agreement, new_rows):
    def check(estimator, y, rows=new_rows):
        has_equations = estimator.preprocess != "auto"
        for suffix in (".onnx", ".py", *[".md"] * has_equations, ".c"):
            check_agreement(estimator, y, rows, suffix)

    return check


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("settings", [{"n_networks": 2}, {"preprocess": "standard"}], ids=str)
def test_each_task(fit, check_formats, task, settings):
    check_formats(*fit(task, **settings))


@pytest.mark.parametrize("task", ["regression", "skewed", "multiclass"])
def test_new_labels_go_to_their_fallbacks(labelled, check_formats, task):
    check_formats(*labelled[task])


@pytest.mark.parametrize("preprocess", ["auto", "standard"])
def test_a_log_scale_with_its_smearing(fit, check_formats, preprocess):
    estimator, y = fit("skewed", preprocess=preprocess)
    assert np.all(np.abs(estimator.model_.target.log.smearing - 1) > 1e-3)
    check_formats(estimator, y)


@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_floor_under_one_of_two_targets(fit, check_formats, table, scale):
    estimator, y = fit("floored" if scale == "linear" else "skewed", preprocess="standard")
    target, floor = estimator.model_.target, np.median(estimator.predict(table)[:, 0])
    target = replace(target, floors=np.array([floor, target.floors[1]]))
    estimator.model_ = replace(estimator.model_, target=target)
    assert estimator.predict(table)[:, 0].min() == floor
    check_formats(estimator, y)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])  # float32 and float64
def test_each_activation(fit, check_formats, activation, solver):
    settings = {"activation": activation, "solver": solver, "hidden_layer_sizes": (7, 4)}
    check_formats(*fit("regression", preprocess="standard", **settings))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("preprocess", ["auto", "standard"])
def test_each_solver(fit, check_formats, solver, preprocess):
    check_formats(*fit("regression", solver=solver, preprocess=preprocess, hidden_layer_sizes=3))


@pytest.mark.parametrize("loss", get_args(RegressionLoss))
def test_each_loss_with_no_hidden_layer(fit, check_formats, loss):
    check_formats(*fit("poisson", loss=loss, preprocess="standard", hidden_layer_sizes=()))


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_has_its_output_function(loss):
    z = np.array([[-800.0, 0.5, 3.0], [1.0, 800.0, -2.0]])
    assert FUNCTIONS[InverseLink(loss).name(None)](z) == pytest.approx(predictions(loss, z))


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_inputs_as_given(fit, check_formats, table, task):
    X = pd.DataFrame({"a": table["meter"] - 1e9, "b": table["dose"] * 1e6, "c": table["ripe"]})
    check_formats(*fit(task, X, preprocess=None, solver="lbfgs"), X)


@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
def test_codes_for_gaps_and_a_blank_column(coded, check_formats):
    check_formats(*coded)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["at zero 0", "at zero 1", "three classes", "raw table"])
def test_a_perceptron_breaks_ties_alike_and_has_no_probabilities(perceptrons, export, name):
    estimator, rows = perceptrons[name]
    expected = estimator.predict(rows)
    module, graph = export(estimator, ".py"), export(estimator, ".onnx")
    assert module.labels(rows).tolist() == graph.labels(rows).tolist() == expected.tolist()
    assert not hasattr(module.module, "predict_proba")
    assert [each.name for each in graph.session.get_outputs()] == ["prediction"]
    for reader in (export(estimator, ".c"), export(estimator, ".md")):
        assert np.array_equal(reader.answers(rows), expected[:, None] == estimator.classes_)
        assert "probability" not in reader.text


def test_defaults(fit, check_formats, table):
    X, y = table[["meter", "colour"]].head(50), fit("regression")[1].head(50)
    check_formats(MLPRegressor(n_jobs=1).fit(X, y), y)


def test_a_blend_of_unlike_networks(fit, check_formats):
    blend, y = fit("regression", n_networks=2)
    others = [fit("regression", solver="bayes", hidden_layer_sizes=2)[0].model_.main_member]
    others.append(blend.model_.main_member)
    others.append(fit("regression", solver="lbfgs", hidden_layer_sizes=())[0].model_.main_member)
    members = [*blend.model_.members, *others]
    members = [replace(member, share=(n + 1) / 15) for n, member in enumerate(members)]
    assert len({member.network.params.dtype for member in members}) == 2
    blend.model_ = replace(blend.model_, members=tuple(members), temperature=0.7)
    check_formats(blend, y)


def test_features_of_any_slope_shift_limits_and_fill(fit, check_formats):
    estimator, y = fit("regression", preprocess="standard")
    member, rng = estimator.model_.main_member, np.random.default_rng(1)
    features = member.network.features.copy()
    count = features.shape[1]
    features[2] = rng.choice([-2, 0.7, 1.5], count)
    features[2, 0] = 0
    features[3], features[6] = rng.uniform(-0.3, 0.3, (2, count))
    features[4], features[5] = rng.choice([-1, -np.inf], count), rng.choice([0.8, np.inf], count)
    member = replace(member, network=replace(member.network, features=features))
    estimator.model_ = replace(estimator.model_, members=(member,))
    check_formats(estimator, y)


def test_large_weights_that_cancel(fit, check_formats):
    """As Levenberg-Marquardt leaves them. Seven printed digits would be too few."""
    estimator, y = fit("regression", preprocess="standard", solver="lm", hidden_layer_sizes=2)
    (v, w), (gamma, _) = estimator.coefs_, estimator.intercepts_
    v[:, 1], gamma[1] = v[:, 0] * (1 + 1e-5), gamma[0]
    w[:, 0] = 1e5 + 0.123456, -1e5
    check_formats(estimator, y)


def test_steep_ramps_far_from_the_median(check_formats):
    """Here float32 rounds a channel coarsely, and an export must round it alike."""
    noise = np.random.default_rng(0).normal(size=1000)
    X = pd.DataFrame({"x": noise + 1e6 * (np.arange(1000) % 5 < 2)})
    check_formats(MLPRegressor(8, n_networks=1, max_iter=5).fit(X, noise), noise, X)


@pytest.mark.parametrize("suffix", [".onnx", ".py", ".c"])
def test_hundreds_of_long_categories(check_agreement, suffix):
    levels = [f"Part {n} " + "of a long, long description " * 2 for n in range(300)]
    levels[0] = "AN ESSAY" + " OF MANY WORDS" * 4000
    X, y = pd.DataFrame({"part": levels * 5}), np.tile(np.sin(np.arange(300)), 5)
    estimator = MLPRegressor((), n_networks=1, max_iter=4, early_stopping=False).fit(X, y)
    check_agreement(estimator, y, X.head(300).map(str.upper), suffix)
