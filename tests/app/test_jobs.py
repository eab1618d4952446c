"""Each of the app's jobs, in Chromium, against the real server."""

import runpy
import shlex
import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest

import melonnet
from melonnet.cli import main
from melonnet.export import is_export

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow
PATIENCE = 120_000  # in milliseconds; the first fit may have to compile
HEAT = "<img src=x onerror=alert(1)>"  # a name that must stay text on every page
QUICK = {"Hidden units": "3", "Epochs": "30", "Networks": "2"}


def coatings(seed=0, rows=90):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": range(1, rows + 1),
            HEAT: random.uniform(20, 100, rows).round(2),
            "passes": random.integers(1, 6, rows),
            "resin": random.choice(["epoxy", "丙烯酸"], rows),
        }
    )
    gloss = 50 - ((table[HEAT] - 70) / 10) ** 2 + 2 * table["passes"] + 5 * (table.resin == "epoxy")
    return table.assign(gloss=(gloss + random.normal(0, 0.3, rows)).round(2))


@contextmanager
def browsing(chromium, server):
    """A page on which no script may fail, open a dialog, or call another host."""
    expect.set_options(timeout=PATIENCE)
    with chromium.new_context(locale="en-US") as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(server.origin) or faults.append(r.url))
        page.on("dialog", lambda d: (d.type == "confirm" or faults.append(d.message), d.accept()))
        page.goto(server.address)
        yield page
        assert not faults and not page.locator("img").count()


@pytest.fixture
def page(chromium, server):
    with browsing(chromium, server) as found:
        yield found


@pytest.fixture(scope="module")
def trained(chromium, server, tmp_path_factory):
    """The address of a run on coatings.csv, and a folder with that table and its model."""
    folder = tmp_path_factory.mktemp("trained")
    with browsing(chromium, server) as page:
        drop(page, coatings(), folder / "coatings.csv")
        train(page)
        expect(report(page).locator(".finding")).to_be_visible()
        address = page.url
        page.get_by_role("link", name="Download").click()
        download(page, "Model file", folder)
    return address, folder


def drop(page, table, path):
    """As a file is dropped from the desktop, and not chosen."""
    if table is not None:
        table.to_csv(path, index=False)
    script = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.wait_for_load_state()
    with page.expect_navigation():
        page.evaluate(script, [path.name, list(path.read_bytes())])


def field(page, label):
    return page.get_by_label(label, exact=True)


def settled(page):
    expect(page.locator("form[aria-busy]")).to_have_count(0)


def train(page, solver="lm", **more):
    page.locator("summary", has_text="Settings").click()
    for label, text in (QUICK | more).items():
        field(page, label).fill(text)
    field(page, "Solver").select_option(solver)
    page.get_by_role("button", name="Train").click()


def report(page):
    return page.frame_locator("iframe")


def download(page, name, folder):
    with page.expect_download() as arriving:
        page.get_by_role("link", name=name, exact=True).click()
    arriving.value.save_as(path := folder / arriving.value.suggested_filename)
    return path


def repeat(page, folder, monkeypatch):
    """Run the command that the page shows."""
    monkeypatch.chdir(folder)
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(page.locator(".command code").inner_text())[1:])
    assert stop.value.code == 0


def test_a_tables_guesses_are_shown_and_overruled(page, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"p": [1, 2, 4], "q": [3, 5, 6]}).to_excel(book, sheet_name="old", index=False)
        coatings(1).to_excel(book, sheet_name="new", index=False)
    drop(page, None, path)
    expect(field(page, "Sheet").locator(":checked")).to_have_text("auto: old")
    field(page, "Header row").fill("0")
    field(page, "Header row").press("Enter")  # which asks for a preview, and trains nothing
    expect(page.locator(".preview th").first).to_have_text("column 1")
    expect(field(page, "Column to predict")).to_have_value("column 2")
    field(page, "Header row").fill("")
    field(page, "Sheet").select_option("new")
    expect(page.locator(".preview th")).to_have_text(list(coatings()))
    expect(page.locator(".preview tbody td").nth(1)).to_have_text(str(coatings(1)[HEAT][0]))
    expect(field(page, "Use of id").locator(":checked")).to_have_text("left out")

    field(page, "Kind of passes").select_option(label="categories")
    field(page, "Use of resin").select_option("drop:resin")
    field(page, "Group").select_option("passes")
    field(page, "Time").select_option("id")
    settled(page)
    page.get_by_role("link", name="Open").click()
    page.go_back()
    expect(field(page, "Group")).to_have_value("passes")
    page.reload()
    expect(field(page, "Group")).to_have_value("passes")
    train(page)
    expect(page.locator(".command")).to_contain_text(
        "book.xlsx --target gloss --drop resin --categorical passes --group passes --time id"
    )
    expect(page.locator(".command")).to_contain_text("--sheet new")


