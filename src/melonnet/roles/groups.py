"""Columns whose repeating values mark groups of rows, such as an athlete's trials.

A column marks groups if a row is predicted clearly better when other rows with the same value
are known. The evidence is `roles.screen`'s; a heading only breaks ties.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.statistics import as_floats
from melonnet.model.fingerprints import hash_rows
from melonnet.roles import screen
from melonnet.roles.grouping import Grouping, grouping_of
from melonnet.roles.headings import is_id_heading
from melonnet.roles.sampling import GroupSample, GroupSampler
from melonnet.roles.screen import Gain, is_text

FEW_ROWS_EACH = 20  # in a group: so few that new rows are likely to bring new groups
MAX_LABEL_COLUMNS = 2  # each costs a second set of networks
_MIN_GROUPS = 5
_MIN_NUMBERED_GROUPS = 8  # fewer whole numbers may be the levels of any curve
_MIN_MEASURED_GROUPS = 20
_MAX_DISTINCT = 0.9  # as a share of the rows
_MAX_SCREENED_COLUMNS = 8


class GroupColumn(NamedTuple):
    """A column that marks groups, with the evidence."""

    grouping: Grouping
    gain: Gain  # from knowing other rows of the same group
    is_label: bool  # if not, it is a measurement that happens to identify, as a weight can

    @property
    def name(self) -> str:
        return self.grouping.column


def holds_whole_numbers(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf" and not (as_floats(cells) % 1 > 0).any()


def find_group_columns(
    table: pd.DataFrame, Y: Array, inputs: Collection[str], candidates: Collection[str]
) -> list[GroupColumn]:
    """Return those of the `candidates` that mark groups, the strongest first.

    `Y` is from `screen.scaled_targets`. Each column is judged on what the earlier ones leave
    unexplained, so an athlete's height isn't found once the athlete has been.
    """
    codes = dict(_repeating(table, candidates))
    found: list[GroupColumn] = []
    while codes and len(found) < MAX_LABEL_COLUMNS:
        sampler = GroupSampler(table[list(inputs)], Y)
        screened = [
            _screen(grouping, table[grouping.column], sampler.sample(codes[grouping]))
            for grouping in _most_promising(codes, table, Y)
        ]
        if not (passed := list(filter(None, screened))):
            break
        found.append(best := max(passed, key=lambda each: _preference(each, table[each.name])))
        groups = codes[best.grouping]
        Y = Y - screen.group_means(Y, groups)[groups]
        codes = {each.grouping: codes[each.grouping] for each in passed if each is not best}
    return found


def gain_from_groups(name: str, sample: GroupSample) -> Gain:
    """Return the gain from knowing other rows that have the same value under `name`."""
    features, groups = sample.features, sample.groups
    new = screen.held_out_residuals(features.matrix(name), sample.Y, groups)
    return Gain.between(new, screen.residuals_within_groups(new, groups, features.numbers(name)))


def matters(gain: Gain, groups: Array) -> bool:
    """Return whether a gain would show in the width of an interval, or else in a score.

    The second is enough only for small groups, since new values of those are to be expected.
    """
    widens = gain.of_error >= 0.25 and gain.of_variance >= 1e-3
    is_small = len(groups) / _effective_count(np.bincount(groups)) <= 2 * FEW_ROWS_EACH
    return gain.t >= 1.5 and (widens or (is_small and gain.of_variance >= 0.05))


def _effective_count(sizes: Array) -> float:
    """Return how many equal groups would hold as much evidence as groups of these sizes."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def _repeating(table: pd.DataFrame, names: Collection[str]) -> Iterator[tuple[Grouping, Array]]:
    """Yield the columns that have enough repeating values, with each row's group from 0 up.

    Groups of numbers are in the numbers' order.
    """
    for name in names:
        cells = table[name]
        if cells.dtype.kind in "bM" or (not is_text(cells) and cells.isna().mean() > 0.5):
            continue
        grouping = grouping_of(name, cells)
        values = grouping.keys(cells) if is_text(cells) else as_floats(cells)
        _, groups, sizes = np.unique(
            values, return_inverse=True, return_counts=True, equal_nan=False
        )
        fewest = _MIN_GROUPS
        if not is_text(cells) and not is_id_heading(name):
            fewest = _MIN_NUMBERED_GROUPS if holds_whole_numbers(cells) else _MIN_MEASURED_GROUPS
        are_enough = min(float(np.sum(sizes > 1)), _effective_count(sizes) / 0.75) >= fewest
        if are_enough and len(sizes) < _MAX_DISTINCT * len(cells):
            yield grouping, groups


