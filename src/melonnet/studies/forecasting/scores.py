"""The back-tests' errors beside those of simple baselines, and what may be claimed from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.messages import mark, ntr, tr
from melonnet.studies.forecasting.backtests import Backtests
from melonnet.studies.forecasting.models.pretrained import POINT
from melonnet.studies.forecasting.models.seasons import phases
from melonnet.studies.forecasting.models.windows import forward_filled, zero_filled
from melonnet.studies.forecasting.panel import Panel
from melonnet.text import prose, quoted

Outcome = Literal["better", "level", "worse", "untested"]

BASELINES = {
    "last_value": mark("the last value"),
    "last_season": mark("the last season"),
    "mean": mark("the mean"),
}
_VERDICTS: dict[Outcome, str] = {
    "better": mark(
        "In back-tests this forecast's error was {ratio:.0%} of that of repeating {baseline}."
    ),
    "level": mark(
        "In back-tests this forecast did not beat repeating {baseline} by a clear margin. "
        "That may be as good a guess for this series."
    ),
    "worse": mark(
        "In back-tests this forecast lost: its error was {ratio:.2f} times that of repeating "
        "{baseline}."
    ),
    "untested": mark(
        "The series is too short to back-test, so nothing shows that this forecast beats a guess. "
        "Its intervals come from what series in general do."
    ),
}
_NO_ERROR = mark("In back-tests neither this forecast nor repeating {baseline} made any error.")
_LOST_TO_EXACT = mark(
    "In back-tests this forecast lost to repeating {baseline}, which made next to no error."
)
BY_SQUARES = mark(
    "Small counts are compared by root mean squared error, as absolute error would favour "
    "forecasting zero."
)
_YOUNG_SEASON = mark(
    "The first back-tests had seen the season of {period:,g} steps less than twice, so the real "
    "forecast may do better than they did."
)
_MAX_RATIO = 100.0  # shown where a baseline made no error at all


class BaselineComparison(NamedTuple):
    """A forecast's error beside that of the baseline that did best."""

    outcome: Outcome
    baseline: str | None
    ratio: float | None


@dataclass(frozen=True, eq=False)
class Scores:
    """Sums over the origins, each (series, horizon)."""

    tests: Array
    absolute_errors: dict[str, Array]  # of the "forecast", and of each baseline that applies
    squared_errors: dict[str, Array]
    errors: Array  # of the forecast, less the truth
    independent_tests: Array  # (series,)
    is_count: Array  # (series,): forecast by means, and so judged by squared errors
    young_season: float | None  # one that the real forecast has seen twice, but not every test

    @cached_property
    def mae(self) -> dict[str, float | None]:
        count = self.tests.sum()
        return {who: _mean(each.sum(), count) for who, each in self.absolute_errors.items()}

    @cached_property
    def overall(self) -> BaselineComparison:
        tests = self.independent_tests
        errors = self._rmse(slice(None)) if self._are_all_counts else self.mae
        return _compare(errors, tests.max() * np.sqrt(np.count_nonzero(tests)))

    @property
    def _are_all_counts(self) -> bool:
        return bool(self.is_count[self.tests.any(axis=1)].all())

    def _rmse(self, series: int | slice) -> dict[str, float | None]:
        count = self.tests[series].sum()
        means = {who: _mean(each[series].sum(), count) for who, each in self.squared_errors.items()}
        return {who: mean and mean**0.5 for who, mean in means.items()}

    def by_step(self) -> list[dict[str, Any]]:
        sums = {who: each.sum(axis=0).tolist() for who, each in self.absolute_errors.items()}
        return [
            {"step": at + 1, "tests": count, **{who: _mean(sums[who][at], count) for who in sums}}
            for at, count in enumerate(self.tests.sum(axis=0).tolist())
        ]

    @cached_property
    def by_series(self) -> list[dict[str, Any]]:
        """Each series' scores, with the worst beside its baseline first, and the untested last."""
        sums = {who: each.sum(axis=1).tolist() for who, each in self.absolute_errors.items()}
        counts, errors, rows = self.tests.sum(axis=1).tolist(), self.errors.sum(axis=1), []
        for at, count in enumerate(counts):
            mae = {who: _mean(sums[who][at], count) for who in sums}
            scores = {"series": at, "tests": count, "mae": mae, "bias": _mean(errors[at], count)}
            judged = self._rmse(at) if self.is_count[at] else mae
            rows.append(scores | _compare(judged, self.independent_tests[at])._asdict())
        return sorted(rows, key=lambda row: -(row["ratio"] or 0))

    @property
    def losers(self) -> list[dict[str, Any]]:
        """The series of several for which a baseline clearly did better."""
        return [row for row in self.by_series if row["outcome"] == "worse" and len(self.tests) > 1]

    def verdict(self, names: Sequence[str]) -> str:
        outcome, baseline, ratio = self.overall
        baseline = baseline and tr(BASELINES[baseline])
        sentences = [tr(_VERDICTS[outcome], ratio=ratio, baseline=baseline)]
        if baseline and not self.mae["forecast"] and outcome == "level":
            sentences = [tr(_NO_ERROR, baseline=baseline)]
        elif baseline and ratio == _MAX_RATIO:
            sentences = [tr(_LOST_TO_EXACT, baseline=baseline)]
        elif baseline:
            sentences += [tr(BY_SQUARES)] * self._are_all_counts
            if self.young_season and outcome != "better":
                sentences.append(tr(_YOUNG_SEASON, period=self.young_season))
        if losers := self.losers:
            sentences.append(
                tr(
                    "It lost to a baseline in {count:,} of the {total:,} series. The worst is "
                    "{name}, with {ratio:.2f} times the error of repeating {baseline}.",
                    count=len(losers), total=len(names), name=quoted(names[losers[0]["series"]]),
                    ratio=losers[0]["ratio"], baseline=tr(BASELINES[losers[0]["baseline"]]),
                )
            )  # fmt: skip
        if self.tests.any() and (untested := int((~self.tests.any(axis=1)).sum())):
            sentences.append(
                ntr(
                    "{count:,} series is too short to back-test, so no skill is claimed for it.",
                    "{count:,} series are too short to back-test, so no skill is claimed for them.",
                    untested,
                )
            )
        return prose(sentences)


