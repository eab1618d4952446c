"""The former name of `evaluation.scheme`."""

from melonnet.evaluation.scheme import ScoringScheme as Testing

__all__ = ["Testing"]
