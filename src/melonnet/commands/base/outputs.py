"""Checks on where a command is asked to write."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from melonnet import files
from melonnet.errors import MelonError
from melonnet.messages import option, tr
from melonnet.text import listed

# A slip such as `fit --out results.xlsx` would put a model in the place of someone's work.
_NOT_MODELS = ".csv .tsv .txt .dat .data .xlsx .xlsm .xls .ods .parquet .html .htm .onnx .py .md"
_PAGE_HEAD = re.compile(r'<link rel="icon" href="data:,">\s*<title>[^<]* · MelonNet</title>')

PRINTED = Path("-")  # as an output, it stands for standard output

Inputs = Sequence[files.PathLike]


def check_output(path: Path, inputs: Inputs, force: bool, is_ours: Callable[[Path], bool]) -> None:
    """Without `force`, only an empty file or our own output of the same kind may be replaced."""
    if path == PRINTED:
        raise MelonError(tr("That output can't be printed. Give a file's name in place of -."))
    named = ["/dev/stdin" if name == "-" else name for name in inputs]
    files.check_output(path, named, None if force else is_ours)


def check_model(path: Path, inputs: Inputs, force: bool) -> None:
    from melonnet.model.file.storage import is_model_file

    files.check_output(path, inputs)
    if path.suffix.lower() in _NOT_MODELS.split():
        raise MelonError(
            tr(
                "{out} names the model's file, so end it in .melon, not {ending}. "
                "Tables come from predict, pages from {report}, and other forms from export.",
                ending=path.suffix,
                out=option("out"),
                report=option("report"),
            )
        )
    check_output(path, inputs, force, is_model_file)


def refuse_model_of_other_targets(path: Path, targets: Collection[str]) -> None:
    """Guard a name that the user didn't choose, and so may not know to be taken."""
    from melonnet.model.file.storage import load_model

    try:
        theirs = load_model(path).target.names
    except MelonError:  # there is none, or it is damaged
        return
    if set(theirs) != set(targets):
        raise MelonError(
            tr(
                "{file} holds a model of {names}, which would be lost. "
                "Name the new one with {out}, or give {force} to replace it.",
                file=path,
                names=listed(theirs),
                out=option("out"),
                force=option("force", True),
            )
        )


def check_table(path: Path, inputs: Inputs, force: bool, last_column: str) -> None:
    """Check the path for a table of results, whose kind is told by its `last_column`."""
    from melonnet.tables.write import check_format, own_columns

    def is_ours(path: Path) -> bool:
        names = own_columns(path) or [""]
        has_predictions = any(name.startswith("predicted_") for name in names)
        # Ours is numbered if the user's table had a column of that name.
        ending = re.fullmatch(rf"{re.escape(last_column)}( \(\d+\))?", names[-1])
        return has_predictions and bool(ending)

    check_format(path)
    check_output(path, inputs, force, is_ours)


def check_page(path: Path, inputs: Inputs, force: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm", ""):
        raise MelonError(tr("Can't write a web page to {file}: end its name in .html.", file=path))
    check_output(path, inputs, force, _is_page)


def _is_page(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as page:
        return bool(_PAGE_HEAD.search(page.read(8192)))
