"""A model as one C file: its comment, the reading of a row, and the size that it compiles to."""

import re
import textwrap
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.resources import files
from itertools import groupby
from string import Template

import numpy as np

from melonnet import __version__
from melonnet.encoding.columns import Column, NumberColumn, TextColumn
from melonnet.export.c import literals
from melonnet.export.c.size import code_size
from melonnet.export.c.steps import Loop, Statements
from melonnet.export.c.tables import Tables
from melonnet.export.program import (
    SECONDS_PER_DAY,
    Program,
    gap_words,
    lower,
    networks_in_english,
    refuse_larger,
)
from melonnet.model.fitted import Model

_MOST_WEIGHTS = 10_000_000  # 150 MB of source
_LETTERS = 0x20000  # Unicode has no case, and no spaces, beyond its first two planes
_UNITS = {"boolean": ", 1 or 0", "date": ", in seconds since 1970-01-01 00:00 UTC"}


def to_c(model: Model, stem: str) -> str:
    """Return the source. `stem`, the file's name without its ending, names the functions."""
    source = _Source(model)
    refuse_larger(source.program, ".c", _MOST_WEIGHTS)
    name = "_".join(re.findall(r"\w+", stem, re.ASCII)) or "model"
    return source.text(f"model_{name}" if name[0].isdigit() else name)


def compiled_size(model: Model) -> int:
    """Return an upper estimate of the bytes of code and data that `gcc -Os` makes of `to_c`."""
    return _Source(model).size()


