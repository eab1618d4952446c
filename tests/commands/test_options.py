"""Each option is declared once, and every front end follows from that."""

import ast
import inspect
import pickle
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import melonnet
from melonnet.app.fields import fields_of
from melonnet.app.forms import request_of
from melonnet.cli import COMMANDS
from melonnet.cli.help import command_help
from melonnet.cli.parsing import parse
from melonnet.commands.base.function import as_function
from melonnet.commands.base.shell import is_portable, quote
from melonnet.commands.fit import Fit
from melonnet.errors import UsageError
from melonnet.messages import advice, option, options_named, reworded, speaking, tr
from melonnet.options import declare
from melonnet.text import located, prose

ROOT = Path(melonnet.__file__).parent
AWKWARD = "mix 50% $ash! it's"


def example(each):
    """Words that set an option to something other than its default."""
    if each.kind is bool:
        return [each.flag if each.default is not True else each.off_flag]
    special = {"hidden_layer_sizes": "3,2", "encoding": "gbk", "n_jobs": "2"}
    others = [value for value in each.choices if value != each.default]
    text = special.get(each.name) or (others[-1] if others else None)
    text = text or {int: "7", float: "0.25"}.get(each.kind) or ("4" if each.parse else AWKWARD)
    return [text] if each.is_argument else [each.flag, text]


def terminal_options(kind):
    return [each for each in kind.options().values() if "terminal" in each.front_ends]


@pytest.mark.skipif(sys.platform == "win32", reason="shlex reads a POSIX shell's quotes")
@pytest.mark.parametrize("kind", COMMANDS.values())
def test_the_command_line_repeats_a_request_with_every_option_set(kind):
    request = parse(kind, [word for each in terminal_options(kind) for word in example(each)])
    assert set(request.values()) == {each.name for each in terminal_options(kind)}
    _, command, *words = shlex.split(request.command_line())
    assert parse(COMMANDS[command], words).values() == request.values()


@pytest.mark.parametrize("kind", COMMANDS.values())
def test_an_option_that_takes_one_value_refuses_a_second(kind):
    with kind.spelling(lambda each, _: each.flag):
        for each in terminal_options(kind):
            if not (each.repeats or each.is_argument or each.kind is bool):
                with pytest.raises(UsageError, match=f"{each.flag} takes one value"):
                    parse(kind, example(each) * 2)


def test_a_switch_is_not_turned_both_ways_nor_a_flag_shortened():
    with pytest.raises(UsageError, match="--day-first or --month-first, not both"):
        parse(Fit, ["t.csv", "--target", "y", "--month-first", "--day-first"])
    with pytest.raises(UsageError, match="no option '--hidden'"):
        parse(COMMANDS["predict"], ["m.melon", "t.csv", "--hidden", "5"])
    assert parse(Fit, ["-", "--target=-x", "--missing", "-99"]).reading.missing == ("-99",)


def test_one_declaration_reaches_the_terminal_the_app_and_python():
    @dataclass(frozen=True, kw_only=True, eq=False)
    class Wider(Fit):
        trim_share: float = declare("The share to trim.", "Trimmed", default=0.0)

    typed = parse(Wider, ["t.csv", "--target", "y", "--trim-share", "0.1"])
    posted = request_of(Wider, {"target": ["y"], "trim_share": ["0.1"]}, data="t.csv")
    called = Wider.from_python("t.csv", "y", trim_share=0.1)
    assert {each.command_line() for each in (typed, posted, called)} == {
        "melonnet fit t.csv --target y --trim-share 0.1"
    }
    assert any("--trim-share X" in line for line in command_help(Wider))
    assert fields_of(Wider, "everyday")["trim_share"].label == "Trimmed"
    assert "trim_share" in inspect.signature(as_function(Wider)).parameters


def advised(path):
    """The options that a file's messages name, outside `advice`."""
    tree = ast.parse(path.read_text("utf-8"))
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    guarded = {
        n for call in calls if getattr(call.func, "id", "") == "advice" for n in ast.walk(call)
    }
    named = (c.args[0] for c in calls if getattr(c.func, "id", "") == "option" and c not in guarded)
    return {each.value for each in named if isinstance(each, ast.Constant)}


@pytest.mark.slow
def test_every_advised_option_exists_where_it_is_advised():
    readers = [name for name, kind in COMMANDS.items() if "sheet" in kind.options()]
    users = {
        ("tables", "cells"): readers,
        ("planning", "training", "engine", "encoding"): ["fit"],
        ("studies/comparing",): ["compare"],
        ("studies/forecasting",): ["forecast"],
        ("lessons",): ["lesson"],
    }
    anywhere = {name for kind in COMMANDS.values() for name in kind.options()}
    missing = []
    for path in ROOT.rglob("*.py"):
        place = path.relative_to(ROOT).as_posix()
        commands = next((users[each] for each in users if place.startswith(each)), [])
        offered = anywhere.intersection(*(COMMANDS[name].known_options() for name in commands))
        if not place.startswith(("textbook", "estimators")):  # which only Python reaches
            missing += [f"{place}: {name}" for name in advised(path) - offered]
    assert not missing


@pytest.mark.slow
def test_no_message_spells_a_flag_itself():
    spelled = []
    for path in ROOT.rglob("*.py"):
        if path.parent.name in ("cli", "commands"):  # whose help only a terminal shows
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "ntr", "mark"):
                texts = (str(each.value) for each in node.args if isinstance(each, ast.Constant))
                spelled += [text for text in texts if re.search("--[a-z]", text)]
    assert not spelled


def test_a_message_keeps_its_options_and_is_worded_again_at_the_edge():
    hint = advice(tr("Name the column to forecast with {target}.", target=option("categorical")))
    message = located("t.csv", prose([tr("{name} is required.", name=option("header", 2)), hint]))
    assert message == "t.csv: header=2 is required."
    assert list(options_named(str(UsageError(message)))) == ["header", "categorical"]
    with speaking("zh"), Fit.spelling(lambda each, _: each.flag):
        assert re.fullmatch("t.csv: [^a-z]*--header[^a-z]*--categorical[^a-z]*", reworded(message))
    with COMMANDS["predict"].spelling(lambda each, _: each.flag):
        assert reworded(message) == "t.csv: --header is required."


def test_a_message_leaves_the_product_as_plain_text():
    message = tr("{name} is required.", name=option("header"))
    for text in (melonnet.DataWarning(message).args[0], pickle.loads(pickle.dumps(message))):
        assert (type(text), text) == (str, "header is required.")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="shlex reads a POSIX shell's quotes")
@given(st.text(min_size=1))
def test_a_shell_reads_any_quoted_name_back(name):
    assert shlex.split(quote(name)) == [name]


def test_names_are_quoted_for_the_shell_in_use(monkeypatch):
    assert [*map(quote, ["强度", "age (days)", "a;b"])] == ["强度", '"age (days)"', '"a;b"']
    assert not any(map(is_portable, ["$(rm)", "`rm`", 'a"b', "%PATH%", "a\\", "a\nb"]))
    assert "--target 2" in Fit(data="-a.csv", target=("$y",)).command_line(["x", "$y"])
    monkeypatch.setattr(sys, "platform", "win32")
    names = ["50% ash.csv", "64,32", "%PATH%", "it's $5"]
    assert [*map(quote, names)] == ['"50% ash.csv"', '"64,32"', "'%PATH%'", "'it''s $5'"]
