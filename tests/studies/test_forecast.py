"""`forecast` on whole tables, as a planner would use it."""

import warnings

import numpy as np
import pandas as pd
import pytest

import melonnet
from melonnet import MelonError
from melonnet.errors import Cancelled

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SEEDS = range(8)


def forecast(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", melonnet.DataWarning)
        return melonnet.forecast(*arguments, **options)


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def dated(values, freq, start="2018-01-01", **columns):
    times = pd.date_range(start, periods=len(values), freq=freq)
    return pd.DataFrame({"time": times, **columns, "y": values})


def bounds(rows):
    """The forecasts, and their lower and upper bounds."""
    return rows.iloc[:, -3:].to_numpy().T


def mae(rows, truth):
    return np.abs(bounds(rows)[0] - truth).mean()


def covered(rows, truth):
    _, lower, upper = bounds(rows)
    return (lower <= truth) & (truth <= upper)


def notes(rows):
    return " ".join(rows.attrs["notes"])


def planned(table, horizon):
    """The table with its last targets blank, and those targets."""
    return table.assign(y=table["y"][:-horizon]), table["y"][-horizon:].to_numpy()


# Ordinary series


def test_growth_and_a_season_are_carried_on_across_gaps():
    t = np.arange(108)
    truth = 100 * 1.02**t * (1 + 0.2 * np.sin(t * np.pi / 6)) * (1 + 0.01 * noise(108))
    months = pd.date_range("2010-01-31", periods=108, freq="ME")
    table = pd.DataFrame({"month": months, "sales": truth})[:96].drop([20, 21, 70])
    table.loc[50, "sales"] = -9999
    with pytest.warns(melonnet.DataWarning) as said:
        rows = melonnet.forecast(table.sample(frac=1, random_state=0), "sales", horizon=12)
    assert ["-9999" in str(note.message) for note in said] == [True, False]
    assert list(rows) == ["month", "predicted_sales", "lower_sales", "upper_sales"]
    assert list(rows["month"]) == list(months[96:])
    np.testing.assert_allclose(rows["predicted_sales"], truth[96:], rtol=0.04)
    assert covered(rows, truth[96:]).mean() > 0.8
    assert rows.attrs["seasons"] == [12]
    assert rows.attrs["mae"]["forecast"] < 0.2 * rows.attrs["mae"]["last_season"]
    documented = "step seasons mae by_step beats_baselines verdict known_ahead shares notes"
    assert set(documented.split()) <= set(rows.attrs)


def test_the_baselines_are_as_by_hand():
    y = noise(20).cumsum()
    first = forecast(dated(y, "QS"), horizon=4).attrs["by_step"][0]
    assert first["tests"] == 10
    assert first["last_value"] == pytest.approx(abs(y[10:] - y[9:-1]).mean())
    assert first["last_season"] == pytest.approx(abs(y[10:] - y[6:-4]).mean())
    assert first["mean"] == pytest.approx(
        np.mean([abs(y[n] - y[:n].mean()) for n in range(10, 20)])
    )


@pytest.mark.parametrize("horizon", [4, 100])
def test_a_random_walk_is_seldom_beaten_and_its_interval_is_as_in_theory(horizon):
    found = [forecast(noise(400, seed).cumsum(), horizon=horizon) for seed in SEEDS]
    assert sum(rows.attrs["beats_baselines"] for rows in found) <= 1
    widths = np.median([bounds(rows)[2] - bounds(rows)[1] for rows in found], axis=0)
    np.testing.assert_allclose(widths, 3.29 * np.sqrt(np.arange(1, horizon + 1)), rtol=0.35)


def test_the_tables_own_network_learns_what_no_linear_model_can():
    y = [0.3]
    while len(y) < 302:
        y.append(3.9 * y[-1] * (1 - y[-1]))
    rows = forecast(y[:300], horizon=2)
    assert list(rows["step"]) == [301, 302]
    assert mae(rows, y[300:]) < 0.05
    assert rows.attrs["shares"]["own_series"] > 0.9


@pytest.mark.parametrize("slope", [0, -2])
def test_a_straight_line_goes_on(slope):
    line = 21 + slope * np.arange(25.0)
    np.testing.assert_allclose(bounds(forecast(line[:20], horizon=5))[0], line[20:], atol=0.2)


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_the_unit_does_not_matter(scale):
    y = 50 + 5 * np.sin(np.arange(90) * np.pi / 6) + noise(90)
    plain, scaled = (bounds(forecast(dated(y * each, "MS"), horizon=6)) for each in (1, scale))
    np.testing.assert_allclose(scaled / scale, plain, rtol=1e-3)


def test_a_lone_spike_is_not_learned_but_one_that_comes_round_is():
    truth = 50 + 5 * np.sin(np.arange(66) * np.pi / 6) + 0.3 * noise(66)
    rows = forecast(np.where(np.arange(60) == 25, 900, truth[:60]), horizon=6)
    assert "isn't learned from: at 26" in notes(rows)
    assert mae(rows, truth[60:]) < 0.6
    truth[2::12] = 900
    assert bounds(forecast(dated(truth[:60], "MS"), horizon=6))[0, 2] > 800


@pytest.mark.parametrize("at", [[18, 43], [12, 27, 48]])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_huge_spikes_are_not_learned(at, seed):
    y = 100 + 5 * noise(60, seed)
    y[at] = 1e6
    rows = forecast(dated(y, "MS"), horizon=12)
    assert "isn't learned from" in notes(rows)
    assert (np.abs(bounds(rows) - 100) < 45).all()


def test_two_spikes_a_year_apart_are_a_season():
    y = 100 + 5 * noise(30)
    y[[11, 23]] = 900
    rows = forecast(dated(y, "MS"), horizon=6)
    assert "isn't learned from" not in notes(rows)
    assert bounds(rows)[0, 5] > 500


@pytest.mark.parametrize("y", [[3, 4, 6], [2, 3, 3, 5, 6, 6, 8, 9, 12, 13, 15], [18, 15, 13, 10]])
def test_small_whole_numbers_that_move_steadily_are_forecast_as_larger_ones_are(y):
    small, large = (bounds(forecast(dated(np.multiply(y, k), "YS"), horizon=3)) for k in (1, 100))
    np.testing.assert_allclose(small[0], large[0] / 100, rtol=1e-3)
    assert (np.diff([y[-1], *small[0]]) * (y[-1] - y[0]) > 0).all()
    assert (small[1:] % 1 == 0).all()


def test_a_frame_is_read_with_the_options_that_apply_to_it():
    table = pd.DataFrame({"day": ["01/02/2024", "02/02/2024", "03/02/2024"], "y": [1.5, 2.5, 2.0]})
    by_day = forecast(table, horizon=1, day_first=True, sheet="a")
    assert by_day.day[0] == pd.Timestamp("2024-02-04")
    assert "sheet has no effect" in notes(by_day)
    assert forecast(table, horizon=1, day_first=False).day[0] == pd.Timestamp("2024-04-02")


def test_a_falling_amount_stops_at_zero():
    point, lower, _ = bounds(
        forecast(dated(490 - 20 * np.arange(24) + noise(24), "MS"), horizon=12)
    )
    assert 0 <= lower.min() < 1
    assert point[-1] < 15


def test_a_season_outlasts_a_collapse():
    season = 80 + 20 * np.sin(np.arange(84) * np.pi / 6)
    errors, widths = [], []
    for seed in SEEDS:
        y = (season + 2 * noise(84, seed))[:72]
        y[38 + 2 * seed :][:5] *= 0.1
        rows = forecast(dated(y, "MS"), horizon=12)
        assert rows.attrs["seasons"] == [12]
        errors.append(mae(rows, season[72:]))
        widths.append(np.mean(bounds(rows)[2] - bounds(rows)[1]))
    assert np.mean(errors) < 4  # with no season it would be 13
    assert np.mean(widths) < 60


@pytest.mark.parametrize("seed", range(3))
def test_a_last_value_that_jumps_may_be_a_new_level_or_not(seed):
    point, lower, upper = bounds(forecast(dated([*(50 + noise(71, seed)), 90], "MS"), horizon=6))
    assert (lower <= 50).all()
    assert (upper >= 88).all()
    assert (point > 60).all()


def test_a_sparse_series_that_ends_on_a_sale_may_still_sell_nothing():
    for seed in SEEDS:
        y = [*np.random.default_rng(seed).poisson(0.2, 59), 3]
        assert (bounds(forecast(dated(y, "MS"), horizon=6))[1] == 0).all()


def test_a_closed_day_is_zero_with_no_width():
    days = np.arange(140)
    y = np.where(days % 7 == 6, 0, 200 + 20 * noise(140))
    rows = forecast(dated(y, "D"), horizon=14)
    is_sunday = (rows["time"].dt.day_of_week == 6).to_numpy()
    assert not bounds(rows)[:, is_sunday].any()
    assert bounds(rows)[1, ~is_sunday].min() > 100


@pytest.mark.parametrize("values", [[3, 5, 4], [10, 12, 15, 13, 17, 16]])
def test_a_very_short_series_is_forecast_with_no_claim(values):
    rows = forecast(dated(values, "W"), horizon=8)
    point, lower, upper = bounds(rows)
    assert (upper - lower > 0.4 * np.ptp(values)).all()
    assert (abs(point - values[-1]) < 2 * np.ptp(values)).all()
    assert "too short to back-test" in rows.attrs["verdict"]
    assert (rows.attrs["beats_baselines"], rows.attrs["mae"]["forecast"]) == (False, None)


def test_fourteen_years_are_forecast_and_mostly_covered():
    paths = [100 + (3 + 5 * noise(20, seed)).cumsum() for seed in range(20)]
    hits = [covered(forecast(dated(y[:14], "YS"), horizon=6), y[14:]) for y in paths]
    assert np.mean(hits) > 0.8


@pytest.mark.parametrize("holiday", ["date", "weekday", "lunar", "once"])
def test_days_that_were_unusual_in_earlier_years_are_expected_again(holiday):
    dates = {
        "date": ["2021-12-25", "2022-12-25", "2023-12-25", "2024-12-25"],
        "weekday": ["2021-11-25", "2022-11-24", "2023-11-23", "2024-11-28"],
        "lunar": ["2021-02-12", "2022-02-01", "2023-01-22", "2024-02-10"],
        "once": ["2023-06-12", "2024-06-12"],
    }[holiday]
    days = pd.date_range(end=pd.Timestamp(dates[-1]) + pd.Timedelta(days=7), periods=1200)
    y = (100 - 30 * (days.day_of_week > 4).astype(float)) * (1 + 0.03 * noise(1200))
    y[days.isin(pd.to_datetime(dates[: -1 if holiday == "once" else None]))] *= 0.4
    rows = forecast(pd.Series(y, days)[:-14], horizon=14)
    np.testing.assert_allclose(bounds(rows)[0], y[-14:], rtol=0.15)


def test_a_holiday_on_a_date_does_not_spread_to_the_weekday_that_it_fell_on():
    days = pd.date_range("2021-01-01", "2023-12-28")  # the fourth Sunday was shut in both years
    y = 100 + 3 * noise(len(days))
    y[(days.month == 12) & days.day.isin([25, 26])] = 0
    rows = forecast(pd.Series(y, days)[:-7], horizon=7)
    np.testing.assert_allclose(bounds(rows)[0], y[-7:], atol=15)


@pytest.mark.parametrize("start", [80, 120])
def test_a_percentage_passes_100_only_if_it_has(start):
    cells = [f"{each:.1f}%" for each in start + np.arange(40) / 2 + 0.1 * noise(40)]
    highest = bounds(forecast(dated(cells, "W"), horizon=12)).max()
    assert highest == 1 if start < 100 else highest > 1.4


def test_a_first_column_of_years_is_not_the_target():
    rows = forecast(pd.DataFrame({"year": range(2020, 2025), "y": [3, 5, 4, 6, 8]}), horizon=1)
    assert (rows["year"].item(), rows.attrs["target"]) == (2025, "y")


# Other columns


def test_last_rows_give_future_inputs_and_other_columns_give_only_their_past():
    price, lead = noise(105), noise(107, 1)
    offer = np.where(noise(105, 2) > 0.8, "yes", None)
    y = 50 - 4 * price + 6 * (offer == "yes") + 0.2 * noise(105, 3)
    table, truth = planned(pd.DataFrame({"price": price, "offer": offer, "y": y}), 5)
    rows = forecast(table, "y", horizon=5)
    assert mae(rows, truth) < 0.5
    assert rows.attrs["known_ahead"] == {"price": 5, "offer": 5}

    truth = 3 * lead[:105] + 0.2 * noise(105, 3)
    rows = forecast(pd.DataFrame({"lead": lead[2:102], "y": truth[:100]}), "y", horizon=3)
    assert mae(rows[:2], truth[100:102]) < 0.6
    first, _, third = (step["forecast"] for step in rows.attrs["by_step"])
    assert first < 0.5 < 1.5 < third  # two steps' warning, and no more


def test_intervals_widen_where_the_plan_ends():
    price = noise(130)
    y = 100 - 10 * price + noise(130, 1)
    table, truth = planned(dated(y, "W", price=price), 30)
    rows = forecast(table[:104], "y", horizon=30)
    _, lower, upper = bounds(rows)
    assert (upper - lower)[:4].max() < 10
    np.testing.assert_allclose((upper - lower)[6:], 33, rtol=0.25)  # 3.29 deviations of 10
    assert covered(rows, truth).mean() > 0.75


def solar(seed):
    hours = np.arange(24 * 31)
    clouds = np.random.default_rng(seed).uniform(0.4, 1, 31).repeat(24)
    sunshine = np.sin((hours % 24 - 6) * np.pi / 12).clip(0).round(6) * clouds
    return dated(30 * sunshine * (1 + 0.05 * noise(len(hours), seed)), "h", sunshine=sunshine)


def test_a_column_is_used_only_if_it_helps():
    errors = []
    for table in map(solar, range(3)):
        future, truth = planned(table, 24)
        alone = forecast(future, "y", horizon=24, drop="sunshine")
        assert alone.attrs["known_ahead"] == {}
        past, known = (forecast(each, "y", horizon=24) for each in (table[:-24], future))
        assert known.attrs["used_columns"] == ["sunshine"]
        assert not bounds(past)[:, truth == 0].any()  # at night
        assert past.attrs["seasons"] == [24]
        errors.append([mae(rows, truth) for rows in (alone, past, known)])
    alone, past, known = np.mean(errors, axis=0)
    assert past < 1.05 * alone
    assert known < 0.5 * alone


def test_columns_of_noise_are_seldom_used():
    def used(seed):
        table = dated(noise(106, seed).cumsum(), "W", a=noise(106, seed + 50), b=noise(106, 99))
        return forecast(planned(table, 6)[0], "y", horizon=6).attrs["used_columns"]

    assert sum(len(used(seed)) for seed in SEEDS) <= 2


@pytest.mark.parametrize(
    ("past", "plan", "said"),
    [([5.0], 6, "ignored"), ([5.0, 5.5], 50, "outside their past range"), ([5.0, 5.5], 5.2, "")],
)
def test_a_plan_unlike_the_past_is_pointed_out(past, plan, said):
    price = np.append(np.random.default_rng(0).choice(past, 60), [plan] * 4)
    table, _ = planned(dated(200 - 20 * price + noise(64), "W", price=price), 4)
    rows = forecast(table, "y", horizon=4)
    assert said in notes(rows) if said else not notes(rows)
    assert bounds(rows)[0].min() > 70


@pytest.mark.slow
def test_promotions_are_covered_and_a_holiday_acts_in_proportion():
    hits, ratios = [], []
    for seed in range(16):
        is_on = np.random.default_rng(seed).random(160) < 0.15
        is_on[[-7, -4, -2]] = True
        usual, scatter = 100 * 1.01 ** np.arange(160), 1 + 0.06 * noise(160, seed)
        lift = np.where(is_on, 1.8 if seed % 2 else 0.5, 1)
        table, truth = planned(dated(usual * lift * scatter, "W", event=is_on * 1), 8)
        rows = forecast(table, "y", horizon=8)
        hits += list(covered(rows, truth)[is_on[-8:]])
        ratios += list((bounds(rows)[0] / (usual * lift)[-8:])[is_on[-8:]])
    assert np.mean(hits) >= 0.85
    np.testing.assert_allclose(ratios, 1, atol=0.12)


# Groups


def sales_export(seed=0):
    """Two years of weeks, with no row where nothing was sold."""
    rng, rates = np.random.default_rng(seed), {"busy": 300, "steady": 40, "slow": 0.3, "new": 1}
    table = pd.concat(dated(rng.poisson(r, 104), "W", product=name) for name, r in rates.items())
    is_lost = (table["product"] == "busy") & (table.index == 50)
    is_unborn = (table["product"] == "new") & (table.index < 80)
    is_quiet = (table["product"] == "slow") & (table.index > 98)
    return table[(table["y"] > 0) & ~is_lost & ~is_unborn & ~is_quiet]


@pytest.mark.parametrize("seed", range(3))
def test_a_week_with_no_row_sold_nothing_unless_the_product_is_busy(seed):
    table = sales_export(seed)
    rows = forecast(table, "y", horizon=8, group="product")
    assert (
        rows.groupby("product")["time"].min() == table["time"].max() + pd.Timedelta(days=7)
    ).all()
    means = rows.groupby("product")["predicted_y"].mean()
    assert means["busy"] == pytest.approx(300, rel=0.05)
    assert 0 < means["slow"] < 0.6
    assert 0.5 < means["new"] < 1.7  # nothing is made of the weeks before its first sale
    assert "are taken for zero" in notes(rows)
    assert "1 step has no value" in notes(rows)


def test_the_user_can_say_what_an_absent_row_means():
    table = sales_export()
    as_gaps = forecast(table, "y", horizon=8, group="product", absent="gap")
    assert 0.9 < as_gaps.query("product == 'slow'")["predicted_y"].mean() < 3
    assert "no value" not in notes(forecast(table, "y", horizon=8, group="product", absent="zero"))
    table.iloc[0, -1] = 0  # once a zero is written, an absent row must mean something else
    assert "taken for zero" not in notes(forecast(table, "y", horizon=8, group="product"))


def test_a_busy_product_whose_rows_stop_has_ended_if_the_table_leaves_out_zeros():
    table = sales_export().query("product != 'steady' or index < 70")
    rows = forecast(table, "y", horizon=4, group="product")
    assert rows.query("product == 'steady'")["predicted_y"].max() < 2  # it sold 40
    assert "after the last row of 'steady'" in notes(rows)
    rows = forecast(table.query("product in ['busy', 'steady']"), "y", horizon=4, group="product")
    assert rows.query("product == 'steady'")["predicted_y"].min() > 30


@pytest.mark.parametrize("how", ["sum", "mean"])
def test_rows_at_one_time_are_combined_as_by_hand(how):
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"day": rng.choice(DAYS, 900), "item": rng.choice([*"ab"], 900)})
    orders["y"] = rng.integers(1, 9, 900)
    daily = orders.groupby(["item", "day"], as_index=False).agg(how)
    found, wanted = (
        bounds(forecast(table, "y", horizon=3, group="item", **more).sort_values(["item", "day"]))
        for table, more in [(orders, {"combine": how}), (daily, {})]
    )
    np.testing.assert_allclose(found, wanted, rtol=0.02)
    with pytest.raises(MelonError, match="give combine='sum'"):
        forecast(orders, "y", horizon=3, group="item")


