import pytest

from melonnet.lessons import LESSONS, run_lesson
from melonnet.lessons.page import as_html
from melonnet.pages.page import write_page

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 800}
DRAWN = """svg => [...svg.querySelectorAll("path, image, use, text")]
    .filter(part => part.getBoundingClientRect().width).map(part => part.outerHTML).join()"""

HIDDEN_COLUMNS = """Math.max(0, ...[...document.querySelectorAll(".scroll")]
    .map(table => table.scrollWidth - table.clientWidth))"""


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a lesson's page, which must fetch nothing and raise nothing."""
    page, path, trouble = chromium.new_page(viewport=PHONE, offline=True), tmp_path / "a.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_lesson(lesson):
        write_page(path, as_html(lesson))
        assert path.stat().st_size < 5e6
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert page.evaluate(HIDDEN_COLUMNS) == 0
        return page

    yield open_lesson
    page.close()
    assert not trouble


@pytest.mark.parametrize("name", LESSONS)
def test_the_controls_move_the_words_and_the_picture(show, taught, name):
    players = show(taught(name)).locator(".player").all()
    assert players
    for player in players:
        heading, slider = player.locator("h3:visible"), player.locator("input")
        picture, last = player.locator("svg").first, int(slider.get_attribute("max"))
        words, drawing = heading.inner_text(), picture.evaluate(DRAWN)
        slider.fill(str(last))
        assert heading.inner_text() != words
        assert picture.evaluate(DRAWN) != drawing
        player.get_by_label("Previous step").click()
        assert slider.input_value() == str(last - 1)


def test_play_runs_to_the_end_and_stops(show, taught):
    page = show(taught("neuron"))
    page.clock.install()
    page.get_by_role("button", name="Play").click()
    assert page.locator(".play").inner_text() == "Pause"
    page.clock.run_for(60_000)
    assert page.locator(".play").inner_text() == "Play"
    assert "always fires" in page.locator("h3:visible").inner_text()


def test_paper_gets_every_step_of_a_sum_and_the_end_of_a_run(show, taught):
    page = show(taught("backprop"))
    step, run = page.locator(".player").all()
    start = run.locator("svg").first.evaluate(DRAWN)
    page.emulate_media(media="print")
    assert step.locator("h3:visible").count() == step.locator("h3").count() == 11
    assert run.locator("h3:visible").all_inner_texts() == [run.locator("h3").last.text_content()]
    assert run.locator("svg").first.evaluate(DRAWN) != start


def test_a_users_words_stay_words(show, table):
    header = "密度 $x$,<script>f()</script>,好瓜"
    data = table(header, "0,0,<b>否", "0,1,<b>否", "1,0,<b>否", "1,1,是")
    page = show(run_lesson("perceptron", data, "好瓜"))
    labels = page.locator("svg text").all_text_contents()
    assert {"密度 $x$", "<script>f()</script>", "好瓜 = <b>否", "好瓜 = 是"} <= set(labels)
    assert "f()" not in page.locator("script").all_text_contents()
    assert page.locator("b").count() == 0
