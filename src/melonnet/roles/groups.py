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
from melonnet.roles import screen
from melonnet.roles.grouping import Grouping, grouping_of
from melonnet.roles.headings import is_id_heading
from melonnet.roles.numbers import NumberEffect
from melonnet.roles.sampling import GroupSample, GroupSampler
from melonnet.roles.screen import MIN_T, Gain, is_text

FEW_ROWS_EACH = 20  # in a group: so few that new rows are likely to bring new groups
MAX_LABEL_COLUMNS = 2  # each costs a second set of networks

# Which columns are screened.
_MIN_GROUPS = 5
_MIN_NUMBERED_GROUPS = 8  # fewer whole numbers may be the levels of any curve
_MIN_MEASURED_GROUPS = 20
_MIN_EVENNESS = 0.75  # unequal groups must be worth this share of that many equal ones
MAX_DISTINCT, _MAX_BLANK = 0.9, 0.5  # as shares of the rows
_MIN_ROUGHNESS = 0.01  # the share of the variance that lies between neighbouring numbers
_MAX_SCREENED_COLUMNS = 8

# The least gains that would show in the width of an interval, and in a score.
_SHOWS_IN_INTERVAL = Gain(of_variance=0.001, of_error=0.25, t=MIN_T)
_SHOWS_IN_SCORE = Gain(of_variance=0.05, t=MIN_T)
# With either of these, a number that also acts by its size tells its group.
_IDENTIFIES = Gain(of_variance=0.2), Gain(of_variance=0.05, of_error=0.6)
_CONSECUTIVE = 0.9  # the share of its range that a column of serial numbers fills
_SPARSE_DISCOUNT, _DENSE_DISCOUNT = 0.6, 0.9  # on the gain of numbers, beside that of text


class GroupColumn(NamedTuple):
    """A column that marks groups, with the evidence."""

    grouping: Grouping
    gain: Gain  # from knowing other rows of the same group
    is_label: bool  # if not, it is a measurement that happens to identify, as a weight can
    drifts: bool = False  # whether the labels are serial numbers, along which the targets move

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
    is_small = len(groups) / _effective_count(np.bincount(groups)) <= 2 * FEW_ROWS_EACH
    return gain.reaches(_SHOWS_IN_INTERVAL) or (is_small and gain.reaches(_SHOWS_IN_SCORE))


def _effective_count(sizes: Array) -> float:
    """Return how many equal groups would hold as much evidence as groups of these sizes."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def _repeating(table: pd.DataFrame, names: Collection[str]) -> Iterator[tuple[Grouping, Array]]:
    """Yield the columns that have enough repeating values, with each row's group from 0 up.

    Groups of numbers are in the numbers' order.
    """
    for name in names:
        cells = table[name]
        if cells.dtype.kind in "bM" or len(cells.unique()) < _MIN_GROUPS:
            continue
        if not is_text(cells) and cells.count() < (1 - _MAX_BLANK) * len(cells):
            continue
        grouping = grouping_of(name, cells)
        values = grouping.keys(cells) if is_text(cells) else as_floats(cells)
        _, groups, sizes = np.unique(
            values, return_inverse=True, return_counts=True, equal_nan=False
        )
        repeated = min(float(np.sum(sizes > 1)), _effective_count(sizes) / _MIN_EVENNESS)
        if repeated >= _min_groups(name, cells) and len(sizes) < MAX_DISTINCT * len(cells):
            yield grouping, groups


def _min_groups(name: str, cells: pd.Series) -> int:
    if is_text(cells) or is_id_heading(name):
        return _MIN_GROUPS
    return _MIN_NUMBERED_GROUPS if holds_whole_numbers(cells) else _MIN_MEASURED_GROUPS


def _most_promising(codes: dict[Grouping, Array], table: pd.DataFrame, Y: Array) -> list[Grouping]:
    """Rank the columns by how far their groups' mean targets differ beyond chance.

    Text comes first. For numbers, only differences between neighbouring values count, as a trend
    is no group.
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
        if excess > max(2 * noise * np.sqrt(len(steps)), _MIN_ROUGHNESS * len(Y)):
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
    effect = NumberEffect(grouping.column, cells, sample)
    gain, is_whole = effect.of_value, holds_whole_numbers(cells)
    if not matters(gain, effect.groups):
        return None
    may_be_labels = is_whole and not effect.has_trend
    if may_be_labels and (effect.is_irregular or is_id_heading(grouping.column)):
        return GroupColumn(grouping, gain, is_label=True)
    are_many = effect.groups.max() + 1 >= _MIN_MEASURED_GROUPS
    if are_many and effect.is_irregular and any(map(gain.reaches, _IDENTIFIES)):
        is_serial = is_whole and _density(cells) >= _CONSECUTIVE  # as batches that drift are
        return GroupColumn(grouping, gain, is_label=is_serial, drifts=is_serial)
    return None


def _preference(found: GroupColumn, cells: pd.Series) -> tuple[bool, float]:
    """Of columns that mark the same groups, text is likeliest to be the label, then a count."""
    if is_text(cells) or is_id_heading(found.name):
        return found.is_label, found.gain.of_variance
    discount = float(np.interp(_density(cells), (0, 1), (_SPARSE_DISCOUNT, _DENSE_DISCOUNT)))
    return found.is_label, discount * found.gain.of_variance


def _density(cells: pd.Series) -> float:
    """Return the share of the whole numbers in a column's range that it holds."""
    return float(min(cells.nunique() / (float(cells.max()) - float(cells.min()) + 1), 1))
