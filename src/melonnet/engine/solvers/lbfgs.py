"""L-BFGS, through SciPy, on the gradient of the whole table."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from melonnet.arrays import Array
from melonnet.engine.history import Stop
from melonnet.engine.loop import TrainingRun


@dataclass(frozen=True)
class Lbfgs:
    gradient_tol: float = 1e-7
    max_fun: int = 2**31 - 1  # evaluations of the loss

    def solve(self, run: TrainingRun) -> None:
        params = run.network.params
        ridge = run.objective.ridge(run.rows.count) * run.network.is_weight
        losses = np.zeros((1, 2))

        def evaluate(w: Array) -> tuple[float, Array]:
            params[:] = w
            losses[0], gradient = run.evaluator.gradient(params, run.rows)
            return losses[0, 0] + (ridge * w) @ w / 2, gradient + ridge * w

        def record(w: Array) -> None:  # a line search ends on the point that it accepts
            run.record(params[None], losses.copy())
            if not run.epochs_allowed:
                raise StopIteration

        limits = {"maxiter": 2**31 - 1, "maxfun": self.max_fun}  # the loop counts iterations
        options = {"gtol": self.gradient_tol, "ftol": 1e-14} | limits
        start = params.astype(np.float64)
        result = minimize(
            evaluate, start, method="L-BFGS-B", jac=True, callback=record, options=options
        )
        params[:] = result.x
        if result.nfev > self.max_fun:
            run.stop = run.stop or Stop.LIMIT
