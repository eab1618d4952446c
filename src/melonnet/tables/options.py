"""The user's answers to what a file leaves in doubt."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.options import declare
from melonnet.text import commas, quoted

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}

_BAD_DECIMAL = mark("{option} must be . or , but is {value}.")
_BAD_HEADER = mark("{option} must be a row number from 1, or 0 for no header.")
_BAD_HIDDEN_ROWS = mark("{option} must be keep or drop, but is {value}.")
_BAD_SEPARATOR = mark("{option} must be one ASCII character or one of {names}, but is {value}.")
_BAD_ENCODING = mark(
    "There is no encoding named {value}. The usual ones are utf-8, utf-16, gbk and windows-1252."
)
_NO_EFFECT = mark("{option} has no effect on a table of this format: {format}.")
_WORKBOOKS = ("xlsx", "xls", "ods")
# The options that only some formats have a use for.
_FORMATS = {
    "sheet": _WORKBOOKS,
    "hidden_rows": _WORKBOOKS,
    "header": ("text", *_WORKBOOKS),
    "encoding": ("text", "ARFF"),
    "separator": ("text",),
    "variable": ("MATLAB",),
}

_declare = partial(declare, section="reading")


@dataclass(frozen=True)
class ReadOptions:
    """Each option overrules one guess; None leaves it to the reader."""

    sheet: str | int | None = _declare(
        mark("A workbook's sheet, by name or from 1."), mark("Sheet")
    )
    encoding: str | None = _declare(mark("Such as utf-8 or gbk."), mark("Encoding"))
    separator: str | None = _declare(
        mark("A character, or tab or space."), mark("Separator"), "MARK", parse=str,
        choices={name: name for name in SEPARATORS},
    )  # fmt: skip
    decimal: str | None = _declare(
        mark("The decimal mark: . or ,"), mark("Decimal mark"), "MARK", parse=str,
        choices={".": mark("point"), ",": mark("comma")},
    )  # fmt: skip
    header: int | None = _declare(
        mark("The row of names, from 1; 0 for none."), mark("Header row"), "ROW"
    )
    dayfirst: bool | None = _declare(
        mark("How to read 01/02/2024."), mark("Dates"), flag="--day-first",
        off_flag="--month-first", choices={"yes": mark("day first"), "no": mark("month first")},
    )  # fmt: skip
    yearfirst: bool | None = _declare(
        mark("Read 24/01/15 as in 2024."), mark("Year first"), flag="--year-first"
    )
    transpose: bool = _declare(mark("Each sample is a column."), mark("Transposed"), default=False)
    variable: tuple[str, ...] = _declare(
        mark("Of a .mat file; repeat to join several."), mark("MATLAB variables"), default=()
    )
    hidden_rows: Literal["keep", "drop"] | None = _declare(
        mark("keep or drop a workbook's hidden rows."), mark("Hidden rows"), "CHOICE", parse=str,
        choices={"keep": mark("keep them"), "drop": mark("leave them out")},
    )  # fmt: skip
    # If it is empty, as "none" makes it, NA is a word and −9999 is a number.
    missing: tuple[str, ...] | None = _declare(
        mark("A code for no value, such as -999; or none."), mark("Codes for no value"), "VALUE"
    )

    def __post_init__(self) -> None:
        if self.missing == ("none",):
            object.__setattr__(self, "missing", ())
        if self.decimal not in (None, ".", ","):
            raise self._refusal("decimal", _BAD_DECIMAL)
        if self.header is not None and self.header < 0:
            raise self._refusal("header", _BAD_HEADER)
        if self.hidden_rows not in (None, "keep", "drop"):
            raise self._refusal("hidden_rows", _BAD_HIDDEN_ROWS)
        sign = self.separator_mark
        if sign is not None and (len(sign) != 1 or not sign.isascii() or sign in '"\r\n\0'):
            raise self._refusal("separator", _BAD_SEPARATOR, names=commas(SEPARATORS))
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise self._refusal("encoding", _BAD_ENCODING) from None

    def notes_on_unused(self, format: str) -> list[str]:
        """Name each option that was given in vain. A command's other files may still need it."""
        unused = [name for name, formats in _FORMATS.items() if format not in formats]
        if self.transpose and format != "MATLAB" and "header" in unused:  # the names are now cells
            unused.remove("header")
        given = (name for name in unused if getattr(self, name) not in (None, ()))
        return [tr(_NO_EFFECT, option=option(name), format=tr(format)) for name in given]

    def _refusal(self, name: str, sentence: str, **values: str) -> MelonError:
        value = quoted(getattr(self, name))
        return MelonError(tr(sentence, option=option(name), value=value, **values))

    @property
    def separator_mark(self) -> str | None:
        return self.separator and (SEPARATORS | {"\\t": "\t"}).get(self.separator, self.separator)
