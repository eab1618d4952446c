"""Programs that were written for scikit-learn's MLP."""

import numpy as np
import pytest
import sklearn
from scipy.optimize import minimize
from sklearn import neural_network
from sklearn.model_selection import GroupKFold, cross_validate

import melonnet
from melonnet import MelonError, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).uniform(-2, 2, size=(200, 2))
y = -((X[:, 0] - 1) ** 2) - X[:, 1] ** 2


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize(
    ("name", "target"),
    [("MLPRegressor", y), ("MLPClassifier", y > -3), ("MLPClassifier", y.astype(int) % 3)],
)
def test_its_own_parameters_are_accepted_and_train_on_every_row(name, target, solver):
    peer = getattr(neural_network, name)(solver=solver, max_iter=3)
    peer.set_params(hidden_layer_sizes=(5, 4)).fit(X, target)
    model = getattr(melonnet, name)(**peer.get_params(), preprocess=None).fit(X, target)
    assert model.model_.chosen.validation.kind == "none"
    assert (model.n_layers_, model.out_activation_) == (peer.n_layers_, peer.out_activation_)
    assert model.best_loss_ == min(model.loss_curve_) <= model.loss_
    assert hasattr(model, "partial_fit") == (solver != "lbfgs")
    raw = getattr(melonnet, name)(**peer.get_params())
    assert raw.fit(X, target).n_iter_ == 3
    assert solver == "lbfgs" or raw.partial_fit(X, target).n_iter_ == 4


@pytest.mark.parametrize(
    "change",
    [
        {"momentum": 0.8},
        {"nesterovs_momentum": False},
        {"power_t": 0.4},
        {"max_fun": 100},
        {"solver": "sgd", "beta_2": 0.99},
        {"solver": "lbfgs", "learning_rate_init": 0.01},
    ],
)
def test_an_unused_setting_passes_only_at_its_default(change):
    with pytest.raises(MelonError, match=f"{list(change)[-1]} has no effect"):
        MLPRegressor(**neural_network.MLPRegressor(**change).get_params()).fit(X, y)


def test_a_default_value_alone_still_chooses_its_solver():
    (chosen,) = MLPRegressor(4, momentum=0.9, max_iter=1).fit(X, y).chosen_["candidates"]
    assert chosen["solver"] == "sgd"


def test_max_fun_stops_lbfgs():
    plain = {"solver": "lbfgs", "preprocess": None, "max_iter": 30}
    short, long = (MLPRegressor(5, **plain, max_fun=most).fit(X, y) for most in (10, 1000))
    assert short.n_iter_ <= 10 < long.n_iter_
    assert "limit" in short.stop_reason_


@pytest.mark.parametrize(("preprocess", "share"), [(None, 0.1), ("auto", 0.15)])
def test_early_stopping_without_preprocessing_holds_out_a_tenth(preprocess, share):
    model = MLPClassifier(4, n_networks=1, max_iter=1, early_stopping=True, preprocess=preprocess)
    assert model.fit(X, y > -3).model_.chosen.validation.fraction == share


@pytest.mark.parametrize(
    "settings",
    [
        {"early_stopping": True},
        {"validation_fraction": 0.2},
        {"learning_rate": "cosine"},
        {"class_weight": "balanced"},
        {"solver": "lbfgs"},
        {"solver": "bayes"},
    ],
)
def test_partial_fit_is_offered_only_where_it_works(settings):
    model = MLPClassifier(**settings)
    assert not hasattr(model, "partial_fit")
    with pytest.raises(MelonError, match=f"partial_fit .*{next(iter(settings))}"):
        model.partial_fit(X, y > -3)


def test_an_optimiser_can_climb_the_predictions():
    model = MLPRegressor((32,), n_networks=2, max_iter=150).fit(X, y)
    best = minimize(lambda x: -model.predict([x])[0], [-1.0, 1.0], bounds=[(-2, 2)] * 2)
    assert best.x == pytest.approx([1, 0], abs=0.4)
    np.testing.assert_allclose(model.predict(X[:64]), model.predict(X)[:64], atol=1e-4)


@pytest.mark.parametrize("rows", [X[:1], X], ids=["one row", "many"])
def test_every_way_to_change_the_weights_is_applied(rows):
    model = MLPRegressor(4, preprocess=None, max_iter=1).fit(X, y)
    model.predict(rows)
    model.coefs_[1] = np.zeros((4, 1))
    model.intercepts_[-1][:] = 3
    assert (model.predict(rows) == 3).all()
    model.intercepts_[1] *= 2
    assert (model.predict(rows) == 6).all()
    with pytest.raises(MelonError, match="shapes"):
        model.coefs_[0] = np.zeros(3)


def test_groups_reach_fit_directly_and_by_metadata_routing():
    groups, model = np.arange(200) // 10, MLPRegressor(4, n_networks=2, max_iter=1)
    assert not model.fit(X, y).model_.chosen.validation.grouped
    assert model.fit(X, y, groups=groups).model_.chosen.validation.grouped
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(groups=True).set_partial_fit_request(sample_weight=True)
        routed = {"cv": GroupKFold(2), "params": {"groups": groups}, "return_estimator": True}
        fitted = cross_validate(model, X, y, **routed)["estimator"]
    assert all(each.model_.chosen.validation.grouped for each in fitted)


def test_a_weight_edited_in_place_reaches_the_next_single_row():
    rows = np.random.default_rng(0).normal(size=(80, 3))
    model = MLPRegressor(4, preprocess=None, max_iter=2).fit(rows, rows[:, 0])
    before, biases = model.predict(rows[:1]), model.intercepts_[1]
    for step in (1, 2):
        biases += 1
        np.testing.assert_allclose(model.predict(rows[:1]), before + step, rtol=1e-6)
