"""Tables that stay on a real cluster, with so little room that a small one counts as long."""

import json
import os
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from melonnet import MLPClassifier, MLPRegressor, load
from melonnet.cli import main
from melonnet.errors import DataWarning, MelonError
from melonnet.training.partitions import shuffled
from melonnet.training.stream import blocks

dd = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.slow

ROWS = 3000
QUICK = {"hidden_layer_sizes": (16,), "max_iter": 3, "batch_size": 16, "n_networks": 1}
NETWORK = ("--target", "y", "--hidden", 16, "--batch-size", 16, "--networks", 1)
OPTIONS = (*NETWORK, "--epochs", 3)


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 400)
    monkeypatch.setattr(shuffled, "_FEWEST_ROUNDS", 4)


@pytest.fixture
def few_rounds(little_room, monkeypatch):
    """Halve Dask's tasks, for commands that fit many times."""
    monkeypatch.setattr(shuffled, "_FEWEST_ROUNDS", 2)


@pytest.fixture
def run(client, capsys):
    """Run a command on the cluster, and return the JSON that it prints, or else its notes."""

    def run(*arguments, local=False):
        address = () if local else ("--cluster", client.scheduler.address)
        with pytest.raises(SystemExit) as ending:
            main([*map(str, arguments), *address])
        printed = capsys.readouterr()
        if "--json" not in arguments:
            return printed.err
        assert not ending.value.code, printed.err
        return json.loads(printed.out)

    return run


def product():
    a, b = np.random.default_rng(0).normal(size=(2, ROWS)).round(4)
    return pd.DataFrame({"a": a, "b": b, "y": a * b}).sort_values("y", ignore_index=True)


def folder_of(frame, path, ending=".parquet"):
    path.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), 3), 9):
        part, file = frame.iloc[rows], path / f"part-{number}{ending}"
        part.to_csv(file, index=False) if ending == ".csv" else part.to_parquet(file)
    return path


def fitted(frame, estimator=MLPRegressor, **settings):
    parts = dd.from_pandas(frame, 3)
    return estimator(**QUICK | settings).fit(parts.drop(columns="y"), parts.y)


def leftovers(client):
    held = client.run(lambda dask_worker: len(dask_worker.data))
    return len(client.cluster.scheduler.tasks) + sum(held.values())


@pytest.mark.usefixtures("few_rounds")
def test_a_sorted_folder_is_learned_predicted_and_scored(run, tmp_path):
    frame = product().assign(y=lambda f: np.where(f.y > 0, "same", "other"))
    folder, model = folder_of(frame, tmp_path / "parts", ".csv"), tmp_path / "m.melon"
    frame.to_csv(tmp_path / "whole.csv", index=False)
    fit = ("--json", "--out", model, *OPTIONS)
    in_memory = run("fit", tmp_path / "whole.csv", *fit, local=True)
    ours = run("fit", folder, *fit)
    for fact in ("task", "classes", "rows", "columns", "chosen"):
        assert ours[fact] == in_memory[fact]
    accuracy = ours["test"]["scores"]["y"]["accuracy"]
    assert accuracy["value"] > 0.9 > 0.7 > accuracy["linear"]

    assert "Wrote 3,000 rows" in run("predict", model, folder, "--out", tmp_path / "said")
    predicted = pd.concat(pd.read_csv(tmp_path / "said" / f"part-{n}.csv") for n in (9, 10, 11))
    np.testing.assert_array_equal(predicted.predicted_y, load(model).predict(frame))
    scored = run("evaluate", model, folder / "part-*.csv", "--json")
    assert (
        scored["scores"]["y"]["accuracy"]["value"] == (predicted.predicted_y == predicted.y).mean()
    )
    assert scored["is_training_table"]


