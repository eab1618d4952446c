"""The hidden units' functions, each beside its derivative."""

import math
from typing import Any, get_args

import numpy as np
from numba import types
from numba.extending import overload

from melonnet.choices import Activation
from melonnet.engine.kernels.compiling import OPTIONS, inlined
from melonnet.engine.kernels.pointers import Pointer, greater, lesser, like

ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
IDENTITY, LOGISTIC, TANH, RELU, SILU, SQUARE = range(len(ACTIVATIONS))

f32: Any = np.float32


def exp(x: float) -> float:
    """eˣ: the C library's in float64, and in float32 a polynomial that vectorises."""
    return math.exp(x)


def _exp_float32(x: float) -> Any:
    # eˣ = 2ⁿ·eʳ with |r| ≤ ½ ln 2. Adding 1.5·2²³ + 127 rounds n, and leaves the exponent of 2ⁿ
    # in the low bits of the sum. The polynomial is in halves, so that neither waits for the other.
    x = lesser(greater(x, f32(-87)), f32(87))
    rounded = x * f32(1.442695) + f32(12583039)
    r = x - (rounded - f32(12583039)) * f32(0.6931472)
    square = r * r
    low, high = f32(0.49999231) + r * f32(0.16667115), f32(0.04189018) + r * f32(0.00831254)
    power = np.int32(f32(rounded).view(np.int32) << 23).view(np.float32)
    return (f32(1) + r + square * (low + square * high)) * power


def _choose_exp(x: Any) -> Any:
    return _exp_float32 if x == types.float32 else lambda x: math.exp(x)


overload(exp, jit_options=OPTIONS | {"forceinline": True}, strict=False)(_choose_exp)


@inlined
def sigmoid(z: float) -> float:
    one: float = f32(1)  # the narrower type leaves the precision to z
    return one / (one + exp(-z))


@inlined
def softplus(z: float) -> float:
    """ln(1 + eᶻ) to float32's precision, by the series ln(1 + u) = 2(s + s³/3 + …)."""
    u = exp(-abs(z))
    s = u / (f32(2) + u)
    t = s * s
    tail = f32(2 / 5) + t * (f32(2 / 7) + t * (f32(2 / 9) + t * f32(2 / 11)))
    result: float = greater(z, f32(0)) + s * (f32(2) + t * (f32(2 / 3) + t * tail))
    return result


@inlined
def activate(activation: int, n: int, z: Pointer, slope: Pointer) -> None:
    """Replace each of n net inputs z by f(z), and keep f′(z) for the way back."""
    zero, one, two = like(z, 0), like(z, 1), like(z, 2)
    if activation == RELU:
        for i in range(n):
            slope[i] = one if z[i] > zero else zero
            z[i] *= slope[i]
    elif activation == SILU:
        for i in range(n):
            gate = sigmoid(z[i])
            f = z[i] * gate
            z[i], slope[i] = f, gate + f * (one - gate)
    elif activation == LOGISTIC:
        for i in range(n):
            f = sigmoid(z[i])
            z[i], slope[i] = f, f * (one - f)
    elif activation == TANH:
        for i in range(n):
            f = two * sigmoid(two * z[i]) - one
            z[i], slope[i] = f, one - f * f
    elif activation == SQUARE:
        for i in range(n):
            z[i], slope[i] = z[i] * z[i], two * z[i]
    else:
        for i in range(n):
            slope[i] = one
