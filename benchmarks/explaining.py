"""Shapley values beside shap's, for a default model and the same 100 background rows.

    python benchmarks/explaining.py [--rows N] [--only 8 40 200]

Each table is generated: a few columns matter much and interact, and the rest matter less and less.
The error is ‖found − true‖ / ‖true‖ over the explained rows. The true values come from every subset
of 8 columns, and from 16 times as many orders of the columns, freshly drawn, for wider tables.
Times are CPU times on one thread, after a first row has compiled what each library needs.
"""

import argparse
import time

import numpy as np
import shap
from threadpoolctl import threadpool_limits

import melonnet
from melonnet.studies.explaining.shapley import Explainer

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


def measure(columns, classify, count):
    X, y = generate(columns, TRAINING_ROWS + count)
    rows, background = X[TRAINING_ROWS:], X[:BACKGROUND_ROWS]
    kind, y = (melonnet.MLPClassifier, y > 0) if classify else (melonnet.MLPRegressor, y)
    estimator = kind(n_jobs=1).fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
    predict = (lambda X: estimator.predict_proba(X)[:, 1]) if classify else estimator.predict

    def explain(rows):
        table = melonnet.explain(estimator, rows, background=background, n_jobs=1)
        return table.filter(like="effect_").to_numpy()

    peer = shap.Explainer(predict, background, seed=0)
    ours, our_time = timed(explain, rows)
    theirs, their_time = timed(lambda rows: peer(rows, silent=True).values, rows)
    model = estimator.model_
    budget = 16 * 2 * columns * BACKGROUND_ROWS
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
    arguments = parser.parse_args()
    print("| columns | task | ms a row | shap's | times as fast | error | shap's |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with threadpool_limits(1):
        for columns in arguments.only:
            for classify in (False, True):
                measure(columns, classify, arguments.rows or (40 if columns <= 8 else 10))


if __name__ == "__main__":
    main()
