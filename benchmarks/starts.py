"""Compare ways to start back-propagation at equal cost, and time a search against scikit-learn.

    python benchmarks/starts.py [--seeds 30] [--passes 4000] [--only XOR iris wine diabetes timing]

In the race, each method gets the same number of passes over the training rows. An epoch is one
pass, and so is scoring one network. Restarts split them among five starts; a search takes about a
quarter. Each seed holds out other rows. The timing is processor time on one core.
"""

import argparse
import time
import warnings

import numpy as np
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler, minmax_scale
from threadpoolctl import threadpool_limits

from melonnet.textbook import BPNetwork
from melonnet.textbook.network import split_budget

TABLES = {"XOR": None, "iris": load_iris, "wine": load_wine, "diabetes": load_diabetes}
SHARED = {"mode": "accumulated", "eta": 2, "init": (-1, 1), "target_error": 0}
RESTARTS, SOLVED, ROUNDS = 5, 0.005, 7


def split(load, seed):
    """Training inputs and targets, then held-out ones. XOR has no rows to spare."""
    if load is None:
        return [([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])] * 2
    X, y = load(return_X_y=True)
    Y = minmax_scale(y, (0.1, 0.9)) if load is load_diabetes else np.eye(y.max() + 1)[y]
    X, X_held, Y, Y_held = train_test_split(X, Y, test_size=0.3, random_state=seed)
    scaler = StandardScaler().fit(X)
    return (scaler.transform(X), Y), (scaler.transform(X_held), Y_held)


def seconds(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def race(tables, seeds, passes):
    methods = {
        "random": {"max_epochs": passes},
        "restarts": {"restarts": RESTARTS, "max_epochs": passes // RESTARTS},
        "GA": {"start": "ga", **split_budget(passes)},
        "PSO": {"start": "pso", **split_budget(passes)},
    }
    print(f"Of {seeds} seeds: medians, how many reach E < {SOLVED}, and how many beat random")
    print("table    method   training E held-out E     ms reach  beat on held-out rows")
    for table in tables:
        load, results = TABLES[table], {method: [] for method in methods}
        for seed in range(seeds):
            rows, held = split(load, seed)
            for method, settings in methods.items():
                net = BPNetwork(5 if load else 2, random_state=seed, **SHARED, **settings)
                spent = seconds(net, *rows)
                results[method].append((net.error(*rows), net.error(*held), spent))
        for method, runs in results.items():
            training, held_out, spent = np.median(runs, axis=0)
            reach = (np.array(runs)[:, 0] < SOLVED).sum()
            beat = np.less(runs, results["random"])[:, 1].sum()
            print(
                f"{table:8} {method:8} {training:10.4f} {held_out:10.4f} {1e3 * spent:6.1f} "
                f"{reach:5} {beat:5}"
            )


def timing():
    """Our whole `fit`, with one epoch after the search, against 200 epochs of theirs."""
    X = np.random.default_rng(0).normal(size=(1000, 8))
    y = minmax_scale(np.sin(X[:, 0]) + X[:, 1] * X[:, 2], (0.1, 0.9))
    print("8-10-1 on 1,000 rows: 50 networks for 100 generations, against 200 epochs")
    for peer, target in [(MLPRegressor, y), (MLPClassifier, y > np.median(y))]:
        models = [
            peer(hidden_layer_sizes=(10,), max_iter=200, n_iter_no_change=200, random_state=0),
            *(BPNetwork(10, start=start, init=(-1, 1), max_epochs=1) for start in ("ga", "pso")),
        ]
        rounds = [[seconds(model, X, target) for model in models] for _ in range(1 + ROUNDS)]
        assert models[0].n_iter_ == 200
        theirs, ga, pso = np.median(rounds[1:], axis=0)  # the first round compiles
        print(
            f"{peer.__name__:13} {1e3 * theirs:.0f} ms; GA {1e3 * ga:.0f} ms, {theirs / ga:.1f} "
            f"times as fast; PSO {1e3 * pso:.0f} ms, {theirs / pso:.1f} times"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--passes", type=int, default=4000)
    parser.add_argument("--only", nargs="+", choices=[*TABLES, "timing"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    parts = arguments.only or [*TABLES, "timing"]
    if tables := [part for part in parts if part in TABLES]:
        race(tables, arguments.seeds, arguments.passes)
    if "timing" in parts:
        timing()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
