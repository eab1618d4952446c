"""Train the network that `forecast` ships with, on generated series, with MelonNet's engine.

    python tools/pretrain_forecaster.py

It uses one core and downloads nothing. The seed fixes the series and the starting weights; the last
digits of the result may differ between processors.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from generated_series import choose_period, generate
from safetensors.numpy import save_file

from melonnet.engine.loop import Stopping, train
from melonnet.engine.losses import QUANTILES
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.starts import randomise
from melonnet.studies.forecasting.models.encoding import STEPS, are_counts, encode
from melonnet.studies.forecasting.models.pretrained import WEIGHTS_FILE, last_hidden_layer

SERIES_A_BATCH, WINDOWS_A_SERIES = 256, 4


def batch_of_examples(rng):
    """Yield (encoded windows, the values that follow, which rows are counts) for one period."""
    period, shortest, longest = choose_period(rng)
    usual = min(2 * np.sqrt(shortest * longest), longest)
    length = round(np.exp(rng.triangular(*np.log([shortest, usual, longest]))))
    stride = max(length // 4, 5)
    steps = length + stride * (WINDOWS_A_SERIES - 1) + STEPS
    series = generate(rng, period, steps, SERIES_A_BATCH, is_yearly=longest <= 60)
    starts = stride * np.arange(WINDOWS_A_SERIES)
    cut = np.vstack([series[:, start : start + length + STEPS] for start in starts])
    windows, future, rows = cut[:, :length], cut[:, length:], len(cut)

    unseen = (rng.uniform(0, 0.3, rows) * length).astype(int)
    windows[np.arange(length) < unseen[:, None]] = np.nan
    gappy = np.flatnonzero(rng.random(rows) < 0.06)
    is_gap = rng.random((len(gappy), length - 1)) < rng.uniform(0, 0.25, (len(gappy), 1))
    windows[gappy, :-1] = np.where(is_gap, np.nan, windows[gappy, :-1])
    is_count = are_counts(windows)
    return encode(windows, period, (rng.random(rows) < 0.5) & ~is_count), future, is_count


def quantile_examples(rng, count):
    """Return inputs and targets, in half precision so that millions of rows fit in memory."""
    X, Y, done = None, np.empty((count, STEPS), np.float16), 0
    while done < count:
        encoded, future, _ = batch_of_examples(rng)
        if X is None:
            X = np.empty((count, encoded.inputs.shape[1]), np.float16)
        kept = np.flatnonzero(encoded.scaling.unit[:, 0] > 0)[: count - done]
        X[done : done + len(kept)] = encoded.inputs[kept]
        Y[done : done + len(kept)] = encoded.quantile_targets(future)[kept].clip(-8, 8)
        done += len(kept)
    return X, Y


def train_quantiles(rng, X, Y, hidden, epochs):
    """Train by Adam on the pinball loss, a piece of the rows at a time."""
    sizes = (X.shape[1], *hidden, STEPS * len(QUANTILES))
    network, state = randomise(Network.zeros(sizes, "silu", np.float32), "zero_output", rng), None
    order = np.concatenate([rng.permutation(len(X)) for _ in range(epochs)])
    pieces = np.array_split(order, 100)
    for done, chosen in enumerate(pieces):
        solver = Descent(
            adam=True, rate=2e-3, batch=256, schedule="cosine", momentum=0.9, beta_2=0.99,
            weight_decay=0.05, shuffle=False, span=(done / 100, (done + 1) / 100),
        )  # fmt: skip
        rows = Rows.of(X[chosen], Y[chosen].repeat(len(QUANTILES), axis=1), np.float32)
        trained = train(network, rows, Objective("pinball"), solver, Stopping(1), state=state)
        network, state, loss = trained.network, trained.state, trained.history.train[-1]
        print(f"{done + 1}%: loss {loss:.3f} after {time.process_time():.0f} s", flush=True)
    return network


def fit_means(rng, layers, batches):
    """Return an output layer for the means of counts, by least squares on the last hidden layer."""
    gram = moments = 0
    for _ in range(batches):
        encoded, future, is_count = batch_of_examples(rng)
        chosen = is_count & (encoded.scaling.unit[:, 0] > 0)
        hidden = last_hidden_layer(layers, encoded.inputs[chosen])
        hidden = np.column_stack([hidden, np.ones(len(hidden))])
        gram += hidden.T @ hidden
        moments += hidden.T @ encoded.mean_targets(future)[chosen].clip(-30, 30)
    solution = np.linalg.solve(gram + 10 * np.eye(len(gram)), moments)
    return solution[:-1], solution[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--hidden", type=int, nargs="+", default=[320, 320, 320])
    parser.add_argument("--rows", type=int, default=3_500_000)
    parser.add_argument("--epochs", type=int, default=4)
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    X, Y = quantile_examples(rng, args.rows)
    *hidden, quantiles = train_quantiles(rng, X, Y, args.hidden, args.epochs).layers
    means = fit_means(rng, hidden, batches=args.rows // 3500)
    output = [np.concatenate(parts, axis=-1) for parts in zip(quantiles, means, strict=True)]
    tensors = {
        f"{name}_{number}": np.ascontiguousarray(values, np.float16)
        for number, layer in enumerate([*hidden, output])
        for name, values in zip(("weights", "biases"), layer, strict=True)
    }
    save_file(tensors, args.out)
    print(f"Wrote {sum(each.size for each in tensors.values()):,} weights to {args.out}")


if __name__ == "__main__":
    main()
