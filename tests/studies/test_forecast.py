import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from melonnet import DataWarning, MelonError, forecast
from melonnet.errors import Cancelled
from melonnet.studies.forecasting.filters import Filter
from melonnet.studies.forecasting.rolling import roll
from melonnet.studies.forecasting.seasons import find_seasons
from melonnet.studies.forecasting.series import Input, Series

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def mae(rows, truth):
    return np.abs(rows.iloc[:, -3].to_numpy() - truth).mean()


def test_a_filter_forecasts_as_its_recursion_would():
    r, a, b = noise(30), np.array([1, -0.5, 0, 0.2]), np.array([1, 0.4])
    origins = np.array([1, 10, 29])
    for origin, y_pred in zip(origins, Filter(a, b).forecast(r, origins, 6), strict=True):
        errors = np.append(lfilter(a, b, r[: origin + 1]), np.zeros(6))
        np.testing.assert_allclose(y_pred, lfilter(b, a, errors)[-6:])


def test_growth_and_a_season_are_carried_on_across_gaps():
    t = np.arange(108)
    truth = 100 * 1.02**t * (1 + 0.2 * np.sin(t * np.pi / 6)) * (1 + 0.01 * noise(108))
    months = pd.date_range("2010-01-31", periods=108, freq="ME")
    table = pd.DataFrame({"month": months, "sales": truth})[:96].drop([20, 21, 70])
    table.loc[50, "sales"] = -9999
    with pytest.warns(DataWarning) as notes:
        rows = forecast(table.sample(frac=1, random_state=0), "sales", horizon=12)
    assert ["-9999" in str(note.message) for note in notes] == [True, False]
    assert list(rows) == ["month", "predicted_sales", "lower_sales", "upper_sales"]
    assert list(rows["month"]) == list(months[96:])
    np.testing.assert_allclose(rows["predicted_sales"], truth[96:], rtol=0.04)
    assert pd.Series(truth[96:]).between(rows["lower_sales"], rows["upper_sales"]).mean() > 0.8
    assert rows.attrs["seasons"] == [12]
    assert rows.attrs["mae"]["forecast"] < 0.2 * rows.attrs["mae"]["last_season"]


def test_no_forecast_depends_on_a_later_value():
    t, turn = np.arange(120), 100
    y, x, z = 50 + 5 * np.sin(t * np.pi / 2) + noise(120), noise(123, 1), noise(123, 2)
    y += 2 * x[:120] + 3 * np.roll(z, 1)[:120]
    y[[30, turn - 2]] = np.nan

    def rolled(y, x, z):
        inputs = Input("known", x[:, None], False, 3), Input("past", z[:, None], False, 0)
        later = tuple(each._replace(values=each.values[20:]) for each in inputs)
        result = roll([Series(0, 0, y, inputs), Series(1, 20, 2 * y[20:], later)], [4], 3)
        pairs = zip(result.tracks, result.predicted, strict=True)
        return np.vstack(
            [y_pred[each.series.start + each.origins < turn] for each, y_pred in pairs]
        )

    before = rolled(y, x, z)
    y[turn:], x[turn + 3 :], z[turn:] = -noise(20, 3), 9, 9
    assert len(before) > 30
    np.testing.assert_array_equal(before, rolled(y, x, z))


def test_last_rows_give_future_inputs_and_other_columns_give_only_their_past():
    price, lead = noise(105), noise(107, 1)
    offer = np.where(noise(105, 2) > 0.8, "yes", None)
    truth = 50 - 4 * price + 6 * (offer == "yes") + 0.2 * noise(105, 3)
    table = pd.DataFrame({"price": price, "offer": offer, "y": truth})
    table.loc[100:, "y"] = np.nan
    rows = forecast(table, "y", horizon=5)
    assert mae(rows, truth[100:]) < 0.5
    assert rows.attrs["known_ahead"] == {"price": 5, "offer": 5}

    truth = 3 * lead[:105] + 0.2 * noise(105, 3)
    rows = forecast(pd.DataFrame({"lead": lead[2:102], "y": truth[:100]}), "y", horizon=3)
    assert mae(rows[:2], truth[100:102]) < 0.6
    first, _, third = (step["forecast"] for step in rows.attrs["by_step"])
    assert first < 0.5 < 1.5 < third  # two steps' warning, and no more


def test_the_networks_learn_what_no_linear_model_can():
    y = [0.3]
    while len(y) < 302:
        y.append(3.9 * y[-1] * (1 - y[-1]))
    rows = forecast(y[:300], horizon=2)
    assert list(rows["step"]) == [301, 302]
    assert mae(rows, y[300:]) < 0.05
    assert rows.attrs["shares"]["networks"] > 0.9


