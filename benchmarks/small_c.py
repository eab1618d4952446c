"""What `fit --max-size` costs in accuracy, on some of the public tables.

    python benchmarks/small_c.py DATA_FOLDER [--sizes 32k 8k] [--only concrete titanic]

Each figure is the small model's RMSE or log loss over the default model's, on the rows that `fit`
itself holds out.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd

import melonnet

TABLES = ("concrete", "airfoil", "abalone", "titanic", "biodegradation", "steel_faults")


def loss(test):
    (scores,) = test["scores"].values()
    return scores.get("rmse", scores.get("log_loss"))["value"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds suite/ and suite2/")
    parser.add_argument("--sizes", nargs="+", default=["32k", "8k"])
    parser.add_argument("--only", nargs="+", default=TABLES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", melonnet.DataWarning)
    print("| table | default's size |", " | ".join(arguments.sizes), "|")
    print("| --- " * (2 + len(arguments.sizes)) + "|")
    for name in arguments.only:
        path = next(arguments.folder.glob(f"suite*/{name}.csv"))
        about = pd.read_csv(path.with_name("suite.csv")).set_index("name").loc[name]
        options = {"target": about["target"], "task": about["task"], "split": "random", "n_jobs": 1}
        fits = [melonnet.fit(path, max_size=size, **options) for size in arguments.sizes]
        ratios = (f"{loss(f['test']) / loss(f['max_size']['default_test']):.2f}" for f in fits)
        default = fits[0]["max_size"]["default_size"] / 1024
        print(f"| `{name}` | {default:.0f}k |", " | ".join(ratios), "|", flush=True)


if __name__ == "__main__":
    main()
