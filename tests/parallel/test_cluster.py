"""Training on other processes: a real Dask cluster on loopback, and joblib's own workers."""

import os
import socket
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor
from melonnet.cli import main
from melonnet.errors import MelonError
from melonnet.parallel.connecting import open_cluster

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

QUICK = {"hidden_layer_sizes": (8,), "max_iter": 2}


def table(rows, columns=3):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    return X, X[:, 0] * X[:, 1]


def assert_same_model(first, second, X):
    np.testing.assert_array_equal(first.predict(X), second.predict(X))
    pd.testing.assert_frame_equal(first.history_, second.history_)


def arrays_on_workers(client):
    def count():
        from melonnet.parallel.cluster import _received

        return len(_received)

    return sum(client.run(count).values())


def test_the_default_model_equals_the_local_one_and_workers_compile_nothing(client):
    def watch_compiler(dask_worker):
        from numba.core import event

        dask_worker.compiler = event.RecordingListener()
        event.register("numba:compile", dask_worker.compiler)

    X, y = table(60)
    local = MLPRegressor().fit(X, y)
    client.run(watch_compiler)
    with joblib.parallel_config(backend="dask"):
        remote = MLPRegressor().fit(X, y)
    assert_same_model(remote, local, X)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert not any(client.run(lambda dask_worker: len(dask_worker.compiler.buffer)).values())
    assert arrays_on_workers(client) == 0


def test_each_worker_is_sent_the_table_once(client, monkeypatch):
    def count_bytes_read():
        from tornado.iostream import IOStream

        def read_from_fd(stream, buffer, original=IOStream.read_from_fd):
            count = original(stream, buffer)
            IOStream.bytes_read += count or 0
            return count

        IOStream.bytes_read, IOStream.read_from_fd = 0, read_from_fd

    monkeypatch.setattr("melonnet.parallel.cluster._PIECE_BYTES", 300_000)
    X, y = table(10_000, 100)
    settings = QUICK | {"n_networks": 8, "preprocess": "standard"}
    client.run(count_bytes_read)
    with joblib.parallel_config(backend="dask"):
        remote = MLPRegressor(**settings).fit(X, y)
    received = client.run(lambda: sys.modules["tornado.iostream"].IOStream.bytes_read)
    assert len(received) == 2
    assert all(1 <= size / (X.size * 4) < 1.3 for size in received.values())
    assert_same_model(remote, MLPRegressor(**settings).fit(X, y), X)


def test_the_command_line_saves_the_same_file(client, tmp_path):
    X, y = table(600)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "t.csv", index=False)

    def saved(*options):
        common = ["--target", "y", "--epochs", "2", "--hidden", "8"]
        with pytest.raises(SystemExit, match="0"):
            main(["fit", str(tmp_path / "t.csv"), *common, *options])
        return (tmp_path / "m.melon").read_bytes()

    def executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before, out = executed(), ("--out", str(tmp_path / "m.melon"))
    assert saved(*out, "--cluster", client.scheduler.address) == saved(*out)
    assert executed() > before


def test_a_fit_within_an_outer_search_stays_on_its_worker(client):
    X, y = table(200)
    fits = [joblib.delayed(MLPRegressor(**QUICK, random_state=n).fit)(X, y) for n in (0, 1)]
    with joblib.parallel_config(backend="dask"):
        remote = joblib.Parallel()(fits)
    assert_same_model(remote[1], MLPRegressor(**QUICK, random_state=1).fit(X, y), X)


def test_a_client_that_vanishes_leaves_no_rows_behind(client, eventually):
    from melonnet.parallel.cluster import Cluster

    with distributed.Client(client.scheduler.address, set_as_default=False) as other:
        rows = np.arange(1000.0)
        assert list(Cluster(other, {}).map(np.sum, [rows], [rows])) == [(0, 499_500)]
        assert arrays_on_workers(client) == 2
    assert eventually(lambda: arrays_on_workers(client) == 0)


def test_the_model_survives_a_worker_killed_part_way(client):
    def die_in_second_epoch():
        from melonnet.engine.loop import Observer

        Observer.see = lambda self, epoch, *_: epoch > 1 and os._exit(1)

    X, y = table(2000)
    settings = {"hidden_layer_sizes": (8,), "max_iter": 6, "n_iter_no_change": 1}
    processes = client.run(os.getpid)
    victim = min(processes)
    client.run(die_in_second_epoch, workers=[victim])
    with joblib.parallel_config(backend="dask"):
        remote = MLPRegressor(**settings).fit(X, y)
    assert victim not in client.nthreads()
    assert_same_model(remote, MLPRegressor(**settings).fit(X, y), X)


def test_loky_gives_the_same_model_from_rows_that_it_maps_read_only():
    def compiled_versions():
        from melonnet.engine.solvers.epochs import run_batches

        # A worker that was given no network has compiled nothing.
        return set(map(str, getattr(run_batches["float32"], "signatures", ())))

    X, y = table(2000)
    local = MLPRegressor(**QUICK).fit(X, y)
    with joblib.parallel_config(backend="loky", n_jobs=2, max_nbytes=1000):
        remote = MLPRegressor(**QUICK).fit(X, y)
        theirs = joblib.Parallel()(joblib.delayed(compiled_versions)() for _ in range(8))
    assert_same_model(remote, local, X)
    assert set.union(*theirs) == compiled_versions() != set()


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_that_does_not_answer_is_named(listens, monkeypatch):
    monkeypatch.setattr("melonnet.parallel.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(MelonError, match=address), open_cluster(address):
            pass


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MelonError, match=r"dask\[distributed\]"), open_cluster("unused"):
        pass
