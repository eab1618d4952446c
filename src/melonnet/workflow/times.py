"""Moved to `melonnet.roles.times`."""

from melonnet.roles.times import clock_of, runs_like_a_log

__all__ = ["clock_of", "runs_like_a_log"]
