"""The perceptron as a whole model: raw tables, files, pickles and `solver="perceptron"`."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet import DataWarning, MelonError, MLPClassifier, Perceptron, load
from melonnet.model.file.storage import save_model
from melonnet.model.summary.networks import describe_training
from melonnet.planning.settings import Settings
from melonnet.training import perceptron as training
from melonnet.training.data import Dataset
from melonnet.training.fit import prepare_fit

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
rng = np.random.default_rng(0)
MELONS = pd.DataFrame(
    {
        "grams": rng.choice([2000.0, 2500, 4000, 4500, np.nan], 60),
        "纹理": rng.choice(["清晰", "模糊"], 60),
        "picked": pd.Timestamp("2024-06-01") + pd.to_timedelta(rng.integers(0, 9, 60), "D"),
    }
)
HEAVY, CLEAR = MELONS["grams"].fillna(MELONS["grams"].median()) > 3500, MELONS["纹理"] == "清晰"
GOOD = np.where(HEAVY & CLEAR, "是", "否")


def test_a_raw_table_is_learned():
    model = Perceptron().fit(MELONS, GOOD)
    assert model.converged_ and model.coef_.shape == (1, 4)
    assert (model.predict(MELONS[MELONS.columns[::-1]]) == GOOD).all()
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame])
def test_numbers_stay_in_their_own_units_and_a_gap_is_the_median(wrap):
    X, y = [[1, 10], [2, 30], [9, 20]], [0, 0, 1]
    model = Perceptron().fit(wrap(X), y)
    (w,), (theta,) = model.coef_, model.threshold_
    assert model.decision_function([[500, -3]]) == w @ [500, -3] - theta
    with pytest.warns(DataWarning, match="no value"):
        assert model.decision_function([[4, np.nan]]) == w @ [4, 20] - theta
    assert (Perceptron(preprocess="standard").fit(wrap(X), y).coef_ != w).all()


@pytest.mark.parametrize("y", [GOOD, 2 * HEAVY + CLEAR, HEAVY ^ CLEAR], ids=["two", "four", "xor"])
def test_a_file_and_a_pickle_hold_the_whole_model(y, tmp_path):
    model = Perceptron(0.5, 40, at_zero=1, init="random", shuffle=True).fit(MELONS, y)
    model.save(tmp_path / "melons.melon")
    pickled = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}
    assert {text for text in texts if "melonnet" in text} == {"melonnet.estimators.perceptron"}
    for twin in (load(tmp_path / "melons.melon"), pickle.loads(pickled)):
        assert type(twin) is Perceptron and twin.get_params() == model.get_params()
        assert (twin.decision_function(MELONS) == model.decision_function(MELONS)).all()
        for name in ("separable_", "stop_reason_", "n_iter_", "n_updates_", "trace_"):
            assert getattr(twin, name) == getattr(model, name)


def test_the_curve_is_the_share_of_rows_wrong_in_each_epoch():
    model = Perceptron(trace=True).fit(CORNERS, [0, 0, 0, 1])
    wrong = (model.trace_.y != model.trace_.prediction).groupby(model.trace_.epoch).mean()
    assert model.model_.main_member.history.train.tolist() == wrong.tolist()


def test_weights_can_be_set():
    model = Perceptron().fit(CORNERS, [0, 0, 0, 1])
    model.coef_, model.intercept_[0] = [[1, 1]], -0.5
    assert model.predict(CORNERS).tolist() == [0, 1, 1, 1]


def test_pickles_of_the_first_release_open_and_train_on(tmp_path):
    path = Path(__file__).with_name("release_0_1_0") / "perceptrons.pickle"
    both, three, unfitted = pickle.loads(path.read_bytes())
    assert unfitted.get_params() == Perceptron(2.0).get_params()
    assert (both.converged_, both.n_iter_, both.n_updates_) == (True, 6, 11)
    both.save(tmp_path / "and.melon")
    rows = pd.DataFrame(CORNERS, columns=["a", "b"])
    assert load(tmp_path / "and.melon").predict(rows).tolist() == ["no", "no", "no", "yes"]
    assert three.separable_ is False and "'1' from the rest" in three.stop_reason_
    assert three.predict(CORNERS).tolist() == [0, 0, 1, 1]
    three.partial_fit(CORNERS, [0, 1, 1, 2])
    assert three.coef_.tolist() == [[-1, -1], [0, -1], [2, 2]]


def test_the_solver_scales_its_inputs_and_gives_the_verdict(tmp_path):
    X, settings = 1e6 + 1000 * CORNERS, Settings(solver="perceptron", learning_rate_init=0.5)
    xor, both = (
        prepare_fit(settings, Dataset(X, y), classify=True).train()
        for y in ([0, 1, 1, 0], [0, 0, 0, 1])
    )
    assert "no line separates these classes" in " ".join(describe_training(xor))
    assert both.predict(X).tolist() == [[1, 0], [1, 0], [1, 0], [0, 1]]
    assert not both.has_probabilities and both.baseline is not None
    save_model(both, tmp_path / "and.melon")
    model = load(tmp_path / "and.melon")
    assert (model.eta0, model.preprocess, model.converged_) == (0.5, "standard", True)


@pytest.mark.parametrize(
    ("settings", "classify", "message"),
    [
        ({"hidden_layer_sizes": 5}, True, "hidden_layer_sizes has no effect"),
        ({"alpha": 0.1}, True, "alpha has no effect"),
        ({"class_weight": "balanced"}, True, "class_weight has no effect"),
        ({"hidden_layer_sizes": ()}, False, "can't predict a quantity"),
    ],
)
def test_the_solver_refuses_what_it_cannot_use(settings, classify, message):
    rows = Dataset(CORNERS, [0, 0, 0, 1])
    with pytest.raises(MelonError, match=message):
        prepare_fit(Settings(solver="perceptron", **settings), rows, classify=classify)


def test_the_mlp_points_to_the_perceptron():
    with pytest.raises(MelonError, match=r"melonnet\.Perceptron"):
        MLPClassifier(solver="perceptron").fit(CORNERS, [0, 0, 0, 1])


def test_categories_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(training, "MOST_VALUES", 100)
    with pytest.raises(MelonError, match="limit of 100 numbers"):
        Perceptron().fit(MELONS, GOOD)
