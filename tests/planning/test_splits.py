import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melonnet.model.records import Holdout
from melonnet.planning.splits import SplitKeys, make_splitter, sides

FOLDS, FIFTH = Holdout("folds", folds=5), Holdout("shared", fraction=0.2)
LATEST = Holdout("shared", fraction=0.2, ordered=True)


def assign(holdout, layout, seed=0):
    return make_splitter(holdout, layout, seed).assign(layout)


def hashed(values):
    return pd.util.hash_array(np.asarray(values))


@given(st.lists(st.integers(1, 60), min_size=2, max_size=5).filter(lambda sizes: max(sizes) >= 5))
def test_folds_share_each_class_evenly_and_spare_the_rare(sizes):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    folds = assign(FOLDS, SplitKeys(len(classes), classes))
    fewest = 5 if sorted(sizes)[-2] >= 5 else 2  # one class alone would judge nothing
    for label, size in enumerate(sizes):
        theirs = folds[classes == label]
        if size < fewest:
            assert (theirs == -1).all()
        else:
            assert np.ptp(np.bincount(theirs, minlength=5)) <= 1


@given(st.lists(st.integers(1, 30), min_size=5, max_size=40), st.integers(0, 99))
def test_groups_stay_whole_and_every_fold_gets_some(sizes, seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    folds = assign(FOLDS, SplitKeys(len(groups), groups=hashed(groups)), seed)
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
    assert set(folds) == set(range(5))


def test_the_groups_that_hold_a_rare_class_are_shared_out():
    groups = np.repeat(np.arange(50), 10)
    classes = ((groups < 5) & (np.arange(500) % 10 == 9)).astype(int)
    folds = assign(FOLDS, SplitKeys(500, classes, hashed(groups)))
    assert sorted(folds[classes == 1]) == [0, 1, 2, 3, 4]


def test_groups_that_the_sample_missed_stay_whole_and_take_their_share():
    groups = hashed(np.tile(np.arange(5000), 2))
    splitter = make_splitter(FIFTH, SplitKeys(100, groups=groups[:100]), 0, rows=10_000)
    first, second = (splitter.assign(SplitKeys(5000, groups=half)) for half in np.split(groups, 2))
    np.testing.assert_array_equal(first, second)
    assert (first == 0).mean() == pytest.approx(0.2, abs=0.02)


@given(st.integers(0, 99), st.integers(1, 7))
def test_the_latest_times_are_held_out_whole_in_any_order(seed, rows_a_day):
    times = np.random.default_rng(seed).permutation(np.repeat(np.arange(50.0), rows_a_day))
    times = np.r_[times, np.nan]
    np.testing.assert_array_equal(
        assign(LATEST, SplitKeys(len(times), times=times)) == 0, times >= 40
    )


def test_without_times_the_last_rows_are_the_latest():
    assert assign(LATEST, SplitKeys(10)).tolist() == [-1] * 8 + [0] * 2


def test_a_rolling_origin_never_learns_from_what_follows():
    rolling = Holdout("folds", folds=5, ordered=True)
    folds = assign(rolling, SplitKeys(100))
    for fold in range(5):
        train, held = (np.flatnonzero(np.isin(folds, side)) for side in sides(rolling, fold))
        assert (train[-1], held[0], held[-1]) == (
            49 + 10 * fold,
            50 + 10 * fold,
            min(69 + 10 * fold, 99),
        )
