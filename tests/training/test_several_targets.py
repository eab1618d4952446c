"""Each target learns from every row that has it, and none spoils another."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from melonnet import MelonError, MLPClassifier, MLPRegressor, load
from melonnet.planning.settings import Settings
from melonnet.training.data import Dataset
from melonnet.training.fit import prepare_fit
from melonnet.training.stream.blocks import Stream
from melonnet.training.stream.scratch import Here

pytestmark = pytest.mark.filterwarnings("ignore::melonnet.errors.DataWarning")


def table(rows, seed):
    """A precise target that is learned on a log scale, and a noisy one that can't be."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(-1, 1, (rows, 3)), columns=list("abc"))
    growth = np.exp(2 * X.a + X.b + random.normal(0, 0.05, rows))
    return X, pd.DataFrame({"growth": growth, "drift": X.b * X.c + random.normal(0, 0.1, rows)})


def halved(y):
    """Each of two targets is measured in its own half of the rows."""
    return y.mask(np.arange(len(y))[:, None] % 2 == [0, 1])


@pytest.fixture(scope="module")
def fitted():
    X, y = table(300, 0)
    return MLPRegressor().fit(X, halved(y))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings", [{}, {"solver": "lm", "hidden_layer_sizes": 4, "max_iter": 40}]
)
def test_each_target_learns_from_the_rows_that_have_it(settings, seed):
    (X, y), (fresh, truth) = table(300, seed), table(500, 9)
    model = MLPRegressor(**settings, random_state=seed).fit(X, halved(y))
    assert min(r2_score(truth, model.predict(fresh), multioutput="raw_values")) > 0.8
    lower, upper = model.predict_interval(fresh, 0.9)
    assert (((lower <= truth) & (truth <= upper)).mean() > 0.8).all()


@pytest.mark.slow
def test_a_target_is_predicted_as_it_would_be_alone():
    X, y = table(100, 0)
    together = MLPRegressor().fit(X, y)
    assert together.model_.target.is_logged.tolist() == [True, False]
    for j, name in enumerate(y):
        alone = MLPRegressor().fit(X, y[name])
        np.testing.assert_allclose(together.predict(X)[:, j], alone.predict(X), atol=1e-5)
        bounds = np.array(together.predict_interval(X))[..., j]
        np.testing.assert_allclose(bounds, alone.predict_interval(X), atol=1e-4)


@pytest.mark.slow
def test_strength_is_as_good_beside_the_other_targets(shared_data):
    rows = pd.read_csv(shared_data / "labs" / "slump.csv").sample(frac=1, random_state=0)
    train, test, inputs = rows[:80], rows[80:], rows.columns[:7]
    errors = [
        MLPRegressor()
        .fit(train[inputs], train[targets])
        .predict(test[inputs])
        .reshape(23, -1)[:, -1]
        - test.strength
        for targets in (["strength"], ["slump", "flow", "strength"])
    ]
    assert np.linalg.norm(errors[1]) <= 1.1 * np.linalg.norm(errors[0])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("noises", "sets"),
    [((0.1, 0.1), {(0, 2), (1,)}), ((0.01, 0.2), {(0,), (1,), (2,)})],
    ids=["alike", "one is precise"],
)
def test_readings_of_one_quantity_share_networks_unless_one_is_more_precise(noises, sets, seed):
    random = np.random.default_rng(seed)
    X, errors = random.uniform(-1, 1, (2, 200, 3))
    level, (first, second) = np.sin(2 * X[:, 0]), (noises * errors[:, :2]).T
    y = np.column_stack([level + first, X[:, 1] + errors[:, 2], second - level])
    assert {member.targets for member in MLPRegressor().fit(X, y).model_.members} == sets


def test_many_targets_share_networks_but_not_a_blend():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (400, 3))
    y = np.column_stack([X @ [1, 2, 3], *[np.abs(X[:, 0]) + random.normal(0, 0.1, 400)] * 9])
    model = pickle.loads(pickle.dumps(MLPRegressor().fit(X[:200], y[:200])))
    assert not any(member.targets for member in model.model_.members)
    scores = r2_score(y[200:], model.predict(X[200:]), multioutput="raw_values")
    assert scores[0] > 0.9999 and scores[1] > 0.8
    channels, shares = model.model_.encode(X)[0], model.model_.member_shares
    blended = np.einsum("mro,mo->ro", model.model_.member_predictions(channels), shares)
    np.testing.assert_allclose(blended, model.predict(X), atol=1e-4)


