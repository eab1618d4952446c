"""An awkward table, and a reader for each format that uses nothing of MelonNet's."""

import ctypes
import json
import math
import re
import runpy
import shutil
import subprocess
import warnings
from collections.abc import Hashable
from copy import deepcopy
from functools import cache
from itertools import count, product
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from melonnet import MLPClassifier, MLPRegressor, Perceptron, export_model

ROWS = 160
EPOCH = pd.Timestamp("1970-01-01")


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(ROWS) < 0.1)

    return pd.DataFrame(
        {
            "size": with_gaps(rng.lognormal(3, 1, ROWS)),
            "meter": 1e9 + rng.integers(0, 5, ROWS),
            "dose": rng.normal(0, 1e-6, ROWS),
            "colour": with_gaps(rng.choice(["Red", "dark green", "青绿", "Straße"], ROWS)),
            "grade": rng.choice(["ab", "AB", "C"], ROWS),
            "shop": [f"shop {row if row < 60 else row % 3}" for row in range(ROWS)],
            "ripe": rng.random(ROWS) < 0.5,
            "picked": with_gaps(EPOCH + pd.to_timedelta(rng.integers(45e4, 47e4, ROWS), "h")),
            "constant": 7.0,
            "ticked": with_gaps(np.ones(ROWS)),
        }
    )


@pytest.fixture(scope="session")
def new_rows(table):
    """Ordinary rows, then a row for each way in which a cell can be odd."""
    odd = {
        "size": [np.nan, 1e4, -1e3],
        "meter": [np.nan, 1e9 + 1, 1e9 + 2, 1e9 + 400],
        "dose": [np.nan, 1e-4],
        "colour": [None, "", " ", "N/A", "blue", "RED", " red\t", "Dark\u3000 Green ", "STRASSE"],
        "grade": [None, "ab", " AB", "Ab", "c", "abc"],
        "shop": [None, "shop 59", "SHOP  1", "elsewhere"],
        "ripe": [None],
        "picked": [None, pd.Timestamp("2090-01-01 06:30"), pd.Timestamp("1960-05-05")],
        "constant": [np.nan, 1e6],
        "ticked": [np.nan, 0.0],
    }
    rows = table.head(30).to_dict("records")
    rows += [rows[1] | {name: cell} for name, cells in odd.items() for cell in cells]
    return pd.DataFrame(rows)


@pytest.fixture(scope="session")
def fit(table):
    """Train briefly, for one of the tasks."""
    a = (table["meter"] - 1e9 - 2) / 2 + (table["grade"] == "AB") - table["size"].isna()
    b = table["dose"] * 1e6 + (table["colour"] == "Red") - table["ripe"]
    kinds = pd.Series(np.select([a > 0.5, b > 0], ["007", "好瓜"], "None"), name="kind")
    targets = {
        "regression": (a + b).rename("price") * 1e4,
        "several": pd.DataFrame({"huge": 1e9 + a, "tiny": b * 1e-7}),
        "poisson": (50 * np.exp(b / 3)).round(),
        "skewed": pd.DataFrame({"cost": np.exp(a + 5), "rate": 1e-3 * np.exp(b / 2)}),
        "floored": pd.DataFrame({"rain": (3 * b).clip(lower=0.5), "free": a}),
        "binary": (a + b > 0).rename("sold"),
        "multiclass": kinds,
        "multilabel": pd.DataFrame({"a": a > 0, "b": b > 0}).astype(int),
        "one-hot": pd.get_dummies(kinds, dtype=int),
    }

    def train(task, X, settings):
        kind = MLPClassifier if task.startswith(("binary", "multi", "one-hot")) else MLPRegressor
        brief = {"hidden_layer_sizes": 7, "max_iter": 15, "n_networks": 1, "n_jobs": 1}
        own = {"poisson": {"loss": "poisson"}, "skewed": {"target_scale": "log"}}.get(task, {})
        return kind(**brief | own | settings).fit(X, targets[task])

    @cache
    def train_once(task, settings):
        return train(task, table, dict(settings))

    def fit(task, X=table, **settings):
        if X is table and all(isinstance(value, Hashable) for value in settings.values()):
            return deepcopy(train_once(task, frozenset(settings.items()))), targets[task]
        return train(task, X, settings), targets[task]

    return fit


