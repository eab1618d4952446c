"""Whole commands, beside the same commands of another installation, such as an older release.

    python benchmarks/commands.py OTHER/bin/melonnet [--repeats 3] [--only first report short]

The table is generated: 5,000 rows of eight numbers, four categories and a date, with gaps. A first
fit is of the iris sample, with no compiled code in the cache. `short` is a report on diabetes.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from speed import timed

ROWS = 5000
FIT = ["fit", "mixed.csv", "--target", "price"]
COMMANDS = {
    "first": ["fit", "iris.csv", "--target", "species"],
    "report": [*FIT, "--report", "mixed.html"],
    "short": ["fit", "diabetes.csv", "--target", "progression", "--report", "diabetes.html"],
    "predict": ["predict", "mixed.melon", "few.csv"],
    "help": ["--help"],
}


def mixed_table():
    rng = np.random.default_rng(0)
    x, kinds = rng.normal(size=(8, ROWS)), [rng.integers(n, size=ROWS) for n in (2, 5, 12, 30)]
    days = rng.integers(1000, size=ROWS)
    price = x[0] * x[1] + np.sin(2 * x[2]) + kinds[1] / 2 + np.cos(days / 58) + x[7] / 3
    x[3, rng.random(ROWS) < 0.1] = np.nan
    return pd.DataFrame(
        {f"x{j}": column.round(3) for j, column in enumerate(x[:7])}
        | {"size": np.exp(rng.normal(size=ROWS)).round(3)}
        | {f"kind{j}": np.char.add("k", codes.astype(str)) for j, codes in enumerate(kinds)}
        | {"day": np.datetime64("2022-01-01") + days, "price": price.round(3)}
    )


def runner(program, folder, table):
    """A function that runs the named command in a folder of its own, and returns its seconds."""
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "mixed.csv", index=False)
    table.head(20).to_csv(folder / "few.csv", index=False)

    def call(arguments, **changes):
        options = {"cwd": folder, "env": os.environ | changes, "capture_output": True}
        return timed(lambda: subprocess.run([program, *arguments], check=True, **options))[0]

    def run(name):
        if name != "first":
            return call(COMMANDS[name])
        with tempfile.TemporaryDirectory() as empty:
            return call(COMMANDS[name], NUMBA_CACHE_DIR=empty)

    if not (folder / "mixed.melon").exists():
        samples = [["sample", name] for name in ("iris", "diabetes")]
        for arguments in (*samples, *(COMMANDS[name] for name in ("report", "short", "predict"))):
            call(arguments)
    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=os.path.abspath)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="*", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--folder", help="to keep the files in, which saves warming up again")
    options = parser.parse_args()
    ours, table = shutil.which("melonnet", path=Path(sys.executable).parent), mixed_table()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(options.folder or temporary)
        runs = runner(ours, folder / "ours", table), runner(options.other, folder / "other", table)
        print(f"{'seconds':10}{'ours':>8}{'other':>8}{'× other':>9}")
        for name in options.only:
            turns = [[run(name) for run in runs] for _ in range(options.repeats)]
            a, b = map(statistics.median, zip(*turns, strict=True))
            print(f"{name:10}{a:8.2f}{b:8.2f}{b / a:9.2f}", flush=True)


if __name__ == "__main__":
    main()
