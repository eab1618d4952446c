import datetime as dt
import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from melonnet import MLPClassifier, export_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def estimator(fit):
    return fit("binary")[0]


@pytest.fixture(scope="module")
def module(estimator, export):
    return export(estimator, ".py").module


def test_runs_with_nothing_but_numpy(fit, table, tmp_path):
    estimator = fit("regression", table[["size", "colour"]])[0]
    export_model(estimator, tmp_path / "prices.py")
    script = (
        "import sys; sys.modules.update(melonnet=None, pandas=None, scipy=None, sklearn=None);"
        "import prices; print(prices.predict({'size': 20, 'colour': 'red'})[0])"
    )
    printed = subprocess.check_output([sys.executable, "-W", "error", "-c", script], cwd=tmp_path)
    expected = estimator.predict([{"size": 20, "colour": "red"}])[0]
    assert float(printed) == pytest.approx(expected, abs=0.1)


FORMS = {
    "lists": lambda X: X.to_dict("list"),
    "rows": lambda X: X.to_numpy().tolist(),
    "nullable": lambda X: X.convert_dtypes(),
    "categorical": lambda X: X.astype({"colour": "category", "ripe": "category"}),
    "text": lambda X: pd.read_csv(io.StringIO(X.to_csv(na_rep="?")), dtype=str, na_filter=False),
    "renamed": lambda X: X.rename(columns=lambda name: f" {name.upper()}").iloc[:, ::-1],
    "zoned": lambda X: X.assign(picked=X["picked"].dt.tz_localize("UTC").dt.tz_convert("+08:00")),
    "polars": lambda X: pl.DataFrame(X.astype(object).where(X.notna(), None).to_dict("list")),
}


@pytest.mark.parametrize("form", FORMS)
def test_takes_a_table_in_any_form(estimator, module, new_rows, form):
    found = module.predict_proba(FORMS[form](new_rows))
    assert found == pytest.approx(estimator.predict_proba(new_rows), abs=1e-5)


def test_numbers_as_categories_and_durations_as_numbers(fit, check_agreement, table):
    code = (table["meter"] - 1e9).astype(int)
    X = pd.DataFrame({"code": code.astype("category"), "wait": pd.to_timedelta(table["size"], "h")})
    rows = X.assign(code=code.mask(X.index % 7 == 0))  # a gap makes them floats
    check_agreement(*fit("regression", X), rows, ".py")


def test_columns_without_names_match_by_position(fit, check_agreement, table):
    X = table[["size", "dose"]]
    for rows in (X, X.to_numpy(), X.set_axis(["column 2", "column 1"], axis=1)):
        check_agreement(*fit("regression", X.to_numpy()), rows, ".py")


@pytest.mark.parametrize("names", [[2, 0, 1], ["2", "0", "1"]])
def test_an_array_matches_by_position_though_the_names_are_numbers(
    fit, export, check_reader, table, names
):
    X = table[["size", "dose", "meter"]].set_axis(names, axis=1)
    estimator, y = fit("regression", X)
    reader = export(estimator, ".py")
    numbered = X.set_axis([2, 0, 1], axis=1).sort_index(axis=1)  # a frame's numbers are its names
    for rows in (X.to_numpy(), X.to_numpy().tolist(), X, numbered):
        check_reader(estimator, y, rows, reader)


def test_decimal_commas_are_read_and_never_mistaken(fit, export):
    estimator = fit("regression", pd.DataFrame({"mass": ["1,5", "2.000,25", "3", "7,75"] * 40}))[0]
    predict = export(estimator, ".py").module.predict
    assert predict({"mass": ["1,5"]}) == pytest.approx(estimator.predict([[1.5]]), abs=0.1)
    with pytest.raises(ValueError, match=r"'mass' has '2\.000' in row 1"):
        predict({"mass": ["2.000"]})


@pytest.mark.parametrize(
    ("name", "cell"),
    [("size", "12 kg"), ("size", np.inf), ("ripe", 2), ("picked", "01/02/2024"), ("picked", 5)],
)
def test_a_cell_that_does_not_fit_is_named(module, table, name, cell):
    columns = table.head(3).to_dict("list")
    columns[name][1] = cell
    with pytest.raises(ValueError, match=f"'{name}' has .* in row 2"):
        module.predict(columns)


def test_a_blank_column_may_be_absent_or_hold_anything(coded, export, check_reader):
    estimator, y, rows = coded
    reader = export(estimator, ".py")
    for changed in (rows.drop(columns="never"), rows.assign(never="a remark")):
        check_reader(estimator, y, changed, reader)


def test_a_table_that_does_not_fit_is_refused(module, table):
    with pytest.raises(ValueError, match="lacks the column 'dose'"):
        module.predict(table.drop(columns="dose"))
    with pytest.raises(ValueError, match="needs 10 columns, not 2"):
        module.predict([[1, 2]])
    with pytest.raises(ValueError, match="differ in length"):
        module.predict(table.to_dict("list") | {"dose": [1]})


def test_a_gap_is_refused_if_inputs_are_as_given(fit, export, table):
    module = export(fit("regression", table[["dose"]], preprocess=None)[0], ".py").module
    with pytest.raises(ValueError, match="'dose' has nan in row 2"):
        module.predict({"dose": [1, None]})


def test_odd_rows_are_counted(module, table):
    with pytest.warns(UserWarning, match=r"2 row\(s\) have a value of 'size' far outside"):
        module.predict(table.head(2).assign(size=1e6))
    with pytest.warns(UserWarning, match=r"2 row\(s\) have a category of 'colour'"):
        module.predict(table.head(2).assign(colour="blue"))
    for name in ("dose", "grade"):
        with pytest.warns(UserWarning, match=rf"2 row\(s\) have a gap in '{name}'"):
            module.predict(table.head(2).assign(**{name: None}))


@pytest.mark.parametrize(
    "labels",
    [[1, 5], [1.0, 2.0], ["+", "-"], np.array([dt.date(2024, 1, 1), dt.date(2025, 1, 1)], "M8[D]")],
)
def test_labels_come_back_as_they_were(export, labels):
    X, y = pd.DataFrame({"x": [0.0, 1.0] * 4}), np.tile(labels, 4)
    estimator = MLPClassifier((), n_networks=1, solver="lbfgs").fit(X, y)
    assert export(estimator, ".py").labels(X).tolist() == y.tolist()


def test_shared_features_are_written_once(estimator, export):
    model = estimator.model_
    text = export(replace(model, members=model.members * 3), ".py").text
    assert (text.count("FEATURES_1 ="), text.count("features=FEATURES_1,")) == (1, 3)
    assert "FEATURES_2" not in text
