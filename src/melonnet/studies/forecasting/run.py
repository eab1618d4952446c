"""What `melonnet forecast` does: a table's history to forecasts, with their totals and scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.spelling import as_text
from melonnet.messages import mark, tr
from melonnet.studies.forecasting.backtests import Backtests, run_backtests
from melonnet.studies.forecasting.candidates import MEMBERS
from melonnet.studies.forecasting.intervals import COVERAGE, Totals, add_up, calibrated_forecast
from melonnet.studies.forecasting.models.limits import lone_spikes
from melonnet.studies.forecasting.reading.history import SeriesHistory, name_series
from melonnet.studies.forecasting.reading.timeline import spell_time
from melonnet.studies.forecasting.scores import Scores, score
from melonnet.text import joined

_KINDS = ("predicted", "lower", "upper")
_SPIKES = mark("A lone value far from all the others isn't learned from: at {times}.")


@dataclass(frozen=True, eq=False)
class Forecasts:
    history: SeriesHistory
    tests: Backtests
    predicted: Array  # (3, series, horizon): the point, and the bounds of its interval
    totals: Totals
    scores: Scores
    notes: list[str]

    @property
    def has_groups(self) -> bool:
        return not self.history.labels.columns.empty

    @cached_property
    def names(self) -> list[str]:
        """Each series' labels, as one text."""
        return name_series(self.history.labels) if self.has_groups else [self.history.target]

    @cached_property
    def future_times(self) -> pd.DataFrame:
        return self.history.times(0, self.history.panel.horizon)

    @property
    def beats_baselines(self) -> bool:
        return self.scores.overall.outcome == "better"

    @property
    def is_doubtful(self) -> bool:
        """Whether the verdict is a warning."""
        is_tested = self.scores.tests.any(axis=1).all()
        is_sound = self.beats_baselines and is_tested and not self.history.is_in_row_order
        return bool(self.scores.losers) or not is_sound

    @property
    def verdict(self) -> str:
        return self.scores.verdict(self.names)

    @property
    def shares(self) -> dict[str, float]:
        """Each member's weight, as a mean over the series."""
        return dict(zip(MEMBERS, self.tests.weights.mean(axis=1).tolist(), strict=True))

    @property
    def known_ahead(self) -> dict[str, int]:
        return {each.name: int(each.known_ahead.min()) for each in self.history.panel.columns}

    @property
    def used_columns(self) -> list[str]:
        """The other columns that affect the forecast of at least one series."""
        pairs = zip(self.history.panel.columns, self.tests.uses_column.sum(axis=0), strict=True)
        return list({column.name: None for column, is_used in pairs if is_used})

    def table(self) -> pd.DataFrame:
        """Return a row for each step of each series."""
        series, steps = np.indices(self.predicted.shape[1:]).reshape(2, -1)
        columns = {name: cells.array[steps] for name, cells in self.future_times.items()}
        columns |= {name: cells.array[series] for name, cells in self.history.labels.items()}
        return pd.DataFrame(columns | self._named(self.predicted.reshape(3, -1).copy()), copy=False)

    def as_json(self) -> dict[str, Any]:
        """Return all but the table of forecasts."""
        return {
            "target": self.history.target,
            "step": self.history.timeline.describe_step(),
            "seasons": self.tests.periods,
            "known_ahead": self.known_ahead,
            "used_columns": self.used_columns,
            "coverage": COVERAGE,
            "mae": self.scores.mae,
            "beats_baselines": self.beats_baselines,
            "verdict": self.verdict,
            "by_step": self.scores.by_step(),
            "total": self._named(self.totals.overall.tolist()),
            **(self._groups_as_json() if self.has_groups else {}),
            "shares": self.shares,
            "notes": self.notes,
        }

    def _groups_as_json(self) -> dict[str, Any]:
        labels, totals = as_records(self.history.labels), self.totals.by_series.T.tolist()
        by_group = [
            {"group": labels[row["series"]], "total": self._named(totals[row["series"]])}
            | {key: value for key, value in row.items() if key != "series"}
            for row in self.scores.by_series
        ]
        by_step = self.future_times.assign(**self._named(self.totals.by_step))
        return {"total_by_step": as_records(by_step), "by_group": by_group}

    def _named(self, values: Any) -> dict[str, Any]:
        names = (f"{kind}_{self.history.target}" for kind in _KINDS)
        return dict(zip(names, values, strict=True))


def forecast_history(
    history: SeriesHistory, progress: Callable[[float, str], None] = lambda done, caption: None
) -> Forecasts:
    panel, caption = history.panel, tr("Forecasting and back-testing")
    tests = run_backtests(panel, progress=lambda done: progress(done, caption))
    predicted = calibrated_forecast(tests, panel.values)
    if history.is_percentage:  # one that has never passed 100% is taken to be a share of a whole
        predicted = np.minimum(predicted, np.where((panel.values > 1).any(1), np.inf, 1)[:, None])
    totals = add_up(predicted, tests, is_signed=bool((panel.values < 0).any()))
    notes = [*history.notes, *_spike_notes(history, tests)]
    return Forecasts(history, tests, predicted, totals, score(panel, tests), notes)


def as_records(table: pd.DataFrame) -> list[dict[str, object]]:
    """Return the rows for JSON, with all but numbers as text."""
    return [
        {name: v if isinstance(v, int | float) else as_text(v) for name, v in row.items()}
        for row in table.to_dict("records")
    ]


def _spike_notes(history: SeriesHistory, tests: Backtests) -> list[str]:
    values = history.panel.values[~tests.uses_column.any(axis=1)]
    periods = [*history.panel.calendar, *tests.periods]
    steps = np.flatnonzero(lone_spikes(values, periods).any(axis=0)) - values.shape[1]
    if not len(steps):
        return []
    times = history.timeline.after(history.last_row, steps[:5] + 1)
    spelt = [spell_time(times, row) for row in range(len(times))]
    return [tr(_SPIKES, times=joined(spelt, len(steps)))]
