"""Counter-based random numbers, with which a resumed run matches an unbroken one."""

from typing import Any

import numpy as np
from numba import types

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import Entry, inlined
from melonnet.engine.kernels.pointers import I32, Pointer, intrinsic, like, row_at

u32: Any = np.uint32
u64: Any = np.uint64
i64: Any = np.int64
_DRAWS_32, _STRIDE_32 = 2.0**32, 0x9E3779B9


@inlined
def draw(key: int, counter: int) -> int:
    """Return 63 random bits: the `counter`th output of SplitMix64 seeded with `key`."""
    bits = u64(key) + u64(counter + 1) * u64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    drawn: int = i64((bits ^ (bits >> u64(31))) >> u64(1))
    return drawn


@intrinsic
def _draw_32(_: Any, state: Any) -> Any:
    """Hash a 32-bit state in 32-bit steps, which vectorise well. Numba would widen them."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (bits,) = args
        for shift, factor in [(16, 0x7FEB352D), (15, 0x846CA68B)]:
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, I32(shift))), I32(factor))
        return bits

    return types.uint32(types.uint32), generate


@inlined
def drop(share: float, key: int, skipped: int, n: int, output: Pointer, slope: Pointer) -> None:
    """Apply dropout: zero a random `share` of n units, and scale up the rest to keep the mean.

    The draws continue from where those for `skipped` earlier units would end.
    """
    cut, scale = u32(share * _DRAWS_32), like(output, 1 / (1 - share))
    state = u32(key + skipped * _STRIDE_32)
    for i in range(n):
        state = u32(state + u32(_STRIDE_32))
        factor = scale if _draw_32(state) >= cut else like(output, 0)
        output[i] *= factor
        slope[i] *= factor


@Entry
def shuffle(orders: Array, key: int, first_epoch: int) -> None:
    """Permute each row of `orders` (epochs, rows) by the Fisher-Yates shuffle."""
    for epoch in range(len(orders)):
        order, epoch_key = row_at(orders, epoch), draw(key, first_epoch + epoch)
        for i in range(1, orders.shape[1]):
            j = ((draw(epoch_key, i) >> 31) * (i + 1)) >> 32
            order[i], order[j] = order[j], order[i]
