"""Estimating how long a command has still to run."""

from melonnet.compilation import seconds_not_compiling
from melonnet.messages import ntr, tr

_LEAST_SECONDS = 3.0  # of progress, before its rate means anything


class TimeLeft:
    """Extrapolates from the rate of progress so far."""

    def __init__(self) -> None:
        self._start: tuple[float, float] | None = None  # the time, and the share then done
        self._most = 0.0

    def seconds(self, done: float) -> float | None:
        """Take the share that is done, and return the seconds left once they can be told."""
        now = seconds_not_compiling()
        if done < self._most / 4:  # a new pass has begun, such as training after reading
            self._start, self._most = None, 0.0
        self._most = max(self._most, done)
        if done > 0 and self._start is None:
            self._start = now, done
        since, before = self._start or (now, done)
        if now - since < _LEAST_SECONDS or not before < done < 1:
            return None
        return (now - since) * (1 - done) / (done - before)


def describe_duration(seconds: float) -> str:
    """Word a time coarsely, since it is a guess and shouldn't flicker."""
    if seconds < 55:
        return tr("{count} seconds", count=max(5 * round(seconds / 5), 5))
    if seconds < 90 * 60:
        return ntr("{count} minute", "{count} minutes", round(seconds / 60))
    return tr("{count:,} hours", count=round(seconds / 3600))
