"""Time `read_table` against `pandas.read_csv` on clean CSV files.

    python benchmarks/reading.py [--megabytes 100] [--repeats 3]

The two readers take turns, and each one's best time counts.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from melonnet import read_table

ROWS = 20_000  # of distinct values; a file repeats them until it is large enough


def numbers(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(ROWS, 20)).round(6)).add_prefix("x")


def mixed(rng: np.random.Generator) -> pd.DataFrame:
    """Measurements with gaps, counts, categories and a date."""
    table = pd.DataFrame(rng.normal(size=(ROWS, 8)).round(4)).add_prefix("x")
    table = table.mask(rng.random(table.shape) < 0.02)
    for column in range(4):
        table[f"count{column}"] = rng.integers(0, 1000, ROWS)
        table[f"kind{column}"] = rng.choice(["north", "south", "east", "far west"], ROWS)
    table["day"] = np.datetime64("2020-01-01") + rng.integers(0, 2000, ROWS)
    return table


def quoted(rng: np.random.Generator) -> pd.DataFrame:
    """The mixed table, with a column that needs quotes and UTF-8."""
    return mixed(rng).assign(place=rng.choice(["Paris, France", "北京", "São Paulo"], ROWS))


def write(table: pd.DataFrame, path: Path, megabytes: int) -> None:
    rows = table.to_csv(index=False, header=False).encode()
    header = table.head(0).to_csv(index=False).encode()
    path.write_bytes(header + rows * max(1, round(megabytes * 1e6 / len(rows))))


def seconds(read: Callable[[Path], pd.DataFrame], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    print("| table | MB | pandas.read_csv | read_table | ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for make in (numbers, mixed, quoted):
            write(make(np.random.default_rng(0)), path, arguments.megabytes)
            turns = [
                (seconds(pd.read_csv, path), seconds(read_table, path))
                for _ in range(arguments.repeats)
            ]
            theirs, ours = np.min(turns, axis=0)
            print(
                f"| {make.__name__} | {path.stat().st_size / 1e6:.0f} | {theirs:.2f} s "
                f"| {ours:.2f} s | {ours / theirs:.2f} |"
            )


if __name__ == "__main__":
    main()