@pytest.mark.usefixtures("few_rounds")
def test_groups_and_time_are_honoured_across_files(run, tmp_path):
    frame = product().assign(patient=np.arange(ROWS) % 300, when=np.arange(ROWS)[::-1] + 0.5)
    folder, scored = folder_of(frame, tmp_path / "parts"), tmp_path / "scored.csv"
    fit = ("fit", folder, "--json", "--out", tmp_path / "m.melon", "--scored", scored, *NETWORK)
    brief = ("--epochs", 1, "--keep", "patient")
    result = run(*fit, *brief, "--group", "patient", "--time", "when")
    assert [test["split"] for test in (result["test"], *result["other_tests"])] == [
        "groups", "later", "random",
    ]  # fmt: skip
    assert set(pd.read_csv(scored).patient.value_counts()) == {10}
    # The latest rows are in the first file, and have the least targets, unlike any that trained.
    later = result["other_tests"][0]
    latest, earlier = frame.y[: later["rows"]], frame.y[later["rows"] :]
    assert later["scores"]["y"]["bias"]["constant"] == pytest.approx(earlier.mean() - latest.mean())


@pytest.mark.usefixtures("few_rounds")
def test_repeating_labels_are_found_as_they_are_in_memory(run, tmp_path):
    machine = np.random.default_rng(1).integers(100, size=ROWS)
    offsets = np.random.default_rng(2).normal(size=100)
    frame = product().assign(machine=[f"m{n}" for n in machine])
    frame["y"] = frame.a + offsets[machine]
    frame.to_csv(tmp_path / "whole.csv", index=False)
    fit = ("--json", "--out", tmp_path / "m.melon", *OPTIONS)
    in_memory = run("fit", tmp_path / "whole.csv", *fit, local=True)
    ours = run("fit", folder_of(frame, tmp_path / "parts"), *fit)
    assert ours["labels"] == in_memory["labels"] != []
    model = load(tmp_path / "m.melon")
    assert r2_score(frame.y, model.predict(frame)) > 0.9
    with pytest.warns(DataWarning, match="never seen"):
        for_new = model.predict(frame.assign(machine="new"))
    assert r2_score(frame.a + offsets.mean(), for_new) > 0.9


@pytest.mark.usefixtures("few_rounds")
def test_each_target_learns_from_every_row_that_has_it(run, tmp_path):
    whole = product().assign(z=lambda f: f.a - f.b)
    frame = whole.assign(y=whole.y.mask(whole.index % 3 == 0), z=whole.z.mask(whole.index < 1000))
    folder, model = folder_of(frame, tmp_path / "parts"), tmp_path / "m.melon"
    ours = run("fit", folder, "--json", "--out", model, *OPTIONS, "--target", "z")
    assert ours["rows"] == frame[["y", "z"]].notna().any(axis=1).sum()
    assert min(ours["test"]["rows_by_target"].values()) > 0
    predicted = np.asarray(load(model).predict(whole))
    assert min(r2_score(whole[["y", "z"]], predicted, multioutput="raw_values")) > 0.8
    scores = run("evaluate", model, folder, "--json")["scores"]
    for name, values in zip("yz", predicted.T, strict=True):
        errors = (frame[name] - values).abs()
        assert scores[name]["mae"]["value"] == pytest.approx(errors.mean(), rel=1e-4)


def test_a_file_that_differs_is_named_in_the_words_of_the_command_line(run, tmp_path):
    folder = folder_of(product(), tmp_path / "parts")
    product()[:50].assign(b="word").to_parquet(folder / "part-10.parquet")
    error = run("fit", folder, "--out", tmp_path / "m.melon", *OPTIONS)
    assert "part-10.parquet, 'b' holds text" in error
    (folder / "part-10.parquet").write_text("a,b,y\n" + "1,2,3\n" * 50 + "1,oops,3\n")
    error = run("fit", folder, "--out", tmp_path / "m.melon", *OPTIONS)
    assert "part-10.parquet" in error
    assert "--categorical" in error


