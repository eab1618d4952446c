"""The experiments on a model that its report shows, run in a thread while the figures are drawn."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import NamedTuple, TypeVar

from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.influence import Influence, measure_influence
from melonnet.evaluation.responses import Response, Surface
from melonnet.model.fitted import Model
from melonnet.studies.explaining.explanation import Explanation, explain_sample

T = TypeVar("T")

# After each kernel, the thread waits this long for Python's lock. The default is 5 ms.
_SWITCH_SECONDS = 1e-4


class Probes(NamedTuple):
    """The results, in the order in which they become ready."""

    influence: Future[Influence]
    explanation: Future[Explanation]
    curves: Future[list[Response]]
    surface: Future[Surface | None]


@contextmanager
def probing(
    model: Model, assessment: Assessment | None, known: Influence | None = None
) -> Iterator[Probes | None]:
    """Start the experiments, if there are tested rows. `known` saves ranking the columns again."""
    if assessment is None:
        yield None
        return
    thread, usual = ThreadPoolExecutor(1, "melonnet"), sys.getswitchinterval()

    def start(task: Callable[[], T]) -> Future[T]:
        return thread.submit(copy_context().run, task)

    try:
        sys.setswitchinterval(min(usual, _SWITCH_SECONDS))
        influence = start(lambda: known or measure_influence(model, assessment))
        yield Probes(
            influence,
            start(lambda: explain_sample(model, influence.result().table)),
            start(lambda: influence.result().curves),
            start(lambda: influence.result().surface),
        )
    finally:
        thread.shutdown(cancel_futures=True)
        if usual > 2 * _SWITCH_SECONDS:  # or else another report shortened it, and will restore it
            sys.setswitchinterval(usual)
