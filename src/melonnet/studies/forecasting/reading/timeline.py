"""A table's times as positions on an even grid, which can be carried on into the future."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.spelling import as_text
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, tr
from melonnet.studies.forecasting.reading.axes import DAY, HOUR, WEEK, YEAR, Axis
from melonnet.text import quoted

_SLACK = 0.1  # of a step: a logger's clock wanders, and 1991.583 is rounded
_MIN_ADJACENT = 0.6  # the share of neighbouring rows that must be one step apart
_MIN_FILLED, _MIN_FILLED_IF_SPARSE = 0.25, 0.02  # the share of steps that must have a row
_IRREGULAR = mark(
    "The step in {name} is irregular: {share:.0%} of the rows are {step} apart, but {first} is "
    "followed by {second}. A forecast needs an even step, such as one row for each day."
)
_MOSTLY_EMPTY = mark(
    "{name} jumps from {first} to {second}, which leaves most of the series empty at a step of "
    "{step}. Mend that time, or leave out the rows before it."
)


class Timeline(NamedTuple):
    axis: Axis
    step: float  # in ticks
    positions: Array  # of each row

    @property
    def calendar(self) -> list[float]:
        """The periods that the calendar suggests, in steps."""
        periods = [float(cycle / self.step) for cycle in self.axis.cycles]
        periods = [round(p) if abs(p - round(p)) < 0.02 else round(p, 2) for p in periods]
        return sorted({period for period in periods if period >= 2})

    def after(self, row: int, steps: Array) -> pd.DataFrame:
        """Return the times that many steps after a row's, as the table would write them."""
        return self.axis.spell(self.axis.ticks[row] + self.step * steps)

    def days_after(self, row: int, steps: Array) -> Array | None:
        """Return the same times as days from 1970, if each step is a day."""
        if self.axis.to_days is None or self.step * (self.axis.seconds or 0) != DAY:
            return None
        return self.axis.to_days(self.axis.ticks[row] + self.step * steps)

    def describe_step(self) -> str:
        return _duration(self.step, self.axis.seconds)


def lay_out(axis: Axis, groups: Array, order: Array, may_be_sparse: bool) -> Timeline:
    """Find the step. `order` sorts the rows by group and then by time, and no time repeats.

    If the table `may_be_sparse`, it has rows only for the steps at which something happened.
    """
    ticks, continues = axis.ticks, np.diff(groups[order]) == 0
    before, after = order[:-1][continues], order[1:][continues]
    gaps = ticks[after] - ticks[before]
    step = float(np.sort(gaps)[(len(gaps) - 1) // 2]) if len(gaps) else 1.0
    if may_be_sparse and len(gaps):
        closest = np.diff(np.unique(ticks)).min()
        step = closest if (gaps % closest == 0).all() and (gaps == closest).any() else step
    steps = np.round(gaps / step)
    is_even = (np.abs(gaps / step - steps) <= _SLACK) & (steps > 0)

    def refusal(sentence: str, at: np.intp) -> MelonError:
        times = axis.spell(ticks[[before[at], after[at]]])
        first, second = (spell_time(times, row) for row in (0, 1))
        share = np.mean(is_even & (steps == 1))
        values = {"first": first, "second": second, "step": _duration(step, axis.seconds)}
        return MelonError(tr(sentence, name=quoted(times.columns[0]), share=share, **values))

    is_adjacent = (steps == 1).sum() >= _MIN_ADJACENT * len(steps) - 0.5
    if not is_even.all() or not (is_adjacent or may_be_sparse):
        raise refusal(_IRREGULAR, np.argmax(2 * ~is_even + (steps != 1)))
    if len(steps) < (_MIN_FILLED_IF_SPARSE if may_be_sparse else _MIN_FILLED) * steps.sum():
        raise refusal(_MOSTLY_EMPTY, steps.argmax())
    if len(gaps) and (axis.seconds != 1 or step % 60):  # else a wandering clock means whole minutes
        step = gaps.sum() / steps.sum()
        step = round(step) if axis.seconds == 1 and step > 10 else step

    # Counting steps from each series' start lets no rounding of the step pile up.
    advances = np.zeros(len(order))
    advances[1:][continues] = steps
    counted, starts = advances.cumsum(), np.flatnonzero(np.append(True, ~continues))
    offsets = np.round((ticks[order[starts]] - ticks.min()) / step) - counted[starts]
    positions = np.full(len(ticks), -1)
    positions[order] = counted + offsets.repeat(np.diff(starts, append=len(order)))
    return Timeline(axis, step, positions)


def spell_time(times: pd.DataFrame, row: int) -> str:
    return "-".join(as_text(cells.iloc[row]) for _, cells in times.items())


def _duration(ticks: float, seconds_a_tick: float | None) -> str:
    if seconds_a_tick is None:
        return f"{ticks:.6g}"
    seconds = ticks * seconds_a_tick

    def count(unit: float) -> int:
        """How many of `unit` there are, if that is a whole number."""
        return round(seconds / unit) * (abs(seconds / unit - round(seconds / unit)) < 0.02)

    if seconds_a_tick > WEEK and count(YEAR):
        return ntr("{count} year", "{count} years", count(YEAR))
    if seconds_a_tick > WEEK and count(YEAR / 12):
        return ntr("{count} month", "{count} months", count(YEAR / 12))
    if count(WEEK):
        return ntr("{count} week", "{count} weeks", count(WEEK))
    if count(DAY):
        return ntr("{count} day", "{count} days", count(DAY))
    if count(HOUR):
        return ntr("{count} hour", "{count} hours", count(HOUR))
    if count(60):
        return ntr("{count} minute", "{count} minutes", count(60))
    return tr("{seconds:.6g} s", seconds=seconds)