def test_a_bad_files_message_is_beside_the_control_that_settles_it(page, tmp_path):
    table = pd.DataFrame({"day": [f"0{d}/0{m}/2024" for d, m in ("12", "73", "45", "68", "91")]})
    drop(page, table.assign(size=[3, 1, 4, 1.5, 9]), tmp_path / "days.csv")
    box = page.locator(".field", has=page.get_by_role("alert"))
    expect(box).to_contain_text("days.csv")
    expect(box.get_by_label("Dates")).to_be_focused()
    field(page, "Dates").select_option(label="day first")
    expect(page.locator(".preview tbody td").first).to_have_text("2024-02-01")
    expect(page.get_by_role("alert")).to_have_count(0)

    train(page, Epochs="many")
    expect(box).to_contain_text("“Epochs” takes a whole number, not 'many'.")
    expect(box.get_by_label("Epochs")).to_be_focused()
    expect(box.get_by_role("alert")).to_be_in_viewport(ratio=1)


def test_too_large_a_file_is_not_sent(page, tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(501_000_000)
    page.locator(".drop input").set_input_files(path)
    expect(page.get_by_role("alert")).to_contain_text("up to 500 MB")


def test_curves_move_cancel_stops_and_a_crash_is_a_message(page, server, tmp_path):
    def workers():
        return [
            p for p in psutil.Process(server.pid).children() if "spawn_main" in str(p.cmdline())
        ]

    drop(page, coatings(2), tmp_path / "endless.csv")
    page.locator("summary", has_text="Settings").click()
    field(page, "Early stopping").select_option("no")
    page.locator("summary", has_text="Settings").click()
    train(page, "sgd", Epochs="100000000", Patience="100000000")
    curve = page.locator("#losses .growing").first
    expect(curve).not_to_have_attribute("d", curve.get_attribute("d"))
    page.reload()
    expect(curve).to_be_attached()
    (busy,) = workers()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("This run was cancelled.")).to_be_visible()
    assert not busy.is_running()

    page.get_by_role("button", name="Run it again").click()
    expect(curve).to_be_attached()
    workers()[0].kill()
    expect(page.get_by_role("alert")).to_contain_text("The process that was doing this stopped")


def test_a_report_has_its_command_and_earlier_runs(page, trained, tmp_path, monkeypatch):
    address, folder = trained
    page.goto(address)
    expect(report(page).locator(".finding")).to_contain_text("of the variation")
    score = report(page).locator(".contenders strong").first.inner_text()
    shutil.copy(folder / "coatings.csv", tmp_path)
    repeat(page, tmp_path, monkeypatch)
    ours, theirs = (melonnet.load(each / "coatings_gloss.melon") for each in (folder, tmp_path))
    np.testing.assert_allclose(ours.predict(coatings(3)), theirs.predict(coatings(3)))

    page.get_by_role("link", name="← coatings.csv").click()
    train(page, **{"Hidden units": "0"})
    expect(page.locator(".command")).to_contain_text("--hidden 0")
    expect(page.locator(".runs a", has_text="Hidden units: 3")).to_contain_text(score)
    page.get_by_role("button", name="Delete this run").click()
    expect(page.locator(".runs a")).to_have_count(1)


