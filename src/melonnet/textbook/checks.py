"""Check the textbook classes' arguments, and name the one at fault in any refusal."""

import math
from numbers import Integral, Real

import numpy as np

from melonnet.arrays import Array
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, tr
from melonnet.text import commas

_NOT_NUMBERS = mark(
    "{name} must hold only numbers, in rows of equal length. "
    "MLPClassifier and MLPRegressor take text and gaps."
)
_NOT_ROWS = mark("{name} must be a row of numbers, or several such rows; its shape is {shape}.")
_NOT_ROWS_OF = mark(
    "{name} must be a row of {d} numbers, or several such rows; its shape is {shape}."
)
_OUTSIDE_0_TO_1 = mark(
    "{name} runs from {low:g} to {high:g}, but a sigmoid's output lies between 0 and 1. "
    "Rescale it, or use MLPRegressor for quantities and MLPClassifier for labels."
)
_NOT_A_NUMBER = mark("{name} must be a number, not {value}.")
_NOT_ABOVE = mark("{name} must be a number above {least:g}, not {value}.")
_NOT_AT_LEAST = mark("{name} must be a number of at least {least:g}, not {value}.")
_NOT_A_COUNT = mark("{name} must be a whole number of at least {least}, not {value}.")
_NOT_A_COUNT_UP_TO = mark("{name} must be a whole number from {least} to {most:,}, not {value}.")
_NOT_AMONG = mark("{name} must be {others} or {last}, not {value}.")


def numbers(name: str, values: object) -> Array:
    """Return the values as a float64 array, which must be finite and not empty."""
    try:
        given = np.asarray(values)
        if given.dtype.kind in "cmM":
            raise TypeError
        array = given.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise MelonError(tr(_NOT_NUMBERS, name=name)) from error
    if not array.size:
        raise MelonError(tr("{name} is empty.", name=name))
    if not np.isfinite(array).all():
        raise MelonError(tr("{name} holds a gap or an infinity.", name=name))
    return array


def inputs(name: str, values: object, width: int | None) -> Array:
    """Return one row of inputs or a matrix of them, each of `width` numbers if that is known."""
    x = numbers(name, values)
    if x.ndim not in (1, 2) or x.shape[-1] != (width or x.shape[-1]):
        raise MelonError(
            tr(_NOT_ROWS_OF if width else _NOT_ROWS, name=name, d=width, shape=x.shape)
        )
    return x


def targets(name: str, values: object, x: Array, width: int | None) -> Array:
    """Return a row of targets for each row of `x`, all between 0 and 1."""
    given = numbers(name, values)
    y = given[..., None] if given.ndim == x.ndim - 1 else given
    width = width or (y.shape[-1] if y.ndim == x.ndim else 1)
    if y.shape != (*x.shape[:-1], width):
        refusal = ntr(
            "{name} must have {count} target for each row of inputs; "
            "its shape is {shape}, and theirs is {theirs}.",
            "{name} must have {count} targets for each row of inputs; "
            "its shape is {shape}, and theirs is {theirs}.",
            width, name=name, shape=given.shape, theirs=x.shape,
        )  # fmt: skip
        raise MelonError(refusal)
    if y.min() < 0 or y.max() > 1:
        raise MelonError(tr(_OUTSIDE_0_TO_1, name=name, low=y.min(), high=y.max()))
    return y


def number(name: str, value: object, least: float = -math.inf, *, above: bool = False) -> float:
    """Return a finite number that is at least `least`, or with `above`, greater than it."""
    result = float(value) if isinstance(value, Real) else math.nan
    if math.isfinite(result) and (result > least if above else result >= least):
        return result
    refusal = _NOT_ABOVE if above else _NOT_AT_LEAST if least > -math.inf else _NOT_A_NUMBER
    raise MelonError(tr(refusal, name=name, least=least, value=repr(value)))


def count(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """Return a whole number from `least` to `most`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    refusal = _NOT_A_COUNT if most == math.inf else _NOT_A_COUNT_UP_TO
    raise MelonError(tr(refusal, name=name, least=least, most=most, value=repr(value)))


def choice(name: str, value: object, *options: object) -> None:
    """Refuse a value that isn't one of the options."""
    if not np.isscalar(value) or value not in options:
        others, last = commas(map(repr, options[:-1])), repr(options[-1])
        raise MelonError(tr(_NOT_AMONG, name=name, others=others, last=last, value=repr(value)))
