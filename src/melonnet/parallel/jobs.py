"""One network's training, as an object that gives the same result wherever it runs."""

from contextlib import nullcontext
from dataclasses import dataclass, field

from melonnet.engine.loop import Observer, Solver, Stopping, Trained, train
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.searches.search import Search
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.solvers.lbfgs import Lbfgs
from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.engine.state import SolverState
from melonnet.errors import DivergedError
from melonnet.messages import language, speaking
from melonnet.parallel.blas import one_blas_thread

Outcome = Trained | DivergedError
_LIGHT_PRODUCTS = 250_000  # in an iteration


@dataclass(frozen=True, eq=False)
class Job:
    """The arguments of `train`, and the language of its messages."""

    start: Network
    rows: Rows
    objective: Objective
    solver: Solver
    stopping: Stopping
    validation: Rows | None = None
    seed: int = 0
    state: SolverState | None = None
    search: Search | None = None
    language: str = field(default_factory=language)  # a worker doesn't inherit its caller's

    @property
    def is_light(self) -> bool:
        """Whether the job runs mostly in Python, so that threads would only contend for the GIL."""
        weights = len(self.start.params)
        if isinstance(self.solver, Marquardt):
            return self.rows.count * weights * (1 + weights / 50) < _LIGHT_PRODUCTS
        return isinstance(self.solver, Lbfgs) and self.rows.count * weights < _LIGHT_PRODUCTS

    def run(self, observer: Observer | None = None) -> Outcome:
        arguments = dict(vars(self))
        try:
            blas = nullcontext() if isinstance(self.solver, Descent) else one_blas_thread()
            with speaking(arguments.pop("language")), blas:
                return train(**arguments, observer=observer)
        except DivergedError as error:
            return error
