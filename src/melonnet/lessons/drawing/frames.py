"""Tie the parts of a figure to the frames of a player."""

import re
from collections.abc import Iterable, Sequence

from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from melonnet.messages import tr
from melonnet.pages.blocks import Frame, Plot
from melonnet.pages.svg import INK, to_svg

_TAGGED = re.compile(r' id="f\w+-frames-(\d+)-(\d+)"')
_LONG_DECIMAL = re.compile(r"(\.\d\d)\d+")


def epoch_frame(epoch: int, lines: Sequence[str]) -> Frame:
    return Frame(tr("Epoch {epoch:,}", epoch=epoch), lines)


def during(first: int, last: int, artists: Iterable[Artist]) -> None:
    """Show these parts of a figure only from frame `first` to frame `last`."""
    for artist in artists:
        artist.set(gid=f"frames-{first}-{last}", in_layout=False)


def add_cursor(ax: Axes, positions: Sequence[float], colour: ColorType = INK) -> None:
    """Add a vertical line that stands at each frame's position in turn."""
    limits = ax.get_xlim()
    for frame, position in enumerate(positions):
        if position >= limits[0]:
            during(frame, frame, [ax.axvline(position, color=colour, lw=0.8)])
    ax.set_xlim(limits)


def plot(ax: Axes, description: str, caption: str = "") -> Plot:
    """Convert a finished figure to SVG, showing its first frame."""
    ax.figure.suppressComposite = True  # or every frame's image would be merged into one

    def ends(tag: re.Match[str]) -> str:
        return f' data-from="{tag[1]}" data-to="{tag[2]}"' + ' class="now"' * (tag[1] == "0")

    def rewrite(tag: re.Match[str]) -> str:
        text = _TAGGED.sub(ends, tag[0])  # most of a long run's page is its paths' digits
        return _LONG_DECIMAL.sub(r"\1", text) if text.startswith("<path") else text

    svg = re.sub(r"<[^>]+>", rewrite, str(to_svg(ax, description)))
    return Plot(Markup(svg), caption)
