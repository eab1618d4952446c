"""The parts of `forecast`, and its promise that no back-test sees a later value."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pretrain_forecaster import quantile_examples, train_quantiles

from melonnet.studies.forecasting.backtests import run_backtests
from melonnet.studies.forecasting.models.holidays import lunar_new_years
from melonnet.studies.forecasting.models.periods import find_periods
from melonnet.studies.forecasting.models.pretrained import (
    WEIGHTS_FILE,
    forecast_windows,
    last_hidden_layer,
)
from melonnet.studies.forecasting.models.seasons import seasonal_profile
from melonnet.studies.forecasting.panel import Column, Panel

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize(
    ("steps", "horizon", "period", "calendar"),
    [(120, 3, 4, [4]), (120, 40, 9, []), (700, 30, 24, [24, 168]), (1150, 340, 7, [7, 365.24])],
)
def test_no_back_test_depends_on_a_later_value(steps, horizon, period, calendar):
    t, turn = np.arange(steps + horizon), steps * 3 // 4
    planned, past = noise((2, 3, len(t)), 1)
    y = 50 + 5 * np.sin(2 * np.pi * t / period) + noise((3, len(t))) + 2 * planned
    y += 3 * np.roll(past, 1) - 30 * (t % 365 == 200)
    y[0, [30, turn - 1]], y[1, :20], y[2] = np.nan, np.nan, y[2] // 45
    origins = np.array([steps // 2, steps // 2 + 5, turn - 9, turn - 2, turn, turn + 5, steps])
    columns = [Column("planned", planned, np.full(3, 2)), Column("past", past, np.zeros(3, int))]
    days = 18_000 + t if period == 7 else None
    panel = Panel(y[:, :steps].copy(), horizon, calendar, columns, days)
    before = run_backtests(panel, origins).forecasts

    y[:, turn:] = 500 * np.sin(t[turn:] * np.pi / 5) - 0.5  # a new size, sign and season
    planned[:, turn + 2 :], past[:, turn:] = 9, 9
    after = run_backtests(replace(panel, values=y[:, :steps]), origins).forecasts
    np.testing.assert_allclose(after[:, :, :5], before[:, :, :5], rtol=1e-4, atol=1e-4)
    assert not np.allclose(after[:, :, 5], before[:, :, 5], rtol=0.1)


def test_a_window_is_forecast_alike_however_it_is_padded_or_accompanied():
    y = 100 + noise(40).cumsum() + 5 * np.sin(np.arange(40) * np.pi / 6)
    padded = np.array([np.append(np.full(300, np.nan), y), noise(340)])
    alone = forecast_windows(y[None], 12, 50, np.ones(1, bool))
    np.testing.assert_allclose(
        forecast_windows(padded, 12, 50, np.ones(2, bool))[:, :1], alone, 1e-4
    )


@pytest.mark.parametrize("period", [4, 12, 52.18])
def test_a_profile_finds_a_season_beside_a_trend_and_little_in_noise(period):
    t = np.arange(-300, 60)
    season, rest = 3 * np.cos(2 * np.pi * t / period), 0.1 * t[:300] + 0.3 * noise((20, 300))
    found = seasonal_profile(season[:300] + rest, period).over(0, 60)
    assert np.abs(found - season[300:]).mean() < 0.25
    assert np.abs(seasonal_profile(rest, period).effects).mean() < 0.03


@pytest.mark.parametrize(
    ("periods", "count"), [([], 300), ([9], 90), ([12], 48), ([24, 168], 1500)]
)
def test_seasons_are_found_without_a_calendar(periods, count):
    t = np.arange(count)
    seasons = sum((3 * (t % period < period / 3) for period in periods), 0.05 * t)
    paths = seasons + 0.3 * noise((20, count)).cumsum(axis=1)
    assert sum(find_periods(y[None], []) == periods for y in paths) >= 18


def test_lunar_new_years_are_as_in_the_calendar():
    known = ["2000-02-05", "2007-02-18", "2015-02-19", "2020-01-25", "2023-01-22", "2026-02-17"]
    dates = pd.to_datetime(known)
    assert list(lunar_new_years(dates.year.to_numpy(int)).astype("M8[D]").astype(str)) == known


def test_the_weights_are_small_enough_to_ship():
    assert WEIGHTS_FILE.stat().st_size < 3_000_000


@pytest.mark.slow
def test_pretraining_is_seeded_and_learns_quantiles():
    X, Y = quantile_examples(np.random.default_rng(0), 20_000)
    np.testing.assert_array_equal(X[:900], quantile_examples(np.random.default_rng(0), 900)[0])
    network = train_quantiles(np.random.default_rng(0), X, Y, [32], epochs=6)
    *hidden, (weights, biases) = network.layers
    outputs = last_hidden_layer(hidden, X.astype(np.float32)) @ weights + biases
    np.testing.assert_allclose(outputs[:50], network.net_inputs(X[:50]), atol=1e-3)
    below = (Y[..., None] <= outputs.reshape(*Y.shape, 3)).mean(axis=(0, 1))
    np.testing.assert_allclose(below, [0.5, 0.05, 0.95], atol=0.04)


def test_a_new_level_keeps_the_shape_of_the_week():
    t = np.arange(314)
    truth = np.array([100, 100, 110, 110, 130, 150, 60])[t % 7] * np.where(t < 290, 1, 3)
    for seed in range(3):
        y = truth[:300] * (1 + 0.02 * noise(300, seed))
        point = run_backtests(Panel(y[None], 14, [7])).forecasts[0, 0, -1]
        assert np.abs(point / truth[300:] - 1).mean() < 0.12


def test_three_values_in_a_line_go_on():
    point = run_backtests(Panel(np.array([[1.0, 2, 3]]), 3)).forecasts[0, 0, -1]
    np.testing.assert_allclose(point, [4, 5, 6])


@pytest.mark.parametrize(("period", "count"), [(4, 16), (12, 48), (24, 118)])
def test_a_season_with_no_noise_repeats(period, count):
    y = np.arange(count + period) % period + 1.0
    forecast = run_backtests(Panel(y[None, :count], period, [period])).forecasts[:, 0, -1]
    np.testing.assert_allclose(forecast, np.tile(y[count:], (3, 1)), atol=0.1)
