"""Measure ways of choosing experiments, on simulated laboratories whose best setting is known.

    python benchmarks/campaigns.py --peers melonnet botorch sobol [--seeds 12] [--cache runs.csv]

Every factor runs from 0 to 1, and a result has noise of 5% of the function's standard deviation.
A campaign is 8 Sobol runs and then 5 rounds of 4. Its regret is how far its best run's true value
falls short of the maximum, over the distance from the function's median to its maximum.

BoTorch needs torch and botorch, which may be in an environment of their own: campaigns that are
in `--cache` aren't run again, so each peer can be run from its own environment.
"""

import argparse
import time
import warnings
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

FIRST_RUNS, ROUNDS, BATCH = 8, 5, 4
RUNS = FIRST_RUNS + ROUNDS * BATCH
COLUMNS = ["peer", "set", "lab", "seed", "regret", "seconds"]

HARTMANN_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(X):
    d = X.shape[1]
    squares = HARTMANN_WIDTHS[:, :d] * (X[:, None] - HARTMANN_CENTRES[:, :d]) ** 2
    return np.exp(-squares.sum(-1)) @ [1, 1.2, 3, 3.2]


def branin(X):
    a, b = 15 * X[:, 0] - 5, 15 * X[:, 1]
    valley = b - 5.1 * a * a / 4 / np.pi**2 + 5 * a / np.pi - 6
    return -np.log(valley**2 + 10 * (1 - 1 / 8 / np.pi) * np.cos(a) + 10)


def peak(X):
    return np.exp(-(((X[:, :4] - [0.7, 0.3, 0.62, 0.45]) / [0.3, 0.35, 0.45, 0.6]) ** 2).sum(1))


def reactor(X):
    """The yield of the middle product of two reactions in series."""
    heat, hours, catalyst = 330 + 70 * X[:, 0], 0.2 + 5 * X[:, 1], 0.2 + X[:, 2]
    first = catalyst * np.exp(6000 * (1 / 360 - 1 / heat))
    second = 0.12 * catalyst**2 * np.exp(9000 * (1 / 360 - 1 / heat)) + 0.01
    share = first / (second - first) * (np.exp(-first * hours) - np.exp(-second * hours))
    return share * (1 - (X[:, 3] - 0.35) ** 2)


def hills(rows, X):
    """A sum of Gaussian hills. Each row is a hill's height, its width and then its centre."""
    rows = np.array(rows)
    squares = ((X[:, None, : rows.shape[1] - 2] - rows[:, 2:]) ** 2).sum(-1)
    return np.exp(-squares / rows[:, 1] ** 2) @ rows[:, 0]


def camel(X):
    """The six-hump camel function, upside down."""
    a, b = 4 * X[:, 0] - 2, 2 * X[:, 1] - 1
    return -((4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2)


def styblinski(X):
    """The Styblinski-Tang function, upside down, which has two hills along each factor."""
    x = 9 * X - 4.5
    return -(x**4 - 16 * x**2 + 5 * x).sum(1)


TWO_HILLS = [(0.75, 0.3, 0.25, 0.3), (1, 0.17, 0.78, 0.72)]
THREE_HILLS = [(0.7, 0.35, 0.2, 0.25, 0.7), (0.8, 0.3, 0.8, 0.2, 0.3), (1, 0.27, 0.6, 0.8, 0.75)]
TWIN_HILLS = [(0.8, 0.45, 0.25, 0.7, 0.3, 0.65), (1, 0.38, 0.75, 0.25, 0.65, 0.3)]
IDLE_HILLS = [(0.7, 0.35, 0.75, 0.75, 0.2), (1, 0.3, 0.3, 0.2, 0.6)]
LABS = {
    "usual": {
        "branin": (2, branin),
        "peak": (4, peak),
        "hartmann4": (4, hartmann),
        "reactor": (4, reactor),
        "hartmann6": (6, hartmann),
        "peak_in_8": (8, peak),
    },
    "hilly": {
        "two_hills": (2, partial(hills, TWO_HILLS)),
        "camel": (2, camel),
        "three_hills": (3, partial(hills, THREE_HILLS)),
        "styblinski": (3, styblinski),
        "twin_hills": (4, partial(hills, TWIN_HILLS)),
        "two_hills_in_5": (5, partial(hills, IDLE_HILLS)),
    },
}


def sobol(X, y, seed):
    return qmc.Sobol(X.shape[1], seed=seed).random(32)[len(X) : len(X) + BATCH]


def melonnet(X, y, seed):
    import melonnet

    runs = pd.DataFrame(X).add_prefix("x")
    ranges = dict.fromkeys(runs, (0.0, 1.0))
    found = melonnet.suggest(runs.assign(y=y), maximize="y", range=ranges, runs=BATCH)
    return found[list(runs)].to_numpy(float)


def botorch(X, y, seed):
    import torch
    from botorch.acquisition.logei import qLogNoisyExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(100 * seed + len(X))
    X = torch.tensor(X)
    model = SingleTaskGP(X, torch.tensor(y)[:, None])
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    box = torch.stack([torch.zeros_like(X[0]), torch.ones_like(X[0])])
    acquisition = qLogNoisyExpectedImprovement(model, X)
    return optimize_acqf(acquisition, box, q=BATCH, num_restarts=10, raw_samples=512)[0].numpy()


PEERS = {"melonnet": melonnet, "botorch": botorch, "sobol": sobol}


@cache
def extent(factors, truth):
    """Return a function's maximum, median and standard deviation."""
    values = truth(qmc.Sobol(factors, seed=1).random(2**17))
    return values.max(), np.median(values), values.std()


def campaign(peer, factors, truth, seed):
    """Return one campaign's regret, and the CPU seconds of its median round."""
    most, median, spread = extent(factors, truth)
    noise = np.random.default_rng(seed).normal(0, 0.05 * spread, RUNS)
    X, seconds = qmc.Sobol(factors, seed=seed).random(FIRST_RUNS), []
    while len(X) < RUNS:
        began = time.process_time()
        X = np.r_[X, peer(X, truth(X) + noise[: len(X)], seed)]
        seconds.append(time.process_time() - began)
    return (most - truth(X).max()) / (most - median), np.median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", nargs="+", choices=list(PEERS), default=["melonnet", "sobol"])
    parser.add_argument("--sets", nargs="+", choices=list(LABS), default=list(LABS))
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--cache", type=Path, help="a CSV file of the campaigns so far")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    rows = pd.read_csv(args.cache).to_numpy().tolist() if args.cache and args.cache.exists() else []
    done = {tuple(row[:4]) for row in rows}
    for peer, seed, group in product(args.peers, range(args.seeds), args.sets):
        for lab, (factors, truth) in LABS[group].items():
            if (key := (peer, group, lab, seed)) not in done:
                rows.append([*key, *campaign(PEERS[peer], factors, truth, seed)])
                if args.cache:
                    pd.DataFrame(rows, columns=COLUMNS).to_csv(args.cache, index=False)
    results = pd.DataFrame(rows, columns=COLUMNS).query("seed < @args.seeds and set in @args.sets")
    print(results.pivot_table("regret", ["set", "lab"], "peer").round(3))
    print(results.pivot_table(["regret", "seconds"], "set", "peer").round(4))


if __name__ == "__main__":
    main()
