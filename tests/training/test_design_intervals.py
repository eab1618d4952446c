from itertools import product

import numpy as np
import pytest

from melonnet import MLPRegressor, predict

NOISE = 0.3


def surface(X):
    return 90 - ((X - [0.5, -0.4, 0.8]) ** 2) @ [4, 3, 2] + X[:, 0] * X[:, 1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
def test_a_box_behnken_design_s_intervals_cover_without_being_far_too_wide():
    edges = [run for run in product([-1.0, 0.0, 1.0], repeat=3) if run.count(0) == 1]
    X, covered, widths = np.array([*edges, *[(0, 0, 0)] * 3]), [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        model = MLPRegressor(random_state=seed, n_jobs=1)
        model.fit(X, surface(X) + rng.normal(0, NOISE, len(X)))
        new = rng.uniform(-1, 1, (200, 3))
        lower, upper = predict(model, new, interval=0.9).filter(regex="^(low|upp)er").to_numpy().T
        y = surface(new) + rng.normal(0, NOISE, len(new))
        covered.append(np.mean((lower <= y) & (y <= upper)))
        widths.append(np.mean(upper - lower))
    assert np.mean(covered) > 0.85 and np.mean(widths) < 9 * NOISE  # the noise alone needs 3.3
