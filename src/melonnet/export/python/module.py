"""A model as the text of a Python module that needs only NumPy.

Users' names and labels enter it only as string literals, never in a comment or a docstring.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator

import numpy as np

from melonnet import __version__
from melonnet.encoding.columns import Column, TextColumn
from melonnet.encoding.targets import Classes
from melonnet.export import operations as op
from melonnet.export.layout import bracketed
from melonnet.export.program import Program, gap_words, lower, networks_in_english, usual_range
from melonnet.export.python import reading
from melonnet.model.fitted import Model

_HEADING = '''\
"""A model trained by MelonNet {version} on {rows:,} rows. It needs only NumPy.

Call {calls} with a mapping from column names to values, such as a DataFrame.
The values are raw, in the training table's units; None, NaN and "" are gaps.

{networks}

Each cell is read as a number, and STEPS take a row of those to its answers.
The code comes first, then the columns, then the weights.
"""\
'''
_PREDICT_SOURCE = '''\
def answers(table: Any) -> Array:
    x = read(table, COLUMNS, NAMED)
    blocks = np.array_split(x, 1 + len(x) // 4096)  # features take far more room than cells
    return np.vstack([run(STEPS, block) for block in blocks])


def predict(columns: Any) -> Array:
    """Return, for each row, {0}."""
    return {1}
'''
_PREDICT_PROBA_SOURCE = '''\
def predict_proba(columns: Any) -> Array:
    """Return, for each row, the probability of each of CLASSES."""
    return answers(columns)
'''
_BEST, _INDICATORS = "answers(columns).argmax(axis=1)", "1 or 0 for each of CLASSES"
_CHEAPEST = "(answers(columns) * COSTS).argmax(axis=1)"
_PREDICTIONS = {
    "value": ("one value, in the training table's units", "answers(columns)[:, 0]"),
    "values": ("each of TARGETS, in the training table's units", "answers(columns)"),
    "label": ("the class", f"CLASSES[{_BEST}]"),
    "one_hot": (_INDICATORS, f"np.eye(len(CLASSES), dtype=int)[{_BEST}]"),
    "ticks": (_INDICATORS, "(answers(columns) > 0.5).astype(int)"),
}


def to_python(model: Model) -> str:
    program = lower(model)
    heading = _HEADING.format(
        version=__version__,
        rows=model.rows,
        calls="`predict` or `predict_proba`" if program.has_probabilities else "`predict`",
        networks="\n".join(f"    {line}" for line in networks_in_english(model)),
    )
    meaning, prediction = _PREDICTIONS["value" if len(program.labels) == 1 else program.choice]
    if program.costs:
        prediction = prediction.replace(_BEST, _CHEAPEST)
    entry = _PREDICT_SOURCE.format(meaning, prediction)
    entries = [entry, _PREDICT_PROBA_SOURCE] if program.has_probabilities else [entry]
    parts = [heading, *_code(), *entries, *_constants(model, program)]
    return "\n\n".join(parts) + "\n"


def _code() -> Iterator[str]:
    """Yield the source of the two copied modules, without their docstrings and imports first."""
    code = "".join(inspect.getsource(module).split('"""', 2)[2] for module in (reading, op))
    imports = re.compile(r"\n*^((?:import|from) .*)", re.MULTILINE)
    yield "\n".join(dict.fromkeys(imports.findall(code)))
    yield imports.sub("", code).lstrip()


def _constants(model: Model, program: Program) -> Iterator[str]:
    yield f"TARGETS = {_literal(list(model.target.names))}"
    if isinstance(model.target, Classes):
        dtype = str(model.target.labels.dtype) if program.choice == "label" else "object"
        yield f"CLASSES = np.array({_literal(program.labels)}, {dtype!r})"
    if program.costs:
        yield f"COSTS = {_literal(list(program.costs))}  # of missing each class"
    gaps = list(dict.fromkeys(tuple(gap_words(column)) for column in program.columns))
    yield f"GAPS = {bracketed(bracketed(map(_literal, words), '{}') for words in gaps)}"
    yield f"NAMED = {model.encoder.named}  # whether the columns had names in training"
    yield f"COLUMNS = {bracketed(_column(program, column, gaps) for column in program.columns)}"

    names: dict[int, str] = {}  # of what has been written, by its identity
    for features in {id(each.features): each.features for each in program.vote.networks}.values():
        yield f"FEATURES_{len(names) + 1} = {_literal(features)}"
        names[id(features)] = f"FEATURES_{len(names) + 1}"
    yield f"STEPS = {_literal(program.steps, names)}"


def _column(program: Program, column: Column, gaps: list[tuple[str, ...]]) -> str:
    common = {
        "name": _literal(column.name),
        "gaps": f"GAPS[{gaps.index(tuple(gap_words(column)))}]",
        "had_gaps": repr(bool(column.gaps)),
        "blank": repr(bool(column.blank)),
    }
    if isinstance(column, TextColumn):
        codes = sorted(column.codes.items(), key=lambda item: (item[1], item[0]))
        return _call(
            "Category",
            **common,
            codes=bracketed((f"{_literal(key)}: {code}" for key, code in codes), "{}"),
            other_code=repr(column.rare_code),
            gap_code=repr(column.gap_code),
        )
    return _call(
        "Number",
        **common,
        kind=_literal(column.reading.kind),
        missing=repr(tuple(map(float, column.missing))),
        usual=repr(usual_range(column)),
        decimal=_literal(column.reading.decimal or "."),
        allows_gaps=repr(program.allows_gaps),
    )


def _literal(value: object, names: dict[int, str] | None = None) -> str:
    if names and id(value) in names:
        return names[id(value)]
    if isinstance(value, str):
        return str.__repr__(value)  # a subclass's own repr might be anything
    if isinstance(value, list):
        return bracketed(_literal(item, names) for item in value)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        fields = {name: _literal(field, names) for name, field in value._asdict().items()}
        return _call(type(value).__name__, **fields)
    if isinstance(value, np.ndarray):
        # As text, which loads far faster than a list would. Each number has just enough digits.
        rows = "".join(f"    {' '.join(row)}\n" for row in np.atleast_2d(value).astype(str))
        return f'array({value.dtype.name!r}, {value.shape}, """\n{rows}""")'
    return repr(value)


def _call(function: str, **arguments: str) -> str:
    lines = "".join(f"{name}={value},\n" for name, value in arguments.items())
    return f"{function}(\n{textwrap.indent(lines, '    ')})" if lines else f"{function}()"
