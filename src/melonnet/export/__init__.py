"""Export a fitted model as a file that works without MelonNet."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from melonnet.errors import MelonError
from melonnet.export.c.source import to_c
from melonnet.export.equations.document import SIGNATURE, to_markdown
from melonnet.export.python.module import to_python
from melonnet.files import PathLike, replacing
from melonnet.messages import tr
from melonnet.model.fitted import Model

_XLSX_SIGNATURE = b"As MelonNet exported it"


def export_model(model: object, path: PathLike) -> None:
    """Write a fitted MLP or `Perceptron` in the format that `path` ends in.

    - `.xlsx`: a workbook of live formulas, with rows to type in.
    - `.c`: one C99 file, with the function `NAME_predict` for the file `NAME.c`.
    - `.py`: a module that needs only NumPy.
    - `.onnx`: one graph, with an input for each column.
    - `.md`: a single network's equations and weights, and one row worked through.

    Each takes the table's raw columns, and answers in its own units and labels.
    """
    with replacing(path) as draft:
        draft.write_bytes(exported(model, path))


def exported(model: object, path: PathLike) -> bytes:
    """Return the bytes that `export_model` would write to a file of that name."""
    form = _FORMATS.get(Path(path).suffix.lower())
    if form is None:
        raise MelonError(
            tr(
                "Can't tell what to write to {path}: end its name in .xlsx, .c, .py, .onnx or .md.",
                path=path,
            )
        )
    fitted = getattr(model, "model_", model)
    if not isinstance(fitted, Model):
        raise MelonError(
            tr(
                "Only a fitted MLPClassifier, MLPRegressor or Perceptron can be exported, and this "
                "{kind} isn't one. Call fit, or open a model file with melonnet.load.",
                kind=type(model).__name__,
            )
        )
    return form.write(fitted, Path(path).stem)


def is_export(path: PathLike) -> bool:
    """Return whether `export_model` wrote this file, in this version or an earlier one.

    A workbook that someone has saved since doesn't count, because it may hold their rows.
    """
    form = _FORMATS.get(Path(path).suffix.lower())
    if form is None or not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        if form.signature == _XLSX_SIGNATURE:  # an archive's comment comes last
            file.seek(max(Path(path).stat().st_size - len(_XLSX_SIGNATURE), 0))
        return bool(re.match(form.signature, file.read(100)))


def _onnx(model: Model, _: str) -> bytes:
    from melonnet.export.onnx.model import to_onnx

    serialised: bytes = to_onnx(model).SerializeToString()
    return serialised


def _xlsx(model: Model, _: str) -> bytes:
    from melonnet.export.excel.workbook import to_xlsx

    return to_xlsx(model, _XLSX_SIGNATURE)


class _Format(NamedTuple):
    write: Callable[[Model, str], bytes]  # given the file's name, without its ending
    signature: bytes  # a pattern that identifies a file of ours


_FORMATS = {
    ".xlsx": _Format(_xlsx, _XLSX_SIGNATURE),
    ".c": _Format(
        lambda model, stem: to_c(model, stem).encode(), rb"/\* A model trained by MelonNet "
    ),
    ".py": _Format(lambda model, _: to_python(model).encode(), b'"""A model trained by MelonNet '),
    ".onnx": _Format(_onnx, b"(?s)\x08.\x12\x08MelonNet"),  # the IR version, then the producer
    ".md": _Format(
        lambda model, _: to_markdown(model).encode(),
        SIGNATURE.encode() + rb"|# The network's equations\s+Trained by MelonNet ",
    ),
}
