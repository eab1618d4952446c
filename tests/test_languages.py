"""The catalogues match the source, and the right language is spoken."""

import ast
import ctypes
import io
import re
import sys
from string import Formatter
from types import SimpleNamespace

import catalogues
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from melonnet import DivergedError, MLPRegressor
from melonnet.messages import HAN, LANGUAGES, language, ntr, speaking, system_language, tr
from melonnet.report.figures import plot_importance
from melonnet.text import display_width, listed, prose, wrapped

TRANSLATED = {path.parents[1].name: catalogues.read(path) for path in catalogues.CATALOGUES}


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def values(sentence):
    return {field[1:] for field in Formatter().parse(sentence) if field[1] is not None}


def flags(sentence):
    return set(re.findall(r"--[a-z][a-z0-9-]*", sentence))


def test_every_language_has_a_catalogue():
    assert {"en", *TRANSLATED} == set(LANGUAGES)


@pytest.mark.parametrize("code", TRANSLATED)
@pytest.mark.parametrize("parts", [values, flags])
def test_a_translation_keeps_its_sentences_values_and_flags(code, parts):
    mismatched = [
        message.id
        for message in TRANSLATED[code]
        for translation in filter(None, forms(message.string))
        if message.id and parts(translation) != parts(forms(message.id)[-1])
    ]
    assert not mismatched


@pytest.mark.slow
def test_nothing_is_translated_on_import():
    """The language isn't known by then. Constants and help take `mark`."""

    def run_on_import(node):
        yield node
        is_function = isinstance(node, ast.FunctionDef | ast.Lambda)
        heading = [*getattr(node, "decorator_list", []), node.args] if is_function else None
        for part in heading or ast.iter_child_nodes(node):
            yield from run_on_import(part)

    early = [
        f"{path.name}:{node.lineno}"
        for path in catalogues.PACKAGE.rglob("*.py")
        for node in run_on_import(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "ntr")
    ]
    assert not early


def test_speaking_overrules_the_environment_for_a_while(monkeypatch):
    monkeypatch.setenv("MELONNET_LANG", "zh_CN.UTF-8")
    with speaking("en"):
        assert ntr("{count:,} row", "{count:,} rows", 1) == "1 row"
    assert ntr("{count:,} row", "{count:,} rows", 1200) == "1,200 个样本"
    with pytest.raises(ValueError, match="'fr'"), speaking("fr"):
        pass


def test_a_library_ignores_the_systems_language(monkeypatch):
    monkeypatch.delenv("MELONNET_LANG")
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    assert (language(), system_language()) == ("en", "zh")


@pytest.mark.parametrize(
    ("variables", "windows", "expected"),
    [
        ({"LANG": "zh_CN.GBK"}, None, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, None, "en"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "zh:en"}, None, "zh"),
        ({"LC_ALL": "C", "LANGUAGE": "zh_CN"}, None, "en"),
        ({"LANG": "C.UTF-8", "LANGUAGE": "zh_CN"}, None, "zh"),
        ({"LANG": "de_DE.UTF-8"}, None, "en"),
        ({}, None, "en"),
        ({}, 0x0804, "zh"),
        ({}, 0x0409, "en"),
    ],
)
def test_the_systems_language(monkeypatch, variables, windows, expected):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    kernel = SimpleNamespace(GetUserDefaultUILanguage=lambda: windows)
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
        patch.setattr(sys, "platform", "win32" if windows else "linux")
        assert system_language() == expected


def test_training_threads_speak_their_callers_language():
    X = 1e3 * np.random.default_rng(0).normal(size=(40, 2))
    settings = {"solver": "sgd", "learning_rate_init": 1e3, "preprocess": None}
    with speaking("zh"), pytest.raises(DivergedError, match="已发散"):
        MLPRegressor((4,), n_networks=2, n_jobs=2, **settings).fit(X, X[:, 0])


def test_chinese_spaces_off_latin_values_and_leaves_values_whole():
    with speaking("zh"):
        assert tr("Learning {table}", table="XOR") == "学习 XOR"
        assert tr("Learning {table}", table="西瓜 数据3.0") == "学习西瓜 数据3.0"
        assert listed(["色泽", "a"]) == "“色泽”、“a”"
    assert prose(["一。", "", "二。"]) == "一。二。"
    assert prose(["One.", "", "Two."]) == "One. Two."


def test_chinese_breaks_anywhere_but_beside_punctuation():
    lines = ["阈值是（偏", "置）的相反", "数。see", "--at-zero"]
    assert wrapped("阈值是（偏置）的相反数。see --at-zero", 10) == lines
    assert wrapped("阈值是（偏置）的相反数。", 8) == ["阈值是", "（偏置）", "的相反", "数。"]


@given(st.text("ab 西瓜，（）é", max_size=60), st.integers(4, 20))
def test_wrapping_loses_only_spaces(text, width):
    lines = wrapped(text, width)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    for line in lines:
        is_one_word = " " not in line.strip() and len(re.findall(f"[{HAN}]", line)) <= 1
        assert display_width(line) <= width or is_one_word


@pytest.mark.filterwarnings("error:Glyph")
def test_a_figure_for_a_notebook_finds_a_chinese_font():
    if not {"Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei"} & set(get_font_names()):
        pytest.skip("no Chinese font is installed")
    X = pd.DataFrame({"色泽": ["青绿", "乌黑"] * 10, "密度": np.arange(20.0)})
    model = MLPRegressor((2,), n_networks=1, max_iter=2).fit(X, X["密度"])
    with speaking("zh"):
        ax = plot_importance(model, X[::2], X["密度"][::2] + 1, ax=Figure().add_subplot())
    assert ax.get_xlabel() == "打乱后 R² 的降幅"
    ax.figure.savefig(io.BytesIO(), format="png")