def test_one_slow_product_alone_keeps_its_weekly_step():
    rows = forecast(sales_export().query("product == 'slow'"), "y", horizon=4)
    assert rows.attrs["step"] == "1 week"
    assert bounds(rows)[0].max() < 0.8


def test_there_is_a_series_for_each_pair_whatever_the_case():
    sizes = {("Bern", "A"): 10, ("Bern", "B"): 1000, ("Graz", "A"): 100}
    table = pd.concat(
        dated(size * (1 + 0.02 * noise(30)), "MS", city=city, product=product)
        for (city, product), size in sizes.items()
    )
    table.iloc[5:9, 2] = "a"
    short = dated([1.0, 2.0], "MS", city="Linz", product="A")
    rows = forecast(pd.concat([table, short]), "y", horizon=1, group=["city", "product"])
    assert list(rows.columns[:3]) == ["time", "city", "product"]
    found = rows.set_index(["city", "product"])["predicted_y"].to_dict()
    assert found == pytest.approx(sizes, rel=0.05)
    assert "left out: 'Linz / A'" in notes(rows)

    twins = pd.concat(dated(size + noise(30), "MS", grade=g) for g, size in [("A", 9), ("a", 90)])
    assert list(forecast(twins, "y", horizon=1, group="grade")["grade"]) == ["A", "a"]


