"""Speed away from the headline workloads: other shapes, one row, start-up and all cores.

    OMP_NUM_THREADS=1 python benchmarks/everyday.py

Each figure is the ratio of two median times, taken in turns.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning
from speed import WORKLOADS, Workload, make_rows, shared_settings, timed

from melonnet import MLPClassifier, MLPRegressor

SMALL = WORKLOADS["small"]


def show(what, numerator, denominator, repeats=7):
    numerator(), denominator()
    pairs = [(timed(numerator)[0], timed(denominator)[0]) for _ in range(repeats)]
    above, below = map(statistics.median, zip(*pairs, strict=True))
    print(f"{above / below:7.2f}  {what}", flush=True)


def plain(work, kind=MLPRegressor, **changes):
    return kind(**shared_settings(work) | changes, preprocess=None)


def other_shapes():
    X, Y = make_rows(SMALL)
    relu = plain(SMALL)
    for name in ("logistic", "tanh"):
        other = plain(SMALL, activation=name)
        show(f"{name} ÷ relu, on small", lambda m=other: m.fit(X, Y), lambda: relu.fit(X, Y))

    odd = Workload((29, 67, 61, 7), 33, "adam", 16_001, 5)
    rows, scores = make_rows(odd)
    labels = scores.argmax(axis=1)
    ours, peer = plain(odd, MLPClassifier), neural_network.MLPClassifier(**shared_settings(odd))
    what = "scikit-learn ÷ MelonNet, 29-67-61-7 with softmax and a ragged last batch"
    show(what, lambda: peer.fit(rows, labels), lambda: ours.fit(rows, labels))

    young, old = (plain(SMALL, warm_start=True, max_iter=n).fit(X, Y) for n in (4, 499))
    young.max_iter = old.max_iter = 1
    show("epoch 500 ÷ epoch 5", lambda: old.fit(X, Y), lambda: young.fit(X, Y), repeats=15)


def one_row():
    X, Y = make_rows(SMALL)
    ours = plain(SMALL, max_iter=1).fit(X, Y)
    peer = neural_network.MLPRegressor(**shared_settings(SMALL) | {"max_iter": 1}).fit(X, Y[:, 0])
    rows = list(X[:2000, None])
    what = "scikit-learn ÷ MelonNet, predicting one row"
    show(what, lambda: [*map(peer.predict, rows)], lambda: [*map(ours.predict, rows)])


def all_cores():
    X, Y = make_rows(SMALL)
    one, every = (MLPRegressor(n_networks=4, max_iter=20, n_jobs=jobs) for jobs in (1, 2))
    show("four networks, one core ÷ two", lambda: one.fit(X, Y), lambda: every.fit(X, Y), repeats=3)


def start_up(folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": folder}

    def running(program, *arguments):
        options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
        return lambda: subprocess.run([program, *arguments], **options)

    melonnet = Path(sys.executable).with_name("melonnet")
    for name, target in [("iris", "species"), ("diabetes", "progression")]:
        environment["NUMBA_CACHE_DIR"] = str(Path(folder, name))
        running(melonnet, "sample", name)()
        fit = running(melonnet, "fit", f"{name}.csv", "--target", target)
        print(f"{timed(fit)[0] - timed(fit)[0]:7.1f}  seconds compiling, in a first fit of {name}")
    for ours, imports in [
        (["--help"], "import numpy"),
        (["predict", "diabetes.melon", "diabetes.csv"], "import numba, pandas, scipy.linalg"),
    ]:
        what = f"melonnet {ours[0]} ÷ {imports}"
        show(what, running(melonnet, *ours), running(sys.executable, "-c", imports), repeats=11)


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    other_shapes()
    one_row()
    all_cores()
    with tempfile.TemporaryDirectory() as folder:
        start_up(folder)


if __name__ == "__main__":
    main()
