"""One round of fitting: each member's forecasts, from origins that follow all that it learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.model.fitted import Model
from melonnet.planning.settings import Settings
from melonnet.studies.forecasting.decomposition import Decomposition, decompose
from melonnet.studies.forecasting.filters import Filter, fit_filters
from melonnet.studies.forecasting.series import Series, lagged
from melonnet.training.data import Dataset
from melonnet.training.fit import prepare_fit

MEMBERS = ("smoothing", "changes", "seasons", "levels", "networks")
_LAGS = 8  # the latest steps, which the networks see one by one
_EXAMPLES, _STEPS_AN_ORIGIN, _FEWEST_EXAMPLES = 8000, 6, 8
_UPDATES, _BATCH = 800, 64  # for each network
_VALIDATION = 0.2  # the latest share of a series


@dataclass(frozen=True, eq=False)
class Linear:
    """One series' linear members. They work on r: its remainder less `offset`, in `unit`s."""

    series: Series
    seasons: Sequence[float]
    parts: Decomposition
    offset: float
    unit: float
    r: Array
    filters: list[Filter]

    @classmethod
    def learn(cls, series: Series, cutoff: int, seasons: Sequence[float], horizon: int) -> "Linear":
        seen = len(series.before(cutoff).values)
        parts = decompose(series, seen, seasons, horizon)
        past = parts.remainder[:seen]
        offset, unit = past[:3].mean(), max(np.abs(np.diff(past)).mean(), 1e-9)
        r = (parts.remainder - offset) / unit
        filters = fit_filters(r[:seen], parts.is_known[:seen], seasons)
        return cls(series, seasons, parts, offset, unit, r, filters)

    def forecast(self, origins: Array, horizon: int) -> Array:
        """(filters, origins, horizon)"""
        return np.array([each.forecast(self.r, origins, horizon) for each in self.filters])

    def as_values(self, r: Array, origins: Array) -> Array:
        expected = self.parts.expected(origins[:, None], np.arange(1, r.shape[-1] + 1))
        return self.parts.scale.back(self.offset + self.unit * r + expected)

    def describe(self, origins: Array, steps: Array, forecasts: Array) -> Array:
        """The networks' inputs: a row for each origin, with its step and the filters' forecasts."""
        r, guess, times = self.r, forecasts.mean(axis=0), origins + steps
        past, latest = r[: self.parts.seen], lagged(r, origins, np.arange(_LAGS))
        spread = past.std() or 1.0
        columns = [
            *(latest[:, 1:] - latest[:, :1]).T / np.sqrt(np.arange(1, _LAGS))[:, None],
            *(np.array([r[origins], guess]) - past.mean()) / spread,
            *(np.array([r[origins], *forecasts[1:]]) - guess) / np.sqrt(steps),
            np.log(steps),
            *(steps == step for step in (1, 2, 3, 4)),
        ]
        for period in self.seasons:
            angles = 2 * np.pi / period * (self.series.start + np.array([origins, times]))
            rounds = np.ceil(steps / period) + np.array([[0], [1]])
            alike = r[(times - np.ceil(rounds * period - 0.5).astype(int)).clip(0)]
            columns += [*np.cos(angles), *np.sin(angles), *(alike - guess) / spread]
        for signal in self.parts.inputs:
            columns += [signal.values[origins], signal.expected(origins, steps)]
        return np.column_stack(columns).clip(-6, 6)


class Corrector(NamedTuple):
    """Networks that learn, from all the series at once, what the filters' mean misses."""

    model: Model
    size: float  # of a usual miss, shrunk by how little the latest rows bear the networks out

    @classmethod
    def learn(cls, fits: Sequence[Linear], horizon: int) -> "Corrector | None":
        """None if there is too little to learn from, or nothing to learn."""
        examples = (_examples(fit, horizon, _EXAMPLES // len(fits)) for fit in fits)
        X, misses, is_late = map(np.concatenate, zip(*examples, strict=True))
        if min(is_late.sum(), (~is_late).sum() / 4) < _FEWEST_EXAMPLES:
            return None
        if (size := np.abs(misses).mean()) < 1e-3:
            return None
        settings = Settings(
            (32, 32),
            loss="huber",
            preprocess="standard",
            n_networks=3,
            max_iter=int(np.clip(_UPDATES * _BATCH / len(X), 4, 60)),
            batch_size=_BATCH,
            weight_decay=0.1,
            target_scale="linear",
            n_jobs=1,
        )
        early, late = (Dataset(X[rows], misses[rows] / size) for rows in (~is_late, is_late))
        model = prepare_fit(settings, early, classify=False, validation=late).train()
        predicted = cls(model, 1.0).correct(late.X)
        return cls(
            model, size * np.clip(predicted @ late.y / (predicted @ predicted + 1e-12), 0, 1)
        )

    def correct(self, X: Array) -> Array:
        return self.size * self.model.predict_encoded(self.model.encode(X)[0])[:, 0]


def forecast_members(
    fit: Linear, corrector: Corrector | None, origins: Array, horizon: int
) -> Array:
    """(members, origins, horizon), in the series' own units."""
    linear = fit.forecast(origins, horizon)
    guess = linear.mean(axis=0)
    if corrector is not None:
        steps = np.tile(np.arange(1, horizon + 1), len(origins))
        X = fit.describe(origins.repeat(horizon), steps, linear.reshape(len(linear), -1))
        guess += corrector.correct(X).reshape(guess.shape)
    return fit.as_values(np.array([*linear, guess]), origins)


def _examples(fit: Linear, horizon: int, most: int) -> tuple[Array, Array, Array]:
    """For some origins and steps: the networks' inputs, the miss, and whether it came late."""
    seen, each, first = fit.parts.seen, min(horizon, _STEPS_AN_ORIGIN), _LAGS // 2
    origins = first + sample_rows(seen - 1 - first, max(most // each, 4))
    draws = np.random.default_rng(0).random((len(origins), horizon))
    steps, rows = draws.argsort()[:, :each].ravel() + 1, np.arange(len(origins)).repeat(each)
    usable = np.isin(origins[rows] + steps, np.flatnonzero(fit.parts.is_known[:seen]))
    rows, steps = rows[usable], steps[usable]
    forecasts, times = fit.forecast(origins, horizon)[:, rows, steps - 1], origins[rows] + steps
    misses = fit.r[times] - forecasts.mean(axis=0)
    return fit.describe(origins[rows], steps, forecasts), misses, times > (1 - _VALIDATION) * seen