@pytest.mark.slow
@pytest.mark.parametrize("shared", [0, 0.8])
def test_totals_add_up_and_their_intervals_hold(shared):
    hits = []
    for seed in range(20):
        own = np.random.default_rng(seed).normal(size=(6, 68))
        y = 100 + 5 * (shared * noise(68, seed + 100) + np.sqrt(1 - shared**2) * own)
        table = pd.concat(dated(each[:60], "W", shop=at) for at, each in enumerate(y))
        rows = forecast(table, "y", horizon=8, group="shop")
        assert rows.attrs["total"]["predicted_y"] == pytest.approx(rows["predicted_y"].sum())
        groups = sorted(rows.attrs["by_group"], key=lambda each: each["group"]["shop"])
        totals = [[each["total"] for each in groups], rows.attrs["total_by_step"]]
        truths = [y[:, 60:].sum(axis=1), y[:, 60:].sum(axis=0), y[:, 60:].sum()]
        frames = map(pd.DataFrame, [*totals, [rows.attrs["total"]]])
        hits.append([covered(*pair).mean() for pair in zip(frames, truths, strict=True)])
        assert np.ptp(list(rows.attrs["total"].values())) < np.ptp(bounds(rows).sum(axis=1))
    assert (np.mean(hits, axis=0) >= 0.8).all()


