"""Codes such as −9999, from training to new rows."""

import warnings

import numpy as np
import pandas as pd
import pytest

from melonnet import DataWarning, MelonError, MLPClassifier, MLPRegressor, Perceptron, load
from melonnet.planning.settings import Settings
from melonnet.training.data import Dataset
from melonnet.training.fit import prepare_fit
from melonnet.training.stream.blocks import Stream
from melonnet.training.stream.scratch import Here

QUICK = {"hidden_layer_sizes": (8,), "n_networks": 1, "max_iter": 40}
rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.uniform(10, 40, 300), "b": rng.uniform(0, 30, 300)})
y = (X["a"] + X["b"]).rename("sum")
ROW = pd.DataFrame({"a": [30], "b": [15]})


def every(nth):
    return np.arange(len(X)) % nth == 0


@pytest.mark.parametrize(("code", "nth"), [(-9999, 100), (-9999, 5), (-200, 10)])
def test_rows_whose_target_is_a_code_are_left_out_of_fit_and_score(code, nth, tmp_path):
    coded = y.mask(every(nth), code)
    with pytest.warns(DataWarning, match=f"Left out {300 // nth} rows where 'sum' .* {code}"):
        MLPRegressor(**QUICK).fit(X, coded, np.ones(300)).save(tmp_path / "sum.melon")
    model = load(tmp_path / "sum.melon")
    assert model.predict(ROW) == pytest.approx(45, abs=1.5)
    with pytest.warns(DataWarning, match="Left out"):
        assert model.score(X, coded) == model.score(X[~every(nth)], y[~every(nth)])


def test_a_code_in_an_input_is_a_gap_then_and_later(tmp_path):
    coded, blanked = (X.assign(b=X["b"].mask(every(10), gap)) for gap in (-200, np.nan))
    with pytest.warns(DataWarning, match="In 'b', -200 is taken for a code"):
        MLPRegressor(**QUICK).fit(coded, y).save(tmp_path / "sum.melon")
    model, expected = load(tmp_path / "sum.melon"), MLPRegressor(**QUICK).fit(blanked, y)
    np.testing.assert_array_equal(model.predict(coded), expected.predict(blanked))
    with pytest.warns(DataWarning, match="no value of 'a'"):
        assert model.predict(ROW.assign(a=-200)) == expected.predict(ROW.assign(a=np.nan))


def test_the_inputs_code_is_known_in_a_target_of_a_wider_range():
    with pytest.warns(DataWarning, match="Left out 30 rows"):
        MLPRegressor(**QUICK).fit(X.mask(X > 38, -200), (40 * y).mask(every(10), -200))


def test_one_targets_code_may_be_anothers_real_value(tmp_path):
    x = np.arange(900.0, 1100)
    y = pd.DataFrame({"score": np.where(x % 20 == 3, 999, x / 100), "mass": x})
    with pytest.warns(DataWarning, match="In 10 rows, 'score' counts as blank"):
        MLPRegressor((), max_iter=1).fit(x[:, None], y).save(tmp_path / "m.melon")
    model = load(tmp_path / "m.melon").model_
    assert (model.rows, model.target.missing) == (200, ((999,), ()))


@pytest.mark.parametrize(
    "off", [{"missing": None}, {"missing": "none"}, {"missing": []}, {"preprocess": None}]
)
def test_it_can_be_turned_off(off):
    with warnings.catch_warnings(action="error"):
        model = MLPRegressor(**QUICK, **off).fit(X.mask(X > 38, -999), y.mask(every(9), -999))
    assert (model.model_.rows, model.model_.encoder.columns[0].gaps) == (300, 0)


def test_a_list_adds_numbers_and_words(tmp_path):
    table = X.assign(a=X["a"].mask(every(10), -1), b=X["b"].astype(object).mask(every(6), "N.D."))
    with pytest.warns(DataWarning, match="Left out 15 rows"):
        model = MLPRegressor(**QUICK, missing=[-1, "n.d."]).fit(table, y.mask(every(20), -1))
    assert [column.gaps for column in model.model_.encoder.columns] == [15, 45]
    model.save(tmp_path / "sum.melon")
    again = load(tmp_path / "sum.melon")
    assert again.missing == [-1, "n.d."]
    assert again.predict([[-1, "n.d."]]) == model.predict([[np.nan, np.nan]])
    with pytest.raises(MelonError, match="preprocess=None"):
        MLPRegressor(missing=[-1], preprocess=None).fit(X, y)


def test_a_code_that_first_comes_in_a_later_batch_is_one_too():
    model = MLPRegressor(8).partial_fit(X, y)
    with pytest.warns(DataWarning, match="Left out 30 rows.*In 'a', -9999"):
        model.partial_fit(X.mask(X > 38, -9999), y.mask(every(10), -9999))
    assert model.model_.encoder.columns[0].least == X["a"].min()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", [MLPClassifier(**QUICK), Perceptron(max_iter=2)])
def test_classifiers_find_codes_in_inputs_but_keep_every_class(model):
    with pytest.warns(DataWarning, match="-999 is taken for a code"):
        model.fit(X.mask(X > 38, -999).to_numpy(), np.where(y > 40, 1, -999))
    assert (model.classes_.tolist(), model.model_.rows) == ([-999, 1], 300)


def test_a_stream_leaves_codes_out_of_its_tallies():
    rows = Dataset(X.mask(X > 38, -9999), y.mask(every(10), -9999).to_frame())
    stream = Stream.of(Here.of(np.arange(300).reshape(3, 100)).map(rows.take), room=120)
    model, kept = prepare_fit(Settings(**QUICK), stream, classify=False).train(), ~every(10)
    assert (model.rows, model.target.missing) == (270, ((-9999,),))
    assert model.target.means == pytest.approx(y[kept].mean())
    assert model.encoder.columns[0].least == X["a"][kept].min()


def test_a_target_of_nothing_but_codes_is_refused():
    with pytest.raises(MelonError, match="Every row's target is a code"):
        MLPRegressor().fit(X, np.full(300, -9999))


def test_a_value_that_was_real_stays_real_in_a_later_batch():
    real = y.mask(X["a"] < 13, -500)
    one = np.r_[np.flatnonzero(real == -500)[0], np.flatnonzero(real > 0)[:30]]
    with warnings.catch_warnings(action="error", category=DataWarning):
        model = MLPRegressor(8).partial_fit(X, real).partial_fit(X.iloc[one], real.iloc[one])
    assert model.model_.target.missing == ()
