"""The matrix product is generated for the processor. Each width must be right on any machine."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numba, numpy as np
from melonnet.engine.kernels import simd

simd.VECTOR_BYTES, simd.X86 = int(sys.argv[1]), sys.argv[2] == "x86"
from melonnet.engine.kernels.matmul import PANEL_BYTES, multiply
from melonnet.engine.kernels.pointers import at
from melonnet.engine.kernels.tiles import MASK, KEEP, RECTIFY, SCALE, Matrix

@numba.njit
def product(m, n, k, a, b, down, across, bias, c, finish, gate, panel):
    multiply(
        m, n, k, Matrix(at(a, 0), k, 1), Matrix(at(b, 0), down, across), Matrix(at(bias, 0), 0, 1),
        Matrix(at(c, 0), n + 3, 1), finish, at(gate, 0), at(panel, 0),
    )

rng = np.random.default_rng(0)
panel = np.zeros(PANEL_BYTES // 4, "f4")
for n in [*range(1, 140), 256, 257] * 3:
    m, k = (int(rng.choice([1, 3, rng.integers(1, most)])) for most in (40, 300))
    shapes = [(m, k), (k, n), n, (m, n + 3)]
    a, b, bias, gate = (rng.normal(size=shape).astype("f4") for shape in shapes)
    s, g, c = a @ b + bias, gate[:, :n], np.full((m + 1, n + 3), 7, "f4")
    expected = {KEEP: s, RECTIFY: s.clip(0), MASK: s * (g > 0), SCALE: s * g}
    finish, laid = int(rng.integers(4)), (b.T.copy(), 1, k) if rng.integers(2) else (b, n, 1)
    product(m, n, k, a, *laid, bias, c, finish, gate, panel)
    np.testing.assert_allclose(c[:m, :n], expected[finish], atol=1e-4)
    assert (c[m] == 7).all() and (c[:, n:] == 7).all(), "wrote past an edge"
"""


@pytest.mark.slow
@pytest.mark.parametrize(("width", "family"), [(16, "arm"), (32, "x86"), (64, "x86")])
def test_products_match_numpy(width, family):
    command = [sys.executable, "-c", PROGRAM, str(width), family]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
