"""Whatever names, categories and labels hold, they stay text."""

import ast
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from melonnet import MLPClassifier
from melonnet.text import printable

PIECES = [
    "'", '"', '"""', "'''", "\\", "\n", "\r", "\0", "\t", " ", "\u2028", "\u202e", "{0}", "%s",
    "');raise SystemExit#", "# coding: utf-7", "`", "``", "|", "\\|", "$x$", "*a*", "~~", "&amp;",
    "<script>", "![a](b)", "# ", ".*", "(?i)", "[", "\\E", "好", "ß", "İ", "ς", "prediction",
    "*/", "/*", "??/", "#include <x>", "\\\n",
]  # fmt: skip
nasty = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=4).map("".join)
levels = nasty.map(lambda text: " ".join(f"x{text}".split()))  # as training leaves them


def pairs(texts):
    return st.lists(texts, min_size=2, max_size=2, unique=True)


@pytest.fixture(scope="module")
def renamed():
    """A small model, with other words in every place that holds the user's."""
    X = pd.DataFrame({"a": [0.0, 1.0, 2.0, 3.0] * 2, "b": ["p", "q"] * 4})
    estimator = MLPClassifier(2, preprocess="standard", n_networks=1, solver="lbfgs")
    model = estimator.fit(X, ["u", "v"] * 4).model_

    def renamed(names=("a", "b"), categories=("p", "q"), labels=("u", "v")):
        number, text = model.encoder.columns
        columns = replace(number, name=names[0]), replace(text, name=names[1], levels=categories)
        target = replace(model.target, names=(names[0],), labels=np.array(labels, object))
        return replace(model, encoder=replace(model.encoder, columns=columns), target=target)

    return renamed


@pytest.fixture(scope="module")
def plain(renamed, export):
    """The shape of each file when the words are harmless."""
    return {
        ".py": _code(export(renamed(), ".py").text),
        ".md": _structure(export(renamed(), ".md")),
    }


@given(pairs(nasty), pairs(levels), pairs(nasty))
@pytest.mark.slow
def test_in_python(renamed, export, plain, names, categories, labels):
    reader = export(renamed(names, categories, labels), ".py")
    assert reader.labels({names[0]: [0, 1], names[1]: categories}).tolist() == labels
    assert [column.name for column in reader.module.COLUMNS] == names
    assert _code(reader.text) == plain[".py"]


def _code(source):
    """The syntax tree, without the text of strings. Spellings of categories vary in number."""
    shared, own = source.split("\ndef predict(", 1)
    tree = ast.parse("def predict(" + own)
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg == "codes":
            node.value = ast.Constant(bool(ast.literal_eval(node.value)))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return shared, ast.dump(tree)


@given(pairs(nasty), pairs(levels), pairs(nasty))
@pytest.mark.slow
def test_in_onnx(renamed, export, names, categories, labels):
    reader = export(renamed(names, categories, labels), ".onnx")
    assert json.loads(reader.metadata["classes"]) == labels
    # Text that isn't Unicode can't be fed to a runtime.
    cells = [cell.encode(errors="replace").decode() for cell in categories]
    found = reader.labels({names[0]: pd.Series([0, 1]), names[1]: pd.Series(cells, dtype=object)})
    for cell, category, label, answer in zip(cells, categories, labels, found, strict=True):
        assert cell != category or answer == label.encode(errors="backslashreplace").decode()


@settings(max_examples=12)
@given(pairs(nasty), pairs(levels), pairs(nasty))
@example(["*/ #error /*", "??/"], ['x"??/\\', "x/*/ß"], ["*\\\n/", "%s\u202e"])
@pytest.mark.slow
def test_in_c(renamed, export, names, categories, labels):
    reader = export(renamed(names, categories, labels), ".c")
    comment, code = reader.text.split("*/", 1)
    assert comment.endswith("out is all NaN.\n ")
    assert code.isascii()
    assert reader.outputs == [x.split("\0")[0].encode(errors="surrogatepass") for x in labels]
    for at, category in enumerate(categories):
        assert "\0" in category or reader.call([1.5], [category])[at] > 0.9


@given(pairs(nasty), pairs(levels), pairs(nasty))
@pytest.mark.slow
def test_in_markdown(renamed, export, plain, names, categories, labels):
    paper = export(renamed(names, categories, labels), ".md")
    assert _structure(paper) == plain[".md"]

    def shown(text):
        return f"«{printable(text) or ' '}»"

    assert [line[1:3] for line in paper.tables["Inputs"][0][1:]] == [
        [shown(names[0]), "the value"],
        *([shown(names[1]), f"1 if {shown(category)}, else 0"] for category in categories),
    ]
    assert paper.tables["Outputs"][0][1][1].endswith(f"{shown(names[0])} is {shown(labels[1])}")


def _structure(paper):
    return [(token.type, [part.type for part in token.children or []]) for token in paper.tokens]
