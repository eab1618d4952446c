import pickle
import pickletools

import numpy as np
import pytest

from melonnet import MelonError, MLPRegressor

X = np.random.default_rng(0).normal(size=(60, 3))
y = X[:, 0] * X[:, 1]


@pytest.mark.parametrize("solver", ["adam", "lm", "anneal"])
def test_a_pickle_names_only_the_estimator_and_continues_exactly(solver):
    model = MLPRegressor(4, solver=solver, max_iter=3, warm_start=True).fit(X, y)
    pickled = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}
    assert {text for text in texts if "melonnet" in text} == {"melonnet.estimators.mlp"}
    copy = pickle.loads(pickled)
    np.testing.assert_array_equal(copy.fit(X, y).predict(X), model.fit(X, y).predict(X))


def test_a_pickle_from_a_newer_format_is_refused():
    state = MLPRegressor(4, max_iter=1).fit(X, y).__getstate__()
    state["model_"]["version"] += 1
    with pytest.raises(MelonError, match="newer"):
        MLPRegressor().__setstate__(state)