def test_forecasts_of_rare_counts_are_means():
    counts = np.random.default_rng(0).poisson(0.25, (60, 60))
    table = pd.concat(dated(each, "MS", part=at) for at, each in enumerate(counts))
    total = forecast(table, "y", horizon=6, group="part").attrs["total"]
    assert total["predicted_y"] == pytest.approx(90, rel=0.15)  # every median is zero
    assert total["lower_y"] < 90 < total["upper_y"]


def test_a_new_product_borrows_the_season_of_the_others():
    season = 1 + 0.5 * np.sin(np.arange(54) * np.pi / 6)
    parts = [dated(100 * season * (1 + 0.05 * noise(54, at)), "MS", item=at) for at in range(30)]
    table = pd.concat([*(each[:48] for each in parts[1:]), parts[0][38:48]])
    rows = forecast(table, "y", horizon=6, group="item").query("item == 0")
    assert mae(rows, 100 * season[48:]) < 15  # the last value is 55 out


# What is claimed


def test_no_skill_is_claimed_on_white_noise():
    found = [forecast(dated(50 + noise(80, seed), "MS"), horizon=6).attrs for seed in range(20)]
    assert sum(each["beats_baselines"] for each in found) <= 1
    assert all(each["mae"]["mean"] < each["mae"]["last_value"] for each in found)