@pytest.fixture(scope="session")
def labelled():
    """Models with fallbacks for a column of text and one of numbers, each with y and new rows."""
    rng, size = np.random.default_rng(0), 360
    lot, machine, x = rng.integers(0, 12, size), rng.integers(0, 12, size), rng.normal(size=size)
    X = pd.DataFrame({"lot": [f"Lot {n}" for n in lot], "x": x, "machine_id": 1e9 + machine})
    z = x + 2 * (lot % 3 - 1) + 1.5 * (machine % 2 * 2 - 1)
    lots, machines = ["Lot 3", " LOT 4", "Lot 99", None], [1e9 + 1, 1e9 + 2, 1e9 + 99, np.nan]
    rows = pd.DataFrame(product(lots, [-1, 0.5], machines), columns=list(X))
    settings = {"hidden_layer_sizes": 4, "solver": "lbfgs", "max_iter": 30, "n_networks": 1}
    tasks = {
        "regression": (MLPRegressor(**settings), z),
        "skewed": (MLPRegressor(**settings, target_scale="log"), np.exp(z / 3)),
        "multiclass": (MLPClassifier(**settings), np.array(list("abc"))[np.digitize(z, [-1, 1])]),
    }
    for estimator, y in tasks.values():
        model = estimator.set_params(n_jobs=1).fit(X, y).model_
        assert {each.column for each in model.fallbacks} == {"lot", "machine_id"}
    return {task: (*case, rows) for task, case in tasks.items()}


@pytest.fixture(scope="session")
def coded(fit, table):
    """A model whose table had codes for gaps, NA as a place, and blank columns; y; and new rows."""
    row = np.arange(ROWS)
    X = table[["dose"]].assign(
        load=np.where(row % 9, table["meter"] - 1e9 + row / 99, -9999),
        depth=row - 10_080.0,  # where -9999 is a real value
        region=np.array(["EU", "NA", "APAC", "LATAM", None])[row % 5],
        grade=table["grade"].mask(row % 8 == 0, "Not Done"),
        never=np.nan,
    )
    estimator, y = fit(
        "regression", X, preprocess="standard", missing=["not done", 77], solver="lbfgs"
    )
    _, load, depth, region, _, never = estimator.model_.encoder.columns
    assert (load.missing, depth.missing, never.blank) == ((-9999, 77), (77,), True)
    assert "NA" in region.levels
    return estimator, y, X[63:90].assign(load=[77, *X["load"][64:90]], never=[5.0, *[np.nan] * 26])


@pytest.fixture(scope="session")
def perceptrons(table):
    """Each with rows to predict. Those of tenths have net inputs that are zero but for rounding."""
    grid = pd.DataFrame(
        [(a / 10, b / 10) for a in range(-3, 4) for b in range(-3, 4)], columns=["a", "b"]
    )
    raw, kinds = table[["size", "colour", "grade", "picked"]], table["grade"].str.lower()
    cases = {}
    for at_zero in (0, 1):
        estimator = Perceptron(init=[1, 1, 0.3], at_zero=at_zero)
        estimator.fit(grid, (10 * grid).round().sum(axis=1) + at_zero > 3)
        assert estimator.n_updates_ == 0
        cases[f"at zero {at_zero}"] = estimator, grid
    estimator = Perceptron().fit(pd.DataFrame({"a": [1, 0, -1], "b": [0, 1, -1]}), ["x", "y", "z"])
    cases["three classes"] = estimator, grid * 10
    assert (np.diff(np.sort(estimator.decision_function(grid * 10)))[:, -1] == 0).any(), "no tie"
    cases["raw table"] = Perceptron().fit(raw, kinds), raw.head(40)
    return cases


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    folder, serials = tmp_path_factory.mktemp("exports"), count()
    readers = {".onnx": OnnxReader, ".py": PythonReader, ".md": PaperReader, ".c": CReader}

    def export(model, suffix):
        path = folder / f"model{next(serials)}{suffix}"  # a process loads a library only once
        export_model(model, path)
        return readers[suffix](path)

    return export


