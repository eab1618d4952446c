"""scikit-learn's methods that networks are compared with, each with a few settings to try."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.svm import SVC, SVR

from melonnet.arrays import Array, sample_rows

CALIBRATION_FOLDS = 3
_KERNEL_ROWS, _MOST_LENGTH_SCALES = 250, 20
_TUNING_TREES, _TUNING_STRIDE = 20, 5


class Task(NamedTuple):
    """One target, or one label of several, for a method to learn."""

    X: Array  # (rows, inputs)
    y: Array  # (rows,): standardised values, or classes' positions
    classes: int  # 0 for a regression
    seed: int
    n_jobs: int


class Peer(NamedTuple):
    candidates: Callable[[Task], list[Any]]  # unfitted estimators to choose among
    seconds: Callable[[int, int, int], float]  # to tune and fit, by rows, inputs and outputs
    most_seconds: float  # past which it is skipped
    for_tuning: Callable[[Any], Any] = clone  # makes a quicker, rougher copy of a candidate


def _forests(task: Task) -> list[Any]:
    kind = RandomForestClassifier if task.classes else RandomForestRegressor
    settings = [("sqrt", 1), (0.5, 4), (0.8, 1)]
    return [
        kind(
            150,
            max_features=share,
            min_samples_leaf=leaf,
            random_state=task.seed,
            n_jobs=task.n_jobs,
        )
        for share, leaf in settings
    ]


def _with_fewer_trees(forest: Any) -> Any:
    return clone(forest).set_params(n_estimators=_TUNING_TREES)


def _boosted_trees(task: Task) -> list[Any]:
    is_class = task.classes > 0
    kind = HistGradientBoostingClassifier if is_class else HistGradientBoostingRegressor
    leaf = int(np.clip(len(task.y) // 50, 2, 20))
    common = {"min_samples_leaf": leaf, "early_stopping": False, "random_state": task.seed}
    return [
        kind(learning_rate=rate, max_iter=trees, max_leaf_nodes=leaves, max_features=0.7, **common)
        for rate, trees, leaves in [(0.05, 100, 6), (0.1, 300, 8), (0.06, 150, 31)]
    ]


def _with_longer_steps(boosting: Any) -> Any:
    """Return a copy that goes as far with fewer trees."""
    rate, trees = boosting.learning_rate * _TUNING_STRIDE, boosting.max_iter // _TUNING_STRIDE
    return clone(boosting).set_params(learning_rate=rate, max_iter=trees)


def _support_vector_machines(task: Task) -> list[Any]:
    gamma = 1 / (task.X.var(axis=0).sum() or 1)
    grid = [{"C": C, "gamma": gamma * factor} for C in (1, 8, 60) for factor in (0.2, 1.2)]
    if not task.classes:
        return [SVR(**each) for each in grid]
    calibrated = partial(CalibratedClassifierCV, cv=CALIBRATION_FOLDS, ensemble=False)
    return [calibrated(SVC(**each)) for each in grid]


def _gaussian_processes(task: Task) -> list[Any]:
    """Return one process, whose kernel maximises the marginal likelihood of some rows."""
    inputs, rows = task.X.shape[1], sample_rows(len(task.y), _KERNEL_ROWS, task.seed)
    has_own_scales = inputs <= _MOST_LENGTH_SCALES and not task.classes
    scales = np.full(inputs, inputs**0.5) if has_own_scales else inputs**0.5
    kernel = ConstantKernel(1, (1e-2, 1e3)) * Matern(scales, (0.05, 1e3), nu=2.5)
    if not task.classes:
        process = GaussianProcessRegressor(kernel + WhiteKernel(0.1, (1e-6, 2)))
        return [
            GaussianProcessRegressor(
                process.fit(task.X[rows], task.y[rows]).kernel_, optimizer=None
            )
        ]
    # One kernel serves all the classes: that which best tells the commonest from the rest.
    is_commonest = task.y[rows] == np.bincount(task.y).argmax()
    if 0 < is_commonest.mean() < 1:
        kernel = GaussianProcessClassifier(kernel).fit(task.X[rows], is_commonest).kernel_
    return [GaussianProcessClassifier(kernel, optimizer=None)]


# The seconds are rough, for one core. They are formulas, so that every machine skips the same ones.
PEERS = {
    "random_forest": Peer(
        _forests, lambda rows, inputs, _: 0.5 + 8e-5 * rows * inputs, 100, _with_fewer_trees
    ),
    "boosting": Peer(
        _boosted_trees,
        lambda rows, inputs, outputs: 2e-6 * (rows + 5000) * (inputs + 20) * outputs,
        60,
        _with_longer_steps,
    ),
    "svm": Peer(
        _support_vector_machines, lambda rows, inputs, _: 1e-8 * rows**2 * (inputs + 20), 40
    ),
    "gaussian_process": Peer(
        _gaussian_processes, lambda rows, _, outputs: 0.5 + 1e-9 * rows**3 * outputs, 4.5
    ),
}
