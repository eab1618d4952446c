"""A lesson as plain data, which the terminal and the page each lay out."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """A conclusion drawn from the run."""

    text: str


@dataclass(frozen=True)
class Grid:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 0  # how many, from the left, hold words rather than numbers
    marked: Sequence[int] = ()  # rows to draw the eye to


@dataclass(frozen=True)
class Plot:
    svg: str
    caption: str = ""


@dataclass(frozen=True)
class Gallery:
    plots: Sequence[Plot]


@dataclass(frozen=True)
class Frame:
    heading: str
    lines: Sequence[str] = ()
    formula: str = ""


@dataclass(frozen=True)
class Player:
    """A slider over `frames`, with plots whose parts come and go to match."""

    frames: Sequence[Frame]
    plots: Sequence[Plot]
    thumbnails: Sequence[Plot] = ()  # smaller, in a row of their own
    seconds: float = 0.2  # for each frame, when playing
    printed: bool = False  # whether the frames are the lesson's arithmetic, for the terminal too


Block = str | Finding | Grid | Gallery | Player


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Lesson:
    title: str
    term: str  # the book's, in Chinese
    lead: str
    sections: Sequence[Section]
