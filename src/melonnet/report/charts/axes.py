"""Sizes, labels and ticks that the charts share.

A chart may be drawn on a user's own axes, so nothing here relies on MelonNet's style sheet.
"""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator

from melonnet.messages import HAN
from melonnet.pages.svg import GREEN, INK
from melonnet.pages.wording import short

WIDTH = 4.6  # inches: text is legible across a phone or half a page
USUAL, SMALL = (WIDTH, 3.3), (3.3, 2.6)  # the second is for a third of a page
WIDE = 8.6, 2.8
SHADES = LinearSegmentedColormap.from_list("shades", ["#cfe6de", "#74b5a1", GREEN, "#0d3b30"])
GUIDE: dict[str, Any] = {"color": INK, "linewidth": 0.7, "linestyle": (0, (4, 3))}
_CHINESE_FONTS = (
    "Microsoft YaHei", "SimHei", "PingFang SC", "Hiragino Sans GB", "Noto Sans CJK SC",
    "Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei",
)  # fmt: skip

Arguments = ParamSpec("Arguments")


def with_chinese_font(plot: Callable[Arguments, Axes]) -> Callable[Arguments, Axes]:
    """Decorate a plot so that its Chinese text falls back on an installed Chinese font.

    Matplotlib's default font draws Chinese characters as boxes.
    """

    @wraps(plot)
    def draw(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Axes:
        ax, installed = plot(*args, **kwargs), get_font_names()
        fonts = [name for name in _CHINESE_FONTS if name in installed][:1]
        for text in ax.figure.findobj(Text):
            if re.search(f"[{HAN}]", text.get_text()):
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *fonts])))
        return ax

    return draw


def name_axes(ax: Axes, x: str, y: str = "") -> None:
    """Label both axes with plain text, in which `$` is not mathematics."""
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def name_ticks(axis: Axis, names: Sequence[str], room: int = 24, **style: Any) -> None:
    """Put a tick at 0, 1, 2, ... for each name, shortened to `room` letters."""
    labels = [short(name, room) for name in names]
    axis.set_ticks(range(len(names)), labels, color=INK, parse_math=False, **style)
    axis.set_tick_params(length=0)


def add_legend(ax: Axes, entries: Sequence[tuple[Artist, str]], **placing: Any) -> None:
    """Add a legend of exactly these entries, even those whose names start with an underscore."""
    artists, names = zip(*entries, strict=True)
    legend = ax.legend(artists, names, handlelength=1.2, columnspacing=1.2, **placing)
    for text in legend.get_texts():
        text.set_parse_math(False)


def number_ticks(*axes: Axis, ticks: int = 5, percent: bool = False, whole: bool = False) -> None:
    """Write tick values in full, with no offset or power of ten in the axes' corner."""
    format_value = (lambda x: f"{100 * x:z.6g}%") if percent else "{:z,.11g}".format
    for axis in axes:
        is_long = max(map(abs, axis.get_view_interval())) >= 1e5 and axis is axis.axes.xaxis
        steps = [1, 2, 5, 10] if percent or whole else [1, 2, 2.5, 5, 10]
        axis.set_major_locator(_VisibleTicks(ticks - is_long, steps=steps, integer=whole))
        axis.set_major_formatter(FuncFormatter(lambda x, _: format_value(x).replace("-", "−")))


class _VisibleTicks(MaxNLocator):
    """Leaves out the ticks beyond each end, which Matplotlib would build and never draw."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        ticks = np.asarray(super().tick_values(vmin, vmax))
        return ticks[abs(ticks - (vmin + vmax) / 2) <= 0.501 * abs(vmax - vmin)]


def date_ticks(axis: Axis, ticks: int = 5) -> None:
    """Write dates in digits, which read alike in any language."""
    locator = AutoDateLocator(minticks=2, maxticks=ticks)  # type: ignore[no-untyped-call]
    formatter = ConciseDateFormatter(  # type: ignore[no-untyped-call]
        locator,
        formats=["%Y", "%Y-%m", "%m-%d", "%H:%M", "%H:%M", "%H:%M:%S"],
        zero_formats=["%Y", "%Y-%m", "%m-%d", "%m-%d", "%H:%M", "%H:%M:%S"],
        show_offset=False,
    )
    axis.set_major_locator(locator)
    axis.set_major_formatter(formatter)
