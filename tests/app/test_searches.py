"""What if, its search, and planning experiments, in Chromium against the real server."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

import melonnet
from melonnet.cli import main
from melonnet.pages.tables import spell_cell

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow
PATIENCE = 120_000  # in milliseconds; the worker may have to compile
CURE = "<b>cure</b> time"  # a name that must stay text
QUICK = {"solver": "lm", "n_networks": 2, "max_iter": 40}


@pytest.fixture
def page(chromium, server):
    expect.set_options(timeout=PATIENCE)
    with chromium.new_context(locale="en-US") as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(server.address)
        yield page
        assert not faults and not page.locator("main b:text('cure')").count()


@pytest.fixture
def folder(tmp_path, request):
    """A folder with two models. Each test has its own, as the app recalls a model's searches."""
    folder, rng = tmp_path, np.random.default_rng(list(request.node.name.encode()))
    X = pd.DataFrame(
        {
            "cement": rng.uniform(200, 500, 200),
            CURE: rng.uniform(1, 28, 200),
            "fibre": np.where(rng.random(200) < 0.7, np.nan, rng.uniform(1, 3, 200)),
            "sand": rng.choice(["river", "sea", None], 200),
        }
    )
    strength = X.cement / 10 - ((X[CURE] - 18) / 5) ** 2 + 4 * X.fibre.fillna(-1)
    Y = pd.DataFrame({"strength": strength, "slump": 30 - X.cement / 20 + 2 * X.sand.isna()})
    melonnet.MLPRegressor(5, **QUICK).fit(X, Y + rng.normal(0, 0.3, Y.shape)).save(
        folder / "mix.melon"
    )
    fares = pd.DataFrame({"fare": rng.uniform(0, 100, 200)})
    survived = pd.Series((fares.fare + rng.logistic(0, 10, 200) > 70).astype(int), name="survived")
    melonnet.MLPClassifier((), solver="lbfgs").fit(fares, survived).save(folder / "ship.melon")
    return folder


def field(page, label):
    return page.get_by_label(label, exact=True)


def search(page, **typed):
    page.locator("#search summary").click()
    for label, text in typed.items():
        field(page, label).fill(text)
    with page.expect_navigation():
        page.get_by_role("button", name="Search", exact=True).click()
    expect(page.locator("#result, .problem")).to_be_visible()
    page.wait_for_load_state()  # the result shows before the script has filled in the inputs


def open_model(page, path):
    page.locator("[type=file]").first.set_input_files(path)
    expect(page.locator("#figures .value").first).to_be_visible()


