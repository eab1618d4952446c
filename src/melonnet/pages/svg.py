"""Matplotlib figures as inline SVG. Text stays text, so the browser's fonts draw any script."""

import hashlib
import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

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
    "axes.titley": 1,  # which Matplotlib would otherwise find by measuring the axes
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
_POINTS, _PADDING = 72, 3 / 72  # to an inch; and in inches
_SLIGHT_STRETCH = 0.2
_STYLE_LOCK = threading.RLock()  # settings are global, so two threads would restore each other's
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_TAG = re.compile(r"<[^>]+>")
_ID = re.compile(r'( id="|url\(#|href="#)')
_FONT_FAMILY = re.compile(r"font-family: [^;\"]+;? ?")


@contextmanager
def styled() -> Iterator[None]:
    """Apply MelonNet's Matplotlib style, in which `$x$` is plain text. Draw figures inside it."""
    with _STYLE_LOCK, ExitStack() as stack, warnings.catch_warnings():
        if matplotlib.rcParams["svg.hashsalt"] != _STYLE["svg.hashsalt"]:  # or it already applies
            stack.enter_context(matplotlib.rc_context())
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE)
        # Matplotlib only measures the text, and its stand-in for a missing glyph is wide enough.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not")
        yield


def new_axes(width: float = 5.2, height: float = 3.4) -> Axes:
    """Return axes on a new figure of this size in inches, without involving pyplot."""
    return Figure(figsize=(width, height), layout=_Layout()).add_subplot()


class _Layout(ConstrainedLayoutEngine):
    """The constrained layout, but measuring plain axes once if that shows them nearly in place."""

    def execute(self, fig: Figure) -> Any:
        ax, *others = fig.axes
        if others or fig.legends or fig.texts or ax.get_aspect() != "auto":
            return super().execute(fig)
        for _ in range(2):
            inner, outer = ax.bbox.frozen(), ax.get_tightbbox(for_layout_only=True)
            assert outer is not None
            margins = inner.get_points() - outer.get_points()
            fitted = Bbox(fig.bbox.padded(-_PADDING * fig.dpi).get_points() + margins)
            if min(fitted.size) <= 0:
                return super().execute(fig)
            ax.set_position(fitted.transformed(fig.transFigure.inverted()))
            ax.set_in_layout(True)
            # Whatever hangs over an end, as a tick's label may, moves as the axes stretch.
            if abs(np.divide(fitted.size, inner.size) - 1).max() < _SLIGHT_STRETCH:
                break
        return None


class _Renderer(RendererSVG):
    """Remembers the sizes of texts from one figure to the next."""

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        return _text_size(s, prop.copy(), ismath)


@lru_cache(4096)
def _text_size(text: str, font: FontProperties, ismath: Any) -> tuple[float, float, float]:
    return text_to_path.get_text_width_height_descent(text, font, ismath)


class _Canvas(FigureCanvasBase):
    """Draws a figure once, where `savefig` would first rehearse it for the sake of the layout."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        figure.set_dpi(_POINTS)
        self._text = io.StringIO()
        self._renderer: Any = _Renderer(  # type: ignore[no-untyped-call]
            *figure.bbox.size, self._text, image_dpi=100, metadata=_NO_METADATA
        )

    def get_renderer(self) -> Any:
        return self._renderer

    def to_text(self) -> str:
        for background in (self.figure.patch, *(ax.patch for ax in self.figure.axes)):
            background.set_visible(False)
        self.figure.draw(self._renderer)
        self._renderer.finalize()
        return self._text.getvalue()


def to_svg(drawing: Figure | Axes, description: str) -> Markup:
    """Return an `<svg>` that scales to its container. `description` is for screen readers."""
    figure = drawing.get_figure(root=True)
    assert figure is not None
    with styled():
        text = _Canvas(figure).to_text()
    opening, body = text.partition("<svg")[2].split(">", 1)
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
