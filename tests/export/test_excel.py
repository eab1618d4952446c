"""Workbooks are typed into with openpyxl, and all recalculated by one run of LibreOffice."""

import re
import shutil
import subprocess
import zipfile
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

from melonnet import MLPClassifier, MLPRegressor, export_model

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Cell .* is marked as a date")]

FEW = ["meter", "dose", "grade"]
TASKS = {
    "regression": (None, {"n_networks": 2, "hidden_layer_sizes": (7, 4)}),
    "skewed": (FEW, {"preprocess": "standard", "solver": "lbfgs", "activation": "tanh"}),
    "floored": (FEW, {"activation": "relu", "max_iter": 60}),
    "binary": (["colour", "ripe"], {"activation": "logistic"}),
    "multiclass": (FEW, {"costs": {"好瓜": 5, "007": 0.5}}),
    "multilabel": (FEW, {"activation": "identity"}),
    "one-hot": (FEW, {"hidden_layer_sizes": ()}),
}
LABELLED = ["labelled regression", "labelled skewed", "labelled multiclass"]
NASTY = ["=1+1", "<r>&</r>", "a*", "a?", "~a", "ab", "007", '"); x', "@SUM(A1)", "_x0041_", "§$1"]
# What is typed over one cell of a good row, and what it means; ... if it can't be read.
SPELLINGS = [
    ("size", "12.5", 12.5), ("size", "unknown", np.nan), ("size", "#DIV/0!", np.nan),
    ("size", "12 kg", ...), ("size", "1,500", ...), ("size", "1/3", ...),
    ("ripe", " Yes", True), ("ripe", 0, False), ("ripe", 2, ...),
    ("picked", "2022-03-01T14:30", pd.Timestamp("2022-03-01 14:30")),
    ("picked", "1/3/22", ...), ("picked", 20220301, ...), ("colour", "unknown", "unknown"),
]  # fmt: skip
EXCEL_2016 = """ABS AND CHAR DATE EXACT EXP IF IFERROR _xlfn.IFNA INDEX ISLOGICAL ISNUMBER LOOKUP
LOWER MATCH MAX MID MMULT MOD NA OR PI ROW SIN SUBSTITUTE SUM TANH TRIM VALUE"""


