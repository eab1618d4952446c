"""Every feature, on a short, a long and a wide table: to find the slowest.

    python benchmarks/features.py [--tables short long wide] [--only WORD ...]

The tables are generated. Commands run within this process, so starting Python and compiling aren't
counted. The yardstick for each table is HistGradientBoosting, fitted to the same file. The
second-order solvers take minutes on the wide table.
"""

import argparse
import contextlib
import io
import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from speed import timed

import melonnet
from melonnet.cli import main as run

TABLES = {"short": (300, 7), "long": (60_000, 17), "wide": (500, 350)}  # rows, numbers
FIT, SMALL = "fit t.csv --drop grade --target y", "--out other.melon --hidden 6 --networks 1"
LESSONS = ("perceptron", "backprop", "standard-vs-accumulated", "overfitting", "local-minima")
COMMANDS = {
    "inspect": "inspect t.csv",
    "fit": FIT,
    "fit --report": f"{FIT} --report t.html --json",
    "fit classes": "fit t.csv --drop y --target grade --out classes.melon",
    "fit --stream": f"{FIT} --stream --out other.melon",
    **{
        f"fit --solver {name}": f"{FIT} {SMALL} --solver {name}"
        for name in ("adam", "sgd", "lbfgs", "lm", "bayes", "anneal")
    },
    "fit --max-size": f"{FIT} --max-size 32k --out other.melon",
    "fit --start ga": f"{FIT} {SMALL} --start ga",
    "fit perceptron": "fit t.csv --drop y --target grade --solver perceptron --out p.melon",
    "predict": "predict t.melon t.csv --out out.csv --interval 0.9",
    "evaluate": "evaluate t.melon t.csv",
    "evaluate --report": "evaluate classes.melon t.csv --report e.html",
    "explain, 100 rows": "explain t.melon few.csv --background t.csv --out out.csv",
    "explain --report": "explain classes.melon few.csv --out out.csv --report e.html",
    "optimize": "optimize t.melon --maximize y",
    "optimize, two goals": "optimize t.melon --maximize y --minimize x0+x1 --require x2>=0",
    "suggest": "suggest few.csv --maximize y --drop grade --runs 4 --out out.csv",
    "compare": "compare t.csv --drop grade --target y --hidden 4..6",
    "compare --peers": "compare t.csv --drop grade --target y --hidden 6 --peers",
    "forecast": "forecast series.csv --target y --horizon 24",
    **{f"export .{end}": f"export t.melon --out e.{end}" for end in ("py", "c", "onnx", "xlsx")},
    **{
        f"lesson {name}": f"lesson {name} --data t.csv --target grade --positive a --drop y"
        for name in LESSONS
    },
}


def write_tables(rows, numbers):
    rng = np.random.default_rng(1)
    x, kinds = rng.normal(size=(rows, numbers)), rng.integers([3, 40], size=(rows, 2))
    y = np.sin(x[:, 0]) * x[:, 1] + abs(x[:, 2]) + kinds[:, 0] / 2 + rng.normal(0, 0.3, rows)
    x[rng.random(rows) < 0.05, 3] = np.nan
    table = pd.DataFrame(x.round(3)).add_prefix("x")
    table[["line", "site"]] = np.char.add("k", kinds.astype(str))
    table = table.assign(y=y.round(3), grade=pd.qcut(y, 3, list("abc")))
    table.to_csv("t.csv", index=False)
    table[:100].to_csv("few.csv", index=False)
    hours = pd.date_range("2020-01-01", periods=rows, freq="h")
    wave = 3 * np.sin(np.arange(rows) * np.pi / 12) + y
    pd.DataFrame({"hour": hours, "y": wave.round(3)}).to_csv("series.csv", index=False)


def inputs_and_target():
    table = pd.read_csv("t.csv", dtype={"line": "category", "site": "category"})
    return table.drop(columns=["y", "grade"]), table["y"]


def boost():
    HistGradientBoostingRegressor().fit(*inputs_and_target())


def learn_in_blocks():
    (X, y), model = inputs_and_target(), melonnet.MLPRegressor()
    for first in range(0, len(X), 200):
        model.partial_fit(X[first : first + 200], y[first : first + 200])


def command(line):
    """False if it refuses the table."""
    words = [*line.split(), *["--force"] * ("--out" in line or "--report" in line)]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            run(words)
        except SystemExit as end:
            return not end.code
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tasks = {name: partial(command, line) for name, line in COMMANDS.items()}
    tasks |= {"partial_fit, 200 rows a call": learn_in_blocks}
    needed = ("fit", "fit classes")  # for their models
    tasks = {n: t for n, t in tasks.items() if n in needed or any(w in n for w in options.only)}
    for table in ["warming up", *options.tables]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_tables(*TABLES.get(table, (600, 4)))
            yardstick = min(timed(boost)[0] for _ in range(3))
            print(f"{table:30}{'seconds':>9}{'÷ boosting':>12}" if table in TABLES else table)
            for name, task in tasks.items():
                seconds, result = timed(task)
                if table in TABLES:
                    refused = "  refused" * (result is False)
                    print(
                        f"  {name:28}{seconds:9.2f}{seconds / yardstick:12.1f}{refused}", flush=True
                    )


if __name__ == "__main__":
    main()
