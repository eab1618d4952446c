"""A network: its layer sizes and one flat vector of parameters."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from melonnet.arrays import Array
from melonnet.choices import Activation
from melonnet.engine.activations import ACTIVATIONS
from melonnet.engine.backprop import build_table, forward
from melonnet.engine.features import tabulate
from melonnet.engine.kernels.compiling import Entry, aligned, readonly
from melonnet.engine.kernels.pointers import at, by_reference, minimum, row_at
from melonnet.engine.kernels.simd import flush_subnormals, restore_subnormals
from melonnet.engine.lookup import DENSE, plan_lookup
from melonnet.engine.workspace import Layer, Workspace

# Ctrl-C waits for the running kernel, so a call visits about this many weights: 0.1 s at most.
_WEIGHTS_PER_CALL = 300_000_000
_IN_ORDER = readonly(np.arange(1 << 14, dtype=np.int32))


def count_parameters(sizes: Sequence[int]) -> int:
    return sum((d + 1) * q for d, q in pairwise(sizes))


@dataclass(frozen=True, eq=False)
class Network:
    sizes: tuple[int, ...]
    activation: Activation
    params: Array  # (parameters,), as `layout` places them
    features: Array = field(default_factory=lambda: tabulate([]))

    @classmethod
    def zeros(
        cls,
        sizes: Sequence[int],
        activation: Activation,
        dtype: DTypeLike,
        features: Array | None = None,
    ) -> "Network":
        params = aligned((count_parameters(sizes),), np.dtype(dtype))
        table = tabulate([]) if features is None else features
        return cls(tuple(map(int, sizes)), activation, params, table)

    def with_params(self, params: Array) -> "Network":
        """Return a network of the same shape, with a copy of `params`."""
        own = aligned(params.shape, params.dtype)
        own[:] = params
        return replace(self, params=own)

    @cached_property
    def layout(self) -> list[Layer]:
        layout, end = [], 0
        for d, q in pairwise(self.sizes):
            layout.append(Layer(d, q, weights=end, biases=end + d * q))
            end += (d + 1) * q
        return layout

    @cached_property
    def layers(self) -> list[tuple[Array, Array]]:
        """Each layer's weights (d, q) and biases (q,), as views of `params`."""
        params = self.params
        return [(params[w:b].reshape(d, q), params[b : b + q]) for d, q, w, b in self.layout]

    @property
    def is_exposed(self) -> bool:
        """Whether `layers` has been read, after which a caller may have edited the weights."""
        return "layers" in vars(self)

    @property
    def is_weight(self) -> Array:
        """A mask of the connection weights. The other parameters are biases, and unpenalised."""
        return np.concatenate([np.repeat([True, False], [d * q, q]) for d, q, *_ in self.layout])

    @property
    def chunk(self) -> int:
        # Small weights stay in the nearest cache if few rows pass at a time. Large ones must be
        # fetched for each chunk anyway, and more rows share the cost.
        return 64 if len(self.params) <= 16_384 or max(self.sizes) > 4096 else 256

    @property
    def uses_lookup(self) -> bool:
        """Whether the first layer is computed by `lookup`, and not as a dense product."""
        return self.params.dtype == np.float32 and plan_lookup(self.features).rows > 0

    def workspace(
        self, chunk: int = 0, dense: bool = False, skips_zeros: bool | None = None
    ) -> Workspace:
        dtype, activation = self.params.dtype, ACTIVATIONS.index(self.activation)
        lookup = plan_lookup(self.features) if not dense and self.uses_lookup else DENSE
        features, chunk = readonly(self.features), chunk or self.chunk
        return Workspace.of(self.layout, activation, features, dtype, lookup, chunk, skips_zeros)

    def borrow(self, rows: int = 0) -> tuple[Workspace, list[Workspace]]:
        """Return a workspace, and the pool to put it back in. Making one is slow beside one row.

        With `rows`, the workspace keeps all that the Jacobian of so many rows needs.
        """
        pool = self._workspace_pools[rows]
        try:
            return pool.pop(), pool  # which is safe between threads
        except IndexError:
            return self.workspace(rows, dense=rows > 0), pool

    @cached_property
    def _workspace_pools(self) -> defaultdict[int, list[Workspace]]:
        return defaultdict(list)

    @cached_property
    def rows_per_call(self) -> int:
        rows = max(1, _WEIGHTS_PER_CALL // (len(self.params) + 10 * sum(self.sizes) + 300))
        return rows - rows % self.chunk or rows

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def net_inputs(self, X: Array) -> Array:
        """Return the output units' net inputs (rows, outputs) for X (rows, channels)."""
        return blend([self], [1.0], X).astype(self.params.dtype, copy=False)


def blend(networks: Sequence[Network], shares: Sequence[float], X: Array) -> Array:
    """Return the weighted sum of the networks' net inputs in float64: (rows, outputs)."""
    z = np.zeros((len(X), networks[0].sizes[-1]))
    if len(X) == 1:  # slicing would be a good part of one row's time
        _add_net_inputs(networks, shares, X, z)
        return z
    step = min(len(_IN_ORDER), *(network.rows_per_call for network in networks))
    for start in range(0, len(X), step):
        _add_net_inputs(networks, shares, X[start : start + step], z[start : start + step])
    return z


def _add_net_inputs(
    networks: Sequence[Network], shares: Sequence[float], X: Array, z: Array
) -> None:
    given = None
    for network, share in zip(networks, shares, strict=True):
        dtype = network.params.dtype
        if given is None or given.dtype != dtype:
            given = readonly(np.ascontiguousarray(X, dtype))
        work, pool = network.borrow()
        _run.unchecked(dtype)(work, network.params, given, _IN_ORDER, float(share), z)
        pool.append(work)


@Entry
def _run(
    workspace: Workspace, params: Array, X: Array, chosen: Array, share: float, z: Array
) -> None:
    mode, work = flush_subnormals(), by_reference(workspace)
    build_table(work, at(params, 0))
    for first in range(0, len(z), work.chunk):
        rows, sums = minimum(work.chunk, len(z) - first), row_at(z, first)
        result = forward(work, at(params, 0), X, at(chosen, first), rows, 0.0, 0)
        for i in range(rows * z.shape[1]):
            sums[i] += share * result[i]
    restore_subnormals(mode)
