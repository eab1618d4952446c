"""The mapping that docs/from-matlab.md gives."""

import numpy as np

from melonnet import MLPRegressor


def mapminmax(values):
    return 2 * (values - values.min(axis=0)) / np.ptp(values, axis=0) - 1


def test_the_converted_rate_takes_traingdms_steps():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 50, (30, 2))
    y, lr, mc = X[:, 0] / 10 + np.sin(X[:, 1] / 10), 0.01, 0.9
    half_range, inputs, w = np.ptp(y) / 2, mapminmax(X), rng.normal(0, 0.5, 13)

    def layers(w):
        return [w[:6].reshape(2, 3), w[6:9, None]], [w[9:12], w[12:]]

    def error_in_own_units(w):
        (hidden, output), (gamma, theta) = layers(w)
        scaled = np.tanh(inputs @ hidden + gamma) @ output[:, 0] + theta
        return np.mean(((scaled + 1) * half_range + y.min() - y) ** 2)

    model = MLPRegressor(
        (3,), activation="tanh", solver="sgd", preprocess=None, batch_size=30, max_iter=8,
        learning_rate="constant", learning_rate_init=lr * (1 - mc) * 2 * half_range**2,
        momentum=mc, nesterovs_momentum=False, warm_start=True,
    ).fit(inputs, mapminmax(y))  # fmt: skip
    model.coefs_, model.intercepts_ = layers(w.copy())
    model.fit(inputs, mapminmax(y))

    step = np.zeros(13)
    for _ in range(8):
        nudges = 1e-6 * np.eye(13)
        gradient = [(error_in_own_units(w + h) - error_in_own_units(w - h)) / 2e-6 for h in nudges]
        step = mc * step - lr * (1 - mc) * np.array(gradient)
        w = w + step
    found = np.concatenate([part.ravel() for part in model.coefs_ + model.intercepts_])
    np.testing.assert_allclose(found, w, atol=1e-4)