def test_a_random_walk_is_not_beaten_and_its_baseline_is_as_by_hand():
    y = noise(120).cumsum()
    with pytest.warns(DataWarning, match="did not beat repeating the last value"):
        rows = forecast(pd.Series(y, name="y"), horizon=4)
    assert rows.attrs["by_step"][1]["last_value"] == pytest.approx(abs(y[61:] - y[59:-2]).mean())
    assert (np.diff(rows["upper_y"] - rows["lower_y"]) > 0).all()


@pytest.mark.filterwarnings("ignore:In back-tests")
def test_each_group_goes_on_from_its_own_end_at_its_own_size():
    days, week = pd.date_range("2024-01-01", periods=77), np.tile([0, 0, 3, 4, 5, 9, 9], 11)
    parts = [
        pd.DataFrame({"day": days, "shop": shop, "y": size * week * (1 + 0.03 * noise(77))})[span]
        for shop, size, span in [
            ("b", 1, np.s_[:70]),
            ("a", 1000, np.s_[10:63]),
            ("c", 1, np.s_[:5]),
        ]
    ]
    with pytest.warns(DataWarning, match="left out: 'c'"):
        rows = forecast(pd.concat(parts), "y", horizon=7, group="shop")
    assert list(rows.columns[:2]) == ["day", "shop"]
    assert list(rows["day"]) == [*days[70:], *days[63:70]]
    np.testing.assert_allclose(rows["predicted_y"] / np.repeat([1, 1000], 7), week[:14], atol=0.5)
    assert rows["lower_y"].min() == 0


@pytest.mark.filterwarnings("ignore:In back-tests")
@pytest.mark.parametrize("slope", [0, -2])
def test_a_straight_line_goes_on_even_through_zero(slope):
    line = 41 + slope * np.arange(25.0)
    np.testing.assert_allclose(
        forecast(line[:20], horizon=5)["predicted_value"], line[20:], atol=0.2
    )


@pytest.mark.parametrize(
    ("periods", "count"), [([], 300), ([9], 90), ([12], 48), ([24, 168], 1500)]
)
def test_seasons_are_found_without_a_calendar(periods, count):
    t = np.arange(count)
    y = 0.05 * t + 0.3 * noise(count).cumsum()
    for period in periods:
        y += 3 * (t % period < period / 3)
    found = find_seasons([Series(None, 0, y)], [])
    assert found == periods


def test_a_lone_spike_is_not_learned_but_one_that_comes_round_is():
    truth = 50 + 5 * np.sin(np.arange(66) * np.pi / 6) + 0.3 * noise(66)
    with pytest.warns(DataWarning, match="lone value .* at 26"):
        rows = forecast(np.where(np.arange(60) == 25, 900, truth[:60]), horizon=6)
    assert mae(rows, truth[60:]) < 0.6
    truth[2::12] = 900
    assert len(Series(None, 0, truth[:30]).spikes()) == 0


def test_progress_can_cancel():
    def cancel(done, caption):
        raise Cancelled

    with pytest.raises(Cancelled):
        forecast(noise(40), horizon=2, progress=cancel)


DAYS = pd.date_range("2024-01-01", periods=40)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"y": noise(9)}, {}, "too short: 'y' has 9 values"),
        ({}, {"horizon": 30}, "allows is horizon=20"),
        ({}, {"horizon": 0}, "whole number of steps"),
        ({"y": ["a", "b"] * 20}, {}, "needs numbers"),
        ({"day": DAYS[[0, *range(39)]]}, {}, "'day' repeats: rows 1 and 2 are both at 2024-01-01"),
        ({"day": DAYS[:20].repeat(2), "shop": ["a", "b"] * 20}, {}, "give group='shop'"),
        ({"day": DAYS + pd.to_timedelta(noise(40) * 5, unit="h")}, {}, "'day' is irregular"),
        ({"day": [*DAYS[:39], pd.Timestamp("2204-02-09")]}, {}, "from 2024-02-08 to 2204-02-09"),
        ({"day": DAYS.where(DAYS.day != 12)}, {}, "Row 12 has no usable 'day'"),
        ({}, {"time": "y"}, "different columns"),
    ],
)
def test_a_refusal_names_its_cause(columns, options, cause):
    with pytest.raises(MelonError, match=cause):
        forecast(pd.DataFrame({"y": noise(40)} | columns), "y", **{"horizon": 3} | options)