def run_shown_command(page, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    with pytest.raises(SystemExit) as stop:
        main([*shlex.split(page.locator(".command code").inner_text())[1:], "--json"])
    assert stop.value.code == 0
    return json.loads(capsys.readouterr().out)


def test_a_result_is_a_record_that_equals_the_command_s(page, folder, monkeypatch, capsys):
    open_model(page, folder / "mix.melon")
    search(page)
    found = run_shown_command(page, folder, monkeypatch, capsys)
    low, high = found["interval"]["strength"]
    record, live = page.locator("#result"), page.locator("#figures .detail").first
    expect(record).to_contain_text(f"{spell_cell(low, 5)} to {spell_cell(high, 5)}")
    expect(live).to_have_text(f"90% interval: {low:#.4g} to {high:#.4g}")
    written, cement = record.inner_text(), page.get_by_role("spinbutton", name="cement")

    for restore in (page.get_by_role("button", name="Back to the result").click, page.reload):
        cement.fill("250")
        expect(page.locator("#moved")).to_be_visible()
        assert record.inner_text() == written
        restore()
        expect(live).to_have_text(f"90% interval: {low:#.4g} to {high:#.4g}")
        expect(page.locator("#moved")).to_be_hidden()
        assert float(cement.input_value()) == pytest.approx(found["inputs"]["cement"], 1e-5)


def test_limits_stay_as_typed(page, folder):
    open_model(page, folder / "mix.melon")
    search(page, **{f"{CURE}, at most": "25", "cement, held at": "520"})
    search(page)
    assert float(page.get_by_role("spinbutton", name=CURE).input_value()) < 23
    expect(field(page, f"{CURE}, at most")).to_have_value("25")
    expect(page.locator(".command")).to_contain_text("=..25")
    expect(page.get_by_role("spinbutton", name="cement")).to_have_value("520")

    search(page, Requirements="slump >= 99")
    expect(page.locator(".problem")).to_contain_text("'slump >= 99' can't be met")
    expect(field(page, "cement, held at")).to_have_value("520")


@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
def test_an_empty_box_is_a_gap(page, folder):
    open_model(page, folder / "mix.melon")
    model, shown = melonnet.load(folder / "mix.melon"), page.locator("#figures .value")

    def expect_row(*cells):
        row = pd.DataFrame([cells], columns=["cement", CURE, "fibre", "sand"])
        expect(shown).to_have_text([f"{each:#.4g}" for each in model.predict(row)[0]])

    expect(page.get_by_role("spinbutton", name="fibre")).to_have_value("")  # as most rows had it
    for name, text in {"cement": "300", CURE: "10", "fibre": "2"}.items():
        page.get_by_role("spinbutton", name=name).fill(text)
    field(page, "sand").select_option(label="sea")
    expect_row(300, 10, 2, "sea")
    page.get_by_role("spinbutton", name="fibre").fill("")
    field(page, "sand").select_option(label="blank")
    expect_row(300, 10, np.nan, None)
    page.get_by_role("spinbutton", name="cement").fill("")
    expect_row(np.nan, 10, np.nan, None)
    expect(page.locator("#warnings")).to_contain_text("'cement' was never blank")


def test_a_class_is_chosen_and_named(page, folder):
    open_model(page, folder / "ship.melon")
    search(page)
    expect(page.locator(".finding")).to_contain_text("maximise the probability of 'survived = 1'")
    expect(page.locator("#figures .name").first).to_have_text("survived = 1")
    assert float(page.get_by_role("spinbutton", name="fare").input_value()) > 80


def test_a_point_of_the_front_opens_in_what_if(page, folder, monkeypatch, capsys):
    open_model(page, folder / "mix.melon")
    page.locator("#search summary").click()
    field(page, "Aim of goal 2").select_option("maximize")
    page.get_by_role("button", name="Search", exact=True).click()
    expect(page.locator("#opened")).to_have_text("The balanced choice")
    last = run_shown_command(page, folder, monkeypatch, capsys)["front"][-1]
    page.locator("#result .plot a").last.click()
    expect(page.locator("#opened")).to_contain_text("Trade-off")
    expect(page.locator("#figures .value")).to_have_text(
        [f"{y:#.4g}" for y in last["predicted"].values()]
    )


def test_experiments_start_with_no_file_and_go_on_from_each_sheet(page, tmp_path):
    page.get_by_role("link", name="Plan experiments").click()
    field(page, "Subject of goal 1").fill("yield (%)")
    field(page, "Name of factor 1").fill(CURE)
    field(page, "Lower end of factor 1").fill("60")
    field(page, "Name of factor 2").fill("salt")
    field(page, "Kind of factor 2").select_option("levels")
    field(page, "Levels of factor 2").fill("Na, K")
    page.get_by_role("button", name="Choose the runs").click()
    expect(page.locator(".problem")).to_contain_text("needs both ends")
    field(page, "Upper end of factor 1").fill("120")
    page.get_by_role("button", name="Choose the runs").click()

    def download(name, read):
        with page.expect_download() as saving:
            page.get_by_role("link", name=name).click()
        return read(io.BytesIO(saving.value.path().read_bytes()))

    for number, size in enumerate([10, 4]):
        sheet = download("Download the sheet", lambda file: pd.read_excel(file, engine="calamine"))
        assert len(sheet) == size and sheet["yield (%)"].isna().all()
        sheet["yield (%)"] = 80 - ((sheet[CURE] - 100) / 10) ** 2 + 5 * (sheet.salt == "K")
        sheet.to_excel(path := tmp_path / f"round{number}.xlsx", index=False)
        with page.expect_navigation():
            page.locator("[type=file]").first.set_input_files(path)
    runs = download("Download the runs so far", pd.read_csv)
    assert list(runs) == [CURE, "salt", "yield (%)"] and len(runs) == 14
    assert runs["yield (%)"].max() > 84.8