@pytest.fixture(scope="session")
def check_reader():
    def check(estimator, y, rows, reader):
        classifies = isinstance(estimator, MLPClassifier)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            predicted = estimator.predict(rows)
            expected = estimator.predict_proba(rows) if classifies else predicted
            found = reader.answers(rows)
            labels = reader.labels(rows) if classifies and hasattr(reader, "labels") else predicted
        spread = 1 if classifies else np.std(np.asarray(y), axis=0)
        assert np.all(np.ptp(expected, axis=0) > 0.01 * spread), "too flat a model proves nothing"
        assert found.shape == expected.shape
        # With no bounds on its inputs a model can answer 10⁹, where float32 itself is too coarse.
        is_wild = np.abs(expected - np.median(expected, axis=0)) > 100 * spread
        assert is_wild.mean() < 0.1
        assert np.max(np.abs(found - expected) / np.where(is_wild, abs(expected), spread)) < 1e-4
        assert labels.tolist() == predicted.tolist()

    return check


@pytest.fixture(scope="session")
def check_agreement(export, check_reader):
    return lambda model, y, rows, suffix: check_reader(model, y, rows, export(model, suffix))


@pytest.fixture(scope="session")
def compile_c():
    return CReader


def as_text(cells):
    """Spell a column of categories as the manual says: 3.0 as "3", and a gap as ""."""
    return cells.convert_dtypes().astype("string").fillna("").to_numpy(object)


class CReader:
    """Compiles the file, and lays out each row as the comment at its top says."""

    def __init__(self, path, name=None, options=()):
        if shutil.which("gcc") is None:
            pytest.skip("gcc is not on the PATH")
        self.text, name = path.read_text(encoding="utf-8"), name or path.stem
        strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", *options]
        library = path.with_suffix(".so")
        subprocess.run(["gcc", *strict, "-shared", "-fPIC", path, "-o", library, "-lm"], check=True)
        self.library = library = ctypes.CDLL(library)
        self.function = library[f"{name}_predict"]
        self.width = len(re.findall(r"(?m)^ \* out\[", self.text))
        self.outputs = list((ctypes.c_char_p * self.width).in_dll(library, f"{name}_outputs"))

    def call(self, numbers, texts):
        texts = [text.encode(errors="surrogatepass") for text in texts]
        out = (ctypes.c_double * self.width)()
        numbers = (ctypes.c_double * len(numbers))(*numbers) if len(numbers) else None
        self.function(numbers, (ctypes.c_char_p * len(texts))(*texts) if texts else None, out)
        return list(out)

    def answers(self, rows):
        cells = {"numbers": [], "texts": []}
        for array, name, unit in re.findall(r'(?m)^ \* (numbers|texts)\S+ +"(.*)"(.*)', self.text):
            column = (rows[name] - EPOCH).dt.total_seconds() if "seconds" in unit else rows[name]
            cells[array].append(as_text(column) if array == "texts" else column.astype(float))
        numbers, texts = ([list(column) for column in cells[array]] for array in cells)
        y = np.array(
            [self.call([c[i] for c in numbers], [c[i] for c in texts]) for i in range(len(rows))]
        )
        return y[:, 0] if self.width == 1 else y


class PythonReader:
    def __init__(self, path):
        self.text = path.read_text(encoding="utf-8")
        self.module = SimpleNamespace(**runpy.run_path(str(path)))
        self.labels = self.module.predict
        self.answers = getattr(self.module, "predict_proba", self.labels)


class OnnxReader:
    def __init__(self, path):
        self.proto = onnx.load(path)
        onnx.checker.check_model(self.proto, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)
        self.metadata = self.session.get_modelmeta().custom_metadata_map

    def run(self, rows):
        feed = {}
        for column in json.loads(self.metadata["columns"]):
            cells = rows[column["name"]]
            if column["kind"] == "date":
                cells = (cells - EPOCH).dt.total_seconds()
            is_text = column["kind"] == "text"
            cells = as_text(cells) if is_text else cells.to_numpy(float)
            feed[column["input"]] = cells
        return self.session.run(None, feed)

    def labels(self, rows):
        return self.run(rows)[0]

    def answers(self, rows):
        return self.run(rows)[-1]


FORMULAS = {
    "z": lambda z: z,
    r"\frac{1}{1 + e^{-z}}": lambda z: (1 + np.tanh(z / 2)) / 2,
    r"\tanh z": np.tanh,
    r"\max(0, z)": lambda z: z * (z > 0),
    r"\frac{z}{1 + e^{-z}}": lambda z: z * (1 + np.tanh(z / 2)) / 2,
    "z^2": np.square,
    "e^{z}": np.exp,
    r"\left[z > 0\right]": lambda z: 1.0 * (z.round(11) > 0),
    r"\left[z \ge 0\right]": lambda z: 1.0 * (z.round(11) >= 0),
    r"\left[j = \arg\max_k (\beta_k - \theta_k)\right]": lambda z: np.eye(len(z))[
        z.round(11).argmax()
    ],
    r"\frac{e^{z}}{\sum_k e^{\beta_k - \theta_k}}": lambda z: np.exp(z - np.logaddexp.reduce(z)),
}


