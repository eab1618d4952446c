"""Time `Perceptron.fit` against scikit-learn's, epoch for epoch, in processor time on one core.

    python benchmarks/perceptron.py

Both run the same rule on the same rows in the same order. A tenth of the labels are flipped, so
neither stops early. "Per epoch" is what doubling the epochs adds. "Whole fit" also counts what is
paid once, which for us includes the linear program that explains the failure to converge.
"""

import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Perceptron as Theirs
from threadpoolctl import threadpool_limits

from melonnet import Perceptron

ROUNDS = 7
WORKLOADS = [  # rows, inputs, classes, epochs
    (100, 4, 2, 1000),
    (2_000, 10, 2, 200),
    (10_000, 20, 2, 100),
    (100_000, 50, 2, 20),
    (5_000, 500, 2, 100),
    (10_000, 20, 5, 50),
]


def table(rows, inputs, classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, inputs))
    y = (X @ random.normal(size=(inputs, classes))).argmax(axis=1)
    return X, np.where(random.random(rows) < 0.1, (y + 1) % classes, y)


def seconds(model, epochs, X, y):
    model.set_params(max_iter=epochs)
    start = time.process_time()
    model.fit(X, y)
    elapsed = time.process_time() - start
    assert model.n_iter_ == epochs
    return elapsed


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':30}{'µs per epoch':^18}{'times faster':^22}{'accuracy':^14}")
    print("   rows inputs classes epochs     ours   theirs  per epoch  whole fit   ours theirs")
    for rows, inputs, classes, epochs in WORKLOADS:
        X, y = table(rows, inputs, classes)
        models = Perceptron(), Theirs(tol=None, shuffle=False)
        rounds = [
            [[seconds(model, n, X, y) for model in models] for n in (epochs, 2 * epochs)]
            for _ in range(1 + ROUNDS)
        ]
        once, twice = np.median(rounds[1:], axis=0)  # the first round compiles
        ours, theirs = 1e6 * (twice - once) / epochs
        print(
            f"{rows:7,} {inputs:6} {classes:7} {epochs:6} {ours:8.1f} {theirs:8.1f} "
            f"{theirs / ours:10.2f} {once[1] / once[0]:10.2f} "
            f"{models[0].score(X, y):6.3f} {models[1].score(X, y):6.3f}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
