"""The share of a fit that is done, from the epochs of its networks."""

from collections.abc import Callable, Sequence

from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.messages import mark, tr
from melonnet.parallel.executors import EpochReport, Executor
from melonnet.parallel.jobs import Job, Outcome

# Called with the share that is done, and any line about an epoch. It may raise, to cancel.
Progress = Callable[[float, str], None]

_EPOCH_LINE = mark("network {network}, epoch {epoch}, loss {loss:.6g}")
_USUAL_ITERATIONS = 100  # of Levenberg-Marquardt, whose limit is seldom reached


class NetworkCounter:
    """Runs a fit's jobs, and reports their progress against the `expected` number of networks."""

    def __init__(self, progress: Progress | None, expected: float) -> None:
        self._progress, self._expected = progress, expected
        self._done, self._numbered = 0.0, 0

    def run(self, executor: Executor, jobs: Sequence[Job], trial: float = 0) -> list[Outcome]:
        """Run the jobs. In a trial fit, each adds `trial` networks to those expected."""
        if (progress := self._progress) is None:
            return executor.run(jobs)
        shares, weight = [0.0] * len(jobs), trial or 1
        self._expected += trial * len(jobs)

        def watch(number: int, report: EpochReport | None) -> None:
            line = ""
            if report:
                shares[number] = _share_done(jobs[number], report)
            # A job on this machine has already reported its last epoch once.
            if report and not trial and not (report.is_last and executor.is_local):
                network = self._numbered + number + 1
                line = tr(_EPOCH_LINE, network=network, epoch=report.epoch, loss=report.loss)
            progress(min((self._done + weight * sum(shares)) / self._expected, 1), line)

        outcomes = executor.run(jobs, watch)
        self._done += weight * len(jobs)
        self._numbered += 0 if trial else len(jobs)
        return outcomes


def _share_done(job: Job, report: EpochReport) -> float:
    if report.is_last:
        return 1.0
    epochs = float(job.stopping.max_epochs)
    if isinstance(job.solver, Marquardt):
        epochs = min(epochs, max(_USUAL_ITERATIONS, report.epoch + _USUAL_ITERATIONS / 4))
    return report.epoch / epochs
