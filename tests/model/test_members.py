import numpy as np

from melonnet import MLPClassifier, MLPRegressor

X = np.random.default_rng(0).normal(size=(80, 3))


def test_a_regression_is_its_members_predictions_weighted_by_their_shares():
    model = MLPRegressor(4, max_iter=5).fit(X, np.c_[X[:, 0] * X[:, 1], X[:, 2]]).model_
    channels = model.encode(X)[0]
    alone, shares = model.member_predictions(channels), model.member_shares
    np.testing.assert_allclose(shares.sum(axis=0), 1)
    assert np.ptp(alone, axis=0).min() > 0
    blended = np.einsum("mro,mo->ro", alone, shares)
    np.testing.assert_allclose(blended, model.predict_encoded(channels), atol=1e-5)


def test_a_lone_member_predicts_as_its_model_does():
    model = MLPClassifier(4, n_networks=1, max_iter=5).fit(X, X[:, 0] > 0).model_
    channels = model.encode(X)[0]
    (alone,) = model.member_predictions(channels)
    np.testing.assert_allclose(alone, model.predict_encoded(channels), atol=1e-6)
