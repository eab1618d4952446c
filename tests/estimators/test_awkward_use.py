"""Inputs and settings that are legal or nearly so, and easily mishandled without a word."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from melonnet import DataWarning, MelonError, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("error")

QUICK = {"hidden_layer_sizes": 8, "n_networks": 1, "max_iter": 20}
X = np.random.default_rng(0).normal(size=(80, 3))
y = X @ [1, 2, 3] + 20
labels = (y > 20).astype(int)


@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
@pytest.mark.parametrize("wild", [1, 8])
def test_a_robust_loss_shrugs_off_wild_targets(loss, wild):
    spoilt = np.where(np.arange(80) < wild, 1e6, y)
    model = MLPRegressor(8, loss=loss, n_networks=2, missing=None).fit(X, spoilt)
    assert model.score(X[wild:], y[wild:]) > 0.9


@pytest.mark.parametrize("kind", [int, bool, float])
def test_labels_held_as_objects_can_be_scored(kind):
    target = labels.astype(kind)
    model = MLPClassifier(**QUICK).fit(X, pd.Series(target, dtype=object))
    assert model.classes_.dtype == kind
    assert model.score(X, target) > 0.6


@pytest.mark.parametrize(
    ("kind", "target", "message"),
    [
        (MLPClassifier, ["a", "b", "a", np.nan] * 20, "missing .* row 4"),
        (MLPClassifier, ["a", 1] * 40, "mix text and numbers"),
        (MLPClassifier, y.astype(object), "continuous"),
        (MLPClassifier, np.ma.masked_array(labels, np.arange(80) == 2), "missing .* row 3"),
        (MLPRegressor, np.ma.masked_array(y, np.arange(80) == 2), "missing .* row 3"),
        (MLPRegressor, [[1, 2], [1]] * 40, "differ in length"),
    ],
)
def test_faulty_targets_are_refused(kind, target, message):
    with pytest.raises(MelonError, match=message):
        kind(**QUICK).fit(X, target)


def test_integer_names_are_matched_but_an_array_goes_by_position():
    whole = pd.DataFrame(X)
    backwards = whole[[2, 1, 0]]
    model = MLPRegressor(**QUICK).fit(backwards, y)
    for same in (whole, pd.DataFrame(np.c_[X, y]), backwards.to_numpy(object)):
        np.testing.assert_array_equal(model.predict(same), model.predict(backwards))


def test_polars_durations_are_numbers_and_lazy_frames_are_refused():
    waits = pd.DataFrame({"wait": pd.to_timedelta(np.arange(80), "s")})
    polars = pl.from_pandas(waits)
    expected = MLPRegressor(**QUICK).fit(waits, y).predict(waits)
    np.testing.assert_array_equal(MLPRegressor(**QUICK).fit(polars, y).predict(polars), expected)
    with pytest.raises(MelonError, match="collect"):
        MLPRegressor().fit(polars.lazy(), y)


@pytest.mark.parametrize(
    "setting",
    [
        {"hidden_layer_sizes": ""},
        {"hidden_layer_sizes": iter([3])},
        {"n_iter_no_change": np.arange(2)},
        {"n_jobs": True},
    ],
)
def test_odd_settings_are_refused_by_name(setting):
    with pytest.raises(MelonError, match=next(iter(setting))):
        MLPRegressor(**setting).fit(X, y)


def test_settings_may_come_from_numpy():
    model = MLPRegressor(np.array([3, 2]), n_jobs=np.int64(-1), max_iter=np.int32(2)).fit(X, y)
    assert model.chosen_["candidates"][0]["hidden_layer_sizes"] == [3, 2]


def test_sample_weights_must_be_numbers():
    with pytest.raises(MelonError, match="sample_weight"):
        MLPRegressor().fit(X, y, ["heavy"] * 80)


def test_a_class_of_no_weight_does_not_fill_the_validation_rows():
    order = np.argsort(labels)
    model = MLPClassifier(**QUICK, class_weight={1: 0}, split="ordered", validation_fraction=0.2)
    model.set_params(max_iter=200).fit(X[order], labels[order])
    assert np.isfinite(model.history_["validation"]).all()
    assert not model.predict(X[labels == 0]).any()


def test_validation_rows_of_one_class_do_not_calibrate():
    model = MLPClassifier(**QUICK).fit(X, labels, X_val=X[y > 23], y_val=labels[y > 23])
    assert model.model_.temperature == 1


def test_early_stopping_says_when_it_has_no_rows():
    with pytest.warns(DataWarning, match="early_stopping"):
        MLPRegressor(**QUICK, early_stopping=True).fit(X[:40], y[:40])
    MLPRegressor(**QUICK, early_stopping=True, validation_fraction=0.2).fit(X[:40], y[:40])


def test_poisson_refuses_negative_counts_wherever_they_come():
    model = MLPRegressor(**QUICK, loss="poisson")
    with pytest.raises(MelonError, match="negative"):
        model.fit(X, y, X_val=X, y_val=-y)
    with pytest.raises(MelonError, match="negative"):
        model.partial_fit(X, y).partial_fit(X, -y)


def test_a_category_that_comes_too_late_is_reported():
    first = pd.DataFrame({"zone": ["north", "south"] * 40})
    model = MLPRegressor(**QUICK).partial_fit(first, y).partial_fit(first, y)
    with pytest.warns(DataWarning, match="'east'.*can't be learned"):
        model.partial_fit(first.replace("north", "east"), y)


def test_a_multilabel_row_after_one_hot_rows_is_explained():
    model = MLPClassifier(**QUICK).partial_fit(X[:1], [[0, 1, 0]])
    with pytest.raises(MelonError, match="multilabel"):
        model.partial_fit(X[:1], [[1, 1, 0]])


@pytest.mark.parametrize("change", [{"n_networks": 3}, {"combine": "best"}, {"solver": "lm"}])
def test_continuing_refuses_what_it_cannot_honour(change):
    model = MLPRegressor(n_networks=2, max_iter=1, warm_start=True).fit(X, y)
    with pytest.raises(MelonError, match=next(iter(change))):
        model.set_params(**change).fit(X, y)


@pytest.mark.parametrize(("first", "then"), [("adam", "lm"), ("lm", "adam")])
def test_another_solver_continues_in_its_own_precision(first, then):
    model = MLPRegressor(3, solver=first, max_iter=30, warm_start=True).fit(X, y)
    model.set_params(solver=then).fit(X, y)
    assert model.coefs_[0].dtype == (np.float64 if then == "lm" else np.float32)
    assert model.score(X, y) > 0.99


def test_the_best_of_several_starts_can_continue():
    model = MLPRegressor(4, n_networks=3, combine="best", max_iter=2, warm_start=True)
    assert model.fit(X, y).fit(X, y).n_iter_ == 4


def test_a_continued_model_describes_the_networks_that_it_has():
    model = MLPRegressor(4, max_iter=2).fit(X, y).set_params(hidden_layer_sizes="auto")
    (described,) = model.partial_fit(X, y).chosen_["candidates"]
    assert (described["hidden_layer_sizes"], described["n_networks"]) == ([4], 5)
