"""What `melonnet suggest` does: choose the next runs, and lay them out as a sheet to fill in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from melonnet.arrays import Array
from melonnet.encoding.encoder import Encoder
from melonnet.engine.gaussian_process import GaussianProcess, Posterior
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, option, tr
from melonnet.parallel.blas import one_blas_thread
from melonnet.studies.optimizing.conflicts import build_space
from melonnet.studies.optimizing.constraints import Constraint, partition
from melonnet.studies.optimizing.estimates import COVERAGE
from melonnet.studies.optimizing.expressions import Values
from melonnet.studies.optimizing.goals import Criteria, Goal, describe_goals, names_in
from melonnet.studies.optimizing.names import Names
from melonnet.studies.optimizing.space import Space
from melonnet.studies.optimizing.variables import Limits
from melonnet.studies.suggesting.acquisition import Acquisition
from melonnet.studies.suggesting.factors import read_factors
from melonnet.studies.suggesting.features import features_of, repeats
from melonnet.studies.suggesting.first_design import fill_space
from melonnet.studies.suggesting.mentions import declared_roles, roles_in, with_outcomes_counted
from melonnet.studies.suggesting.sheets import PREDICTIONS
from melonnet.tables.read import Table
from melonnet.text import listed, quoted
from melonnet.training.domain.learn import column_values
from melonnet.training.jobs import Progress

MOST_RUNS, MOST_FACTORS = 200, 40
MOST_ROWS = 600  # that are learned from; of more, the best half and a sample of the rest
_FEWEST_RESULTS = 3
_NO_RESULT = mark("No goal or requirement is about a result. Name one in them, or with {target}.")
_TOO_FEW = mark("There are no results to learn from yet, or too few, so these runs fill the gaps.")


@dataclass(frozen=True)
class Suggestion:
    sheet: pd.DataFrame  # the factors, blank results, and then any predictions
    space: Space
    points: Array  # (runs, factors)
    earlier: Array  # the same of the finished runs
    results: dict[str, Array]  # and what they gave, for each target
    goals: list[Goal]
    notes: list[str]

    @property
    def is_space_filling(self) -> bool:
        return len(self.sheet.columns) == len(self.space.names) + len(self.results)

    @property
    def title(self) -> str:
        if self.is_space_filling:
            return ntr("A design of {count} run", "A design of {count} runs", len(self.points))
        count, goals = len(self.points), describe_goals(self.goals)
        return ntr(
            "The next run, to {goals}", "The next {count} runs, to {goals}", count, goals=goals
        )


def suggest_runs(
    table: Table | None,
    count: int,
    criteria: Criteria,
    limits: Limits,
    targets: Sequence[str],
    drop: Sequence[str],
    progress: Progress,
) -> Suggestion:
    """Return the next runs to do, after those of `table`. With no table, a first design."""
    if not 1 <= count <= MOST_RUNS:
        refusal = mark("{runs} must be from 1 to {limit}, not {count}.")
        raise MelonError(tr(refusal, runs=option("runs"), limit=MOST_RUNS, count=count))
    notes: list[str] = []
    with one_blas_thread():
        if table is None:
            roles = declared_roles(criteria, limits, targets)
            frame = pd.DataFrame(columns=[*roles.factors, *roles.results], dtype=float)
            if roles.results:
                notes.append(tr("The results to measure are {names}.", names=listed(roles.results)))
        else:
            limits, frame = limits.renamed(list(table.frame), "column"), table.frame
            roles = roles_in(table, criteria, limits, targets, drop, notes)
        if len(roles.factors) > MOST_FACTORS:
            refusal = mark("There are {count:,} factors; the limit is {limit}. Leave some out.")
            raise MelonError(tr(refusal, count=len(roles.factors), limit=MOST_FACTORS))
        factors = read_factors(frame[roles.factors], limits)
        criteria, measured = with_outcomes_counted(criteria, frame[roles.results], notes)
        goals, constraints = criteria.read(Names(factors.variables, roles.results, {}))
        if table is not None and not roles.results:
            raise MelonError(tr(_NO_RESULT, target=option("target")))
        on_factors, on_results = partition(constraints, roles.results)
        domain = factors.domain
        space = build_space(factors.variables, domain.ties, domain.combinations, on_factors, notes)
        if not space.is_free.any():
            refusal = mark("No factor can vary. Give one a range with {range}.")
            raise MelonError(tr(refusal, range=option("range")))

        used = names_in([*goals, *on_results])
        results = _read_results(measured, used)
        done, results, in_progress = _sorted_runs(factors.runs, results, used, notes)
        fewest = min((np.isfinite(results[name]).sum() for name in used & {*results}), default=0)
        processes: dict[str, GaussianProcess] = {}
        if fewest < _FEWEST_RESULTS:
            notes += [] if table is None else [tr(_TOO_FEW)]
            points = fill_space(space, count, np.vstack([done, in_progress]))
        else:
            rows = _rows_to_learn_from(space, done, results, goals, notes)
            processes = {
                name: _fit(space, done[rows], y[rows])
                for name, y in results.items()
                if name in used
            }
            acquisition = Acquisition(space, processes, goals, on_results, done[rows])
            points = acquisition.choose(count, in_progress, np.delete(done, rows, 0), progress)
        notes += _notes_on_runs(space, points, count, done)
        sheet = _sheet(space, points, list(results), processes)
        if processes:
            predicted = {name: sheet[PREDICTIONS[0] + name].to_numpy() for name in processes}
            notes += _unmet(
                on_results, [space.values(done) | results, space.values(points) | predicted]
            )
    return Suggestion(sheet, space, points, done, results, goals, notes)


def _read_results(frame: pd.DataFrame, used: set[str]) -> dict[str, Array]:
    """Return each result as numbers, with NaN for a blank or a code for no value."""
    results = {}
    for name in frame:
        cells = frame[name]
        if name not in used or cells.isna().all():
            results[name] = np.where(cells.isna(), np.nan, 0.0)
            continue
        encoder = Encoder.learn(frame[[name]], "standard")
        if encoder.columns[0].reading.kind not in ("number", "boolean"):
            raise _refuse_words(name, cells.dropna())
        results[name] = column_values(encoder, frame[[name]])[:, 0]
    return results


def _refuse_words(name: str, cells: pd.Series) -> MelonError:
    is_word = pd.to_numeric(cells, errors="coerce").isna()
    words = cells[is_word].unique().tolist()
    refusal = (
        mark("The result {name} holds {words}. Name the one that you mean, as in {example}.")
        if is_word.all()
        else mark(
            "The result {name} must be numbers, but holds {words}. Leave a run's result blank "
            "until it is known, and give a failed run a poor value."
        )
    )
    example = quoted(f"{name} = {cells.iloc[0]}")
    return MelonError(tr(refusal, name=quoted(name), words=listed(words, 3), example=example))


def _sorted_runs(
    runs: Array, results: dict[str, Array], used: set[str], notes: list[str]
) -> tuple[Array, dict[str, Array], Array]:
    """Return the finished runs, their results, and the runs in progress."""
    is_known = ~np.isnan(runs).any(axis=1)
    is_done = np.zeros(len(runs), bool)
    for name in used & {*results}:
        is_done |= ~np.isnan(results[name])
    if count := int((~is_known).sum()):
        notes.append(
            ntr(
                "{count:,} run lacks the value of a factor, and is left out.",
                "{count:,} runs lack the value of a factor, and are left out.",
                count,
            )
        )
    if count := int((is_known & ~is_done).sum()):
        notes.append(
            ntr(
                "{count:,} run has no result yet, so it is taken to be in progress.",
                "{count:,} runs have no results yet, so they are taken to be in progress.",
                count,
            )
        )
    is_done &= is_known
    return runs[is_done], {n: y[is_done] for n, y in results.items()}, runs[is_known & ~is_done]


def _rows_to_learn_from(
    space: Space, done: Array, results: dict[str, Array], goals: list[Goal], notes: list[str]
) -> Array:
    if len(done) <= MOST_ROWS:
        return np.arange(len(done))
    told = mark(
        "Of {count:,} runs, it learns from {limit}: the best half, and a sample of the rest."
    )
    notes.append(tr(told, count=len(done), limit=MOST_ROWS))
    values = space.values(done) | results
    ranks = [goal.cost(goal.expression.evaluate(values)).argsort().argsort() for goal in goals]
    best, rest = np.split(np.min(ranks, axis=0).argsort(), [MOST_ROWS // 2])
    rest = np.random.default_rng(0).permutation(rest)
    # A result that few runs have keeps those runs.
    scarce = [np.flatnonzero(np.isfinite(y))[:_FEWEST_RESULTS] for y in results.values()]
    return np.asarray(pd.unique(np.concatenate([*scarce, best, rest]))[:MOST_ROWS])


def _fit(space: Space, runs: Array, y: Array) -> GaussianProcess:
    is_known = np.isfinite(y)
    return GaussianProcess(*features_of(space, runs[is_known]), y[is_known])


def _notes_on_runs(space: Space, points: Array, count: int, done: Array) -> Iterator[str]:
    if not len(points):
        raise MelonError(tr("Every setting that is allowed is already among the runs."))
    if len(points) < count:
        yield ntr(
            "Only {count} setting is left to try.",
            "Only {count} settings are left to try.",
            len(points),
        )
    if repeats(space, points, done).any() or len(np.unique(points, axis=0)) < len(points):
        yield tr("There are too few different settings, so some are repeated.")


def _unmet(requirements: Sequence[Constraint], runs: Sequence[Values]) -> Iterator[str]:
    """Yield a note for each limit on results that none of the runs keeps."""
    told = mark("No run so far meets {requirement}, and none of these is predicted to.")
    for each in requirements:
        if not each.is_equality and not any((each.expression.evaluate(v) >= 0).any() for v in runs):
            yield tr(told, requirement=quoted(each.text))


def _sheet(
    space: Space, points: Array, targets: list[str], processes: dict[str, GaussianProcess]
) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for variable, numbers in zip(space.variables, points.T, strict=True):
        cells = [variable.value(float(f"{x:.13g}") + 0.0) for x in numbers]
        columns[variable.name] = cells
    columns |= dict.fromkeys(targets, np.nan)
    for name, process in processes.items():
        belief = Posterior(process, features_of(space, points)[0], process.level)
        margins = stdtrit(len(process.y), (1 + COVERAGE) / 2) * np.hypot(belief.std, process.noise)
        digits = 3 - int(np.floor(np.log10(process.scale)))
        seen = process.y.round(digits)
        least, most = 0 if seen.min() >= 0 else -np.inf, 1 if {*seen} == {0, 1} else np.inf
        for prefix, sign in zip(PREDICTIONS, (0, -1, 1), strict=True):
            columns[prefix + name] = (belief.mean + sign * margins).clip(least, most).round(digits)
    return pd.DataFrame(columns)