def score(panel: Panel, tests: Backtests) -> Scores:
    def summed(forecasts: Array) -> tuple[Array, Array]:
        misses = zero_filled(np.abs(forecasts - tests.y_true))
        return misses.sum(axis=1), (misses**2).sum(axis=1)

    values, last_seen = panel.values, tests.origins - 1
    point, last = tests.forecasts[POINT], forward_filled(values)[:, last_seen, None]
    errors = {"forecast": summed(point), "last_value": summed(last)}
    periods = [p for p in {*panel.calendar, *tests.tested_periods} if p + 2 < panel.steps]
    if periods:  # of several, the hardest to beat
        seasons = map(summed, _last_seasons(panel, tests, periods))
        errors["last_season"] = min(seasons, key=lambda sums: sums[0].sum())
    means = zero_filled(values).cumsum(axis=1) / (~np.isnan(values)).cumsum(axis=1).clip(1)
    errors["mean"] = summed(means[:, last_seen, None])
    counts = (~np.isnan(tests.y_true)).sum(axis=1)
    signed = zero_filled(point - tests.y_true).sum(axis=1)
    absolute, squared = ({who: sums[at] for who, sums in errors.items()} for at in (0, 1))
    young = max((p for p in tests.periods if tests.origins[0] < 2 * p <= panel.steps), default=None)
    return Scores(counts, absolute, squared, signed, tests.independent_tests, tests.is_count, young)


def _last_seasons(panel: Panel, tests: Backtests, periods: Sequence[float]) -> Iterator[Array]:
    """Yield the values of one season earlier, or the last value where there is none."""
    filled = forward_filled(panel.values)
    for period in periods:
        at = tests.origins[:, None] - round(period) + phases(period, 0, panel.horizon)
        earlier = np.where(at >= 0, filled[:, at.clip(0)], np.nan)
        yield np.where(np.isnan(earlier), filled[:, tests.origins - 1, None], earlier)


def _mean(total: float, count: int) -> float | None:
    return float(total / count) if count else None


def _compare(mae: dict[str, float | None], independent_tests: float) -> BaselineComparison:
    """Call a win or a loss only beyond what luck might give in so many tests."""
    errors = {who: error for who, error in mae.items() if error is not None}
    if not errors:
        return BaselineComparison("untested", None, None)
    own, baseline = errors.pop("forecast"), min(errors, key=errors.__getitem__)
    rounding = 1e-9 * max(own, *errors.values()) + 1e-300
    ratio = min((own + rounding) / (errors[baseline] + rounding), _MAX_RATIO)
    margin = min(max(0.5 / max(independent_tests, 1) ** 0.5, 0.03), 0.3)
    outcome: Outcome = "better" if ratio < 1 - margin else "level"
    return BaselineComparison("worse" if ratio > 1 + max(margin, 0.1) else outcome, baseline, ratio)
