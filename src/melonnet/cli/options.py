"""Arguments that several commands share, and the command line's names for the settings."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer


def option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A CSV or text file, workbook or Parquet file; - is stdin."
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by fit.")]
Json = Annotated[bool, option("--json", help="Print the result as JSON.")]
Report = Annotated[Path | None, option(help="Write an HTML report.", metavar="PAGE")]

Sheet = Annotated[str | None, option(help="A workbook's sheet, by name or from 1.", metavar="NAME")]
Encoding = Annotated[str | None, option(help="Such as utf-8 or gbk.", metavar="NAME")]
Separator = Annotated[str | None, option(help="A character, or tab or space.", metavar="MARK")]
Decimal = Annotated[str | None, option(help="The decimal mark: . or ,", metavar="MARK")]
Header = Annotated[int | None, option(help="The row of names, from 1; 0 for none.", metavar="ROW")]
DayFirst = Annotated[
    bool | None, option("--day-first/--month-first", help="How to read 01/02/2024.")
]
YearFirst = Annotated[bool | None, option("--year-first", help="Read 24/01/15 as in 2024.")]

_OPTIONS = {
    "hidden_layer_sizes": "hidden",
    "n_networks": "networks",
    "max_iter": "epochs",
    "learning_rate_init": "rate",
    "learning_rate": "schedule",
    "n_iter_no_change": "patience",
    "random_state": "seed",
    "n_jobs": "jobs",
}
_SAME_NAME = (
    "activation solver preprocess combine batch_size momentum temperature alpha l1 weight_decay "
    "dropout class_weight early_stopping validation_fraction split tol"
)
_SETTING = re.compile(
    rf"\b({'|'.join([*_OPTIONS, *_SAME_NAME.split(), 'loss(?==| must)'])})\b(?:='?([\w.]*\w)'?)?"
)
_PYTHON_ONLY = {
    " Use sample_weight.": "",
    ", or None,": ",",
    "None, or ": "",
    "', None,": "', 'none',",
}


def in_option_words(message: str) -> str:
    """Reword a message about Python's settings, such as solver='lm', as --solver lm."""

    def reword(found: re.Match[str]) -> str:
        flag = "--" + _OPTIONS.get(found[1], found[1]).replace("_", "-")
        return flag if found[2] in (None, "True") else f"{flag} {found[2].lower()}"

    for python, shell in _PYTHON_ONLY.items():
        message = message.replace(python, shell)
    return _SETTING.sub(reword, message)
