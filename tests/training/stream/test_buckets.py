"""Rows dealt to disk come back whole, once each, in fair buckets and the right folds."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import RidgeCV

from melonnet.engine.loop import Stopping, train
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import gather
from melonnet.engine.solvers.ridge import Ridge
from melonnet.model.records import Holdout
from melonnet.planning.splits import SplitKeys, make_splitter
from melonnet.training.examples import InMemory
from melonnet.training.stream.buckets import OnDisk

HOLDOUTS = [
    Holdout("none"),
    Holdout("folds", folds=5),
    Holdout("shared", fraction=0.15),
    Holdout("shared", fraction=0.15, ordered=True),
]


def assigned(holdout, classes, block_rows, bucket_rows):
    """Rows whose input and weight are their position."""
    splitter = make_splitter(holdout, SplitKeys(len(classes), classes), 0)
    at = np.arange(len(classes), dtype=np.float32)
    blocks = [
        InMemory(at[part, None], classes[part, None].astype(np.float32), at[part], classes[part])
        for part in (slice(start, start + block_rows) for start in range(0, len(at), block_rows))
    ]
    layouts = [block.keys for block in blocks]
    folds = list(map(splitter.assign, layouts, np.cumsum([0, *map(splitter.counted, layouts)])))
    examples = OnDisk(holdout, Counter(np.concatenate(folds).tolist()), bucket_rows, seed=0)
    for block, theirs in zip(blocks, folds, strict=True):
        examples.add(block, theirs)
    return examples


def positions(rows):
    return gather(rows.blocks).X[:, 0].astype(int)


@given(st.sampled_from(HOLDOUTS), st.integers(50, 300), st.integers(7, 400), st.integers(5, 400))
def test_folds_divide_the_rows_as_they_do_in_memory(holdout, rows, block_rows, bucket_rows):
    classes = np.repeat([2, 0, 1], [2, 20, rows - 22])
    examples = assigned(holdout, classes, block_rows, bucket_rows)
    X, Y, weight, _ = gather(examples.everything().blocks)
    assert sorted(X[:, 0]) == list(range(rows))
    np.testing.assert_array_equal(Y[:, 0], classes[X[:, 0].astype(int)])
    np.testing.assert_array_equal(weight, X[:, 0])

    in_memory = make_splitter(holdout, SplitKeys(rows, classes), 0).assign(SplitKeys(rows, classes))
    for fold, split in enumerate(examples.splits(holdout, 0)):
        held = positions(split.held) if split.held else []
        assert sorted([*positions(split.train), *held]) == list(range(rows))
        assert rows - split.train.count == len(held) == (in_memory == fold).sum()
        assert 2 not in classes[held]  # too rare to spare
        if holdout.ordered:
            assert sorted(held) == list(range(rows - len(held), rows))


@pytest.mark.parametrize("holdout", HOLDOUTS[:3])
def test_every_bucket_and_sample_of_a_sorted_table_holds_each_class_in_proportion(holdout):
    examples = assigned(holdout, np.repeat([0, 1], [3000, 9000]), 700, 500)
    for block in [*examples.everything().blocks, *examples.sample(2000).blocks]:
        assert block.Y.mean() == pytest.approx(0.75, abs=0.03)


def test_ridge_on_buckets_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 8))
    y = 0.03 * X[:, :1] + rng.normal(size=(5000, 1))
    examples = OnDisk(HOLDOUTS[0], Counter({-1: len(X)}), 700, seed=0)
    examples.add(
        InMemory(X.astype(np.float32), y.astype(np.float32), np.empty(0), None), np.full(len(X), -1)
    )
    start = Network.zeros((8, 1), "identity", np.float32)
    ours = train(start, examples.everything(), Objective("squared_error"), Ridge(), Stopping(1))
    largest = np.linalg.norm(X - X.mean(axis=0), 2) ** 2
    theirs = RidgeCV(np.logspace(-10, 1, 45) * largest).fit(X, y.ravel())
    np.testing.assert_allclose(ours.network.params, [*theirs.coef_, theirs.intercept_], atol=1e-6)


def test_sampling_lets_go_of_each_bucket():
    X = np.zeros((50_000, 20), np.float32)
    examples = OnDisk(HOLDOUTS[0], Counter({-1: len(X)}), 1000, seed=0)
    examples.add(InMemory(X, X[:, :1], np.empty(0), None), np.full(len(X), -1))
    tracemalloc.start()
    examples.sample(500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5


def test_buckets_have_no_name_to_leave_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    examples = assigned(HOLDOUTS[1], np.arange(100) % 2, 30, 10)
    assert examples.everything().count == 100
    examples.close()
    assert not list(tmp_path.iterdir())