def values_of(path, sheet):
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        rows = (["" if cell is None else cell for cell in row] for row in book[sheet].values)
        return [[unescape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


@pytest.fixture(scope="module")
def cases(fit, table, new_rows, coded, perceptrons, labelled):
    """Each has an estimator, its training target, and the rows to type."""
    cases = {name: (estimator, None, rows) for name, (estimator, rows) in perceptrons.items()}
    del cases["raw table"]
    cases["coded"] = (*coded[:2], coded[2].assign(never=["a remark", *coded[2]["never"][:-1]]))
    cases |= {f"labelled {task}": case for task, case in labelled.items()}
    for task, (names, settings) in TASKS.items():
        names = names or list(table)
        cases[task] = (*fit(task, table[names], **settings), new_rows[names])
    assert cases["floored"][0].predict(table[FEW])[:, 0].min() == 0.5
    spelt = pd.DataFrame([dict(table.iloc[1]) | {name: cell} for name, cell, _ in SPELLINGS])
    cases["spellings"] = (*cases["regression"][:2], spelt)

    noise = np.random.default_rng(0).normal(size=1000)
    X = pd.DataFrame({"x": noise + 1e6 * (np.arange(1000) % 5 < 2)})
    cases["steep"] = MLPRegressor(8, n_networks=1, max_iter=5).fit(X, noise), noise, X.head(100)
    X, y = table[["meter", "colour"]].head(50), cases["regression"][1].head(50)
    cases["default"] = MLPRegressor(n_jobs=1).fit(X, y), y, X.head(10)
    X = pd.DataFrame({"x": noise[:80]})
    y = pd.DataFrame({"signed": X.x, "logged": np.exp(2 * X.x + 0.1 * noise[80:160])})
    cases["one of two logged"] = MLPRegressor(n_jobs=1).fit(X, y), y, X.head(10)
    assert cases["one of two logged"][0].model_.target.is_logged.tolist() == [False, True]

    X = pd.DataFrame({"a": table["meter"] - 1e9, "b": table["dose"] * 1e6})
    cases["as given"] = (*fit("regression", X, preprocess=None), X.head(3).assign(b=[1, None, 2]))
    X, y = pd.DataFrame({NASTY[0]: NASTY * 3, NASTY[1]: 1.0}), pd.Series(NASTY * 3, name="=A1")
    estimator = MLPClassifier((), n_networks=1, solver="lbfgs").fit(X, y)
    cases["nasty"] = estimator, y, X.head(len(NASTY))
    return cases


@pytest.fixture(scope="module")
def folder(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbooks")
    for name, (estimator, _, _) in cases.items():
        export_model(estimator, folder / f"{name}.xlsx")
    return folder


@pytest.fixture(scope="module")
def recalculated(cases, folder):
    """The first sheet of each workbook, once its rows are typed in."""
    if shutil.which("soffice") is None:
        pytest.skip("LibreOffice is not on the PATH")
    (folder / "typed").mkdir()
    for name, (_, _, rows) in cases.items():
        book = openpyxl.load_workbook(folder / f"{name}.xlsx")
        for row, values in enumerate(rows.astype(object).to_numpy().tolist(), 2):
            for column, value in enumerate(values, 1):
                cell = book.active.cell(row, column, None if pd.isna(value) else value)
                if cell.number_format == "@" and isinstance(cell.value, str):
                    cell.data_type = "s"
        book.save(folder / "typed" / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    convert = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "done"]
    subprocess.run(["soffice", profile, *convert, *folder.glob("typed/*")], check=True, timeout=300)
    sheets = {}
    for name in cases:
        head, *rows = values_of(folder / "done" / f"{name}.xlsx", "Predict")
        sheets[name] = pd.DataFrame(rows, columns=head, dtype=object)
    return sheets


@pytest.mark.parametrize(
    "name", [*TASKS, *LABELLED, "coded", "steep", "default", "one of two logged", "nasty"]
)
def test_agrees_with_predict_and_leaves_blank_rows_blank(cases, recalculated, check_reader, name):
    estimator, y, rows = cases[name]
    typed, rest = recalculated[name][: len(rows)], recalculated[name][len(rows) :]
    labels = typed.filter(regex="^predicted_").squeeze(axis=1).to_numpy()
    answers = typed.filter(regex="^probability_") if hasattr(estimator, "classes_") else labels
    reader = SimpleNamespace(answers=lambda _: np.asarray(answers, float), labels=lambda _: labels)
    check_reader(estimator, y, rows, reader)
    assert len(typed) + len(rest) == 100
    assert (rest == "").all(axis=None)


@pytest.mark.parametrize("name", ["at zero 0", "at zero 1", "three classes"])
def test_a_perceptron_breaks_ties_alike_and_has_no_probabilities(cases, recalculated, name):
    estimator, _, rows = cases[name]
    assert list(recalculated[name]) == ["a", "b", "predicted_y"]
    assert (
        recalculated[name]["predicted_y"][: len(rows)].tolist() == estimator.predict(rows).tolist()
    )


def test_a_cell_is_read_as_meant_or_not_at_all(cases, recalculated, table):
    estimator, answers = cases["spellings"][0], recalculated["spellings"]["predicted_price"]
    for (name, cell, meant), found in zip(SPELLINGS, answers, strict=False):
        if meant is ...:
            assert found == "See the red cell", cell
        else:
            channels = estimator.model_.encode(table[1:2].assign(**{name: meant}))[0]
            assert found == pytest.approx(
                estimator.model_.predict_encoded(channels).item(), abs=0.1
            ), cell


def test_a_gap_that_predict_would_refuse_spoils_only_its_row(cases, recalculated):
    estimator, _, rows = cases["as given"]
    first, gap, last = recalculated["as given"]["predicted_price"][:3]
    assert gap == "See the red cell"
    assert [first, last] == pytest.approx(estimator.predict(rows.dropna()), rel=1e-5)


@pytest.mark.usefixtures("recalculated")
def test_odd_cells_are_marked(cases, folder):
    lines = values_of(folder / "done" / "regression.xlsx", "Working")
    first = [line[0] for line in lines].index("1 if unusual, 2 if unreadable") + 1
    estimator, _, rows = cases["regression"]
    marked = {(line[0], at) for line in lines[first:][:10] for at, x in enumerate(line[2:]) if x}
    unusual_cells = estimator.model_.encode(rows)[1]
    assert marked == {(unusual.column.name, at) for unusual in unusual_cells for at in unusual.rows}


def test_the_first_sheet_has_the_names_as_text_and_rows_ready(folder):
    sheet = openpyxl.load_workbook(folder / "nasty.xlsx").worksheets[0]
    names = [*NASTY[:2], "predicted_=A1", *(f"probability_{label}" for label in sorted(NASTY))]
    assert values_of(folder / "nasty.xlsx", sheet.title)[0] == names
    assert {cell.data_type for cell in sheet[1]} == {"s"}
    assert [cell.data_type for cell in sheet["C"][1:]] == ["f"] * 100
    assert {cell.value for cell in sheet["A"][1:]} == {None}


def test_formulas_suit_excel_2016_and_hold_no_users_text(cases, folder):
    for name in cases:
        with zipfile.ZipFile(folder / f"{name}.xlsx") as archive:
            assert not [part for part in archive.namelist() if re.search("vba|metadata", part)]
            xml = "".join(archive.read(f"xl/worksheets/sheet{n}.xml").decode() for n in (1, 3))
        formulas = re.findall(r"<f\b[^>]*>([^<]*)</f>", xml)
        assert max(map(len, formulas)) < 8192
        assert set(re.findall(r"([\w.]+)\(", " ".join(formulas))) <= set(EXCEL_2016.split())
        texts = set(re.findall('"(.*?)"', " ".join(formulas)))
        assert {text for text in texts if len(text) > 1} <= {"ss", "See the red cell"}
