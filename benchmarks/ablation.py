"""What each part of the default is worth: the loss without it, over the loss with it.

    python benchmarks/ablation.py SUITE_DIR... [--seeds 2]

The suites and the splits are those of accuracy.py. The fits run on every core, and aren't timed.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from accuracy import geometric_mean, melon, read_suites, trials, warm_up
from joblib import Parallel, delayed

from melonnet.engine.solvers.descent import Descent
from melonnet.planning import candidates, plan
from melonnet.training import build


def changed(change):
    every = candidates._candidates
    return patch.object(candidates, "_candidates", lambda *given: map(change, every(*given)))


def without_kinds(*names):
    return changed(lambda each: each._replace(suits=each.suits and each.name not in names))


def with_descent(**fields):
    def change(each):
        if not isinstance(each.recipe.solver, Descent):
            return each
        solver = replace(each.recipe.solver, **fields)
        return each._replace(recipe=replace(each.recipe, solver=solver))

    return changed(change)


ABLATIONS = {
    "nothing": without_kinds,
    "ramps": lambda: without_kinds("ramps"),
    "smooth": lambda: without_kinds("smooth"),
    "the larger networks": lambda: without_kinds("large ramps", "large smooth"),
    "linear, quadratic and curves": lambda: without_kinds("linear", "quadratic", "curves"),
    "bayes": lambda: without_kinds("bayes"),
    "retraining on all rows": lambda: patch.object(
        build, "make_plan", lambda *given: replace(plan.make_plan(*given), refits=False)
    ),
    "dropout": lambda: with_descent(dropout=0.0),
    "weight decay": lambda: with_descent(weight_decay=0.0),
    "label smoothing": lambda: with_descent(smoothing=0.0),
    "averaging of weights": lambda: with_descent(averaging=0.0),
    "gains": lambda: changed(lambda each: each._replace(recipe=replace(each.recipe, gains=False))),
}


def losses(name, suites, seeds):
    warm_up()
    with ABLATIONS[name]():
        return pd.DataFrame(trials(melon, read_suites(suites), seeds)).groupby("table").loss.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    runs = (delayed(losses)(name, options.suites, options.seeds) for name in ABLATIONS)
    results = pd.DataFrame(dict(zip(ABLATIONS, Parallel(-1)(runs), strict=True)))
    ratios = results.div(results.pop("nothing"), axis=0)
    summary = {"mean": geometric_mean(ratios), "worst": ratios.max(), "on": ratios.idxmax()}
    print(pd.DataFrame(summary).rename_axis("without").round(3).to_string())


if __name__ == "__main__":
    main()
