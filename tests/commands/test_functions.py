"""The commands as Python's functions."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import melonnet
from melonnet.cli import main

QUICK = {"hidden": 4, "solver": "lm", "networks": 1, "epochs": 15, "jobs": 1}


def houses(seed=0, rows=80):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"area": random.uniform(50, 200, rows).round(1), "zone": random.choice(list("AB"), rows)}
    )
    price = 2 * table.area + 50 * (table.zone == "B") + random.normal(0, 3, rows)
    return table.assign(price=price.round(2))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def result():
    return melonnet.fit(houses(), target="price", **QUICK)


def printed(capsys, line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    assert stop.value.code == 0
    return capsys.readouterr().out


@pytest.mark.slow
def test_a_frame_a_path_and_the_command_give_the_same_model(result, capsys, tmp_path):
    houses().to_csv("t.csv", index=False)
    from_path = melonnet.fit("t.csv", ["price"], **QUICK)
    assert [each.name for each in tmp_path.iterdir()] == ["t.csv"]
    flags = " ".join(f"--{name} {value}" for name, value in QUICK.items())
    facts = json.loads(printed(capsys, f"fit t.csv --target price --json {flags}"))
    expected = melonnet.load("t.melon").predict(houses(1))
    for each in (result, from_path):
        assert isinstance(each.model, melonnet.MLPRegressor)
        np.testing.assert_array_equal(each.model.predict(houses(1)), expected)
        r2 = facts["test"]["scores"]["price"]["r2"]
        assert each["test"]["scores"]["price"]["r2"] == r2
        assert each.scores.loc[("price", "r2"), "value"] == r2["value"]
    assert "always the average" in repr(result)


def test_predict_keeps_a_frames_index_and_types_a_files_cells(result):
    new = houses(1, 5).set_axis(pd.Index(list("vwxyz"), name="lot"))
    rows = melonnet.predict(result.model, new, interval=0.9)
    pd.testing.assert_frame_equal(rows[list(new)], new)
    np.testing.assert_allclose(rows["predicted_price"], result.model.predict(new), rtol=1e-6)
    assert (rows["lower_price"] < rows["upper_price"]).all()

    new.to_csv("new.csv", sep=";", decimal=",")
    result.model.save("m.melon")
    read = melonnet.predict("m.melon", "new.csv")
    assert read["area"].tolist() == new["area"].tolist()
    assert read["predicted_price"].tolist() == rows["predicted_price"].tolist()
    assert melonnet.predict(result, new, out="p.xlsx") is None
    assert len(melonnet.read_table("p.xlsx")) == 5


def test_evaluate_agrees_with_scikit_learn_and_warns_of_the_training_table(result, tmp_path):
    new = houses(2)
    scored = melonnet.evaluate(result.model, new, report="r.html")
    expected = r2_score(new.price, result.model.predict(new))
    assert scored["scores"]["price"]["r2"]["value"] == pytest.approx(expected)
    assert "Predicting price" in (tmp_path / "r.html").read_text("utf-8")
    with pytest.warns(melonnet.DataWarning, match="training table"):
        melonnet.evaluate(result.model, houses())


def test_advice_works_as_it_is_spelled():
    table = houses().assign(area=lambda t: t.area.mask(t.index % 9 == 0, -9999))
    with pytest.warns(melonnet.DataWarning, match="missing='none'"):
        melonnet.fit(table, target="price", **QUICK)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        literal = melonnet.fit(table, target="price", missing="none", **QUICK)
    assert not any("missing=" in str(each.message) for each in warned)
    assert literal["columns"][0]["gaps"] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "price", "group": ["zone", "area"]}, "group takes one value"),
        ({"target": "price", "seed": 1, "random_state": 2}, "seed takes one value"),
        ({"target": "price", "test_fraction": "half"}, "takes a number, not 'half'"),
        ({"target": "price", "epochs": 0}, "epochs must be a whole number above 0"),
        ({"target": "price", "stream": "no"}, "stream must be True or False"),
        ({"target": "prize"}, "Did you mean 'price'"),
        ({"targets": "price"}, "no option 'targets'. Did you mean 'target'"),
        ({}, "target is required"),
    ],
)
def test_a_slip_is_named_in_pythons_words(options, words):
    with pytest.raises(melonnet.MelonError, match=words):
        melonnet.fit(houses(), **options)


@pytest.mark.slow
def test_fit_says_little_of_an_ordinary_table(capsys):
    printed(capsys, "sample diabetes")
    lines = printed(capsys, "fit diabetes.csv --target progression").splitlines()
    assert len(lines) <= 24
    assert not any("e-" in word and word[-1].isdigit() for line in lines for word in line.split())
    assert "of the vote" in printed(capsys, "inspect diabetes.melon")
