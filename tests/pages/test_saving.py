"""Saving a figure from a page, in a browser."""

from xml.etree import ElementTree

import pytest

from melonnet.pages.blocks import Gallery, Page, Section
from melonnet.pages.page import render, write_page
from melonnet.pages.svg import captioned, new_axes, styled

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.slow
def test_a_figure_saves_as_it_looks_in_a_file_that_stands_alone(chromium, tmp_path):
    with styled():
        ax = new_axes(4, 3)
        ax.plot([1, 0], "ko-", gid="earlier")  # its marker is defined once, for both lines
        ax.plot([0, 1], "ko-")
        ax.set_xlabel("密度 <b> & $x$")
        ax.text(0, 0, "a later step", gid="later")
        gallery = Gallery([captioned(ax, "Response to “../密度”")])
    page = Page("Title", "", [Section("", [gallery])])
    write_page(tmp_path / "a.html", render("shell.html", package="melonnet.pages", page=page))
    tab = chromium.new_page(offline=True)
    tab.goto((tmp_path / "a.html").as_uri())
    tab.add_style_tag(content="[id$=later], [id$=earlier] { display: none }")
    button = tab.get_by_role("button", name="Save as SVG")
    with tab.expect_download() as download:
        button.click()
    assert download.value.suggested_filename == "Response-to-密度.svg"

    root = ElementTree.parse(download.value.path()).getroot()
    assert (root.tag, root.get("width"), root.get("height")) == (f"{SVG}svg", "288pt", "216pt")
    texts = {text.text for text in root.iter(f"{SVG}text")}
    assert "密度 <b> & $x$" in texts
    assert "a later step" not in texts
    marks = {use.get("{http://www.w3.org/1999/xlink}href") for use in root.iter(f"{SVG}use")}
    assert marks
    assert marks <= {f"#{part.get('id')}" for part in root.iter()}

    tab.emulate_media(media="print")
    assert not tab.locator("button").is_visible()
    tab.close()
