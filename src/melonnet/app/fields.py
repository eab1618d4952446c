"""The controls of forms: one for each option of the command line, made from the same tables."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from melonnet.lessons import KEYWORDS, lesson_defaults
from melonnet.messages import mark, tr
from melonnet.planning.settings import SETTINGS
from melonnet.tables.options import SEPARATORS
from melonnet.workflow.commands import spell_option
from melonnet.workflow.options import READING

_LABELS = {
    "sheet": mark("Sheet"),
    "encoding": mark("Encoding"),
    "separator": mark("Separator"),
    "decimal": mark("Decimal mark"),
    "header": mark("Header row"),
    "dayfirst": mark("Dates"),
    "yearfirst": mark("Year first"),
    "missing": mark("Codes for no value"),
    "transpose": mark("Transposed"),
    "variable": mark("MATLAB variables"),
    "hidden_rows": mark("Hidden rows"),
    "hidden_layer_sizes": mark("Hidden units"),
    "activation": mark("Activation"),
    "solver": mark("Solver"),
    "loss": mark("Loss"),
    "preprocess": mark("Preprocessing"),
    "target_scale": mark("Target's scale"),
    "start": mark("Starting weights"),
    "n_networks": mark("Networks"),
    "combine": mark("Combining networks"),
    "max_iter": mark("Epochs"),
    "batch_size": mark("Batch size"),
    "learning_rate": mark("Rate schedule"),
    "learning_rate_init": mark("Learning rate"),
    "momentum": mark("Momentum"),
    "temperature": mark("Temperature"),
    "alpha": mark("L2 penalty"),
    "l1": mark("L1 penalty"),
    "weight_decay": mark("Weight decay"),
    "dropout": mark("Dropout"),
    "class_weight": mark("Class weights"),
    "early_stopping": mark("Early stopping"),
    "validation_fraction": mark("Validation share"),
    "split": mark("Rows held out"),
    "n_iter_no_change": mark("Patience"),
    "tol": mark("Tolerance"),
    "random_state": mark("Seed"),
    "n_jobs": mark("Cores"),
    "positive": mark("Positive class"),
    "weights": mark("Starting weights"),
    "eta": mark("Learning rate"),
    "hidden": mark("Hidden units"),
    "seed": mark("Seed"),
    "epochs": mark("Epochs"),
    "at_zero": mark("Output at 0"),
    "row": mark("Row"),
    "patience": mark("Patience"),
    "l2": mark("L2 penalty"),
    "seeds": mark("Seeds"),
    "restarts": mark("Restarts"),
}
_YES_OR_NO = {"yes": mark("yes"), "no": mark("no")}
_CHOICES = {
    "separator": {name: name for name in SEPARATORS},
    "decimal": {".": mark("point"), ",": mark("comma")},
    "dayfirst": {"yes": mark("day first"), "no": mark("month first")},
    "hidden_rows": {"keep": mark("keep them"), "drop": mark("leave them out")},
    "split": {"random": mark("at random"), "ordered": mark("the latest")},
    "class_weight": {"balanced": mark("balanced")},
}
_SEVERAL = {
    "missing": mark("Such as -999; put semicolons between several."),
    "variable": mark("Put semicolons between several."),
}
_FACTS = {"header": "header row", "decimal": "decimal mark", "dayfirst": "dates"}
_WORDS = {*SEPARATORS, "none", "day first", "month first"}  # those facts that have translations


class Field(NamedTuple):
    name: str
    label: str
    help: str = ""
    choices: Mapping[str, str] | None = None  # each value's words; with None, it is typed in
    blank: str | None = ""  # what leaving it blank comes to; None if it can't be
    option: str = ""  # the one that it stands for, if that has another name
    is_several: bool = False

    @property
    def flag(self) -> str:
        return spell_option(self.option or self.name, ...)


def listing(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def guessed(guess: str | None) -> str:
    return tr("auto: {guess}", guess=guess) if guess else tr("auto")


def _field(name: str, kind: object, help: str, blank: str, names: Iterable[str] = ()) -> Field:
    words = _CHOICES.get(name, _YES_OR_NO if kind is bool else {})
    choices = {value: tr(word) for value, word in words.items()} or listing(names) or None
    # A list of choices explains itself, and its help is worded for those who type.
    help = "" if choices and kind is not bool else tr(_SEVERAL.get(name, help))
    return Field(name, tr(_LABELS.get(name, name)), help, choices, blank)


def reading_fields(facts: Mapping[str, str], sheets: Iterable[str] = ()) -> dict[str, Field]:
    fields = {}
    for name, each in READING.items():
        fact = facts.get(_FACTS.get(name, name))
        guess = tr(fact) if fact in _WORDS and name != "sheet" else fact
        names = sheets if name == "sheet" else ()
        fields[name] = _field(name, each.kind, each.help, guessed(guess), names)
    return fields


def setting_fields() -> dict[str, Field]:
    fields = {}
    for name, each in SETTINGS.items():
        if each.option.flag:
            names = [str(choice).lower() for choice in each.rule.choices if choice != "auto"]
            fields[name] = _field(name, each.rule.kind, each.option.help, guessed(None), names)
    return fields


def lesson_fields(lesson: str) -> dict[str, Field]:
    defaults = lesson_defaults(lesson)
    if "data" in defaults:
        defaults = {"positive": None, **defaults}
    helps = {name: KEYWORDS[name][2] for name in ("positive", "weights")}  # labels explain the rest
    return {
        name: _field(name, str, helps.get(name, ""), guessed(None if usual is None else str(usual)))
        for name, usual in defaults.items()
        if name != "data"
    }
