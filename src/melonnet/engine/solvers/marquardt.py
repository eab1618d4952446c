"""Levenberg-Marquardt for squared error, with or without MacKay's evidence choosing the penalty.

Each iteration solves (JᵀJ + λI + μI)·Δw = Jᵀr + λw and moves to w − Δw, where r holds the
residuals, J their derivatives, λ is the penalty and μ the damping.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.loop import TrainingRun
from melonnet.engine.solvers.gauss_newton import LEAST_DAMPING, GaussNewton, gauss_newton
from melonnet.engine.state import MarquardtState

MAX_PARAMETERS = 4_000  # JᵀJ takes their square in memory, and their cube in time
_FIRST_DAMPING, _MOST_DAMPING = 1e-3, 1e10  # MATLAB's first and last
_PRODUCTS_PER_RECORD = 1 << 29
_WINDOW = 10  # iterations, over which `settled` applies


@dataclass(frozen=True)
class Marquardt:
    bayes: bool = False
    first_ridge: float = _FIRST_DAMPING  # where the search for λ starts, with `bayes`
    settled: float = 0.0  # stop once ten iterations change the loss by less than this share
    least_ridge: float = 0.0  # λ never falls below this

    def solve(self, run: TrainingRun) -> None:
        run.expand_inputs()
        products = run.rows.count * run.network.sizes[-1] * len(run.network.params) ** 2
        # Recording one quick iteration would take as long as running it.
        at_once = min(max(_PRODUCTS_PER_RECORD // products, 1), _WINDOW)
        iterations = self._iterate(run)
        while done := list(islice(iterations, min(run.epochs_allowed, at_once))):
            snapshots, losses = zip(*done, strict=True)
            run.record(np.array(snapshots), np.concatenate(losses))

    def _iterate(self, run: TrainingRun) -> Iterator[tuple[Array, Array]]:
        """Yield the parameters and losses after each iteration, until they converge."""
        rows, params = run.rows, run.network.params
        penalised = run.network.is_weight
        ridge = rows.count * run.objective.ridge(rows.count)
        damping, neg_log_evidence = _FIRST_DAMPING, math.inf
        if self.bayes:  # hidden biases too, or a unit could drift into saturation for free
            penalised[: -run.network.sizes[-1]] = True
            ridge = self.first_ridge
        if isinstance(run.state, MarquardtState):
            damping, ridge = run.state.damping, run.state.ridge if self.bayes else ridge

        def cost(w: Array, losses: Array) -> float:
            return float(rows.count * losses[0, 0] + (ridge and ridge / 2 * (w * penalised) @ w))

        system, recent = gauss_newton(run, penalised), deque[float](maxlen=_WINDOW)
        losses = run.evaluator.losses(params[None], rows)
        while True:
            w, ridge = params.astype(np.float64), max(ridge, self.least_ridge)
            system.linearise(ridge if self.bayes else ridge + damping)
            if self.bayes and (recent or run.state):
                ridge, neg_log_evidence = _update_ridge(run, system, penalised, ridge, losses[0, 0])
                ridge = max(ridge, self.least_ridge)
            to_beat = cost(w, losses)
            while damping <= _MOST_DAMPING:
                if (step := system.step(w, ridge, damping)) is not None:
                    trial = (w - step).astype(params.dtype, copy=False)
                    trial_losses = run.evaluator.losses(trial[None], rows)
                    if cost(trial.astype(np.float64, copy=False), trial_losses) < to_beat:
                        break
                damping *= 10
            else:
                return
            params[:], losses = trial, trial_losses
            damping = max(damping / 10, LEAST_DAMPING)
            run.state = MarquardtState(damping, ridge, neg_log_evidence)
            yield trial, losses
            recent.append(float(losses[0, 0]))
            if len(recent) == _WINDOW and max(recent) - min(recent) < self.settled * recent[-1]:
                return


def _update_ridge(
    run: TrainingRun, system: GaussNewton, penalised: Array, ridge: float, loss: float
) -> tuple[float, float]:
    """Return MacKay's next λ = (noise variance) / (weights' variance), and −2·log evidence.

    Both go by γ, the number of parameters that the data determine, rather than the penalty.
    """
    if (found := system.evidence(ridge)) is None:
        return ridge * 10, math.inf
    (log_determinant, gamma), count = found, np.count_nonzero(penalised)
    run.effective_parameters = gamma
    residuals, squared_error = run.rows.count * run.network.sizes[-1], 2 * run.rows.count * loss
    weights = run.network.params[penalised].astype(np.float64)
    squared_weights = float(weights @ weights)
    noise = squared_error / max(residuals - gamma, 1)
    variance = (squared_weights + 1e-12) / max(gamma - (len(penalised) - count), 1e-3)
    misfit = residuals * math.log(squared_error + ridge * squared_weights + 1e-300)
    # Early residuals are misfit, not noise. Believing them at once would flatten the network.
    most = min(1.5 * ridge, _MOST_DAMPING)
    return (
        min(max(float(noise / variance), LEAST_DAMPING), most),
        misfit + log_determinant - int(count) * math.log(ridge),
    )
