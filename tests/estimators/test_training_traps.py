"""Small problems on which other tools fail their users."""

import pickle
import signal
import threading

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from melonnet import DivergedError, MelonError, MLPClassifier, MLPRegressor, load
from melonnet.parallel import executors, jobs

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3))
y = X @ [1.0, -2.0, 0.5] + 0.1 * rng.normal(size=200)
SMALL = {"hidden_layer_sizes": (8,), "n_jobs": 1}


@pytest.mark.slow
def test_xor_on_twenty_seeds():
    corners, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    for seed in range(20):
        assert list(MLPClassifier(random_state=seed).fit(corners, xor).predict(corners)) == xor


@pytest.mark.slow
@pytest.mark.parametrize("bits", [3, 4, 5])
def test_truth_tables_are_learned_whole(bits):
    rows = np.arange(2**bits)[:, None] >> np.arange(bits) & 1
    for truth in (rows.sum(axis=1) % 2, rows.all(axis=1), rows.sum(axis=1) == 2):
        assert (MLPClassifier().fit(rows, truth).predict(rows) == truth).all()


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "offset"), [(1e4, 3e5), (1e-4, 0), (1, 1e9), (1e200, 0)])
def test_units_and_offsets_do_not_change_the_fit(scale, offset):
    whole = np.round(3 * X)
    plain = MLPRegressor(max_iter=40).fit(whole, y)
    moved = MLPRegressor(max_iter=40).fit(whole * scale + offset, y * scale + offset)
    assert plain.score(whole, y) > 0.97
    back = (moved.predict(whole * scale + offset) - offset) / scale
    np.testing.assert_allclose(back, plain.predict(whole), atol=0.01)


@pytest.mark.slow
def test_a_quartic_over_a_wide_range():
    x, new = np.split(np.random.default_rng(1).uniform(-100, 100, (600, 1)), [400])
    assert MLPRegressor().fit(x, x[:, 0] ** 4).score(new, new[:, 0] ** 4) > 0.99


@pytest.mark.slow
def test_early_stopping_does_not_hurt_iris():
    scores = cross_val_score(MLPClassifier(early_stopping=True), *load_iris(return_X_y=True))
    assert scores.mean() >= 0.94


def test_a_rare_class_is_found_and_given_small_probabilities():
    rng = np.random.default_rng(2)
    rare = rng.random(6000) < 0.02
    rows = rng.normal(size=(6000, 5)) + 2 * rare[:, None]
    chance = MLPClassifier().fit(rows[:2000], rare[:2000]).predict_proba(rows[2000:])[:, 1]
    assert roc_auc_score(rare[2000:], chance) > 0.97
    assert chance.mean() == pytest.approx(rare[2000:].mean(), rel=0.25)
    assert np.median(chance) < 0.002


def test_a_class_with_one_row_stays_in_training():
    labels = np.where(y > 0, "high", "low")
    labels[0] = "odd"
    model = MLPClassifier(**SMALL, max_iter=5).fit(X, labels)
    assert list(model.classes_) == ["high", "low", "odd"]
    assert model.predict_proba(X).shape == (200, 3)


@pytest.mark.parametrize("rate", [1e-4, 0.01, 1])
def test_divergence_is_an_error_that_says_when_and_what_to_try(rate):
    model = MLPRegressor(solver="sgd", learning_rate_init=rate, preprocess=None)
    with pytest.raises(
        DivergedError, match=r"diverged by epoch \d+.*learning_rate_init.*preprocess"
    ):
        model.fit(X + 1000, y + 1000)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"hidden_layer_sizes": (64,)},
        {"hidden_layer_sizes": (8,), "solver": "sgd", "batch_size": 1},
        {"hidden_layer_sizes": (8,), "preprocess": None, "l1": 0.01},
    ],
)
@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
def test_many_short_fits_equal_one_long_one(kind, settings):
    target = y if kind is MLPRegressor else y > 0
    bare = {"n_networks": 1, "early_stopping": False, "learning_rate": "constant"}
    long = kind(**settings, **bare, max_iter=300).fit(X, target)
    warm, partial = kind(**settings, max_iter=1, warm_start=True), kind(**settings)
    for epoch in range(300):
        warm.fit(X, target)
        partial.partial_fit(X, target)
        if epoch == 100:
            warm, partial = pickle.loads(pickle.dumps((warm, partial)))
    for short in (warm, partial):
        assert short.loss_curve_ == long.loss_curve_
        np.testing.assert_array_equal(short.coefs_[0], long.coefs_[0])


def test_a_loaded_model_learns_on_from_its_weights(tmp_path):
    MLPRegressor().fit(X, y).save(tmp_path / "model.melon")
    model = load(tmp_path / "model.melon")
    before = model.predict(X)
    assert model.partial_fit(X, y).score(X, y) > 0.97
    assert not np.array_equal(model.predict(X), before)


def test_partial_fit_learns_from_columns_and_classes_that_the_first_rows_lack():
    model = MLPClassifier(**SMALL).partial_fit(np.zeros((1, 3)), [False], classes=[False, True])
    for _ in range(60):
        model.partial_fit(X, y > 0)
    assert model.score(X, y > 0) > 0.9


