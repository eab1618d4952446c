"""A first layer whose cost goes by the columns, however many inputs `features` makes of each.

One-hot inputs select one row of weights. The inputs made from a number are all linear between some
knots, and so is their sum in the layer's net inputs. That sum is therefore interpolated between two
rows of a table that holds its value at each knot. The table is a running sum of rows of weights,
and is rebuilt whenever they change. So a row of data becomes a short row of a sparse matrix
(`kernels.csr`), which multiplies the weights, with the biases last, and the table.
"""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from melonnet.arrays import Array
from melonnet.engine.features import FILL, SHIFT, Feature, fetch_channels, shape_inputs
from melonnet.engine.kernels.compiling import inlined, kernel, readonly
from melonnet.engine.kernels.csr import CsrMatrix
from melonnet.engine.kernels.pointers import Pointer, at, like, row_at
from melonnet.engine.kernels.simd import VECTOR_BYTES, lanes
from melonnet.engine.kernels.vectors import count_up_to, load

LEAST_BATCH = 12  # rows that it takes to repay rebuilding the table
_ENTRY, _CURVE = 1.7, 5.0  # what they cost, against an input of the dense product
_SLACK = 1e-5  # ramps meet only to rounding; an input may change by this much to make them meet
_LARGEST_INPUT = 64  # at a knot; beyond it, rounding in the running sum would show
_FIELDS = len(Feature._fields)
_PADDING = VECTOR_BYTES // 4  # after the segments, as the search reads whole vectors
_BASE = ~0  # the table's first row: the biases, and all one-hot inputs at their value for "no"


class Lookup(NamedTuple):
    """The layout of a first layer, packed in two arrays since each array slows a kernel's call.

    `integers` has the index of each plain input; for each one-hot channel, its number, its first
    input and how many it has; for each curve, its channel, its first row of the table and how many
    knots; and `indptr` and `indices` of the sparse matrix that makes the table.

    `floats` has the plain inputs' features; the segments; and that matrix's values. Segments are
    (5, rows and padding): a knot, and a, b, c and d. At a distance u past the knot, the row counts
    a + b·u times, and the next row c + d·u times.
    """

    rows: int  # of the table; none, if the first layer is dense
    plain: int  # inputs that have an entry each
    choices: int  # one-hot channels
    curves: int
    integers: Array
    floats: Array


class _Curve(NamedTuple):
    knots: Array
    # A row for each of the table's: the inputs' slopes before the first knot, their values at each
    # knot, their slopes after the last, and their values for a gap.
    inputs: Array

    def segments(self) -> Array:
        """Return `Lookup`'s segments: before the knots, between each pair, after, and for a gap."""
        knots = self.knots.tolist()
        inner = [(a, 1, 1 / (a - b), 0, 1 / (b - a)) for a, b in pairwise(knots)]
        ends = [(knots[-1], 1, 0, 0, 1), (0, 0, 0, 1, 0), (0, 0, 0, 0, 0)]
        return np.array([(knots[0], 0, 1, 1, 0), *inner, *ends]).T

    def sparse_rows(self, first_input: int, first_row: int) -> tuple[Array, Array, Array]:
        """Return the row lengths, indices and values that make this curve's part of the table."""
        inputs, count = self.inputs, len(self.knots)
        like_gap = 1 + np.count_nonzero(inputs[1:-2] != inputs[-1], axis=1).argmin()
        earlier = np.array([0, 0, *range(1, count), 0, like_gap])[:, None]
        changes = np.hstack([inputs - (earlier > 0) * inputs[earlier.ravel()], earlier > 0])
        row, at = changes.nonzero()
        indices = np.where(at < inputs.shape[1], first_input + at, ~(first_row + earlier[row, 0]))
        return np.bincount(row, minlength=len(inputs)), indices, changes[row, at]


def plan_lookup(features: Array) -> Lookup:
    """Return the lookup for float32 networks with these features, or `DENSE` if that is cheaper."""
    return _plan(features.tobytes()) if features.size else DENSE


@lru_cache(maxsize=32)
def _plan(table: bytes) -> Lookup:
    features = np.frombuffer(table, np.float32).reshape(_FIELDS, -1)
    count, channels = features.shape[1], features[0].astype(int)
    plain: list[int] = []
    choices, curves, segments = [], [], [np.zeros((5, 1))]
    base = np.append(np.zeros(count), 1)
    sparse: list[tuple[Array, Array, Array]] = []
    rows = 1  # of the table
    for first, stop in pairwise([0, *np.flatnonzero(np.diff(channels)) + 1, count]):
        run = features[:, first:stop]
        if _is_one_hot(run):
            choices.append((channels[first], first, stop - first))
            base[first:stop] = run[SHIFT]
        elif (stop - first) * _ENTRY > _CURVE and (curve := _as_curve(run)):
            curves.append((channels[first], rows, len(curve.knots)))
            sparse.append(curve.sparse_rows(first, rows))
            rows += len(curve.inputs)
            segments.append(curve.segments())
        else:
            plain += range(first, stop)
    if _ENTRY * (1 + len(plain) + len(choices)) + _CURVE * len(curves) > 0.8 * count:
        return DENSE
    sparse.insert(0, (np.count_nonzero([base], axis=1), np.flatnonzero(base), base[base != 0]))
    segments.append(np.zeros((5, _PADDING)))
    lengths, indices, values = map(np.concatenate, zip(*sparse, strict=True))
    indptr = np.append(0, lengths.cumsum())
    integers = _joined(np.int32, plain, choices, curves, indptr, indices)
    floats = _joined(np.float32, features[:, plain], np.hstack(segments), values)
    return Lookup(rows, len(plain), len(choices), len(curves), integers, floats)


