"""Small helpers for NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def sample_rows(count: int, most: int, seed: int = 0) -> Array:
    """Return the sorted positions of up to `most` random rows among `count`."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def thinned(count: int, most: int) -> Array:
    """Return up to `most` positions below `count`, with both ends, and denser near the start."""
    if count <= most:
        return np.arange(count)
    early, even = np.geomspace(1, count, most // 2) - 1, np.linspace(0, count - 1, most // 2)
    return np.unique(np.concatenate([early, even]).round().astype(int))