def test_a_loss_is_called_a_loss_for_each_group():
    t = np.arange(48)
    seasonal = 100 + t + 20 * np.sin(t * np.pi / 6)
    steps = np.where(t < 20, 50 + 10 * noise(48), 50.0)  # on which the last value makes no error
    series = {"a": seasonal + noise(48), "b": steps, "c": seasonal + noise(48, 1)}
    table = pd.concat(dated(y, "MS", shop=name) for name, y in series.items())
    with pytest.warns(melonnet.DataWarning, match=r"lost .* 1 of the 3 .* 'b', with [\d.]+ times"):
        attrs = melonnet.forecast(table, "y", horizon=3, group="shop").attrs
    assert [each["outcome"] for each in attrs["by_group"]] == ["worse", "better", "better"]
    assert abs(attrs["by_group"][1]["bias"]) < attrs["by_group"][1]["mae"]["forecast"]
    assert "next to no error" in forecast(dated(steps, "MS"), horizon=3).attrs["verdict"]
    nearly = dated(steps + 0.05 * noise(48), "MS")
    assert "lost: its error was" in forecast(nearly, horizon=3).attrs["verdict"]


def test_the_mean_of_a_rare_count_does_not_lose_to_zeros():
    counts = np.random.default_rng(0).poisson(0.08, (20, 100))
    table = pd.concat(dated(each, "W", part=at) for at, each in enumerate(counts))
    attrs = forecast(table, "y", horizon=8, group="part").attrs
    assert sum(each["outcome"] == "worse" for each in attrs["by_group"]) <= 2
    assert "root mean squared error" in attrs["verdict"]


