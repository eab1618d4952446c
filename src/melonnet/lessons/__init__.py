"""Lessons: the chapter's examples, run and laid out step by step.

A lesson's module is imported only when it runs, so that listing the lessons is quick.
"""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from melonnet.cells.names import find_name
from melonnet.errors import MelonError
from melonnet.files import PathLike
from melonnet.messages import mark, option, tr
from melonnet.pages.blocks import Grid, Page
from melonnet.tables.options import ReadOptions
from melonnet.text import commas

# A lesson's module in topics/, and what it shows.
LESSONS = {
    "neuron": ("neuron", mark("Logic gates, activations, and the bias moving the boundary")),
    "perceptron": ("perceptron", mark("AND learned update by update; XOR going round in a cycle")),
    "backprop": ("backprop", mark("One step forward and back, number by number; then XOR learned")),
    "standard-vs-accumulated": ("modes", mark("Updating after each row, or once an epoch")),
    "overfitting": ("overfitting", mark("Early stopping, L2 and L1, beside no remedy")),
    "local-minima": (
        "minima",
        mark("Plain descent beside restarts, annealing, SGD, GA and PSO"),
    ),
}
TABLE_SETTINGS = ("options", "positive", "across", "up", "plot", "drop", "keep", "categorical")


def catalogue() -> Grid:
    """Return the table that lists the lessons."""
    rows = [[name, tr(shows)] for name, (_, shows) in LESSONS.items()]
    return Grid([tr("lesson"), tr("shows")], rows, (0, 1))


def find_lesson(name: str) -> str:
    """Return a lesson's name as LESSONS spells it, or refuse with the nearest."""
    return find_name(list(LESSONS), name.replace("_", "-"), "lesson")


def lesson_defaults(name: str) -> dict[str, object]:
    """Return the keywords that a lesson takes, with their defaults; None means automatic."""
    taken = inspect.signature(_page_builder(name)).parameters
    return {"data" if key == "dataset" else key: each.default for key, each in taken.items()}


def _page_builder(name: str) -> Callable[..., Page]:
    topic = import_module(f"{__name__}.topics.{LESSONS[name][0]}")
    build_page: Callable[..., Page] = topic.build_page
    return build_page


def run_lesson(
    name: str, data: PathLike | None = None, target: str | None = None, **settings: Any
) -> Page:
    """Run a lesson on its own example, or on the table `data`, and return its page.

    The settings are the lesson's own and those of `read_dataset`. One of None is ignored.
    """
    from melonnet.lessons.settings import checked
    from melonnet.lessons.table import read_dataset
    from melonnet.pages.svg import styled

    name = find_lesson(name)
    taken = lesson_defaults(name)
    given = {key: value for key, value in settings.items() if value is not None}
    of_table = {key: given.pop(key) for key in TABLE_SETTINGS if key in given}
    if strays := [key for key in ["data"] * bool(data) + list(given) if key not in taken]:
        raise MelonError(tr(
            "The {name} lesson has no use for {stray}. It takes {options}.",
            name=name, stray=option(strays[0]), options=commas(map(option, taken)),
        ))  # fmt: skip
    given = {key: checked(key, value) for key, value in given.items()}
    if data or target or any(each and each != ReadOptions() for each in of_table.values()):
        given["dataset"] = read_dataset(data, target, **of_table)
    with styled():
        return _page_builder(name)(**given)
