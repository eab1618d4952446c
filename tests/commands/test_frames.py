"""The commands' functions, on tables in memory as programmers have them."""

import numpy as np
import pandas as pd
import pytest

import melonnet

QUICK = {"hidden": 3, "solver": "lm", "networks": 1, "epochs": 10, "jobs": 1}


def plane(rows=60):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, rows))
    return pd.DataFrame({"a": a, "b": b, "y": 2 * a - b + random.normal(0, 0.3, rows)})


@pytest.fixture(scope="module")
def result():
    return melonnet.fit(plane(), "y", **QUICK)


@pytest.mark.slow
@pytest.mark.parametrize("labels", [[0, 1, 2], [1, 2, 0], [2019, 2020, 1]])
def test_a_number_names_the_column_with_that_label(result, labels):
    table = plane().set_axis(labels, axis=1)
    model = melonnet.fit(table, target=labels[-1], **QUICK).model
    expected = result.model.predict(plane())
    np.testing.assert_allclose(model.predict(table[labels[:2]]), expected)
    rows = melonnet.predict(model, table)
    assert list(rows)[:3] == labels
    np.testing.assert_allclose(rows[f"predicted_{labels[-1]}"], expected, atol=1e-5)


@pytest.mark.slow
def test_fit_takes_x_and_y_and_an_array_goes_by_position(result):
    X, y = plane()[["a", "b"]], plane().y
    expected = result.model.predict(X)
    for given in [(X, y), (X.to_numpy(), y.tolist()), (plane().to_numpy(), 3)]:
        model = melonnet.fit(*given, **QUICK).model
        np.testing.assert_allclose(model.predict(X.to_numpy()), expected)
        rows = melonnet.predict(model, X.to_numpy())
        np.testing.assert_allclose(rows.iloc[:, 2], expected, atol=1e-5)
    with pytest.raises(melonnet.MelonError, match=r"call fit\(X, y\)"):
        melonnet.fit(X, target=y)


@pytest.mark.parametrize("dtype", [bool, "boolean", int, "category"])
def test_classes_keep_their_type(dtype, tmp_path):
    y = plane().y > 0
    y = (y + 3 if dtype == "category" else y).astype(dtype)
    table = plane().assign(y=y)
    model = melonnet.fit(table, "y", **QUICK | {"solver": "lbfgs"}).model
    assert model.classes_.dtype.kind == np.array(y.tolist()).dtype.kind
    accuracy = np.mean(model.predict(table) == np.array(y.tolist()))
    assert accuracy > 0.8
    table.to_csv(tmp_path / "t.csv", index=False)
    model.save(tmp_path / "t.melon")
    for rows in (table, tmp_path / "t.csv"):
        with pytest.warns(melonnet.DataWarning, match="training table"):
            scores = melonnet.evaluate(tmp_path / "t.melon", rows).scores
        assert scores.loc[("y", "accuracy"), "value"] == pytest.approx(accuracy)


def test_a_polars_frame_may_mix_dates_and_numbers(result):
    polars = pytest.importorskip("polars")
    days = np.arange(60).astype("datetime64[D]").astype("datetime64[us]")
    table = polars.DataFrame({**plane().to_dict("list"), "day": days})
    rows = melonnet.predict(result.model, table)
    np.testing.assert_allclose(rows.predicted_y, result.model.predict(plane()), atol=1e-5)


def test_a_total_keeps_its_caption(result, tmp_path):
    table = plane().assign(site=["north", "south"] * 30)[["site", "a", "b"]]
    table.loc[60] = ["Total", table.a.sum(), table.b.sum()]
    table.to_csv(tmp_path / "t.csv", index=False)
    last = melonnet.predict(result.model, tmp_path / "t.csv").iloc[-1]
    assert last.site == "Total" and pd.isna(last.predicted_y)


def test_inspect_describes_a_frame_or_a_model_and_a_result_is_like_a_dict(result):
    assert melonnet.inspect(plane())["rows"] == 60
    described = melonnet.inspect(result.model)
    assert "regression of 'y'" in repr(described)
    assert "targets" in described and "nothing" not in described
    assert dict(described)["targets"] == ["y"]


def test_a_forecast_of_a_frame_takes_the_code_for_no_value():
    series = pd.DataFrame({"y": np.arange(30.0) + 100}, pd.date_range("2020-01-01", periods=30))
    with pytest.warns(melonnet.DataWarning):
        rows = melonnet.forecast(series.replace(128, 115.5), horizon=1, missing=115.5)
    with pytest.warns(melonnet.DataWarning):
        pd.testing.assert_frame_equal(
            rows, melonnet.forecast(series.replace(128, np.nan), horizon=1)
        )
