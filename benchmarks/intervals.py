"""How well the default regressor's 90% intervals hold, on the regression tables of some suites.

    python benchmarks/intervals.py SUITE_DIR [SUITE_DIR ...]

The splits are those of accuracy.py. An interval's score is its width, plus 20 times any miss. It is
given as a share of the score of one width for every row, about the same predictions: the conformal
quantile of the sizes of the same held-out errors.
"""

import argparse
import math
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy import read_suites

import melonnet
from melonnet.training import build

COVERAGE, ROWS_FOR_QUARTERS = 0.9, 300


def interval_score(truth, lower, upper):
    missed = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return np.mean(upper - lower + 2 / (1 - COVERAGE) * missed, axis=0)


def trial(X, y, seed):
    test, train = np.split(np.random.default_rng(seed).permutation(len(X)), [len(X) // 4])
    with patch.object(build, "calibrate", wraps=build.calibrate) as calibrate:
        model = melonnet.MLPRegressor(random_state=seed, n_jobs=1).fit(X.iloc[train], y[train])
    target, held = model.model_.target, calibrate.call_args.args[1]
    errors = np.abs(target.unscaled(held.Y) - target.decode(held.z[0]))
    margin = np.sort(errors, axis=0)[math.ceil(COVERAGE * (len(errors) + 1)) - 1]
    answers = y[test], model.predict(X.iloc[test]), *model.predict_interval(X.iloc[test], COVERAGE)
    truth, predicted, lower, upper = (np.reshape(each, (len(test), -1)) for each in answers)
    holds = (lower <= truth) & (truth <= upper)
    by_prediction = np.take_along_axis(holds, predicted.argsort(axis=0), axis=0)
    constant = interval_score(truth, predicted - margin, predicted + margin)
    return {
        "rows": len(test),
        "error": np.mean(np.sqrt(np.mean((truth - predicted) ** 2, axis=0)) / truth.std(axis=0)),
        "log": model.model_.target.log is not None,
        "coverage": holds.mean(),
        **{f"q{n}": part.mean() for n, part in enumerate(np.array_split(by_prediction, 4), 1)},
        "score": np.mean(interval_score(truth, lower, upper) / constant),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", type=Path, nargs="+")
    warnings.simplefilter("ignore", melonnet.DataWarning)
    trials = [
        {"table": table.name} | trial(table.X, table.y, seed)
        for table in read_suites(parser.parse_args().suites)
        if not table.classify
        for seed in range(1 if len(table.X) > 10_000 else 3)
    ]
    means = pd.DataFrame(trials).groupby("table", sort=False).mean()
    print(means.round(3).to_string())
    worst = means[means["rows"] >= ROWS_FOR_QUARTERS].filter(like="q").min(axis=None)
    print(f"\nCoverage {means['coverage'].mean():.1%}; worst quarter {worst:.1%}.")
    print(f"Interval score {np.exp(np.log(means['score']).mean()):.3f} of a constant width's.")


if __name__ == "__main__":
    main()
