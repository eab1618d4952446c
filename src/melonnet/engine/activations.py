"""The hidden units' activation functions and their derivatives."""

import math
from typing import Any, get_args

import numpy as np
from numba import types
from numba.core import cgutils

from melonnet.choices import Activation
from melonnet.engine.kernels.compiling import inlined
from melonnet.engine.kernels.pointers import I32, I64, Pointer, intrinsic, like, maximum, minimum

ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
IDENTITY, LOGISTIC, TANH, RELU, SILU, SQUARE = range(len(ACTIVATIONS))

f32: Any = np.float32
_LN_2_HIGH, _LN_2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # n times the first is exact
_TAYLOR = tuple(1 / math.factorial(k) for k in range(14))


@intrinsic
def _is_float32(_: Any, x: Any) -> Any:
    return types.boolean(x), lambda *_: cgutils.bool_t(x == types.float32)


@intrinsic
def _as_exponent(_: Any, x: Any) -> Any:
    """Return the float whose exponent is the low bits of x."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits, fraction = (I32, 23) if x == types.float32 else (I64, 52)
        shifted = builder.shl(builder.bitcast(args[0], bits), bits(fraction))
        return builder.bitcast(shifted, args[0].type)

    return x(x), generate


@inlined
def _exp_64(x: float) -> float:
    """Return eˣ as `exp` does, to about the last bit, by Taylor's series up to r¹³."""
    x = minimum(maximum(x, -708.0), 708.0)
    rounded = x * 1.4426950408889634 + (1.5 * 2.0**52 + 1023)
    n = rounded - (1.5 * 2.0**52 + 1023)
    r = x - n * _LN_2_HIGH - n * _LN_2_LOW
    s = r * r
    c = _TAYLOR
    even = c[2] + s * (c[4] + s * (c[6] + s * (c[8] + s * (c[10] + s * c[12]))))
    odd = c[3] + s * (c[5] + s * (c[7] + s * (c[9] + s * (c[11] + s * c[13]))))
    result: float = (1 + (r + s * (even + r * odd))) * _as_exponent(rounded)
    return result


@inlined
def exp(x: float) -> float:
    """Return eˣ by a polynomial, which vectorises where the C library's function doesn't."""
    if not _is_float32(x):
        return _exp_64(x)
    # eˣ = 2ⁿ·eʳ with |r| ≤ ½ ln 2. Adding 1.5·2²³ + 127 rounds n, and leaves the exponent of 2ⁿ
    # in the low bits of the sum. The polynomial is in halves, so that neither waits for the other.
    x = minimum(maximum(x, f32(-87)), f32(87))
    rounded = x * f32(1.442695) + f32(12583039)
    r = x - (rounded - f32(12583039)) * f32(0.6931472)
    square = r * r
    low, high = f32(0.49999231) + r * f32(0.16667115), f32(0.04189018) + r * f32(0.00831254)
    result: float = (f32(1) + r + square * (low + square * high)) * _as_exponent(rounded)
    return result


@inlined
def sigmoid(z: float) -> float:
    one: float = f32(1)  # the narrower type leaves the precision to z
    return one / (one + exp(-z))


@inlined
def log1p(u: float) -> float:
    """Return ln(1 + u) for u in [0, 1]. In float32 it is the series 2(s + s³/3 + …)."""
    if not _is_float32(u):
        return math.log1p(u)
    s = u / (f32(2) + u)
    t = s * s
    tail = f32(2 / 5) + t * (f32(2 / 7) + t * (f32(2 / 9) + t * f32(2 / 11)))
    result: float = s * (f32(2) + t * (f32(2 / 3) + t * tail))
    return result


@inlined
def activate(activation: int, n: int, z: Pointer, slope: Pointer) -> None:
    """Replace each of n net inputs z by f(z), and store f′(z) for the backward pass."""
    zero, one, two = like(z, 0), like(z, 1), like(z, 2)
    if activation == RELU:
        for i in range(n):
            slope[i] = one if z[i] > zero else zero
            z[i] *= slope[i]
    elif activation == SQUARE:
        for i in range(n):
            z[i], slope[i] = z[i] * z[i], two * z[i]
    elif activation == IDENTITY:
        for i in range(n):
            slope[i] = one
    else:
        # In one loop, the chain from z to f′ is too long for the processor to overlap its turns.
        stretch = two if activation == TANH else one  # tanh z = 2·sigmoid(2z) − 1
        for i in range(n):
            slope[i] = exp(-stretch * z[i])
        if activation == SILU:
            for i in range(n):
                gate = one / (one + slope[i])
                f = z[i] * gate
                z[i], slope[i] = f, gate + f * (one - gate)
        else:
            for i in range(n):
                gate = one / (one + slope[i])
                z[i] = stretch * gate - (stretch - one)
                slope[i] = stretch * stretch * gate * (one - gate)