def test_a_dask_frame_has_the_statistics_of_the_whole_table(client):
    frame = product().assign(kind=np.where(np.arange(ROWS) < 900, "early", "late"))
    frame.loc[1717, "a"] = frame.loc[2020, "y"] = -9999
    with pytest.warns(DataWarning, match="Left out 1 row.*-9999 is taken for a code"):
        ours = fitted(frame)
    with pytest.warns(DataWarning):
        theirs = MLPRegressor(**QUICK).fit(frame.drop(columns="y"), frame.y).model_
    (a, _, kind), (their_a, _, their_kind) = ours.model_.encoder.columns, theirs.encoder.columns
    assert (a.gaps, a.least, a.most, a.missing) == (1, their_a.least, their_a.most, (-9999,))
    assert (a.scale, kind) == (pytest.approx(their_a.scale), their_kind)
    np.testing.assert_allclose(ours.model_.target.scales, theirs.target.scales)
    assert ours.history_.validation.notna().sum() == 3

    parts, answered = dd.from_pandas(frame, 4), frame[frame.y != -9999]
    assert ours.score(parts, parts.y) == pytest.approx(r2_score(answered.y, ours.predict(answered)))
    assert ours.score(parts, parts.y) > 0.8
    lower, upper = ours.predict_interval(parts)
    predicted = parts.assign(predicted=ours.predict(parts), lower=lower, upper=upper).compute()
    np.testing.assert_allclose(predicted.predicted, ours.predict(frame), atol=1e-5)
    assert predicted.y.between(predicted.lower, predicted.upper).mean() == pytest.approx(
        0.9, abs=0.04
    )


def test_weights_count_over_the_table_and_not_within_partitions(client):
    frame = product().assign(y=np.where(np.arange(ROWS) < 1000, "few", "many"), a=0.0, b=0.0)
    parts = dd.from_pandas(frame.assign(weight=np.where(frame.y == "few", 8.0, 1.0)), 3)
    X, model = parts[["a", "b"]], MLPClassifier(**QUICK, early_stopping=False)
    model.fit(X, parts.y, sample_weight=parts.weight)
    assert model.predict_proba(X)["few"].mean().compute() == pytest.approx(0.8, abs=0.05)
    assert model.score(X, parts.y, parts.weight) == pytest.approx(0.8)


def test_what_cannot_work_on_partitions_is_refused(client):
    with pytest.raises(MelonError, match="solver='lbfgs' needs all the rows on one machine"):
        fitted(product(), solver="lbfgs", batch_size="auto")
    with pytest.raises(MelonError, match="y must be a Dask Series"):
        MLPRegressor().fit(dd.from_pandas(product(), 3), product().y)


def test_the_shuffle_keeps_every_row_once_and_orders_them_by_key(client):
    from melonnet.parallel.partitions import Workers

    records = np.zeros(600, [("key", "u8"), ("row", "i4", 3)])
    records["key"], records["row"] = pd.util.hash_array(np.arange(600)), np.arange(600)[:, None]
    with closing(Workers(client)) as workers:
        assigned = workers.blocks(np.split(records, 3)).shuffled(records.dtype, 4)
        parts = list(workers.blocks(assigned))
    np.testing.assert_array_equal(np.sort(np.concatenate(parts)), np.sort(records))
    for part in parts:
        np.testing.assert_array_equal(part["key"], np.sort(part["key"]))
        assert part["row"].mean() == pytest.approx(300, abs=50)


def test_an_interrupt_leaves_nothing_on_the_cluster(client, eventually, monkeypatch):
    from melonnet.parallel.partitions import Workers

    def interrupted(workers, future, poll):
        assert eventually(lambda: leftovers(client) > 20)
        raise KeyboardInterrupt

    monkeypatch.setattr(Workers, "result", interrupted)
    with pytest.raises(KeyboardInterrupt) as held:  # whose traceback holds every future
        fitted(product(), n_networks=2)
    assert eventually(lambda: leftovers(client) == 0)
    del held


def test_two_workers_one_worker_and_a_killed_one_give_the_same_model(client, eventually):
    def die_in_the_second_epoch():
        from melonnet.engine.solvers.descent import MiniBatchEpochs

        def advance(self, original=MiniBatchEpochs.advance):
            return os._exit(1) if self.state.epochs else original(self)

        MiniBatchEpochs.advance = advance

    frame = product()
    two = fitted(frame, n_networks=2)
    victim = min(client.nthreads())
    client.run(die_in_the_second_epoch, workers=[victim])
    killed = fitted(frame, n_networks=2)
    assert victim not in client.nthreads()
    assert eventually(lambda: len(client.nthreads()) == 2)
    client.cluster.scale(1)
    assert eventually(lambda: len(client.nthreads()) == 1)
    one = fitted(frame, n_networks=2)
    for other in (killed, one):
        np.testing.assert_array_equal(other.predict(frame), two.predict(frame))
        pd.testing.assert_frame_equal(other.history_, two.history_)
    assert eventually(lambda: leftovers(client) == 0)
