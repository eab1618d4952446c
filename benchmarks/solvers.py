"""The full-batch solvers, beside those of another release: time, error and intervals' coverage.

    python benchmarks/solvers.py OTHER [--tables short long wide] [--only WORD ...] [--jobs N]

OTHER is a checkout of the other release. Each release runs the commands within one process of its
own, so starting Python and compiling aren't counted. The tables are generated, and the error and
coverage are of new rows. The older release takes minutes on the long and wide tables.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

# Rows, columns of numbers, and the spread of the noise.
TABLES = {
    "short": [(100, 4, 0.2), (400, 10, 0.7), (1000, 7, 0.2)],
    "long": [(60_000, 17, 0.3)],
    "wide": [(300, 120, 0.3)],
}
WARM_UPS = {"short": (150, 4, 0.01), "long": (1000, 4, 0.01), "wide": (150, 40, 0.3)}
TEN, ONE = "fit t.csv --hidden 10", "fit t.csv --hidden 6 --networks 1"
COMMANDS = {
    "short": [
        f"{TEN} --solver lm",
        f"{TEN} --solver bayes",
        "compare t.csv --hidden 4..8 --solver lm",
    ],
    "long": [f"{ONE} --solver {name}" for name in ("lm", "bayes", "anneal")],
    "wide": [f"{ONE} --solver {name}" for name in ("lm", "bayes", "anneal")],
}
NEW_ROWS = 4000


def write_tables(rows, numbers, noise):
    rng = np.random.default_rng(rows)
    x, line = rng.normal(size=(rows + NEW_ROWS, numbers)), rng.integers(3, size=rows + NEW_ROWS)
    y = np.sin(x[:, 0]) * x[:, 1] + abs(x[:, 2]) + x[:, 3] / 2 + line / 2
    table = pd.DataFrame(x.round(3)).add_prefix("x").assign(line=np.array(list("abc"))[line])
    table["y"] = (y + rng.normal(0, noise, len(y))).round(3)
    table[:rows].to_csv("t.csv", index=False)
    table[rows:].to_csv("new.csv", index=False)


def run(line):
    """Run a command in this process, and return its seconds."""
    from melonnet.cli import main

    started, said = time.perf_counter(), io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        try:
            main(line.split())
        except SystemExit as end:
            if end.code:
                raise RuntimeError(said.getvalue()) from None
    return time.perf_counter() - started


def measure(line, options):
    """Return the seconds, and for a fit, the error and the 90% intervals' coverage on new rows."""
    seconds = run(f"{line} --target y {options}")
    if not line.startswith("fit"):
        return seconds, np.nan, np.nan
    run("predict t.melon new.csv --interval 0.9 --out p.csv --force")
    predicted, y = pd.read_csv("p.csv"), pd.read_csv("new.csv")["y"]
    low, high = (predicted.filter(like=side).iloc[:, 0] for side in ("lower", "upper"))
    error = np.sqrt(((predicted["predicted_y"] - y) ** 2).mean())
    return seconds, error, ((low <= y) & (y <= high)).mean()


def serve():
    """Answer each line of standard input, a case, with a line of its measurements."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for case in sys.stdin:
            shape, line, options = json.loads(case)
            write_tables(*shape)
            print(json.dumps(measure(line, options)), flush=True)


@contextlib.contextmanager
def release(checkout):
    """Yield a function that measures a case in a process of that checkout's."""
    env = os.environ | {"PYTHONPATH": str(Path(checkout, "src").resolve())}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__, "--serve"], env=env, **pipes) as process:

        def ask(*case):
            print(json.dumps(case), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    options = f"--jobs {arguments.jobs}" if arguments.jobs else ""
    print(f"{'ours, other':58}{'seconds':>14}{'× other':>9}{'error':>14}{'covered':>12}")
    with release(Path(__file__).parents[1]) as ours, release(arguments.other) as other:
        for kind in arguments.tables:
            lines = [each for each in COMMANDS[kind] if any(w in each for w in arguments.only)]
            for ask in (ours, other):
                for line in lines:  # to compile and import
                    ask(WARM_UPS[kind], line, f"{options} --epochs 30")
            for shape in TABLES[kind]:
                for line in lines:
                    (a, b), errors, covered = zip(
                        *(ask(shape, line, options) for ask in (ours, other)), strict=True
                    )
                    name = f"{shape[0]:,} × {shape[1] + 1}: {line.replace(' t.csv', '')}"
                    print(
                        f"{name:58}{a:7.2f}{b:7.2f}{b / a:9.1f}",
                        "{:6.3f}{:7.3f}{:6.0%}{:6.0%}".format(*errors, *covered),
                        flush=True,
                    )


if __name__ == "__main__":
    serve() if "--serve" in sys.argv else main()
