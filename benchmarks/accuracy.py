"""MelonNet's defaults beside HistGradientBoosting and scikit-learn's MLP, on a suite of tables.

    OMP_NUM_THREADS=1 taskset -c 1 python benchmarks/accuracy.py SUITE_DIR

SUITE_DIR holds NAME.csv for each row of its suite.csv, whose columns are name, target (several
are joined by |), task and rows. docs/accuracy.md gives the protocol.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, neural_network
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import melonnet

COVERAGE = 0.9


def melon(classify, several, seed):
    return (melonnet.MLPClassifier if classify else melonnet.MLPRegressor)(
        random_state=seed, n_jobs=1
    )


def boosting(classify, several, seed):
    if classify:
        return ensemble.HistGradientBoostingClassifier(random_state=seed)
    model = ensemble.HistGradientBoostingRegressor(random_state=seed)
    return MultiOutputRegressor(model) if several else model


def sklearn_mlp(classify, several, seed):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_exclude="category")),
        (categories, make_column_selector(dtype_include="category")),
    )
    if classify:
        return make_pipeline(encoder, neural_network.MLPClassifier(random_state=seed))
    network = neural_network.MLPRegressor(random_state=seed)
    return make_pipeline(encoder, TransformedTargetRegressor(network, transformer=StandardScaler()))


MODELS = {"melonnet": melon, "boosting": boosting, "sklearn_mlp": sklearn_mlp}


def read(folder, entry):
    frame = pd.read_csv(folder / f"{entry.name}.csv", keep_default_na=False, na_values=[""])
    targets = entry.target.split("|")
    X = frame.drop(columns=targets).apply(
        lambda column: (
            column.astype(float)
            if pd.api.types.is_numeric_dtype(column)
            else column.fillna("(missing)").astype("category")
        )
    )
    if entry.task == "classification":
        return X, pd.factorize(frame[entry.target], sort=True)[0]
    return X, frame[targets].to_numpy(float).squeeze()


def trial(model, X, y, classify, seed):
    test, train = np.split(np.random.default_rng(seed).permutation(len(X)), [len(X) // 4])
    began = time.perf_counter()
    model.fit(X.iloc[train], y[train])
    result = {"seconds": time.perf_counter() - began}
    rows, truth = X.iloc[test], y[test]
    if classify:
        probabilities = np.zeros((len(test), y.max() + 1))
        probabilities[:, model.classes_] = model.predict_proba(rows)
        right = probabilities[np.arange(len(test)), truth].clip(1e-15)
        error = np.mean(probabilities.argmax(axis=1) != truth)
        return result | {"error": error, "log_loss": -np.log(right).mean()}
    rmse = np.sqrt(np.mean((model.predict(rows) - truth) ** 2, axis=0))
    if hasattr(model, "predict_interval"):
        lower, upper = model.predict_interval(rows, COVERAGE)
        result["coverage"] = np.mean((lower <= truth) & (truth <= upper))
    return result | {"error": np.mean(rmse / truth.std(axis=0))}


def warm_up():
    """Keep compiling, which happens once after installing, out of the times."""
    X = np.random.default_rng(0).normal(size=(100, 2))
    melonnet.MLPRegressor().fit(X, X[:, 0]).predict(X)
    melonnet.MLPClassifier().fit(X, X[:, 0] > 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    folder = parser.parse_args().suite
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.simplefilter("ignore", melonnet.DataWarning)
    warm_up()

    trials = []
    for entry in pd.read_csv(folder / "suite.csv").sort_values("rows").itertuples():
        X, y = read(folder, entry)
        classify = entry.task == "classification"
        for seed in range(1 if len(X) > 10_000 else 3):
            for name, make in MODELS.items():
                result = trial(make(classify, y.ndim > 1, seed), X, y, classify, seed)
                trials.append({"table": entry.name, "model": name} | result)
    means = pd.DataFrame(trials).groupby(["table", "model"], sort=False).mean().unstack(sort=False)
    print(means.drop(columns="coverage").round(4).to_string(na_rep=""))

    errors = (means["error"] + 0.01).div(means["error"]["boosting"] + 0.01, axis=0)
    losses = means["log_loss"].div(means["log_loss"]["boosting"], axis=0)
    relative = {
        "error": np.exp(np.log(errors).mean()),
        "log loss": np.exp(np.log(losses).mean()),
        "worst table": errors.max(),
        "fit time": means["seconds"].sum() / means["seconds"]["boosting"].sum(),
    }
    print(f"\nRelative to boosting:\n{pd.DataFrame(relative).round(3)}")
    print(f"\nError by table, relative to boosting:\n{errors['melonnet'].round(2).to_string()}")
    print(f"\n{COVERAGE:.0%} intervals cover {means['coverage']['melonnet'].mean():.1%}.")


if __name__ == "__main__":
    main()
