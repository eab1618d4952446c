"""Learning a model's `Leverage` from a sample of its training rows.

The features φ are a constant, the standardised inputs, and random tanh units of those. One more
measures how far a row lies outside the columns' ranges. Only their second moments are kept.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.columns import NumberColumn, TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.engine.features import CHANNEL, SLOPE, Feature, expanded, tabulate
from melonnet.engine.network import Network
from melonnet.model.fingerprints import hash_rows
from melonnet.model.leverage import Leverage
from melonnet.parallel.blas import one_blas_thread
from melonnet.training.examples import EncodedTable

_MAX_ROWS, _MAX_VALUES, _MIN_DISTINCT_ROWS = 2000, 500_000, 6
_MAX_UNITS, _MAX_LINEAR_UNITS = 63, 46
_TANH_UNITS_PER_INPUT, _MAX_TANH_WEIGHTS = 8, 300
_MIN_LEVEL_ROWS, _MIN_LEVEL_SHARE = 5, 0.02  # for a category, or a gap, to have an input
_LINEAR_SLOPE = 0.01  # so small that a tanh unit is linear
_PRIOR_PRECISION = 1e-4  # for each row; it holds a tie between columns to about 1% of their spread
_ISOLATED = 0.9  # a row with more leverage on itself could be read back from the second moments
_FOLDS = 10
_LIMIT_QUANTILE, _LIMIT_FACTOR, _LIMIT_ROWS = 0.99, 1.5, 60
_TAIL_ROWS, _OUTSIDE_RATE, _MIN_MARGIN, _HEAVY_TAIL = 6, 0.003, 0.05, 10


@one_blas_thread()
def learn_leverage(table: EncodedTable, total_rows: int) -> Leverage | None:
    """Summarise a table, which is all or some of `total_rows`. Return None if it hardly varies."""
    encoder, groups = table.encoder, table.rows.groups
    rows = sample_rows(table.rows.count, min(_MAX_ROWS, max(_MAX_VALUES // encoder.width, 200)))
    channels = table.channels(rows)
    features = tabulate(list(_standardised_inputs(encoder, channels)))
    if not features.size:
        return None
    inputs = expanded(features, channels)
    row_ids = pd.factorize(hash_rows(inputs))[0]
    if (distinct := int(row_ids.max()) + 1) < _MIN_DISTINCT_ROWS:
        return None

    weights, biases, gains, linear = _random_layer(inputs, distinct)
    phi = np.tanh(inputs @ weights + biases) * gains
    prior = _PRIOR_PRECISION * len(phi) * np.eye(len(gains))
    is_kept = _are_not_isolated(phi, prior, np.bincount(row_ids)[row_ids])
    precision = phi[is_kept].T @ phi[is_kept] + prior

    # Copies of a row, and the rows of a group, are held out together.
    group_ids = row_ids if groups is None else pd.factorize(groups[rows])[0]
    group_ids = group_ids if group_ids.max() + 1 >= _MIN_DISTINCT_ROWS else row_ids
    folds = group_ids % _FOLDS == np.arange(min(group_ids.max() + 1, _FOLDS))[:, None]
    sampled_share, squares = len(phi) / total_rows, np.empty(phi.shape)
    moments = np.array([own.T @ own for own in map(phi.__getitem__, folds & is_kept)])
    for is_held, whitening in zip(folds, _whitening(precision - moments), strict=True):
        squares[is_held] = (phi[is_held] @ whitening) ** 2 * sampled_share
    held_out, n_groups = squares.sum(axis=1), int(group_ids.max()) + 1
    limit, linear_limit = (
        _limit(part.sum(axis=1), n_groups) for part in (squares, squares[:, :linear])
    )

    one_of_each = channels[np.unique(group_ids, return_index=True)[1]]
    ramps = tabulate(list(_ramps_outside_ranges(encoder, one_of_each, n_groups / sampled_share)))
    ramp_limit = max(_limit(_held_out_ramps(ramps, channels, folds) ** 2, n_groups), 1)
    whitening = gains[:, None] * _whitening(precision / sampled_share)
    network = _as_network(features, weights, biases, whitening, ramps, limit / ramp_limit)
    median, high = _quantile(held_out, 0.5), _quantile(held_out, 0.95)
    return Leverage(network, median, high, limit, linear, linear_limit)


def _limit(held_out: Array, n_groups: int) -> float:
    """Return a bound that few new rows pass. A short table shows little of the tail."""
    return _quantile(held_out, _LIMIT_QUANTILE) * (_LIMIT_FACTOR + _LIMIT_ROWS / n_groups)


def _quantile(values: Array, share: float) -> float:
    return float(np.sort(values)[math.ceil(share * (len(values) - 1))])


def _standardised_inputs(encoder: Encoder, channels: Array) -> Iterator[Feature]:
    """Yield a line for each number that varies, and a flag for each common category or gap."""
    min_rows = max(_MIN_LEVEL_ROWS, _MIN_LEVEL_SHARE * len(channels))
    for column, channel in zip(encoder.columns, encoder.starts, strict=False):
        values = channels[:, channel]
        known = values[~np.isnan(values)].astype(np.float64)
        if isinstance(column, TextColumn):
            counts = np.bincount(known.astype(int), minlength=1)
            for level in np.flatnonzero((counts >= min_rows) & (counts < len(values))).tolist():
                yield Feature(channel, level, shift=-counts[level] / len(values))
        # New rows are expected to have new dates.
        elif column.reading.kind != "date" and len(known) and (spread := known.std()):
            yield Feature(channel, slope=1 / spread, shift=-known.mean() / spread)
            if min_rows <= (gaps := len(values) - len(known)):
                share = gaps / len(values)
                yield Feature(channel, slope=0, shift=-share, fill=1 - share)


def _random_layer(inputs: Array, distinct_rows: int) -> tuple[Array, Array, Array, int]:
    """Return the weights (d, q), biases and gains of φ = gain · tanh(x·weights + bias), and how
    many of the first units are constant or linear.

    With as many features as rows, the second moments would give the rows away. So a short table
    gets fewer, and the inputs of a wide one are projected onto random directions.
    """
    rng, d = np.random.default_rng(0), inputs.shape[1]
    max_units = min(distinct_rows // 2, _MAX_UNITS) - 1  # beside the constant
    linear = min(d, max_units, _MAX_LINEAR_UNITS)
    # Among many inputs, a few random curves would only add noise.
    useful = min(_TANH_UNITS_PER_INPUT * d, _MAX_TANH_WEIGHTS // d)
    # Their moments must also be fewer numbers than the table has.
    curved = min(useful, max_units - linear, math.isqrt(distinct_rows * d // 2))
    lines = np.eye(d) if linear == d else rng.normal(size=(d, linear)) / math.sqrt(d)
    directions = rng.normal(size=(d, curved))
    directions /= np.linalg.norm(directions, axis=0)
    weights = np.hstack([np.zeros((d, 1)), _LINEAR_SLOPE * lines, directions])
    biases = np.concatenate([[1.0], np.zeros(linear), rng.uniform(-1.5, 1.5, curved)])
    gains = np.concatenate([[10.0], np.full(linear, 1 / _LINEAR_SLOPE), np.ones(curved)])
    return weights, biases, gains, 1 + linear


def _are_not_isolated(phi: Array, prior: Array, copies: Array) -> Array:
    """Mark the rows to summarise: all but those that have a direction of φ to themselves."""
    is_kept = np.ones(len(phi), bool)
    while True:
        kept = phi[is_kept]
        is_isolated = copies[is_kept] * _leverages(kept, kept.T @ kept + prior) > _ISOLATED
        if not is_isolated.any():
            return is_kept
        is_kept[is_kept] = ~is_isolated


def _whitening(precision: Array) -> Array:
    """Return the upper triangular W such that W·Wᵀ is the inverse of `precision`."""
    return np.linalg.inv(np.linalg.cholesky(precision)).mT


def _leverages(phi: Array, precision: Array) -> Array:
    whitened = phi @ _whitening(precision)
    return np.asarray(np.vecdot(whitened, whitened))


def _ramps_outside_ranges(encoder: Encoder, channels: Array, count: float) -> Iterator[Feature]:
    """Yield inputs that are 0 within a column's range, and 1 where ordinary rows stop reaching.

    That margin comes from an exponential tail fitted to the outermost values, so it is short
    for a column that ends abruptly and long for one that thins out. The rows are a sample of
    `count` independent ones.
    """
    odds = max(2 * len(encoder.columns) / (count * _OUTSIDE_RATE), math.e)
    for column, channel in zip(encoder.columns, encoder.starts, strict=False):
        if not isinstance(column, NumberColumn) or column.reading.kind != "number":
            continue
        values = np.sort(channels[~np.isnan(channels[:, channel]), channel]).astype(np.float64)
        least, most = (np.array([column.least, column.most]) - column.centre) / column.scale
        if not (0 < most - least < np.inf and (k := min(_TAIL_ROWS, len(values) // 2))):
            continue
        for sign, end, tail in (1, most, values[::-1][: k + 1]), (-1, least, values[: k + 1]):
            excesses = np.abs(tail - tail[-1])
            margin = excesses.sum() * (odds ** (1 / k) - 1)
            # A tail that is most of the range is heavier than an exponential one.
            margin *= 1 + _HEAVY_TAIL * (excesses[0] / (most - least)) ** 2
            margin = max(margin, max(_MIN_MARGIN, _TAIL_ROWS / count) * (most - least))
            yield Feature(channel, slope=sign / margin, shift=-sign * end / margin, low=0)


def _held_out_ramps(ramps: Array, channels: Array, folds: Array) -> Array:
    """Return each row's sum of the ramps, had they begun where the other folds' values end.

    `folds` is a mask, (folds, rows).
    """
    heights = channels[:, ramps[CHANNEL].astype(int)] * ramps[SLOPE]
    tops = np.array([np.fmax.reduce(heights[is_held], axis=0) for is_held in folds])
    # Only a row of the highest fold can pass the others, which end at the second highest.
    ends = -np.sort(-tops, axis=0)[1]
    return np.asarray(np.fmax(heights - ends, 0).sum(axis=1))


def _as_network(
    features: Array, weights: Array, biases: Array, whitening: Array, ramps: Array, weight: float
) -> Network:
    """Assemble the layers, with a last unit that adds `weight`·(Σ ramps)² to the leverage."""
    (d, q), all_features = weights.shape, np.hstack([features, ramps])
    network = Network.zeros((all_features.shape[1], q + 1, q + 1), "tanh", "f4", all_features)
    (hidden_weights, hidden_biases), (output_weights, _) = network.layers
    hidden_weights[:d, :q], hidden_biases[:q], output_weights[:q, :q] = weights, biases, whitening
    hidden_weights[d:, q], output_weights[q, q] = _LINEAR_SLOPE, math.sqrt(weight) / _LINEAR_SLOPE
    return network