class PaperReader:
    """Does as the rendered document says, with the numbers that it prints."""

    def __init__(self, path):
        self.text = path.read_text(encoding="utf-8")
        self.tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(self.text)
        self.tables = {}  # under each heading; a cell's code spans are put in «»
        for before, token in zip(self.tokens, self.tokens[1:], strict=False):
            if before.type == "heading_open":
                tables = self.tables[token.content] = []
            elif token.type == "table_open":
                tables.append([])
            elif token.type == "tr_open":
                tables[-1].append([])
            elif before.type in ("th_open", "td_open"):
                parts = (f"«{t.content}»" if t.markup else t.content for t in token.children)
                tables[-1][-1].append("".join(parts))
        self.layers = [
            np.hstack([np.array(block)[1:, 1:].astype(float) for block in blocks])
            for heading, blocks in self.tables.items()
            if " layer" in heading
        ]

    def answers(self, rows):
        listing = self.tables["Inputs"][0][1:]
        inputs = [[self._input(line, row) for line in listing] for row in rows.to_dict("records")]
        y = np.array([self.steps(x)[-1][-1] for x in inputs])
        if "$1 - " in self.text:
            return np.hstack([1 - y, y])
        return y[:, 0] if y.shape[1] == 1 else y

    def steps(self, x):
        """Each layer's sums, those less the thresholds, and its outputs."""
        output = re.search(r"\\hat\{y\}_j = (.*)", self.text)[1]
        floored = re.fullmatch(r"\\max\(m_j, (.*)\)", output)
        output = floored[1] if floored else output
        formulas = re.findall(r"f\(z\) = (.*)", self.text) * (len(self.layers) - 1)
        formulas.append(re.sub(r"\(?\\beta_j - \\theta_j\)?", "z", output))
        steps = []
        for layer, formula in zip(self.layers, formulas, strict=True):
            net = x @ layer[:-1]
            x = FORMULAS[formula](net - layer[-1])
            steps.append((net, net - layer[-1], x))
        if floored:
            floors = [
                line[2].replace(r"$-\infty$", "-inf") for line in self.tables["Outputs"][0][1:]
            ]
            steps[-1] = (*steps[-1][:2], np.maximum(x, np.array(floors, float)))
        return steps

    def _input(self, line, row):
        _, column, meaning, *otherwise = line
        cell = row[column[1:-1]]
        codes = re.search(f"In `{re.escape(column[1:-1])}`, these count as blank: (.*)", self.text)
        blanks = ["", "n/a", *re.findall("`(.*?)`", codes[1] if codes else "")]
        if pd.isna(cell) or str(cell).strip().lower().removesuffix(".0") in blanks:
            return float(otherwise[0])
        if isinstance(cell, str):
            level = self._level(column, " ".join(cell.split()))
            return float(meaning == level) if level else float(otherwise[1])
        if meaning == "1 if blank, else 0":
            return 0.0
        value = (cell - EPOCH) / pd.Timedelta(days=1) if isinstance(cell, pd.Timestamp) else cell
        if wave := re.match(r"\$\\(sin|cos)\(2 \\pi t / ([\d.]+)\)", meaning):
            value = getattr(math, wave[1])(2 * math.pi * value / float(wave[2]))
        if start := re.search(r"(minus|plus) ([\d.]+)", meaning):
            value += float(start[2]) * {"minus": -1, "plus": 1}[start[1]]
        if ends := re.search(r"kept between (\S+) and (\S+)", meaning):
            value = min(max(value, float(ends[1])), float(ends[2]))
        return float(value)

    def _level(self, column, word):
        listed = [line[2] for line in self.tables["Inputs"][0] if line[1] == column]
        wanted = f"1 if «{word}», else 0"
        alike = [meaning for meaning in listed if meaning.casefold() == wanted.casefold()]
        if len(alike) > 1:
            alike = [meaning for meaning in (wanted, wanted.casefold()) if meaning in alike]
        return alike[0] if alike else None
