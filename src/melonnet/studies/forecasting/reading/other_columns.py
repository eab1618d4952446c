"""The columns beside the target, such as a price or a promotion."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.statistics import as_floats
from melonnet.messages import mark, tr
from melonnet.studies.forecasting.models.windows import extremes
from melonnet.studies.forecasting.panel import Column
from melonnet.tables.read import Table
from melonnet.text import listed

_MAX_LEVELS, _MAX_COLUMNS = 12, 40
_UNUSED = mark(
    "Not used: {names}. A forecast takes up to {most} other columns, of numbers or of "
    "labels that repeat."
)
_PARTLY = mark("The last rows give {names} for only part of the horizon; the rest is estimated.")
_NEVER_VARIED = mark(
    "The planned values of {names} are ignored where the past shows no such change to learn from."
)
_OUTSIDE = mark(
    "The planned values of {names} lie outside their past range. Their effect is a guess, and is "
    "followed only a little way beyond that range."
)


def read_columns(
    table: Table, names: Sequence[str], has_target: Array, on_grid: Callable[[Array], Array],
    horizon: int,
) -> tuple[list[Column], list[str]]:  # fmt: skip
    """Return the columns that have varied, and notes. `on_grid` lays out a value for each row."""
    columns: list[Column] = []
    noted: dict[str, list[str]] = {each: [] for each in (_UNUSED, _PARTLY, _NEVER_VARIED, _OUTSIDE)}
    for name in (name for name in names if table.readings[name].kind != "date"):
        cells = table.frame[name]
        counts = cells[has_target].value_counts()
        is_sparse = counts.sum() < has_target.sum() / 2  # a blank then says "no", as for a holiday
        is_text = table.readings[name].kind == "text"
        is_full = len({column.name for column in columns}) == _MAX_COLUMNS
        if is_full or (is_text and len(counts) > 1 and counts.iloc[0] < 2):
            noted[_UNUSED].append(name)
            continue
        is_given = cells.notna().to_numpy() | is_sparse
        is_planned = on_grid(is_given.astype(float))[:, -horizon:] == 1
        known_ahead = (is_planned * np.arange(1, horizon + 1)).max(axis=1)
        if is_text or (is_sparse and len(counts) == 1):
            levels = counts.index[counts > 0][:_MAX_LEVELS]
            paths = [np.where(is_given, cells.isin([level]), np.nan) for level in levels]
            if (~has_target & cells.notna() & ~cells.isin(counts.index)).any():
                noted[_NEVER_VARIED].append(name)
        else:
            # A discount is blank where there is none, but a reading taken now and then is unknown.
            is_amount = cells[~has_target].notna().any()
            paths = [
                np.nan_to_num(as_floats(cells)) if is_sparse and is_amount else as_floats(cells)
            ]
        for values in map(on_grid, paths):
            varies, cautions = _check_plan(values, horizon)
            columns += [Column(name, values, known_ahead)] * varies
            for caution in cautions:
                noted[caution].append(name)
        if ((known_ahead > 0) & (known_ahead < horizon)).any():
            noted[_PARTLY].append(name)
    return columns, list(_notes(noted))


def _check_plan(values: Array, horizon: int) -> tuple[bool, list[str]]:
    """Return whether the column has varied in any series, and what to say of its future."""
    (low, high), (least, most) = extremes(values[:, :-horizon]), extremes(values[:, -horizon:])
    margin, varies = 0.05 * (high - low), high > low
    is_outside = (least < low - margin) | (most > high + margin)
    cautions = {_NEVER_VARIED: is_outside & ~varies, _OUTSIDE: is_outside & varies}
    return bool(varies.any()), [caution for caution, where in cautions.items() if where.any()]


def _notes(noted: dict[str, list[str]]) -> Iterator[str]:
    for sentence, names in noted.items():
        if names:
            yield tr(sentence, names=listed(list(dict.fromkeys(names))), most=_MAX_COLUMNS)
