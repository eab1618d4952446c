"""A page as plain data. `pages.page` lays it out as HTML, and `pages.terminal` as text."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Plot(NamedTuple):
    svg: str  # as `Markup`, or it will be shown as text
    caption: str = ""


class Gallery(NamedTuple):
    """Figures side by side: two to a row, more if smaller, or one that a phone scrolls if wide."""

    plots: Sequence[Plot]
    size: Literal["tiny", "small", "usual", "wide"] = "usual"


class Grid(NamedTuple):
    """A table. A page folds away the rows past `open_rows`, so put those that matter first."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = ()  # those that hold words rather than numbers
    marked: Sequence[int] = ()  # rows to draw the eye to
    open_rows: int = 1000
    footnote: str = ""


class Beside(NamedTuple):
    """A figure that shares its row with the words or the table that go with it."""

    plot: Plot
    blocks: Sequence["Block"]


class Points(NamedTuple):
    lines: Sequence[str]


class Lines(NamedTuple):
    """Lines that follow one another with no space between."""

    lines: Sequence[str]


class Command(NamedTuple):
    """A command line for a page's reader to copy."""

    line: str


class Finding(NamedTuple):
    """A conclusion, set apart from the text around it."""

    text: str
    is_warning: bool = False


class Contender(NamedTuple):
    """A model or a baseline, by the headline score."""

    name: str
    figure: str
    detail: str
    share: float  # of a perfect score


class Headline(NamedTuple):
    text: str
    contenders: Sequence[Contender]


class Frame(NamedTuple):
    heading: str
    lines: Sequence[str] = ()
    formula: str = ""


class Player(NamedTuple):
    """A slider over `frames`, with plots whose parts come and go to match."""

    frames: Sequence[Frame]
    plots: Sequence[Plot]
    thumbnails: Sequence[Plot] = ()  # smaller, in a row of their own
    seconds: float = 0.2  # for each frame, when playing
    printed: bool = False  # whether the frames are arithmetic that a terminal should show too


# Text is a paragraph.
Block = str | Gallery | Grid | Beside | Points | Lines | Command | Finding | Headline | Player


class Section(NamedTuple):
    title: str  # empty for an opening that needs none
    blocks: Sequence[Block]


class Page(NamedTuple):
    title: str
    lead: str
    sections: Sequence[Section]
    term: str = ""  # the book's name for the subject, in Chinese
