"""Learning the encoding of inputs and targets: from a sample, then corrected by every row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.blocks import each
from melonnet.cells.distinct import ColumnLocation
from melonnet.cells.infer import read_column
from melonnet.cells.readings import Conventions, Reading
from melonnet.encoding.columns import NumberColumn
from melonnet.encoding.encoder import Encoder, IsPersonal
from melonnet.encoding.frames import Tabular, as_tabular, column_at, names_of
from melonnet.encoding.missing import (
    TargetCodes,
    completed,
    describe_left_out,
    every_code,
    find_repeated_outliers,
    in_any_precision,
    may_hold_codes,
    outermost,
    stated_gaps,
    without,
)
from melonnet.encoding.statistics import as_floats
from melonnet.encoding.table_codes import find_table_codes
from melonnet.encoding.targets import (
    MAX_CLASSES,
    Classes,
    Quantities,
    as_quantities,
    as_target_array,
)
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.model.fitted import Model
from melonnet.planning.settings import Settings
from melonnet.roles.counts import find_people
from melonnet.roles.people import identifies_people, may_count_people
from melonnet.roles.screen import scaled_targets
from melonnet.training.data import Dataset, RowSource

Data = TypeVar("Data", bound=RowSource)

_ONLY_CODES = mark("Every row's target is a code that means no value. If it is real, give {off}.")


def find_target_codes(settings: Settings, data: RowSource) -> TargetCodes:
    """Return the numbers, stated or found, that mean no value in a regression's targets."""
    stated = stated_gaps(settings.missing, settings.preprocess)
    if stated == ():
        return ()
    given, sample = tuple(Reading("number", missing=stated or ()).number_gaps), data.sample()
    truth = list(without(as_quantities(sample.y), given).T)
    if data.location != "memory":
        ends = _outermost(lambda y: without(as_quantities(y), given).T, data.targets)
        truth = list(map(completed, truth, ends))
    codes = [every_code([given])] * len(truth)
    if any(may_hold_codes(values) or find_repeated_outliers(values) for values in truth):
        inputs = list(_typed_columns(as_tabular(sample.X), stated).values())
        numbers = [cells.to_numpy() for cells in inputs if cells.dtype.kind in "iuf"]
        found = find_table_codes([*numbers, *truth], inputs)[len(numbers) :]
        # A code that only the inputs hold isn't kept for the targets.
        held = [[c for c in own if c in values] for own, values in zip(found, truth, strict=True)]
        wanted = in_any_precision(every_code(map(tuple, held)))
        codes = [every_code([given, tuple(c for c in own if c in wanted)]) for own in found]
    return tuple(codes) if any(codes) else ()


def with_earlier_codes(earlier: Model, found: TargetCodes) -> TargetCodes:
    """Add a model's codes to those of more rows, but for any that it learned as real values."""
    target = earlier.target
    if not (found and isinstance(target, Quantities)):
        return target.missing if isinstance(target, Quantities) else found
    highest = (earlier.domain and earlier.domain.most_measured) or target.means
    ranges = zip(found, target.least, highest, strict=False)
    new = [
        tuple(code for code in own if not -np.inf < low <= code <= high)
        for own, low, high in ranges
    ]
    codes = tuple(map(every_code, zip_longest(target.missing, new, fillvalue=())))
    return codes if any(codes) else ()


def _typed_columns(table: Tabular, missing: tuple[str, ...] | None) -> dict[str, pd.Series]:
    """Return the columns that can be read. The encoder reports the others, and gives any notes."""
    conventions, typed = Conventions(missing=missing, is_new=True), {}
    for position, name in enumerate(names_of(table)):
        with suppress(MelonError, TypeError):
            cells = column_at(table, position)
            typed[name] = read_column(cells, ColumnLocation(name), None, conventions).values
    return typed


def people_test(sample: Dataset, missing: tuple[str, ...] | None) -> IsPersonal:
    """Return a test of whether a column identifies people, for which the targets are evidence."""

    @cache
    def people() -> list[str]:
        columns = _typed_columns(as_tabular(sample.X), missing)
        table = pd.DataFrame({name: cells.array for name, cells in columns.items()})
        y = pd.DataFrame(as_target_array(sample.y)[0]).apply(_numbers_if_possible)
        is_class = any(dtype.kind not in "iufb" for dtype in y.dtypes)
        return find_people(table, scaled_targets(y.iloc[:, :1] if is_class else y, is_class))

    return lambda name, cells: (
        identifies_people(name, cells) and (not may_count_people(name, cells) or name in people())
    )