def test_what_if_follows_the_inputs_and_finds_the_best(page, trained, monkeypatch):
    address, folder = trained
    model, shown = melonnet.load(folder / "coatings_gloss.melon"), page.locator("#figures .value")

    def predicted(heat, passes, resin):
        row = pd.DataFrame({HEAT: [heat], "passes": [passes], "resin": [resin]})
        return f"{model.predict(row)[0]:#.4g}"

    page.goto(address)
    page.get_by_role("link", name="What if").click()
    others = page.locator(".input", has_text="passes").locator(".line")
    expect(page.locator("#figures")).to_contain_text("90% interval")
    before = others.get_attribute("d")
    page.get_by_role("spinbutton", name=HEAT).fill("30")
    page.get_by_role("slider", name="passes").press("Home")
    page.get_by_role("slider", name="passes").press("ArrowRight")
    field(page, "resin").select_option(label="丙烯酸")
    expect(shown).to_have_text(predicted(30, 2, "丙烯酸"))
    assert others.get_attribute("d") != before
    page.reload()
    expect(shown).to_have_text(predicted(30, 2, "丙烯酸"))

    page.get_by_text("Find the best").click()
    field(page, "passes, at most").fill("2")
    field(page, "resin, held at").select_option(label="丙烯酸")
    page.get_by_role("button", name="Search").click()
    best = melonnet.optimize(
        model, maximize="gloss", fix={"resin": "丙烯酸"}, range={"passes": (None, 2)}
    )
    expect(shown).to_have_text(predicted(*best["inputs"].values()))
    assert abs(float(page.get_by_role("spinbutton", name=HEAT).input_value()) - 70) < 8
    repeat(page, folder, monkeypatch)
    page.get_by_role("spinbutton", name=HEAT).fill("500")
    expect(page.locator("#warnings")).to_contain_text("outside its training range")


def test_a_saved_model_predicts_and_exports(page, trained, tmp_path):
    path = trained[1] / "coatings_gloss.melon"
    drop(page, None, path)
    page.get_by_role("link", name="Predict").click()
    new = coatings(4, rows=5).drop(columns="gloss")
    drop(page, new.drop(columns="passes"), tmp_path / "short.csv")
    expect(page.get_by_role("alert")).to_contain_text("short.csv lacks the model's column 'passes'")
    drop(page, new, tmp_path / "new.csv")  # corrected, on the page of the mistake
    table = pd.read_excel(download(page, "Download the predictions", tmp_path), engine="openpyxl")
    expected = melonnet.load(path).predict(new)
    np.testing.assert_allclose(table["predicted_gloss"], expected, rtol=1e-5)
    assert (table["lower_gloss"] < table["upper_gloss"]).all()

    page.goto(f"{trained[0]}/downloads")
    assert "Predicting gloss" in download(page, "Report page", tmp_path).read_text("utf-8")
    assert "error_gloss" in pd.read_csv(download(page, "Tested rows", tmp_path))
    assert "coatings_gloss_model_predict(" in download(page, "C source", tmp_path).read_text(
        "utf-8"
    )
    module = runpy.run_path(download(page, "Python module", tmp_path))
    np.testing.assert_allclose(module["predict"](new), expected, rtol=1e-4)
    for name in ("Excel workbook", "ONNX model"):
        assert is_export(download(page, name, tmp_path))
    expect(page.locator("li", has_text="Equations")).to_contain_text("“Networks: 1”")
    expect(page.get_by_role("link", name="Equations")).to_have_count(0)


def test_compare_and_forecast_the_same_table(page, tmp_path):
    noise, days = (
        np.random.default_rng(0).normal(0, 0.2, 70),
        pd.date_range("2024-01-01", periods=70),
    )
    table = pd.DataFrame({"day": days, "load": (10 + 3 * (days.day_of_week > 4) + noise).round(2)})
    drop(page, table, tmp_path / "load.csv")
    page.get_by_role("link", name="Compare").click()
    field(page, "Hidden units").fill("1..2")
    field(page, "Levenberg-Marquardt").check()
    page.locator("summary", has_text="Settings").click()
    field(page, "Epochs").fill("5")
    page.get_by_role("button", name="Compare").click()
    expect(report(page).locator(".lead")).to_contain_text("2 choices")
    expect(page.locator(".command")).to_contain_text("--hidden 1..2 --solver lm")
    page.get_by_role("button", name="Train the choice").click()
    expect(page.locator(".command")).to_contain_text("melonnet fit load.csv --target load --hidden")

    page.get_by_role("link", name="← load.csv").click()
    page.get_by_role("link", name="Forecast", exact=True).click()
    field(page, "Steps ahead").fill("7")
    page.get_by_role("button", name="Forecast").click()
    ahead = pd.read_csv(download(page, "Download the forecast", tmp_path))
    np.testing.assert_allclose(ahead["predicted_load"], [10] * 5 + [13] * 2, atol=0.7)
    expect(report(page).locator("h1")).to_have_text("Forecasting load")


