import numpy as np
import pandas as pd
import pytest

from melonnet import DataWarning, MelonError, compare
from melonnet.errors import Cancelled
from melonnet.studies.comparing import run

QUICK = {"n_networks": 1, "max_iter": 30}
RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.uniform(-3, 3, 120)})
Y = pd.Series(np.sin(X.x) + RNG.normal(0, 0.1, 120), name="y")


@pytest.fixture
def fits(monkeypatch):
    """The settings, rows and model of each fit. The default model is swapped for a quick one."""
    made, prepare_fit = [], run.prepare_fit

    def spy(settings, rows, **more):
        is_default = settings.solver == "auto"
        quick = run.replace(settings, solver="lbfgs", hidden_layer_sizes=2, **QUICK)
        fitting = prepare_fit(quick if is_default else settings, rows, **more)
        made.append((settings, rows, model := fitting.train()))
        return fitting._replace(train=lambda: model)

    monkeypatch.setattr(run, "prepare_fit", spy)
    return made


@pytest.mark.slow
def test_the_simplest_good_size_is_chosen_and_tested_on_rows_that_had_no_say(fits):
    rows = compare(X, Y, hidden=[12, 0, 4], solver="lm", n_jobs=1, **QUICK)  # fits in order
    assert rows[["hidden", "weights", "best"]].to_numpy().tolist() == [
        [[12], 37, False],
        [[], 2, False],
        [[4], 13, True],
    ]
    assert rows["rmse"][2] == pytest.approx(0.1, abs=0.03)
    assert rows.attrs["baselines"]["linear"]["rmse"] == pytest.approx(rows["rmse"][1], rel=0.1)

    seen = [frozenset(each.X["x"]) for _, each, _ in fits]
    assert seen[:5] == seen[5:10] == seen[10:15] == seen[15:20]
    choosing = frozenset().union(*seen)
    assert seen[20:] == [choosing, choosing]

    def errors(model, rows):
        return model.predict(X[rows])[:, 0] - Y[rows]

    final, test = errors(fits[20][2], ~X.x.isin(choosing)), rows.attrs["test"]
    assert test["rows"] == len(final) == 24
    assert test["scores"]["best"]["mae"]["value"] == pytest.approx(final.abs().mean())
    folds = list(zip(fits[10:15], seen[:5], strict=True))
    held = [errors(model, X.x.isin(choosing - own)).abs() for (*_, model), own in folds]
    trained = [errors(model, X.x.isin(own)).abs().mean() for (*_, model), own in folds]
    assert rows["mae"][2] == pytest.approx(pd.concat(held).mean())
    assert rows["mae_sd"][2] == pytest.approx(np.std([each.mean() for each in held], ddof=1))
    assert rows["training_mae"][2] == pytest.approx(np.mean(trained))


def test_groups_stay_whole_and_classes_get_their_scores(fits):
    people = np.arange(120) // 4
    labels = np.where(Y > 0, "up", "down")
    rows = compare(X, labels, solver=["adam", "lbfgs"], groups=people, **QUICK)
    assert rows[["hidden", "solver", "start"]].to_numpy().tolist() == [
        [[10], "adam", "random"],
        [[10], "lbfgs", "random"],
    ]
    assert rows["accuracy"].min() > 0.8
    for _, each, _ in fits:
        assert set(np.bincount(people[X.x.isin(each.X["x"])])) == {0, 4}


def test_dated_rows_are_only_ever_tested_on_later_ones(fits):
    dated = X.assign(date=pd.date_range("2024-01-01", periods=120))[::-1]
    with pytest.warns(DataWarning, match="'date' is taken for when"):
        rows = compare(dated, Y[::-1], hidden=2, solver="lm", **QUICK)
    assert "3 windows" in rows.attrs["method"]
    for _, each, _ in fits:
        assert set(each.X["x"]) == set(X.x[: each.count])


def test_a_choice_that_diverges_has_no_score(fits):
    with pytest.warns(DataWarning, match="Choice 1 has no score"):
        rows = compare(1e3 * X, Y, hidden=0, solver=["sgd", "lbfgs"], preprocess=None, max_iter=50)
    assert rows["rmse"].isna().tolist() == [True, False]
    assert rows["best"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (20, {}, "20 labelled rows are too few"),
        (99, {"hidden": range(1, 999)}, "998 choices"),
        (99, {"hidden": [4, -1]}, "hidden must be"),
        (99, {"solver": ["adam", "adm"]}, "'adm'"),
        (99, {"solver": ["adam", "lm"], "dropout": 0.1}, "no effect"),
        (99, {"epoch": 5}, "no option 'epoch'. Did you mean 'epochs'"),
    ],
)
def test_a_refusal_comes_before_any_training(fits, rows, options, cause):
    with pytest.raises(MelonError, match=cause):
        compare(X[:rows], Y[:rows], **options)
    assert not fits


def test_progress_can_cancel():
    def cancel(done, caption):
        raise Cancelled

    with pytest.raises(Cancelled):
        compare(X, Y, hidden=2, progress=cancel)
