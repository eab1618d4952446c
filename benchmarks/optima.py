"""Measure whether reported optima hold, on generated problems whose truth is known.

    python benchmarks/optima.py [--seeds 10]

A default model is fitted to each table, and its target is maximised twice: cautiously, and by the
bare prediction. `covered` is the chance that a run at the optimum falls in its 90% interval.
`regret` is how far the true value there falls short of the best, and `promised` how far the
prediction exceeds the true value, both in standard deviations of the target.
"""

import argparse
import warnings
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from campaigns import TWO_HILLS, hills, peak, reactor

import melonnet


class Problem(NamedTuple):
    draw: Callable  # (rng, rows) to inputs
    rows: int
    truth: Callable
    noise: float
    best: float
    is_smooth: bool = False  # and well sampled
    is_relative: bool = False  # whether the noise multiplies


def uniform(inputs):
    return lambda rng, rows: rng.random((rows, inputs))


def correlated(rng, rows):
    return (rng.random((rows, 1)) + 0.15 * rng.normal(size=(rows, 6))).clip(0, 1)


def mixture(rng, rows):
    return rng.dirichlet([2, 2, 2, 2], rows)


def central_composite(rng, rows):
    cube = list(product([0.2, 0.8], repeat=3))
    return np.vstack([cube, 0.5 + 0.5 * np.eye(3), 0.5 - 0.5 * np.eye(3), np.full((6, 3), 0.5)])


def bowl(X):
    return -((X[:, :3] - [0.6, 0.35, 0.45]) ** 2) @ [4, 3, 2]


def friedman(X):
    bent = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return bent + 10 * X[:, 3] + 5 * X[:, 4]


def blend(X):
    return X @ [3, 2, 1, 0] + 8 * X[:, 0] * X[:, 1]


PROBLEMS = {
    "one input of 20": Problem(uniform(20), 60, lambda X: 3 * X[:, 0], 1, 3),
    "only noise": Problem(uniform(5), 50, lambda X: 0 * X[:, 0], 1, 0),
    "noisy bowl": Problem(uniform(6), 60, bowl, 0.2, 0),
    "design": Problem(central_composite, 20, bowl, 0.1, 0),
    "noisy friedman": Problem(uniform(10), 150, friedman, 2, 30),
    "narrow peak": Problem(uniform(4), 100, peak, 0.05, 1),
    "correlated": Problem(correlated, 150, lambda X: np.tanh(3 * X[:, 0] - 2 * X[:, 1]), 0.1, 1),
    "mixture": Problem(mixture, 80, blend, 0.2, 4.53),
    "growth": Problem(uniform(4), 120, lambda X: np.exp(X[:, 0] + X[:, 1]), 0.2, 7.39, False, True),
    "plane": Problem(uniform(5), 300, lambda X: X @ [3, -2, 1, 0.5, -1], 0.1, 4.5, True),
    "curved corner": Problem(uniform(3), 300, lambda X: np.sqrt(0.3 + X).prod(1), 0.01, 1.48, True),
    "bowl": Problem(uniform(3), 300, bowl, 0.03, 0, True),
    "two hills": Problem(uniform(2), 300, lambda X: hills(TWO_HILLS, X), 0.02, 1.005, True),
    "reactor": Problem(uniform(4), 400, reactor, 0.01, 0.84, True),
}


def fit(problem, seed):
    """Return a default model of one table, and the standard deviation of its target."""
    rng = np.random.default_rng(seed)
    X = problem.draw(rng, problem.rows)
    y = measure(problem, X, rng)
    return melonnet.MLPRegressor(n_jobs=1).fit(X, y), y.std()


def measure(problem, X, rng):
    noise, truth = rng.normal(0, problem.noise, len(X)), problem.truth(X)
    return truth * np.exp(noise) if problem.is_relative else truth + noise


def judge(problem, model, spread, extrapolate):
    found = melonnet.optimize(model, maximize="y", extrapolate=extrapolate)
    x = np.array([list(found["inputs"].values())])
    runs = measure(problem, x.repeat(2000, axis=0), np.random.default_rng(0))
    (lower, upper), truth = found["interval"]["y"], problem.truth(x)[0]
    return {
        "covered": np.mean((lower <= runs) & (runs <= upper)),
        "width": (upper - lower) / spread,
        "regret": (problem.best - truth) / spread,
        "promised": (found["predicted"]["y"] - truth) / spread,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for (name, problem), seed in product(PROBLEMS.items(), range(args.seeds)):
        model, spread = fit(problem, args.first_seed + seed)
        for search in ("cautious", "bare"):
            facts = {"smooth": problem.is_smooth, "problem": name, "search": search}
            rows.append(facts | judge(problem, model, spread, search == "bare"))
    results = pd.DataFrame(rows)
    table = results.pivot_table(index=["smooth", "problem"], columns="search")
    print(table.round(3).to_string(), table.groupby("smooth").mean().round(3).to_string(), sep="\n")
    print(results.groupby("search")["covered"].mean().round(3))


if __name__ == "__main__":
    main()
