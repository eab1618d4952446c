"""Shapley values beside shap's, for a default model and the same 100 background rows.

    python benchmarks/explaining.py [--rows N] [--only 8 40 200] [--table FILE TARGET]...

Each table is generated: a few columns matter much and interact, and the rest matter less and less.
Or `--table` gives a CSV file of numbers, whose target has two classes or is a quantity.
The error is ‖found − true‖ / ‖true‖ over the explained rows. The true values come from every subset
of 8 columns, and from 16 times as many predictions, freshly drawn, for wider tables.
Times are CPU times on one thread, after a first row has compiled what each library needs.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import shap
from threadpoolctl import threadpool_limits

import melonnet
from melonnet.studies.explaining.shapley import BUDGET, Explainer

TRAINING_ROWS, BACKGROUND_ROWS = 2000, 100


def generate(columns, rows):
    random = np.random.default_rng(columns)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    weights = random.choice([-1, 1], columns) / np.sqrt(1 + np.arange(columns))
    y = np.tanh(X) @ weights + X[:, 0] * X[:, 1] + np.sin(X[:, 2] + X[:, 3] - X[:, 4])
    return X, y + 0.3 * random.normal(size=rows)


def timed(explain, rows):
    explain(rows[:1])
    start = time.process_time()
    values = explain(rows)
    return values, 1000 * (time.process_time() - start) / len(rows)


def tables(arguments):
    """Yield each table's inputs and target, and how many of its last rows to explain."""

    def count(columns):
        return arguments.rows or (40 if columns <= 8 else 10)

    for path, target in arguments.table:
        table = pd.read_csv(path).sample(frac=1, random_state=0)
        y = table.pop(target).to_numpy()
        yield table.to_numpy(float), y, count(table.shape[1])
    for columns in () if arguments.table else arguments.only:
        X, y = generate(columns, TRAINING_ROWS + count(columns))
        yield from ((X, each, count(columns)) for each in (y, y > 0))


def measure(X, y, count):
    columns, classify = X.shape[1], len(np.unique(y)) == 2
    rows, background = X[-count:], X[:BACKGROUND_ROWS]
    kind = melonnet.MLPClassifier if classify else melonnet.MLPRegressor
    estimator = kind(n_jobs=1).fit(X[:-count], y[:-count])
    predict = (lambda X: estimator.predict_proba(X)[:, 1]) if classify else estimator.predict

    def explain(rows):
        table = melonnet.explain(estimator, rows, background=background, n_jobs=1)
        return table.filter(like="effect_").to_numpy()

    peer = shap.Explainer(predict, background, seed=0)
    ours, our_time = timed(explain, rows)
    theirs, their_time = timed(lambda rows: peer(rows, silent=True).values, rows)
    model = estimator.model_
    budget = 16 * max(BUDGET, 2 * columns * BACKGROUND_ROWS)
    thorough = Explainer(model, model.encode(background)[0], budget, seed=1)
    true = thorough.effects(model.encode(rows)[0], n_jobs=1)[:, :, -1]
    errors = [np.linalg.norm(each - true) / np.linalg.norm(true) for each in (ours, theirs)]
    print(
        f"| {columns} | {'two classes' if classify else 'regression'} | {our_time:.1f} "
        f"| {their_time:.0f} | {their_time / our_time:.1f} | {errors[0]:.1%} | {errors[1]:.1%} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, help="by default, 40 of 8 columns and 10 of more")
    parser.add_argument("--only", type=int, nargs="+", default=[8, 40, 200])
    parser.add_argument("--table", nargs=2, action="append", default=[], metavar=("FILE", "TARGET"))
    arguments = parser.parse_args()
    # shap predicts mixtures of two rows, which the model rightly finds unlike its training rows.
    warnings.simplefilter("ignore", melonnet.DataWarning)
    print("| columns | task | ms a row | shap's | times as fast | error | shap's |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with threadpool_limits(1):
        for table in tables(arguments):
            measure(*table)


if __name__ == "__main__":
    main()