class _Source:
    def __init__(self, model: Model) -> None:
        self.model, self.program, self.tables = model, lower(model), Tables()

    def text(self, name: str) -> str:
        program, functions = self.program, self._functions(name)
        helpers = self._category_functions()
        signatures = re.findall(rf"(?m)^\w+ {name}_\w+\(.*\)$", functions)
        about = (f" * {literals.comment_text(line)}".rstrip() for line in self._about(name))
        return _filled(
            "model.c.in",
            version=__version__,
            rows=f"{self.model.rows:,}",
            about="\n".join(about),
            avr_size=self.tables.avr_size,
            name=name,
            outputs=len(program.labels),
            labels=literals.braced(literals.string(str(label)) for label in program.labels),
            prototypes="\n".join(f"{signature};" for signature in signatures),
            definitions="\n\n".join(self.tables.definitions),
            functions="\n".join(filter(None, [helpers, functions])),
        )

    def size(self) -> int:
        code = code_size(self._functions("model"))
        self._category_functions()  # for the tables that they define
        labels = sum(len(literals.utf8(str(label))) + 1 + 8 for label in self.program.labels)
        return code + self.tables.size + labels

    def _functions(self, name: str) -> str:
        program, statements = self.program, self._statements
        arrays = ", ".join(f"{array}[{length}]" for array, length in statements.arrays.items())
        predict = _filled(
            "predict.c.in",
            name=name,
            arrays=arrays,
            reading=textwrap.indent("\n".join(self._reading()), "    "),
            columns=len(program.columns),
            refused="isinf" if program.allows_gaps else "!isfinite",
            outputs=len(program.labels),
            steps=textwrap.indent("\n".join(statements.lines), "    "),
        )
        return "\n".join(filter(None, [predict, self._classify(name)]))

    @cached_property
    def _statements(self) -> Statements:
        columns = len(self.program.columns)
        statements = Statements(self.tables, columns)
        statements.close(statements.run(self.program.steps, Loop("x", columns)), "out[i] = v;")
        return statements

    def _classify(self, name: str) -> str:
        if self.program.choice not in ("label", "one_hot"):
            return ""
        weighing = ""
        if costs := self.program.costs:
            cost = self.tables.element("costs", np.array(costs))
            weighing = f"\n        out[i] *= {cost}; /* the expected cost of missing this class */"
        outputs = len(self.program.labels)
        return _filled("classify.c.in", name=name, outputs=outputs, weighing=weighing)

    def _about(self, name: str) -> Iterator[str]:
        program = self.program
        yield from networks_in_english(self.model)
        yield ""
        for column, (array, at) in zip(program.columns, _arguments(program), strict=True):
            yield f'{f"{array}[{at}]":12} "{column.name}"{_UNITS.get(column.reading.kind, "")}'
        meaning = "the prediction of" if program.choice == "values" else "1 or 0 for"
        meaning = "the probability of" if program.has_probabilities else meaning
        for j, label in enumerate(program.labels):
            yield f'{f"out[{j}]":12} {meaning} "{label}"'
        if self._classify(name):
            yield ""
            yield f"{name}_classify returns the predicted class's position in out, or -1 for NaN."
        if program.costs:
            yield "That is the class of least expected cost, which may not be the likeliest."

    def _reading(self) -> Iterator[str]:
        """Yield the statements that put a number for each column in x."""
        cells = list(enumerate(zip(self.program.columns, _arguments(self.program), strict=True)))
        for is_plain, run in groupby(cells, lambda cell: _is_plain(cell[1][0])):
            first, *others = run
            if is_plain and others:
                i, (_, (_, at)) = first
                yield f"for (i = 0; i < {len(others) + 1}; i++) x[{i} + i] = numbers[{at} + i];"
                continue
            for i, (column, (array, at)) in (first, *others):
                yield f"x[{i}] = {self._read(column, f'{array}[{at}]')};"

    def _read(self, column: Column, cell: str) -> str:
        if isinstance(column, TextColumn):
            codes = _codes(column)
            words = self.tables.words("levels", list(codes))
            positions = self.tables.array("codes", np.array([*codes.values()] or [0]))
            gaps = self.tables.words("gaps", _gaps(column))
            other, gap = literals.numbers(np.array([column.rare_code, column.gap_code], float))
            return f"melon_code({cell}, {words}, {positions}, {other}, {gaps}, {gap})"
        if column.missing:
            is_code = " || ".join(f"{cell} == {float(code)!r}" for code in column.missing)
            return f"{is_code} ? NAN : {cell}"
        return f"{cell} / {SECONDS_PER_DAY}" if column.reading.kind == "date" else cell

    def _category_functions(self) -> str:
        texts = [column for column in self.program.columns if isinstance(column, TextColumn)]
        if not texts:
            return ""
        keys = [word for column in texts for word in (*_codes(column), *_gaps(column))]
        spaces, folds = _spaces_and_folds()
        wanted = set("".join(keys))
        pairs = [word for pair in folds if wanted.issuperset(pair[1]) for word in pair]
        return _filled(
            "categories.c.in",
            spaces=self.tables.words("spaces", spaces),
            folds=self.tables.words("folds", pairs),
            room=1 + max((len(literals.utf8(key)) for key in keys), default=0),
        )


def _arguments(program: Program) -> Iterator[tuple[str, int]]:
    """Yield the array that holds each column's cell, and the cell's position there."""
    counts = {"numbers": 0, "texts": 0}
    for column in program.columns:
        array = "texts" if isinstance(column, TextColumn) else "numbers"
        yield array, counts[array]
        counts[array] += 1


def _is_plain(column: Column) -> bool:
    return isinstance(column, NumberColumn) and not column.missing and column.reading.kind != "date"


def _codes(column: TextColumn) -> dict[str, int]:
    return {word: code for word, code in sorted(column.codes.items()) if word and "\0" not in word}


def _gaps(column: TextColumn) -> list[str]:
    return [word.casefold() for word in gap_words(column) if word and "\0" not in word]


@cache
def _spaces_and_folds() -> tuple[list[str], list[tuple[str, str]]]:
    """Return Unicode's spaces, and each letter that case folding changes, with its result."""
    letters = list(map(chr, range(_LETTERS)))
    folds = [(letter, folded) for letter in letters if (folded := letter.casefold()) != letter]
    return [letter for letter in letters if letter.isspace()], folds


def _filled(template: str, **values: object) -> str:
    return Template(files(__package__).joinpath(template).read_text("utf-8")).substitute(values)
