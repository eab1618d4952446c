"""The page around a study's sections."""

from collections.abc import Sequence

from melonnet.messages import tr
from melonnet.pages.blocks import Page, Points, Section
from melonnet.pages.page import render


def render_study(
    kicker: str, title: str, lead: str, sections: Sequence[Section], notes: Sequence[str]
) -> str:
    """Return the HTML. `kicker` names the kind of study, and any notes come last."""
    if notes:
        sections = [*sections, Section(tr("Notes"), [Points(notes)])]
    page = Page(title, lead, sections)
    return render("study.html", package="melonnet.report", page=page, kicker=kicker)
