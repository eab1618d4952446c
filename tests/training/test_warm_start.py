"""A warm start of no stated length leaves a model no worse than it was."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from melonnet import MLPClassifier

pytestmark = pytest.mark.filterwarnings("ignore::melonnet.DataWarning")


def draw(rows, random, change=0):
    X = random.normal(size=(rows, 5))
    return X, 3 * X[:, 0] * (1 + X[:, 1]) + change * X[:, 2] + random.logistic(size=rows) > 0


def losses(seed, more_rows, change=0):
    """The loss on fresh rows, before and after a warm start."""
    random = np.random.default_rng(seed)
    model, (X, y) = (
        MLPClassifier(random_state=seed).fit(*draw(400, random)),
        draw(2000, random, change),
    )
    before = log_loss(y, model.predict_proba(X))
    model.set_params(warm_start=True).fit(*draw(more_rows, random, change))
    return before, log_loss(y, model.predict_proba(X))


@pytest.mark.slow
@pytest.mark.parametrize("more_rows", [30, 1000])
def test_more_noisy_rows_do_no_harm(more_rows):
    before, after = np.mean([losses(seed, more_rows) for seed in range(3)], axis=0)
    assert after <= before + 0.002


def test_a_change_in_the_new_rows_is_learned():
    before, after = losses(0, 1000, change=4)
    assert after < 0.7 * before


@pytest.mark.parametrize("settings", [{"max_iter": 200}, {"preprocess": None}])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_stated_length_or_a_plain_network_trains_on_every_row_to_the_end(settings):
    X, y = draw(100, np.random.default_rng(0))
    model = MLPClassifier(4, warm_start=True, **settings).fit(X, y).fit(X, y)
    assert model.n_iter_ == 400 and model.history_["validation"].isna().all()
