import numpy as np
import pandas as pd
import pytest

import melonnet
from melonnet.studies.forecasting.reading.history import read_history
from melonnet.studies.frames import table_of


def dates(freq, count, start="2020-01-01", **more):
    return {"date": pd.date_range(start, periods=count, freq=freq, **more)}


HOURS = pd.date_range("2024-01-01", periods=800, freq="h")
WEEKS = pd.date_range("2020-06-01", periods=70, freq="7D").isocalendar()
DAYS = pd.date_range("2024-01-01", periods=62)
MONTHS = pd.period_range("2020-01", periods=38, freq="M")


@pytest.mark.parametrize(
    ("times", "step", "calendar"),
    [
        (dates("h", 60), "1 hour", [24, 168, 8765.82]),
        (dates("15min", 60), "15 minutes", [96, 672, 35063.28]),
        (dates("h", 60, "2024-10-25", tz="Europe/Paris"), "1 hour", [24, 168, 8765.82]),
        (dates("D", 40, "2024-03-01", tz="Europe/Paris"), "1 day", [7, 365.24]),
        (dates("B", 42), "1 day", [5, 260.89]),
        ({"date": HOURS[(HOURS.hour >= 9) & (HOURS.hour < 17)][:258]}, "1 hour", [8, 56, 2921.94]),
        (dates("W", 40), "1 week", [52.18]),
        (dates("28D", 40), "4 weeks", [13.04]),
        (dates("MS", 40), "1 month", [12]),
        (dates("QE", 40), "3 months", [4]),
        (dates("YS", 40), "1 year", []),
        ({"year": range(1980, 2020)}, "1 year", []),
        ({"time": 1991 + np.arange(40) / 4}, "3 months", [4]),
        ({"t": np.arange(40) / 10}, "0.1", []),
        ({"year": MONTHS.year, "month": MONTHS.month}, "1 month", [12]),
        ({"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}, "1 day", [7, 365.24]),
        *(
            ({"when": MONTHS.strftime(form)}, "1 month", [12])
            for form in ("%b-%y", "%m/%Y", "%Y %b")
        ),
        ({"Year": MONTHS.year, "Month": MONTHS.strftime("%B")}, "1 month", [12]),
        ({"month": MONTHS.strftime("%Y.%m").astype(float)}, "1 month", [12]),
        ({"timestamp": 1_700_000_000 + 3600 * np.arange(40)}, "1 hour", [24, 168, 8765.82]),
        ({"quarter": [f"{y} Q{q}" for y in range(2010, 2020) for q in "1234"]}, "3 months", [4]),
        ({"week": [f"{y}-W{w:02}" for y, w, _ in WEEKS.to_numpy()]}, "1 week", [52.18]),
        ({"week": (100 * WEEKS.year + WEEKS.week).to_numpy(int)}, "1 week", [52.18]),
        ({"week": range(202301, 202317)}, "1 week", [52.18]),
        ({"week": [100 * y + w for y in (2020, 2021) for w in range(1, 53)]}, "1 week", [52]),
        ({"a": DAYS.strftime("%Y%m%d").astype(int)}, "1 day", [7, 365.24]),
        ({"a": range(200_001, 200_081)}, "1", []),
        ({"年": MONTHS.year, "月": [f"{month}月" for month in MONTHS.month]}, "1 month", [12]),
        ({"年份": [f"{year}年" for year in range(2000, 2020)]}, "1 year", []),
        ({"a": [f"Q{q} {y}" for y in range(2010, 2020) for q in "1234"]}, "3 months", [4]),
    ],
)
def test_times_go_on_as_the_table_would_have_written_them(times, step, calendar):
    whole = pd.DataFrame(times)
    table = whole[:-4].drop([7]).assign(y=lambda rows: np.sin(rows.index))[::-1]
    history = read_history(table_of(table), "y", 4)
    timeline, (values,) = history.timeline, history.panel.values
    assert (timeline.describe_step(), timeline.calendar) == (step, calendar)
    assert list(np.flatnonzero(np.isnan(values))) == [7]
    future = history.times(0, 4)
    assert future.to_dict("list") == whole[-4:].to_dict("list")


@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
@pytest.mark.parametrize(
    "times",
    [
        {"date": HOURS.normalize(), "hour": HOURS.hour},
        {"date": HOURS.strftime("%Y-%m-%d"), "at": HOURS.strftime("%H:%M")},
        {"date": HOURS.normalize(), "at": HOURS.strftime("%H:%M:%S")},
        {"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour},
    ],
)
def test_a_date_and_its_time_of_day_may_be_in_separate_columns(times):
    table = pd.DataFrame(times).assign(y=np.sin(np.arange(800)))[:-1][::-1]
    history = read_history(table_of(table), "y", 1)
    assert not history.panel.columns
    future = history.times(0, 1)
    assert future.to_dict("list") == {"date": [HOURS[-1]]}


def test_a_clock_may_wander_a_little():
    times = HOURS[:40] + pd.to_timedelta(np.arange(40) % 3, unit="s")
    table = table_of(pd.Series(np.arange(40.0) ** 2, times, name="y"))
    assert read_history(table, "y", 4).timeline.describe_step() == "1 hour"


def forecast_file(tmp_path, lines, target=None, **options):
    (path := tmp_path / "table.csv").write_text("\n".join(lines), "utf-8")
    return melonnet.forecast(path, target, horizon=2, **options)


@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
class TestFiles:
    def test_dates_in_digits_need_no_heading(self, tmp_path):
        days = pd.date_range(end="2017-06-30", periods=20).strftime("%Y%m%d")
        rows = forecast_file(tmp_path, [f"{day},{at % 3}.5" for at, day in enumerate(days)], "2")
        assert list(rows.iloc[:, 0]) == [20170701, 20170702]

    def test_day_and_month_are_read_in_the_order_that_gives_an_even_step(self, tmp_path):
        months = pd.date_range("2020-08-01", periods=20, freq="MS")
        for form in ("%d.%m.%Y", "%m/%d/%Y"):
            lines = ["date,y", *(f"{month:{form}},{month.month}" for month in months)]
            assert forecast_file(tmp_path, lines)["date"][0] == pd.Timestamp("2022-04-01")
        with pytest.raises(melonnet.MelonError, match="day or the month"):  # both are even
            forecast_file(tmp_path, ["date,y", *(f"01.{n:02}.2020,{n}" for n in range(1, 13))])

    @pytest.mark.parametrize(
        ("freq", "zone", "start"),
        [
            ("MS", "Asia/Shanghai", "2020-01-01"),
            ("h", "Europe/Paris", "2024-10-26"),
            ("D", "Europe/Paris", "2024-10-01"),
        ],
    )
    def test_times_with_an_offset_keep_the_users_clock(self, tmp_path, freq, zone, start):
        times = pd.date_range(start, periods=50, freq=freq, tz=zone)
        lines = ["time,y", *(f"{time.isoformat()},{np.sin(at)}" for at, time in enumerate(times))]
        rows = forecast_file(tmp_path, lines[:-2], out=tmp_path / "next.xlsx")
        assert [time.isoformat() for time in rows["time"]] == [t.isoformat() for t in times[-2:]]

    def test_local_hours_may_repeat_when_the_clocks_go_back(self, tmp_path):
        hours = pd.date_range("2024-10-24", periods=120, freq="h", tz="Europe/Paris")
        lines = ["time,y", *(f"{hour:%Y-%m-%d %H:%M},{hour.hour}" for hour in hours)]
        rows = forecast_file(tmp_path, lines[:-2])
        assert list(rows["time"]) == list(hours[-2:].tz_localize(None))
        with pytest.raises(melonnet.MelonError, match="repeats"):  # at noon it is a mistake
            forecast_file(tmp_path, [*lines, lines[13]])

    @pytest.mark.parametrize(
        ("headings", "following"),
        [
            (range(2010, 2022), 2022),
            (MONTHS[:12].strftime("%Y-%m"), pd.Timestamp("2021-01-01")),
            (MONTHS[:12].strftime("%b-%y"), "Jan-21"),
            ([f"{month}月" for month in range(1, 13)], "1月"),
        ],
    )
    def test_times_may_run_across_the_columns(self, tmp_path, headings, following):
        sizes = {("Peru", "GDP"): 200, ("Peru", "exports"): 50, ("Chad", "GDP"): 10}
        lines = [",".join(["country", "indicator", *map(str, headings)])]
        lines += [",".join([*labels, *[f"{size}.5"] * 12]) for labels, size in sizes.items()]
        rows = forecast_file(tmp_path, lines)[::2]
        assert rows.iloc[:, :4].to_numpy().tolist() == [
            [following, *labels, size + 0.5] for labels, size in sizes.items()
        ]
        rows = forecast_file(tmp_path, lines, "gdp")[::2]
        assert rows[["country", "predicted_gdp"]].to_numpy().tolist() == [
            ["Peru", 200.5],
            ["Chad", 10.5],
        ]
