"""Measure how time and memory grow with a table, each run in a fresh process. Needs Linux.

    python benchmarks/scale.py [fit] [stream] [predict] [--rows 500000 5000000]
                               [--epochs N] [--hidden N] [--cap MEGABYTES]

fit      `fit` on 20 columns in memory. Memory is the peak beyond the caller's data and the imports.
stream   `melonnet fit --stream` on files sorted by their target, under a cap on address space.
predict  `melonnet predict` on the same files.

The networks are the defaults, unless --epochs or --hidden asks for something quicker.
"""

import argparse
import contextlib
import io
import json
import os
import re
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

COLUMNS, PIECE_ROWS = 20, 50_000
NAMES = [f"x{number}" for number in range(COLUMNS)]
FITS = [  # the container, its precision, and the estimator
    ("array", "float32", "MLPRegressor"),
    ("array", "float64", "MLPRegressor"),
    ("DataFrame", "float32", "MLPRegressor"),
    ("DataFrame", "float64", "MLPRegressor"),
    ("array", "float32", "MLPClassifier"),
    ("DataFrame", "float64", "MLPClassifier"),
]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # resident, at the peak
    address_megabytes: float = 0.0
    printed: str = ""


def megabytes(measure: str) -> float:
    return (
        int(re.findall(rf"{measure}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 976.5625
    )


def afresh(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def signal(X: np.ndarray) -> np.ndarray:
    """What is to be learned: nothing that a straight line can follow."""
    return X[:, 0] * X[:, 1] + np.cos(2 * X[:, 2])


def fit(rows: int, container: str, dtype: str, estimator: str, settings: dict[str, Any]) -> Cost:
    import melonnet

    X: Any = np.random.default_rng(0).standard_normal((rows, COLUMNS), dtype)
    y = signal(X) if estimator == "MLPRegressor" else np.digitize(signal(X), [-0.5, 0.5])
    if container == "DataFrame":
        X = pd.DataFrame(X, columns=NAMES)
    model = getattr(melonnet, estimator)(**settings)
    model.fit(X[:300], y[:300])  # loads the compiled code, which counts among the imports

    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, start = megabytes("VmRSS"), time.perf_counter()
    model.fit(X, y)
    return Cost(time.perf_counter() - start, megabytes("VmHWM") - before)


def command(arguments: list[str], cap: int | None = None) -> Cost | None:
    """Run `melonnet`. None if it fails."""
    from melonnet.cli import main

    if cap:
        resource.setrlimit(resource.RLIMIT_AS, (cap * 10**6, cap * 10**6))
    start, printed = time.perf_counter(), io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            main(arguments)
    except SystemExit as ending:
        if ending.code:
            return None
    return Cost(
        time.perf_counter() - start, megabytes("VmHWM"), megabytes("VmPeak"), printed.getvalue()
    )


def sorted_pieces(rows: int) -> Iterator[pd.DataFrame]:
    """All of one class, then all of the next."""
    for wanted, label in enumerate(["low", "middle", "high"]):
        rng = np.random.default_rng(0)
        for start in range(0, rows, PIECE_ROWS):
            X = rng.standard_normal((min(PIECE_ROWS, rows - start), COLUMNS)).round(5)
            chosen = X[np.digitize(signal(X), [-0.5, 0.5]) == wanted]
            yield pd.DataFrame(chosen, columns=NAMES).assign(level=label)


def write(rows: int, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    schema = pa.Schema.from_pandas(next(sorted_pieces(10)), preserve_index=False)
    with (csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter)(
        path, schema
    ) as writer:
        for piece in sorted_pieces(rows):
            writer.write_table(pa.Table.from_pandas(piece, schema))


def say(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def say_header(*titles: str) -> None:
    print()
    say(*titles)
    say(*["---"] * len(titles))


def compare_fits(sizes: list[int], settings: dict[str, Any]) -> None:
    say_header("fit", "rows", "seconds", "MB", "× the table in float32", "growth: time, memory")
    for case in FITS:
        first = None
        for rows in sizes:
            cost = afresh(fit, rows, *case, settings)
            growth = first and (
                f"{cost.seconds / first.seconds:.1f}, {cost.megabytes / first.megabytes:.1f}"
            )
            share = cost.megabytes / (rows * COLUMNS * 4 / 1e6)
            say(
                " ".join(case), f"{rows:,}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}",
                f"{share:.2f}", growth or "",
            )  # fmt: skip
            first = first or cost


def compare_commands(parts: list[str], sizes: list[int], options: list[str], cap: int) -> None:
    say_header("command", "file", "file MB", "seconds", "resident MB", "address MB", "accuracy")

    def run(title: str, data: Path, arguments: list[object], cap: int | None = None) -> None:
        try:
            cost = afresh(command, list(map(str, arguments)), cap)
        except RuntimeError:  # at the cap, a thread may fail to start or the process be killed
            cost = None
        figures = ["failed", "", "", ""]
        if cost:
            figures[:3] = (f"{figure:.0f}" for figure in cost[:3])
        if cost and cost.printed:
            scores = json.loads(cost.printed)["test"]["scores"]["level"]
            figures[3] = f"{scores['accuracy']['value']:.3f}"
        say(title, data.name, f"{data.stat().st_size / 1e6:.0f}", *figures)

    with tempfile.TemporaryDirectory() as folder:
        model, small = Path(folder, "model.melon"), Path(folder, "small.csv")
        fitting = ["--target", "level", "--json", "--out", str(model), *options]
        write(1000, small)
        afresh(command, ["fit", str(small), *fitting])  # compiles, and leaves a model to predict by
        for suffix in (".csv", ".parquet"):
            for rows in sizes:
                data = Path(folder, f"{rows}{suffix}")
                write(rows, data)
                if "stream" in parts:
                    run(
                        f"fit --stream, in {cap} MB", data, ["fit", data, "--stream", *fitting], cap
                    )
                if "stream" in parts and rows == max(sizes):
                    run(f"fit, in {cap} MB", data, ["fit", data, *fitting], cap)
                if "predict" in parts:
                    run("predict", data, ["predict", model, data, "--out", data.with_stem("out")])
                data.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="fit, stream or predict; by default, all")
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--hidden", type=int, help="units in a single hidden layer")
    parser.add_argument("--cap", type=int, default=1800, help="megabytes of address space")
    asked = parser.parse_args()
    # As `melonnet` sets it, but this script's imports come first in the processes that it starts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    parts = asked.parts or ["fit", "stream", "predict"]

    settings, options = {}, []
    for name, option in (("max_iter", "epochs"), ("hidden_layer_sizes", "hidden")):
        if value := getattr(asked, option):
            settings[name] = value
            options += [f"--{option}", str(value)]
    if "fit" in parts:
        compare_fits(asked.rows, settings)
    if {"stream", "predict"} & set(parts):
        compare_commands(parts, asked.rows, options, asked.cap)


if __name__ == "__main__":
    main()