def test_a_named_network_stays_one_network_for_whole_rows():
    model = MLPRegressor(5, n_networks=1, max_iter=3).fit(*table(60, 0))
    assert model.coefs_[-1].shape == (5, 2)


@pytest.mark.slow
def test_the_model_is_saved_whole(fitted, tmp_path):
    X, _ = table(100, 1)
    fitted.save(tmp_path / "two.melon")
    again = load(tmp_path / "two.melon")
    np.testing.assert_array_equal(again.predict(X), fitted.predict(X))
    np.testing.assert_array_equal(again.predict_interval(X), fitted.predict_interval(X))
    assert {each["targets"][0] for each in again.chosen_["candidates"]} == {"growth", "drift"}


def test_each_target_is_scored_on_the_rows_that_have_it(fitted):
    X, y = table(200, 1)
    predicted = fitted.predict(X)
    each = [r2_score(y.growth[1::2], predicted[1::2, 0]), r2_score(y.drift[::2], predicted[::2, 1])]
    assert fitted.score(X, halved(y)) == pytest.approx(np.mean(each))


def test_a_code_in_one_target_costs_the_other_no_row():
    X, y = table(120, 0)
    with pytest.warns(UserWarning, match="counts as blank.*-9999"):
        coded = MLPRegressor(4, max_iter=5).fit(X, y.assign(drift=halved(y).drift.fillna(-9999)))
    blank = MLPRegressor(4, max_iter=5).fit(X, y.assign(drift=halved(y).drift))
    np.testing.assert_allclose(coded.predict(X), blank.predict(X))


@pytest.mark.slow
def test_training_continues_for_the_targets_that_the_new_rows_have():
    X, y = table(100, 0)
    model = MLPRegressor(8).partial_fit(X, y)
    before = model.predict(X)
    after = model.partial_fit(X, y.assign(drift=np.nan)).predict(X)
    np.testing.assert_allclose(after[:, 1], before[:, 1], atol=1e-6)
    assert not np.allclose(after[:, 0], before[:, 0])
    for _ in range(150):
        model.partial_fit(X, halved(y))
    assert min(r2_score(y, model.predict(X), multioutput="raw_values")) > 0.6


def test_a_stream_gives_each_target_its_rows():
    X, y = table(3000, 0)
    y = y.mask(np.arange(3000)[:, None] // 1500 == [0, 1])  # so whole blocks lack a target
    blocks = [Dataset(X[at : at + 500], y[at : at + 500]) for at in range(0, 3000, 500)]
    stream = Stream.of(Here.of(blocks), room=1000)
    model = prepare_fit(Settings(16, max_iter=30, n_networks=1), stream, classify=False).train()
    fresh, truth = table(300, 1)
    assert min(r2_score(truth, model.predict(fresh), multioutput="raw_values")) > 0.7


def test_labels_may_have_gaps_too():
    (X, y), (fresh, truth) = table(300, 0), table(300, 1)
    model = MLPClassifier().fit(X, halved((y > [1, 0]).astype(float)))
    assert ((model.predict(fresh) == (truth > [1, 0])).mean() > 0.75).all()
    assert model.score(fresh, halved((truth > [1, 0]).astype(float))) > 0.75


def test_gaps_that_leave_nothing_to_learn_are_named():
    X, y = table(30, 0)
    with pytest.raises(MelonError, match=r"drift.*every row"):
        MLPRegressor().fit(X, y.assign(drift=np.nan))
    with pytest.raises(MelonError, match="in 15 row"):
        MLPRegressor().fit(X, halved(y).drift)


def test_a_target_with_too_few_rows_for_intervals_is_named():
    X, y = table(60, 0)
    model = MLPRegressor(max_iter=5).fit(X, y.assign(drift=y.drift[:6]))
    with pytest.raises(MelonError, match="'drift': There were too few rows"):
        model.predict_interval(X)
