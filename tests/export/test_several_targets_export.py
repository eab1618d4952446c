"""Targets that have networks and scales of their own are exported as they are predicted."""

import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor


@pytest.fixture(scope="module")
def mixed():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(-1, 1, (120, 2)), columns=["a", "b"])
    X["lot"] = random.choice([f"L{n}" for n in range(20)], 120)
    effect = X.lot.str[1:].astype(int) % 5 / 2
    y = pd.DataFrame({"drift": X.b + effect - 1, "growth": np.exp(3 * X.a + effect / 2)})
    estimator = MLPRegressor(max_iter=30).fit(X, y.mask(np.arange(120)[:, None] % 7 == [0, 1]))
    assert estimator.model_.target.is_logged.tolist() == [False, True]
    assert estimator.model_.fallbacks
    return estimator, y, X.assign(lot=X.lot.mask(X.index % 4 == 0, "new"))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".py", ".onnx", ".c"])
def test_one_target_on_a_log_scale_and_one_not(mixed, check_agreement, suffix):
    check_agreement(*mixed, suffix)
