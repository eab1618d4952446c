"""A lesson's form, and its player inside the app's page."""

import html
import io
import re

import pytest

from melonnet.app.views import lessons
from melonnet.pages.blocks import Page

TABLE = "sugar,mass,grade,ripe\n1.5,2,1,n\n2,1.5,2,n\n6,5,1,y\n7.5,4,3,y\n7,4,3,y\n"


@pytest.fixture
def teach(app_client, monkeypatch):
    """Posts a lesson's form, and returns the page and what the lesson was asked to run."""
    asked = []
    monkeypatch.setattr(
        "melonnet.commands.lesson.run_lesson",
        lambda **given: asked.append(given) or Page("", "", []),
    )

    def teach(name, **form):
        page = app_client.post(f"/lessons/{name}", data=form, follow_redirects=True)
        return html.unescape(page.text), asked[-1]

    return teach


@pytest.fixture
def table(app_client):
    """The ID of a table that has been opened."""
    opened = app_client.post("/files", data={"file": (io.BytesIO(TABLE.encode()), "melons.csv")})
    return opened.location.split("/")[2]


def boxes(page):
    return dict(re.findall(r'<label>(\S+) <input name="weight" value="(.*?)"', page))


@pytest.mark.parametrize(
    ("name", "form", "symbols"),
    [
        ("neuron", {}, "w₁ w₂"),
        ("perceptron", {}, "w₁ w₂ θ"),
        ("backprop", {}, "v₁₁ v₁₂ v₂₁ v₂₂ γ₁ γ₂ w₁₁ w₂₁ θ₁"),
        ("local-minima", {"hidden": "1"}, "v₁₁ v₂₁ γ₁ w₁₁ θ₁"),
    ],
)
def test_each_lesson_has_boxes_for_its_own_weights(teach, name, form, symbols):
    page, asked = teach(name, weight=["", " "], **form)
    assert boxes(page) == dict.fromkeys(symbols.split(), "")
    assert "weights" not in asked


def test_each_box_sets_the_weight_that_it_names(app_client):
    typed = ["1", "-2", "3", "4", "0.5", "", "7", "8", "0.9"]
    form = {"weight": typed, "row": "4", "epochs": "1"}
    page = app_client.post("/lessons/backprop", data=form, follow_redirects=True)
    shown, lesson = boxes(page.text), app_client.get(f"{page.request.path}/files/report.html").text
    assert list(shown.values()) == [text or "0" for text in typed]
    for symbol, value in shown.items():
        assert f"{symbol} ← {value.replace('-', '−')} " in lesson


def test_weights_for_another_shape_are_kept_beside_the_message(app_client):
    form = {"weight": list("123456789"), "hidden": "3"}
    page = app_client.post("/lessons/backprop", data=form, follow_redirects=True).text
    assert not boxes(page)
    assert re.search(r'value="1,2,3,4,5,6,7,8,9"[^>]*aria-invalid', page)
    assert "“Starting weights” has 9 numbers, but a 2-3-1 network needs 13" in page


def test_too_many_weights_for_boxes_are_typed_in_the_lessons_own_order(teach, monkeypatch):
    monkeypatch.setattr(lessons, "_MOST_BOXES", 1)
    assert "A weight for each input, then θ." in teach("perceptron")[0]
    assert "v row by row, then γ" in teach("overfitting")[0]


def test_a_tables_choices_and_either_axis_reach_the_lesson(app_client, teach, table):
    choices = {"target": "ripe", "categorical": "grade", "use": "drop:mass"}
    app_client.post(f"/tables/{table}/fit/choices", data=choices)
    page, asked = teach("perceptron", data=table, across="", up="sugar")
    assert (asked["up"], asked["categorical"], asked["drop"]) == ("sugar", ("grade",), ("mass",))
    assert "across" not in asked
    assert "--up sugar" in page
    assert list(boxes(page)) == ["w₁", "w₂", "w₃", "w₄", "θ"]  # sugar, and three grades


@pytest.mark.slow
def test_the_players_controls_stay_in_sight_on_a_phone(chromium, server):
    with chromium.new_context(locale="en-US", viewport={"width": 390, "height": 600}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.goto(server.address)
        page.goto(f"{server.origin}/lessons")
        page.get_by_role("button", name="The M-P neuron").click()
        player = page.frame_locator("iframe").locator(".player")
        player.wait_for()
        page.wait_for_function("document.querySelector('iframe').offsetHeight > 2000")
        page.evaluate("y => scrollBy(0, y)", player.bounding_box()["y"] + 250)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        assert player.bounding_box()["y"] == pytest.approx(-250, abs=60)
        assert player.locator(".controls").bounding_box()["y"] == pytest.approx(0, abs=2)


def test_the_list_of_runs_names_settings_by_their_controls(teach, table, app_client):
    page, _ = teach("perceptron", data=table, eta="0.2", at_zero="1")
    (settings,) = re.findall('<small class="settings">(.*?)</small>', page)
    assert settings == "Learning rate: 0.2 · Output at 0: 1"
    assert "学习率" in app_client.get(f"/lessons?table={table}&lang=zh").text
