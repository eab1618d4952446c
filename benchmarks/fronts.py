"""Compare the Pareto fronts of `optimize` with those of pymoo's NSGA-II, on the same models.

    python benchmarks/fronts.py [--seeds 3]

Needs pymoo. NSGA-II has 100 points for 200 generations, and predicts each generation in one call.
Every target is minimised. Hypervolumes are of the predictions, scaled so that NSGA-II's front spans
0 to 1, from a corner at 1.1. Times are CPU seconds. Each figure is a ratio to NSGA-II's.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from campaigns import reactor
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.indicators.hv import HV
from pymoo.optimize import minimize

import melonnet

ROWS, NOISE = 600, 0.02


def zdt1(X):
    g = 1 + 2 * X[:, 1:].mean(1)
    return np.c_[X[:, 0], g * (1 - np.sqrt(X[:, 0] / g))]


def broken(X):
    """ZDT3 with fewer waves, whose front is in pieces."""
    g, x = 1 + ((X[:, 1:] - 0.4) ** 2).sum(1), X[:, 0]
    return np.c_[x, g * (1 - np.sqrt(x / g) - x / g * np.sin(5 * np.pi * x))]


def yield_and_cost(X):
    return np.c_[-reactor(X), X[:, :3] @ [1, 2, 3]]


def dtlz2(X):
    radius, (a, b) = 1 + ((X[:, 2:] - 0.5) ** 2).sum(1), X[:, :2].T * np.pi / 2
    return radius[:, None] * np.c_[np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)]


def three_bowls(X):
    centres = np.random.default_rng(0).uniform(0.1, 0.9, (3, X.shape[1]))
    return ((X[:, None] - centres) ** 2).sum(-1)


PROBLEMS = {
    "zdt1": (10, zdt1),
    "broken": (5, broken),
    "yield and cost": (4, yield_and_cost),
    "dtlz2": (6, dtlz2),
    "three bowls": (8, three_bowls),
}


class Fitted(Problem):
    def __init__(self, model, X, goals):
        super().__init__(n_var=X.shape[1], n_obj=goals, xl=X.min(0), xu=X.max(0))
        self.model = model.model_

    def _evaluate(self, X, out, *_, **__):
        out["F"] = self.model.predict_encoded(self.model.encode(X)[0])


def fit(inputs, truth, seed):
    rng = np.random.default_rng(seed)
    Y = truth(X := rng.random((ROWS, inputs)))
    Y = pd.DataFrame(Y + NOISE * Y.std(0) * rng.normal(size=Y.shape)).add_prefix("y")
    return melonnet.MLPRegressor(n_jobs=1).fit(X, Y), X, list(Y)


def timed(function, *arguments, **keywords):
    began = time.process_time()
    return function(*arguments, **keywords), time.process_time() - began


def compare(model, X, targets, seed):
    problem = Fitted(model, X, len(targets))
    peer, peer_seconds = timed(minimize, problem, NSGA2(pop_size=100), ("n_gen", 200), seed=seed)
    least, span = peer.F.min(0), np.ptp(peer.F, axis=0)
    volume, ratios = HV(ref_point=np.full(len(targets), 1.1)), {}
    for search in ("bare", "cautious"):
        options = {"minimize": targets, "extrapolate": search == "bare"}
        found, seconds = timed(melonnet.optimize, model, **options)
        F = np.array([list(each["predicted"].values()) for each in found["front"]])
        ratios[f"{search} volume"] = volume((F - least) / span) / volume((peer.F - least) / span)
        ratios[f"{search} time"] = seconds / peer_seconds
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    compare(*fit(*PROBLEMS["yield and cost"], 0), 0)  # imports and compiling aren't timed
    rows = [
        {"problem": name} | compare(*fit(*problem, seed), seed)
        for name, problem in PROBLEMS.items()
        for seed in range(args.seeds)
    ]
    print(pd.DataFrame(rows).groupby("problem", sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
