"""Learning a model's `Domain` from a sample of its training rows."""

from collections.abc import Iterator

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.columns import NumberColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, take_rows
from melonnet.model.domain import Domain, Mixture

_ROWS, _VALUES, _MOST_PARTS = 2000, 500_000, 200
_FIRST_LOOK = 8  # rows, which show most columns to have fractions
# The variance of a total, as a share of what it would be if its parts were independent.
_CONSTANT, _STEADY = 0.005, 0.2
_STEADY_SPREAD = 0.05  # of the total itself


def learn_domain(encoder: Encoder, X: Tabular) -> Domain:
    rows = sample_rows(len(X), min(_ROWS, max(_VALUES // encoder.width, 50)))
    channels = encoder.apply(take_rows(X, rows), np.float64)[0]
    numbers = {
        at: c
        for at, c in zip(encoder.starts, encoder.columns, strict=False)
        if isinstance(c, NumberColumn)
    }
    names = np.array([column.name for column in numbers.values()], object)
    centres, scales = np.array([(c.centre, c.scale) for c in numbers.values()]).reshape(-1, 2).T
    values = channels.T[list(numbers)]  # a column to a row, along which NumPy is quickest
    values *= scales[:, None]
    values += centres[:, None]

    is_whole = _are_whole(values[:, :_FIRST_LOOK], centres)
    is_whole[is_whole] = _are_whole(values[is_whole], centres[is_whole])
    least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    is_part = (least >= -1e-12 * most) & (least < most)
    is_part[is_part] = np.isnan(values[is_part]).mean(axis=1) < 0.2
    mixtures = tuple(_mixtures(values[is_part].T, names[is_part]))
    ends = (
        tuple(np.nan_to_num(end).tolist() if encoder.is_unscaled else ()) for end in (least, most)
    )
    return Domain(tuple(names[is_whole]), mixtures, *ends)


def _are_whole(values: Array, centres: Array) -> Array:
    slack = 1e-12 * (np.abs(centres[:, None]) + np.abs(values))
    return np.asarray(~(np.abs(values - values.round()) > slack).any(axis=1))


def _mixtures(values: Array, names: Array) -> Iterator[Mixture]:
    """Sets of columns, with none in two, in which more of one means less of the others."""
    values, count = values[~np.isnan(values).any(axis=1)], len(names)
    if not 2 <= count <= min(_MOST_PARTS, len(values) - 3):
        return
    unit = values.max()
    covariance = np.cov(values / unit, rowvar=False)
    if not (spreads := np.sqrt(covariance.diagonal())).min() > 1e-100:
        return
    # Regressed on the rest, a part of a mixture has a coefficient near −1 for each other part.
    scales = np.outer(spreads, spreads)
    precision = np.linalg.inv(covariance / scales + 1e-9 * np.eye(count)) / scales
    guesses = np.abs(precision / precision.diagonal()[:, None] - 1.5) < 1.2
    found = [_refined(covariance, parts) for parts in np.unique(guesses, axis=0) if parts.sum() > 1]
    taken = np.zeros(count, bool)
    for share, parts in sorted(found, key=lambda pair: pair[0]):
        totals = values[:, parts].sum(axis=1)
        # A few rows can look steady by chance.
        is_steady = share < _STEADY and parts.sum() > 2 and len(values) >= 10 * count
        if (taken & parts).any() or totals.std() > _STEADY_SPREAD * totals.mean():
            continue
        if share < _CONSTANT or is_steady:
            ends = [np.median(totals)] * 2 if share < _CONSTANT else [totals.min(), totals.max()]
            taken |= parts
            yield Mixture(tuple(names[parts]), *(float(f"{end:.12g}") for end in ends))


def _refined(covariance: Array, parts: Array) -> tuple[float, Array]:
    """The steadiest set that single changes lead to, and its total's share of the variance."""
    variances = covariance.diagonal()
    for _ in range(2 * len(parts)):
        sets = np.vstack([parts, parts ^ np.eye(len(parts), dtype=bool)])
        shares = ((sets @ covariance) * sets).sum(axis=1) / (sets @ variances + 1e-300)
        costs = (shares.clip(0) + 1e-13) * 1.05 ** sets.sum(axis=1)  # a part must earn its place
        best = np.where(sets.sum(axis=1) > 1, costs, np.inf).argmin()
        share, parts = shares[best], sets[best]
        if not best or share > 0.7:
            break
    return float(share), parts