def _most_promising(codes: dict[Grouping, Array], table: pd.DataFrame, Y: Array) -> list[Grouping]:
    """Rank the columns by how far their groups' mean targets differ beyond chance.

    For numbers, only differences between neighbouring values count, as a trend is no group.
    """
    promise = {}
    for grouping, groups in codes.items():
        sizes, means = np.bincount(groups), screen.group_means(Y, groups)
        noise = ((Y - means[groups]) ** 2).sum() / (len(Y) - len(sizes))
        if is_text(table[grouping.column]):
            promise[grouping] = 1 + (Y.var(axis=0).sum() - noise)
            continue
        weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        steps = (np.diff(means, axis=0) ** 2).sum(axis=1)
        excess = weights @ steps - noise * len(steps)
        if excess > max(2 * noise * np.sqrt(len(steps)), 0.01 * len(Y)):
            promise[grouping] = excess / len(Y)
    return sorted(promise, key=lambda each: -promise[each])[:_MAX_SCREENED_COLUMNS]


def _screen(grouping: Grouping, cells: pd.Series, sample: GroupSample) -> GroupColumn | None:
    if not is_text(cells):
        return _screen_numbers(grouping, cells, sample)
    gain = gain_from_groups(grouping.column, sample)
    return GroupColumn(grouping, gain, is_label=True) if matters(gain, sample.groups) else None


def _screen_numbers(
    grouping: Grouping, cells: pd.Series, sample: GroupSample
) -> GroupColumn | None:
    """Numbers mark groups if knowing a value's own rows beats interpolating between values."""
    name = grouping.column
    matrix, numbers = sample.features.matrix(name), sample.features.numbers(name)
    # Replicates of one condition are alike whatever the column, so they count once.
    rows = np.flatnonzero(~pd.Series(hash_rows(np.c_[matrix, sample.groups])).duplicated())
    matrix, numbers, Y, groups = (a[rows] for a in (matrix, numbers, sample.Y, sample.groups))
    z = screen.standardised(as_floats(cells)[sample.rows[rows]])
    curve = np.c_[3 * screen.spline(z), z[:, None] * numbers[:, :3]]
    unused, *smooth = (
        screen.held_out_residuals(np.c_[matrix, added], Y, groups)
        for added in (curve[:, :0], curve[:, :1], curve)
    )
    interpolated = screen.smallest(np.array(smooth))
    new = screen.smallest(np.array([unused, interpolated]))
    known = screen.residuals_within_groups(new, groups, numbers[:, :0])
    gain, is_whole = Gain.between(new, known), holds_whole_numbers(cells)
    if not matters(gain, groups):
        return None
    if is_whole and is_id_heading(name) and Gain.between(unused, interpolated).of_error < 0.8:
        return GroupColumn(grouping, gain, is_label=True)
    # One odd value is a feature of a curve. Labels differ all along.
    is_widespread = gain.t >= 3 and Gain.between(new, known, groups).t >= 1.5
    if not is_widespread or _autocorrelation(new, groups) > 0.5:
        return None
    is_identifying = gain.of_variance >= 0.2 and groups.max() + 1 >= _MIN_MEASURED_GROUPS
    is_serial = is_identifying and _density(cells) >= 0.9  # as batches that also drift are
    if is_whole and (is_serial or not _has_trend(z, groups, unused, interpolated)):
        return GroupColumn(grouping, gain, is_label=True)
    return GroupColumn(grouping, gain, is_label=False) if is_identifying else None


def _has_trend(z: Array, groups: Array, unused: Array, interpolated: Array) -> bool:
    """Return whether the size of a number tells something about the targets, as no label's does."""
    means, values = screen.group_means(unused, groups), screen.group_means(z[:, None], groups)
    means, values = means - means.mean(axis=0), values - values.mean()
    r2 = ((values.T @ means) ** 2).sum() / ((values**2).sum() * (means**2).sum() + 1e-12)
    t = max(np.sqrt(r2), _autocorrelation(unused, groups)) * np.sqrt(len(means))
    return bool(t > 2.8 or Gain.between(unused, interpolated).of_error > 0.4)


def _autocorrelation(residuals: Array, groups: Array) -> float:
    """Return the correlation between the mean residuals of neighbouring values."""
    means = screen.group_means(residuals, groups)
    means = means - means.mean(axis=0)
    return float((means[1:] * means[:-1]).sum() / ((means**2).sum() + 1e-12))


def _preference(found: GroupColumn, cells: pd.Series) -> tuple[bool, float]:
    """Of columns that mark the same groups, text is likeliest to be the label, then a count."""
    if is_text(cells) or is_id_heading(found.name):
        return found.is_label, found.gain.of_variance
    return found.is_label, found.gain.of_variance * (0.6 + 0.3 * _density(cells))


def _density(cells: pd.Series) -> float:
    """Return the share of the whole numbers in a column's range that it holds."""
    return float(min(cells.nunique() / (float(cells.max()) - float(cells.min()) + 1), 1))