def test_a_verdict_says_when_the_tests_had_seen_too_little_or_nothing_varies():
    y = 100 + 30 * np.sin(np.arange(72) * np.pi / 6) + noise(72)
    young, old = (forecast(dated(each, "MS"), horizon=12).attrs["verdict"] for each in (y[:24], y))
    assert "less than twice" in young
    assert "less than twice" not in old
    assert "made any error" in forecast([2.5] * 30, horizon=3).attrs["verdict"]


def test_a_table_with_no_time_says_so_first():
    table = pd.DataFrame({"cement": noise(60, 1), "strength": noise(60)})
    assert "order of its rows" in forecast(table, "strength", horizon=3).attrs["notes"][0]
    assert not notes(forecast(table["strength"], horizon=3))


def test_progress_can_cancel():
    def cancel(done, caption):
        raise Cancelled

    with pytest.raises(Cancelled):
        forecast(noise(40), horizon=2, progress=cancel)


DAYS = pd.date_range("2024-01-01", periods=40)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"y": [1.0, 2.0]}, {}, "too short: 'y' has 2 values"),
        ({}, {"horizon": 0}, "whole number of steps"),
        ({"y": ["a", "b"] * 20}, {}, "needs numbers"),
        ({"day": DAYS[[0, *range(39)]]}, {}, "'day' repeats: rows 1 and 2 are both at 2024-01-01"),
        ({"day": DAYS[:20].repeat(2), "shop": ["a", "b"] * 20}, {}, "give group='shop'"),
        (
            {"day": DAYS[:10].repeat(4), "shop": [*"aabb"] * 10, "item": [*"xy"] * 20},
            {},
            r"give group=\('shop', 'item'\)",
        ),
        ({"day": DAYS + pd.to_timedelta(noise(40) * 5, unit="h")}, {}, "'day' is irregular"),
        ({"day": [*DAYS[:39], pd.Timestamp("2204-02-09")]}, {}, "from 2024-02-08 to 2204-02-09"),
        ({"day": DAYS.where(DAYS.day != 12)}, {}, "Row 12 has no usable 'day'"),
        ({}, {"time": "y"}, "must all be different"),
    ],
)
def test_a_refusal_names_its_cause(columns, options, cause):
    with pytest.raises(MelonError, match=cause):
        forecast(pd.DataFrame({"y": noise(40)} | columns), "y", **{"horizon": 3} | options)


def test_steps_are_counted_under_a_name_that_no_column_has():
    table = pd.DataFrame({"sales": noise(30), "step": 1, "step (2)": 2})
    assert forecast(table=table, target="sales", horizon=1)["step (3)"].tolist() == [31]
