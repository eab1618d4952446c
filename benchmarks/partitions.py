"""Train on a sorted table three times the size of a worker's memory limit. Needs Linux.

    python benchmarks/partitions.py FOLDER [--workers 1 2] [--rows N] [--networks N] [--limit MB]

The table is written to FOLDER as Parquet files, unless it is already there. It is fitted in memory,
and then as a Dask frame on a fresh cluster of processes on loopback for each number of workers.
Every setting but the number of networks is the default. The error is on new rows.
"""

import argparse
import logging
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

COLUMNS, FILE_ROWS, NEW_ROWS, NOISE = 40, 100_000, 200_000, 0.2


def table(rows: int, seed: int) -> pd.DataFrame:
    """Ten columns matter, in ways that no straight line follows. The rest are noise."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, COLUMNS))
    x = X.T
    y = x[0] * x[1] + np.cos(2 * x[2]) + np.abs(x[3] - x[4]) + np.tanh(x[5] * x[6]) * x[7]
    y += np.sin(x[8] + x[9]) + NOISE * random.standard_normal(rows)
    return pd.DataFrame(X, copy=False).add_prefix("x").assign(y=y)


def write(folder: Path, rows: int) -> None:
    folder.mkdir(parents=True)
    whole = table(rows, 0)
    order = whole.y.to_numpy().argsort()
    for number, start in enumerate(range(0, rows, FILE_ROWS)):
        part = whole.iloc[order[start : start + FILE_ROWS]]
        part.to_parquet(folder / f"part-{number}.parquet", index=False)


def afresh(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 976.5625


def warm_up() -> None:
    """Load the compiled code, so that no run is timed with it."""
    from melonnet import MLPRegressor

    rows = table(200, 1)
    MLPRegressor(max_iter=1, n_networks=1).fit(rows.drop(columns="y"), rows.y)


def fit(rows: Any, networks: int) -> dict[str, Any]:
    from melonnet import MLPRegressor

    start = time.perf_counter()
    model = MLPRegressor(n_networks=networks).fit(rows.drop(columns="y"), rows.y)
    seconds, peak, new = time.perf_counter() - start, peak_megabytes(), table(NEW_ROWS, 1)
    return {
        "RMSE": float(np.sqrt(np.mean((model.predict(new) - new.y) ** 2))),
        "seconds": seconds,
        "client's peak MB": peak,
        "parameters": model.model_.main_member.network.params.size,
    }


def in_memory(folder: Path, networks: int) -> dict[str, Any]:
    warm_up()
    rows = pd.read_parquet(folder)
    return {"table MB": rows.memory_usage().sum() / 1e6} | fit(rows, networks)


def watch_worker() -> None:
    """Load the code that trains, and count the bytes that arrive from any other process."""
    from tornado.iostream import IOStream

    from melonnet.engine.loop import Stopping, train
    from melonnet.engine.network import Network
    from melonnet.engine.objective import Objective
    from melonnet.engine.rows import Rows
    from melonnet.engine.solvers.descent import Descent

    rows, start = Rows.of(np.eye(2), np.ones(2), "f4"), Network.zeros((2, 1), "silu", "f4")
    train(start, rows, Objective("squared_error"), Descent(True, 0.1, 2), Stopping(1))

    def read_from_fd(stream: Any, buffer: Any, original: Any = IOStream.read_from_fd) -> Any:
        count = original(stream, buffer)
        IOStream.received += count or 0
        return count

    IOStream.received, IOStream.read_from_fd = 0, read_from_fd


def received() -> int:
    from tornado.iostream import IOStream

    return IOStream.received


def on_cluster(folder: Path, networks: int, workers: int, limit: int) -> dict[str, Any]:
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    from melonnet.training.partitions.rounds import InRounds
    from melonnet.training.partitions.shuffled import RemoteRows

    in_rounds: dict[str, Any] = {}

    def run(executor: Any, jobs: Any, watcher: Any = None, original: Any = InRounds.run) -> Any:
        if not jobs or not isinstance(rows := jobs[0].rows, RemoteRows):
            return original(executor, jobs, watcher)
        before, start = sum(client.run(received).values()), time.perf_counter()
        results = original(executor, jobs, watcher)
        in_rounds["seconds in rounds"] = time.perf_counter() - start
        copies, rounds = rows.sizes.shape
        epochs = sum(result.history.epochs for result in results)
        sent = sum(client.run(received).values()) - before
        in_rounds["copies × rounds × epochs"] = f"{copies} × {rounds} × {epochs}"
        in_rounds["MB to workers in a round"] = sent / (rounds * epochs) / 1e6
        return results

    InRounds.run = run
    warm_up()
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, memory_limit=limit * 10**6, host="127.0.0.1",
            dashboard_address=None, silence_logs=logging.ERROR,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):  # fmt: skip
        client.run(watch_worker)
        processes = set(client.run(os.getpid).values())
        figures = fit(dd.read_parquet(folder), networks) | in_rounds
        figures["a worker's peak MB"] = max(client.run(peak_megabytes).values())
        figures["workers restarted"] = len(processes - set(client.run(os.getpid).values()))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, nargs="*", default=[0, 1, 2], help="0 is in memory")
    parser.add_argument("--rows", type=int, default=9_200_000)
    parser.add_argument("--networks", type=int, default=1)
    parser.add_argument("--limit", type=int, default=1000, help="a worker's megabytes")
    asked = parser.parse_args()
    if not asked.folder.exists():
        afresh(write, asked.folder, asked.rows)
    size = sum(file.stat().st_size for file in asked.folder.iterdir()) / 1e6
    print(f"{size:,.0f} MB of Parquet; the noise alone has an RMSE of {NOISE}.")
    for workers in asked.workers:
        if workers:
            figures = afresh(on_cluster, asked.folder, asked.networks, workers, asked.limit)
        else:
            figures = afresh(in_memory, asked.folder, asked.networks)
        print(f"\n{workers} worker(s) of {asked.limit} MB" if workers else "\nin memory")
        for name, figure in figures.items():
            print(f"  {name}: {figure:.6g}" if isinstance(figure, float) else f"  {name}: {figure}")


if __name__ == "__main__":
    main()