def test_the_epoch_limit_keeps_the_best_weights_and_says_so():
    model = MLPRegressor((64,), n_networks=1, max_iter=60, n_iter_no_change=60)
    model.fit(X[:20], y[:20], X_val=X[20:], y_val=-y[20:])
    history = model.history_
    assert history["validation"].idxmin() == history["kept"].idxmax() < 59
    assert "limit of 60 epochs" in model.stop_reason_
    assert "restored" in model.stop_reason_


def test_one_diverging_network_does_not_spoil_the_rest(monkeypatch):
    real = jobs.train
    calls = iter(range(100))

    def first_one_blows_up(start, *arguments, **options):
        spoilt = start.with_params(start.params * np.nan)
        return real(
            spoilt if start.sizes[1] == 8 and next(calls) == 0 else start, *arguments, **options
        )

    monkeypatch.setattr(jobs, "train", first_one_blows_up)
    model = MLPRegressor(**SMALL, n_networks=3).fit(X, y)
    assert model.chosen_["diverged"] == 1
    assert model.score(X, y) > 0.97


def test_rows_of_no_weight_count_for_nothing():
    junk_X, junk_y = np.vstack([X, 1e6 * X]), np.concatenate([y, -1e6 * y])
    weighted = MLPRegressor(**SMALL, shuffle=False).fit(junk_X, junk_y, np.repeat([3, 0], 200))
    without = MLPRegressor(**SMALL, shuffle=False).fit(X, y)
    np.testing.assert_array_equal(weighted.predict(X), without.predict(X))
    weighted.partial_fit(X, -y, sample_weight=np.zeros(200))
    np.testing.assert_array_equal(weighted.predict(X), without.predict(X))


def test_class_weights_move_the_odds_as_they_should():
    same, labels = np.zeros((400, 1)), np.arange(400) % 4 == 0
    for class_weight, chance in [(None, 0.25), ("balanced", 0.5), ({True: 9}, 0.75)]:
        model = MLPClassifier(**SMALL, class_weight=class_weight).fit(same, labels)
        assert model.predict_proba(same[:1])[0, 1] == pytest.approx(chance, abs=0.03)


@pytest.mark.parametrize("solver", ["lbfgs", "lm", "bayes"])
def test_early_stopping_is_honoured_by_every_solver(solver):
    model = MLPRegressor(
        (20,), solver=solver, early_stopping=True, n_iter_no_change=3, n_networks=1
    )
    model.fit(X, y + np.random.default_rng(3).normal(size=200))
    assert "validation loss stopped improving" in model.stop_reason_


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"solver": "adam", "momentum": 0.5}, "momentum"),
        ({"solver": "lbfgs", "dropout": 0.1}, "dropout"),
        ({"solver": "lm", "l1": 0.1}, "l1"),
        ({"solver": "bayes", "alpha": 1.0}, "alpha"),
        ({"momentum": 0.5, "beta_2": 0.9}, "momentum .* beta_2"),
        ({"solver": "lm", "loss": "huber"}, "squared_error"),
        ({"solver": "lm", "hidden_layer_sizes": (100, 100)}, "limit .* 4,000"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "limit"),
        ({"hidden_layer_sizes": (0,)}, "hidden_layer_sizes"),
        ({"activation": "swish"}, "activation can't be 'swish'"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused_by_name(settings, named):
    with pytest.raises(MelonError, match=named):
        MLPRegressor(**settings).fit(X, y)


def test_auto_chooses_around_what_is_set():
    model = MLPRegressor(**SMALL, momentum=0.5).fit(X, y)
    assert [candidate["solver"] for candidate in model.chosen_["candidates"]] == ["sgd"]
    assert model.score(X, y) > 0.97


def test_one_class_is_refused():
    with pytest.raises(MelonError, match="only one class, 'ripe'"):
        MLPClassifier().fit(X, ["ripe"] * 200)


@pytest.mark.parametrize("classes", [2, 3])
def test_one_hot_labels_give_one_class_a_row(classes):
    ticks = np.eye(classes, dtype=int)[X[:, :classes].argmax(axis=1)]
    model = MLPClassifier(**SMALL).fit(X, ticks)
    predicted = model.predict(np.vstack([X, np.zeros(3)]))
    assert (predicted.sum(axis=1) == 1).all()
    assert (predicted[:200] == ticks).mean() > 0.9


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_a_fit_that_would_run_for_ever(solver, n_jobs, monkeypatch):
    sent = threading.Event()

    def interrupt(*_):
        if not sent.is_set():
            sent.set()
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(executors._JobObserver, "see", interrupt)
    model = MLPRegressor(solver=solver, max_iter=10**9, early_stopping=False, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert not hasattr(model, "model_")


@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
def test_both_curves_are_in_one_named_unit(kind):
    target = y if kind is MLPRegressor else y > 0
    # The training loss is averaged on the way through an epoch, so the weights must hardly move.
    still = {"learning_rate": "constant", "learning_rate_init": 1e-5}
    model = kind(**SMALL, **still, n_networks=1, alpha=5.0).fit(X, target, X_val=X, y_val=target)
    last = model.history_.iloc[-1]
    assert last["train"] == pytest.approx(last["validation"], rel=0.002)
    assert model.history_.attrs["unit"] in ("half squared error", "error in the probabilities")
