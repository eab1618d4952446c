"""The state that each solver carries from one run to the next, so that training resumes exactly."""

import math
from dataclasses import dataclass

from melonnet.arrays import Array

PlainState = dict[str, str | float | Array]


class SolverState:
    """The base of all solvers' states. A solver that is given another's state starts afresh."""

    neg_log_evidence = math.inf  # −2·log evidence, but for a constant; unknown to most solvers


@dataclass
class DescentState(SolverState):
    moments: Array  # (6, parameters and some padding); `solvers.updates` names the rows
    gains: Array  # (groups, 3): a gain, and Adam's two moments of its gradient
    clock: Array  # (3,); `solvers.epochs` names the counts
    epochs: int = 0
    slowdown: float = 1.0


@dataclass
class MarquardtState(SolverState):
    damping: float
    ridge: float
    neg_log_evidence: float


@dataclass
class AnnealState(SolverState):
    epochs: int


# Pickles hold these names, and those of the fields.
_KINDS = {"descent": DescentState, "marquardt": MarquardtState, "anneal": AnnealState}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def state_to_plain(memory: SolverState | None) -> PlainState | None:
    """Return the state as numbers, strings and arrays, so that a pickle names no class."""
    return None if memory is None else {"kind": _NAMES[type(memory)], **vars(memory)}


def state_from_plain(plain: PlainState | None) -> SolverState | None:
    if plain is None:
        return None
    fields = dict(plain)
    memory: SolverState = _KINDS[str(fields.pop("kind"))](**fields)
    return memory