def _numbers_if_possible(cells: pd.Series) -> pd.Series:
    with suppress(ValueError, TypeError):
        return cells.astype(float)
    return cells


def coded_cells(y: Any, codes: TargetCodes) -> Array:
    """Return whether each cell of `y`, (rows, targets), holds one of its target's codes."""
    values = as_quantities(y)
    is_coded = np.zeros(values.shape, bool)
    for j, own in enumerate(codes[: values.shape[1]]):  # too few targets are refused later
        is_coded[:, j] = np.isin(values[:, j], in_any_precision(own))
    return is_coded


def describe_coded_rows(
    names: Sequence[str], codes: TargetCodes, blocks: Iterable[Any]
) -> list[str]:
    """Return a note on the rows whose targets hold codes, if any do in these blocks of `y`."""
    counts = each(lambda y: int(coded_cells(y, codes).any(axis=1).sum()), blocks if codes else [])
    return describe_left_out(names, codes, sum(counts))


def without_coded_rows(rows: Dataset, codes: TargetCodes) -> Dataset:
    """Turn the targets' codes into gaps, and leave out the rows that then have no target."""
    if not (codes and (is_coded := coded_cells(rows.y, codes)).any()):
        return rows
    if is_coded.shape[1] == 1:
        return rows.without(np.flatnonzero(is_coded))
    values = np.where(is_coded, np.nan, as_quantities(rows.y))
    y = pd.DataFrame(values, columns=list(as_target_array(rows.y)[1]))
    return replace(rows, y=y).without(np.flatnonzero(np.isnan(values).all(axis=1)))


def without_codes(data: Data, codes: TargetCodes) -> Data:
    """Return the rows that have a real value for some target."""
    if not codes:
        return data
    kept = data.changed(partial(without_coded_rows, codes=codes))
    if not kept.count:
        raise MelonError(tr(_ONLY_CODES, off=option("missing", "none")))
    return kept


def learn_encoder(
    settings: Settings,
    data: RowSource,
    readings: Mapping[str, Reading] | None,
    target_codes: TargetCodes = (),
) -> Encoder:
    sample, missing = data.sample(), stated_gaps(settings.missing, settings.preprocess)
    learn = partial(
        Encoder.learn, sample.X, settings.preprocess, readings, missing, every_code(target_codes),
        is_personal=people_test(sample, missing),
    )  # fmt: skip
    if data.location == "memory" or settings.preprocess is None:
        return learn()
    encoder = (draft := learn()).tallied(data.inputs)
    # A sample may miss a rare code, or the larger values that show a number to be none.
    doubtful = {
        c.name
        for c in encoder.columns
        if isinstance(c, NumberColumn) and c.reading.kind == "number" and missing != ()
        if c.missing or may_hold_codes(np.array([c.least, c.most]))
    }
    if not doubtful:
        return encoder
    ends = _outermost(
        lambda X: (as_floats(cells) for c, cells in draft.cells(X) if c.name in doubtful),
        data.inputs,
    )
    surer = learn(dict(zip(filter(doubtful.__contains__, draft.names), ends, strict=True)))
    return encoder if surer == draft else surer.tallied(data.inputs)


def _outermost(columns: Callable[[Any], Iterable[Array]], blocks: Iterable[Any]) -> list[Array]:
    """Return each column's most extreme values, over all the blocks."""
    return reduce(
        lambda ours, more: list(map(outermost, map(np.append, ours, more))),
        each(lambda block: list(map(outermost, columns(block))), blocks),
    )


def learn_quantities(settings: Settings, data: RowSource) -> Quantities:
    scaled = settings.preprocess is not None
    target = Quantities.learn(data.targets, scaled, settings.loss == "poisson")
    is_robust = scaled and settings.loss in ("absolute_error", "huber")
    return target.robust(data.sample().y) if is_robust else target


def find_classes(data: RowSource) -> Classes:
    if data.location == "memory":
        return Classes.learn(data.sample().y)
    distinct = None
    for labels in each(lambda y: y.drop_duplicates().head(MAX_CLASSES + 1), data.targets):
        distinct = pd.concat([distinct, labels]).drop_duplicates()
        if len(distinct) > MAX_CLASSES:
            break
    return Classes.learn(distinct)
