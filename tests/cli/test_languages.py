"""--lang, and what stays the same in every language."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet.cli import COMMANDS
from melonnet.messages import HAN
from melonnet.text import display_width

QUICK = "fit houses.csv --target price --hidden 3 --networks 1 --epochs 3 --preprocess standard"
ENGLISH = re.compile(r"\b(the|of|is|and|with|rows?|Usage|Options|Error|Figure)\b(?![-=_])")


def is_chinese(text):
    return bool(re.search(f"[{HAN}]", text)) and not ENGLISH.search(re.sub(r"--\S+", "", text))


def without_words(value):
    """JSON's keys, numbers and structure."""
    if isinstance(value, dict):
        return {key: without_words(each) for key, each in value.items() if "seconds" not in key}
    if isinstance(value, list):
        return [without_words(each) for each in value]
    return "" if isinstance(value, str) else value


@pytest.mark.parametrize(
    "line", ["--lang zh inspect no.csv", "inspect no.csv --lang zh", "inspect --lang=zh-CN no.csv"]
)
def test_lang_may_stand_anywhere(melonnet, line):
    assert melonnet(line) == (1, "", "错误：无法读取 no.csv：文件不存在。\n")


def test_lang_overrules_the_variable_which_overrules_the_system(melonnet, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    assert melonnet("-h").out.startswith("Usage")
    monkeypatch.delenv("MELONNET_LANG")
    assert melonnet("-h").out.startswith("用法")
    monkeypatch.setenv("MELONNET_LANG", "zh")
    assert melonnet("-h --lang en").out.startswith("Usage")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_is_chinese_and_fits_the_terminal(melonnet, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    text = melonnet(f"{command} --help --lang zh").out
    assert is_chinese(text), text
    assert max(map(display_width, text.splitlines())) < 80


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fits", "There is no command 'fits'. Did you mean fit?"),
        ("fit", "DATA is required."),
        ("fit a.csv", "--target is required."),
        ("fit a.csv --target", "--target needs a value."),
        ("fit a.csv --targt y", "There is no option '--targt'. Did you mean --target?"),
        ("fit a.csv b.csv --target y", "There are too many arguments: 'b.csv'."),
        ("fit a.csv --target y --json=1", "--json takes no value."),
        ("fit a.csv --target y --seed 1.5", "--seed takes a whole number, not '1.5'."),
        ("fit a.csv --target y --rate fast", "--rate takes a number, not 'fast'."),
        ("fit a.csv --target y --task x", "--task takes one of 'classification', 'regression',"),
    ],
)
def test_a_slip_of_usage_is_named_in_either_language(melonnet, line, words):
    english, chinese = melonnet(line), melonnet(f"--lang zh {line}")
    assert (english.code, chinese.code) == (2, 2)
    assert f"Error: {words}" in english.err
    assert is_chinese(chinese.err)


def test_an_unknown_language_is_refused(melonnet):
    assert "--lang takes one of 'en', 'zh', not 'fr'." in melonnet("lesson --lang fr").err


@pytest.mark.parametrize(
    ("page", "written"), [("gbk", "gbk"), ("cp1252", "utf-8"), ("big5", "utf-8")]
)
def test_chinese_survives_any_code_page(melonnet, monkeypatch, page, written):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), page))
        melonnet("lesson --lang zh")
    assert "逻辑门" in console.buffer.getvalue().decode(written)


@pytest.mark.slow
def test_programs_get_the_same_in_every_language(melonnet, houses):
    houses.assign(id=range(len(houses))).to_csv("houses.csv", index=False)
    sales = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40), "y": np.arange(40.0) % 7})
    sales.to_csv("sales.csv", index=False)
    lines = [
        f"{QUICK} --scored scored.csv",
        "inspect houses.csv",
        "inspect houses.melon",
        "evaluate houses.melon houses.csv",
        "optimize houses.melon --maximize price",
        "forecast sales.csv --target y --horizon 2 --out ahead.csv",
    ]

    def outputs(language):
        printed = [melonnet(line, "--json", "--lang", language).json for line in lines]
        predicted = melonnet("predict houses.melon houses.csv --interval 0.9 --lang", language)
        files = [Path(name).read_bytes() for name in ("houses.melon", "scored.csv", "ahead.csv")]
        return without_words(printed), predicted.out, files

    assert outputs("zh") == outputs("en")


@pytest.mark.slow
def test_results_and_pages_are_chinese_throughout(melonnet, houses):
    result = melonnet(f"{QUICK} --report report.html --lang zh")
    assert is_chinese(result.out + result.err), result
    melonnet("export houses.melon --out equations.md --lang zh")
    assert is_chinese(Path("equations.md").read_text("utf-8"))
    page = Path("report.html").read_text("utf-8")
    assert '<html lang="zh-CN">' in page
    assert 'content: "图 "' in page
    assert is_chinese(re.sub(r"(?s)<style.*?</style>|<script.*?</script>|<[^>]*>", " ", page))