def test_a_lesson_runs_on_the_books_example_and_on_the_table(page, tmp_path, monkeypatch):
    table = pd.DataFrame({"sugar": [1.5, 2, 6, 7.5], "mass": [2, 1.5, 5, 4], "ripe": list("nnyy")})
    drop(page, table, tmp_path / "melons.csv")
    page.locator(".top").get_by_role("link", name="Lessons").click()
    page.get_by_role("button", name="perceptron").click()
    expect(report(page).locator("body")).to_contain_text("XOR")
    field(page, "Learning rate").fill("-1")
    page.get_by_role("button", name="Run the lesson").click()
    expect(page.locator(".field", has_text="Learning rate").get_by_role("alert")).to_be_visible()
    field(page, "Learning rate").fill("0.25")
    field(page, "Data").select_option(label="melons.csv")
    page.get_by_role("button", name="Run the lesson").click()
    expect(report(page).locator("body")).to_contain_text("sugar")
    expect(page.locator(".command")).to_contain_text("--data melons.csv --eta 0.25 --target ripe")
    repeat(page, tmp_path, monkeypatch)
    commands = (tmp_path / "perceptron.html").read_text("utf-8").splitlines()
    apps = download(page, "Download this page", tmp_path).read_text("utf-8").splitlines()
    # Only advice differs: it names a flag in one, and a control in the other.
    differing = [(a, b) for a, b in zip(commands, apps, strict=True) if a != b]
    assert all(" --" in a and " --" not in b for a, b in differing) and len(differing) < 5


def test_the_keyboard_is_enough_and_the_language_reaches_the_report(page):
    def go(control, *keys):
        page.wait_for_load_state()
        control.wait_for()
        for _ in range(40):
            page.keyboard.press("Tab")
            if control.evaluate("element => element === document.activeElement"):
                return [page.keyboard.press(key) for key in keys]
        pytest.fail(f"Tab never reaches {control}")

    go(page.get_by_role("link", name="中文"), "Enter")
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    go(page.get_by_role("button", name="鸢尾花"), "Enter")
    go(page.locator(".panel summary"), "Enter")
    go(page.locator("[name=hidden_layer_sizes]"), "2")
    go(page.locator("[name=solver]"), "l", "-")
    settled(page)
    go(page.locator("[name=n_networks]"), "1", "Enter")
    expect(report(page).locator("html")).to_have_attribute("lang", "zh-CN")
    expect(page.locator(".command")).to_contain_text("--hidden 2 --solver lbfgs --networks 1")
    go(page.locator(".tabs a").nth(1), "Enter")
    go(page.get_by_role("slider", name="petal length"), "Home")
    go(page.get_by_role("slider", name="petal width"), "Home")
    expect(page.locator("#figures .name").first).to_have_text("species = setosa")


def test_runs_outlast_a_restart_until_cleared(chromium, server, serving, trained, tmp_path):
    home = shutil.copytree(server.home, tmp_path / "home")
    (theirs := home / "runs" / "notes.txt").write_text("not the app's")
    with serving(home, trained[1] / "coatings.csv") as again, browsing(chromium, again) as page:
        page.locator(".runs a", has_text="Hidden units: 3").click()
        expect(report(page).locator(".finding")).to_be_visible()
        page.get_by_role("link", name="Open").click()
        expect(page.locator(".kept")).to_contain_text(str(home))
        page.get_by_role("button", name="Clear the folder").click()
        expect(page.get_by_text("coatings.csv")).to_have_count(0)
    assert [path for path in home.rglob("*") if path.is_file()] == [theirs]


def test_rows_are_explained_and_so_is_the_what_if_point(page, trained, tmp_path, monkeypatch):
    address, folder = trained
    model, new = melonnet.load(folder / "coatings_gloss.melon"), coatings(5, rows=3)
    page.goto(f"{address}/what-if")
    page.get_by_role("spinbutton", name=HEAT).fill("30")
    expect(page.locator("#waterfall svg")).to_contain_text("= 30")
    expect(page.locator("#waterfall")).to_have_attribute("aria-busy", "false")

    page.get_by_role("link", name="Explain").click()
    field(page, "Compare each row with").select_option(label="the rows of the same file")
    drop(page, new, folder / "few.csv")
    path = download(page, "Download the effects", tmp_path)
    expected = melonnet.explain(model, new, background=new)
    np.testing.assert_allclose(pd.read_excel(path, engine="openpyxl"), expected, atol=1e-4)
    expect(report(page).locator("svg.plot")).to_have_count(3)
    repeat(page, folder, monkeypatch)
