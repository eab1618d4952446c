"""Recognising training rows later, without keeping them.

A model keeps the smallest few thousand 32-bit hashes of its encoded rows. Those are a random
sample, and any other table's hashes below the same bound are the matching sample of that table.
"""

from collections.abc import Sequence

import numpy as np

from melonnet.arrays import Array

_KEPT, _BLOCK_VALUES = 2048, 1 << 18


def hash_rows(*matrices: Array) -> Array:
    """Return one 64-bit hash for each row of the matrices, set side by side."""
    return _scramble(_sum_bits(matrices, zero=0.0))  # rounding leaves −0, which must equal 0


def hash_examples(channels: Array, Y: Array, others: Array | None) -> Array:
    """Return the hashes that a fingerprint is made of. Model files depend on them.

    `others` are from `Encoder.hash_others`, to tell apart rows whose rare categories differ.
    """
    sums = _sum_bits((channels, Y), zero=-0.0)
    return _scramble(sums if others is None else sums + others)


def _sum_bits(matrices: Sequence[Array], zero: float) -> Array:
    """Return a weighted sum of each row's float32 bits, after adding `zero`; −0 changes nothing."""
    sums, at = np.zeros(len(matrices[0]), np.uint64), 1
    for matrix in matrices:
        multipliers = _scramble(np.arange(at, at + matrix.shape[1], dtype=np.uint64)) | 1
        at, step = at + matrix.shape[1], max(1, _BLOCK_VALUES // matrix.shape[1])
        for start in range(0, len(matrix), step):
            values = np.add(matrix[start : start + step], zero, dtype=np.float32, order="C")
            sums[start : start + step] += np.einsum("ij,j->i", values.view(np.uint32), multipliers)
    return sums


def _scramble(bits: Array) -> Array:
    for _ in range(2):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(29)
    return bits


def fingerprint(hashes: Array) -> Array:
    """Return the part of its rows' hashes that a model keeps."""
    return merge(_shorten(hashes))


def merge(*fingerprints: Array) -> Array:
    """Return the fingerprint of several tables together."""
    short = np.sort(np.concatenate(fingerprints))
    distinct: Array = short[np.concatenate([[True], short[1:] != short[:-1]])]
    return distinct[:_KEPT].copy()


def share_seen(fingerprints: Array, hashes: Array) -> float:
    """Return the share of rows that a model was trained on: exact if it had few, else estimated."""
    short = _shorten(hashes)
    if len(fingerprints) == _KEPT:
        short = short[short <= fingerprints[-1]]
    return float(np.isin(short, fingerprints).mean()) if len(short) else 0.0


def _shorten(hashes: Array) -> Array:
    return (hashes >> np.uint64(32)).astype(np.uint32)
