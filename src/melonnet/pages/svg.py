"""Matplotlib figures as inline SVG. Text stays text, so the browser's fonts draw any script."""

import hashlib
import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from melonnet.messages import tr
from melonnet.pages.blocks import Plot
from melonnet.text import printable, prose

INK, MUTED, RULE, PAPER = "#1f2a2e", "#66747a", "#dde3e1", "#ffffff"
GREEN, RED, BLUE, AMBER, VIOLET = "#1f7a63", "#cf4f4a", "#3b6fb0", "#c98a1b", "#7d5ba6"
SERIES = (GREEN, RED, BLUE, AMBER, VIOLET, MUTED)
PALETTE = {"ink": INK, "muted": MUTED, "rule": RULE, "green": GREEN, "red": RED, "blue": BLUE}

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "melonnet",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 10,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "lines.linewidth": 1.7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}
_STYLE_LOCK = threading.RLock()  # settings are global, so two threads would restore each other's
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_TAG = re.compile(r"<[^>]+>")
_ID = re.compile(r'( id="|url\(#|href="#)')
_FONT_FAMILY = re.compile(r"font-family: [^;\"]+;? ?")


@contextmanager
def styled() -> Iterator[None]:
    """Apply MelonNet's Matplotlib style, in which `$x$` is plain text. Draw figures inside it."""
    with _STYLE_LOCK, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # Matplotlib only measures the text, and its stand-in for a missing glyph is wide enough.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not")
        yield


def new_axes(width: float = 5.2, height: float = 3.4) -> Axes:
    """Return axes on a new figure of this size in inches, without involving pyplot."""
    return Figure(figsize=(width, height), layout="constrained").add_subplot()


def to_svg(drawing: Figure | Axes, description: str) -> Markup:
    """Return an `<svg>` that scales to its container. `description` is for screen readers."""
    figure = drawing.get_figure(root=True)
    assert figure is not None
    buffer = io.StringIO()
    with styled():
        figure.savefig(buffer, format="svg", metadata=_NO_METADATA, transparent=True)
    opening, body = buffer.getvalue().partition("<svg")[2].split(">", 1)
    body = re.sub(r"<style.*?</style>", "", body, count=1, flags=re.DOTALL)  # it styles the page
    prefix = hashlib.sha256((description + body).encode(errors="replace")).hexdigest()[:6]

    def adapt_tag(tag: re.Match[str]) -> str:
        """Make a tag's ids unique to this figure, and leave the choice of font to the page."""
        return _FONT_FAMILY.sub("", _ID.sub(rf"\1f{prefix}-", tag[0]))

    box = re.findall(r'viewBox="([^"]+)"', opening)[0]
    start = Markup('<svg class="plot" role="img" aria-label="{}" viewBox="{}">')
    return start.format(printable(description), box) + Markup(_TAG.sub(adapt_tag, body))


def captioned(ax: Axes, description: str, *remarks: str) -> Plot:
    """Return the figure as a block, with the description and remarks as its caption."""
    return Plot(to_svg(ax, description), prose([tr("{words}.", words=description), *remarks]))
