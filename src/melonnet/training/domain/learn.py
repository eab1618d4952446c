"""Learning a model's `Domain` from a sample of its training rows."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.blocks import each
from melonnet.encoding.columns import NumberColumn, TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, take_rows
from melonnet.encoding.targets import Quantities, Target
from melonnet.model.domain import Domain
from melonnet.model.fitted import Model
from melonnet.training.domain.levels import find_combinations, find_factors
from melonnet.training.domain.ties import find_ties
from melonnet.training.examples import EncodedTable

_SAMPLE_ROWS, _SAMPLE_CELLS = 2000, 500_000
_FIRST_LOOK = 8  # rows, which show most columns to have fractions
_EXTREME_ROWS = 10
_MOST_COLUMNS = 200  # among which ties are sought


def learn_domain(encoder: Encoder, X: Tabular) -> Domain:
    """Find the whole numbers, the designed factors and the ties among a table's columns."""
    rows = sample_rows(len(X), min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // encoder.width, 50)))
    values, names = column_values(encoder, take_rows(X, rows)), np.array(encoder.names, object)
    is_number = np.array([isinstance(column, NumberColumn) for column in encoder.columns])
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)

    is_whole = is_number & _are_whole(values[:_FIRST_LOOK], most - least)
    is_whole[is_whole] = _are_whole(values[:, is_whole], (most - least)[is_whole])
    values[:, is_whole] = values[:, is_whole].round()
    ends = np.nan_to_num([least, most]).tolist() if encoder.is_unscaled else ((), ())
    domain = Domain(tuple(names[is_whole]), (), tuple(ends[0]), tuple(ends[1]))

    usable = (least < most) & (np.isnan(values).mean(axis=0) < 0.2)
    usable &= [column.reading.kind != "date" for column in encoder.columns]
    if usable.sum() > _MOST_COLUMNS:  # the parts of a mixture are never negative
        usable &= is_number & (least >= -1e-12 * most)
    if not 0 < usable.sum() <= _MOST_COLUMNS:
        return domain
    ties = find_ties(values[:, usable & is_number], names[usable & is_number])
    known = [len(c.levels) if isinstance(c, TextColumn) else np.inf for c in encoder.columns]
    values[values >= known] = np.nan  # the codes for rare and blank categories
    values, names = values[:, usable], names[usable]
    factors = is_whole[usable] & (is_whole.any() and find_factors(values))
    combinations = find_combinations(values, names, ties)
    return replace(domain, ties=ties, combinations=combinations, factors=tuple(names[factors]))


def with_measured(domain: Domain, target: Target, blocks: Iterable[Any]) -> Domain:
    """Add the least and the greatest value of each numeric target, over all blocks of rows."""
    if not isinstance(target, Quantities):
        return domain
    ends = np.vstack(list(each(partial(_extremes, target), blocks)))
    least, most = np.fmin.reduce(ends).tolist(), np.fmax.reduce(ends).tolist()
    return replace(domain, least_measured=tuple(least), most_measured=tuple(most))


def with_shortfalls(domain: Domain, model: Model, table: EncodedTable) -> Domain:
    """Add how far the model's predictions stop short of each numeric target's extremes."""
    if not isinstance(model.target, Quantities):
        return domain
    y = model.target.truth(table.rows.y)
    count = min(_EXTREME_ROWS, len(y))
    rows = np.unique([(sign * y).argpartition(count - 1, axis=0)[:count] for sign in (1, -1)])
    predicted = model.predict_encoded(table.channels(rows).astype(model.dtype))
    below = np.fmax(predicted.min(axis=0) - np.fmin.reduce(y), 0).tolist()
    above = np.fmax(np.fmax.reduce(y) - predicted.max(axis=0), 0).tolist()
    return replace(domain, short_of_least=tuple(below), short_of_most=tuple(above))


def column_values(encoder: Encoder, X: Tabular) -> Array:
    """Return (rows, columns) in the table's units, with a category as its level's position."""
    values = encoder.apply(X, np.float64)[0][:, list(encoder.starts)[: len(encoder.columns)]]
    scaling = [
        (c.centre, c.scale) if isinstance(c, NumberColumn) else (0, 1) for c in encoder.columns
    ]
    centres, scales = np.array(scaling).T
    return np.asarray(values * scales + centres)


def _extremes(target: Quantities, y: Any) -> Array:
    values = target.truth(y)
    return np.array([end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax)])


def _are_whole(values: Array, ranges: Array) -> Array:
    slack = 1e-12 * (ranges + np.abs(values))
    return np.asarray(~(np.abs(values - values.round()) > slack).any(axis=0))
