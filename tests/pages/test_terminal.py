import subprocess
import sys

from melonnet.pages import blocks
from melonnet.pages.terminal import aligned, legible, page_as_text


def test_a_page_as_text_has_all_but_its_figures():
    plot = blocks.Plot("<svg/>", "A caption.")
    table = blocks.Grid(["名称", "n"], [["a", "100"]], (0,), footnote="A note.")
    parts = [blocks.Beside(plot, [table]), blocks.Gallery([plot]), blocks.Finding("η is fine.")]
    page = blocks.Page(
        "Title", "Lead.", [blocks.Section("", ["First."]), blocks.Section("瓜", parts)]
    )
    assert page_as_text(page).splitlines() == [
        *["Title", "=====", "", "Lead.", "", "First.", "", "瓜", "--", ""],
        *["名称    n", "----  ---", "a     100", "A note.", "", "> η is fine."],
    ]
    assert legible(page_as_text(page), "cp1252").endswith("> eta is fine.")


def test_control_codes_are_spelt_out_before_columns_are_measured():
    assert aligned([["\x1b[2J", "x"], ["a", "y"]]) == ["\\x1b[2J  x", "a        y"]


def test_it_is_light_to_import():
    heavy = "{'matplotlib', 'jinja2', 'numpy'} & set(sys.modules)"
    probe = f"import sys, melonnet.pages.terminal; print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"