def _joined(dtype: DTypeLike, *lists: ArrayLike) -> Array:
    return readonly(np.concatenate([np.asarray(each, dtype).ravel() for each in lists]))


DENSE = Lookup(0, 0, 0, 0, _joined(np.int32, []), _joined(np.float32, []))


def _is_one_hot(run: Array) -> bool:
    _, level, slope, _, low, high, _ = run
    is_free = (slope == 1) & np.isinf(low) & np.isinf(high)
    return bool((is_free & (level == np.arange(len(level)))).all())


def _as_curve(run: Array) -> _Curve | None:
    """Return a number's inputs as a curve; None if they don't bend, or are large where they do."""
    _, level, slope, shift, low, high, fill = run.astype(np.float64)
    with np.errstate(all="ignore"):
        bends = np.sort((np.array([low, high]) - shift) / slope, axis=0)
        knots = _knots(bends.ravel(), np.tile(abs(slope), 2))
        x = slope * knots[:, None] + shift
    x = np.where(x < low + _SLACK, low, np.where(x > high - _SLACK, high, x))
    if (level >= 0).any() or not len(knots) or not abs(x).max() <= _LARGEST_INPUT:
        return None
    below, above = np.where(np.isinf(bends), slope, 0)
    return _Curve(knots, np.vstack([below, x, above, fill]))


def _knots(bends: Array, slopes: Array) -> Array:
    """Return the float32 values on either side of each bend, less those too close to matter."""
    near = bends.astype(np.float32)
    down = np.where(near > bends, np.nextafter(near, -np.inf), near)
    up = np.where(near < bends, np.nextafter(near, np.inf), near)
    places, knots = np.append(down, up).tolist(), list[float]()
    candidates = zip(places, 2 * slopes.tolist(), strict=True)
    for place, slope in sorted(pair for pair in candidates if math.isfinite(pair[0])):
        if not knots or (place - knots[-1]) * slope > _SLACK:
            knots.append(place)
    return np.array(knots)


@inlined
def table_matrix(lookup: Lookup) -> CsrMatrix:
    indptr = at(lookup.integers, lookup.plain + 3 * (lookup.choices + lookup.curves))
    values = at(lookup.floats, _FIELDS * lookup.plain + 5 * (lookup.rows + _PADDING))
    return CsrMatrix(lookup.rows, indptr, at(indptr, lookup.rows + 1), values)


@kernel
def write_sparse_inputs(
    lookup: Lookup, features: Array, X: Array, chosen: Pointer, sparse: CsrMatrix
) -> None:
    """Write a sparse row for each chosen row of X, with at most one entry more than the inputs."""
    _, indptr, indices, values = sparse
    plain, choices, curves = lookup.plain, lookup.choices, lookup.curves
    integers, floats = at(lookup.integers, 0), at(lookup.floats, 0)
    indptr[0] = end = 0
    for i in range(sparse.rows):
        channels = row_at(X, chosen[i])
        if plain:
            fetch_channels(plain, floats, channels, at(values, end))
            for j in range(plain):
                indices[end + j] = integers[j]
            end += plain
        for j in range(choices):
            choice = at(integers, plain + 3 * j)
            z, first, count = channels[choice[0]], choice[1], choice[2]
            if 0 <= z < count and z == np.int64(z):
                indices[end], values[end] = first + np.int64(z), 1
                end += 1
            elif z != z:
                fills, shifts = row_at(features, FILL), row_at(features, SHIFT)
                for index in range(first, first + count):
                    indices[end], values[end] = index, fills[index] - shifts[index]
                    end += 1
        indices[end], values[end] = _BASE, 1
        indptr[i + 1] = end = end + 1 + 2 * curves
    for i in range(sparse.rows):
        shape_inputs(plain, floats, at(values, indptr[i]))
    segments, down = at(floats, _FIELDS * plain), lookup.rows + _PADDING
    for j in range(curves):
        curve = at(integers, plain + 3 * (choices + j))
        _write_segments(segments, down, curve, X, chosen, sparse, 2 * j + 2)


@inlined
def _write_segments(
    segments: Pointer, down: int, curve: Pointer, X: Array, chosen: Pointer,
    sparse: CsrMatrix, back: int,
) -> None:  # fmt: skip
    """Write one curve's two entries in each sparse row, `back` places from its end."""
    channel, first, count = at(X, curve[0]), curve[1], curve[2]
    knots, vector = at(segments, first + 1), lanes(segments)
    for i in range(sparse.rows):
        z = channel[chosen[i] * X.shape[1]]
        row, k = first + count_up_to(load(knots, 0), z, count), vector
        while k < count:
            row, k = row + count_up_to(load(knots, k), z, count - k), k + vector
        if z != z:
            z, row = like(knots, 0), first + count + 1
        segment, end = at(segments, row), sparse.indptr[i + 1] - back
        past, indices, values = z - segment[0], at(sparse.indices, end), at(sparse.values, end)
        values[0], values[1] = (
            segment[down] + segment[2 * down] * past,
            segment[3 * down] + segment[4 * down] * past,
        )
        indices[0], indices[1] = ~row, ~(row + 1)
