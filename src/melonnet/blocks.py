"""Lazy sequences, such as a table's blocks, whose items may be on disk or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, Generic, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


class Blocks(ABC, Generic[T_co]):
    """A lazy sequence: nothing is computed until it is iterated over or `kept` is called."""

    is_remote = False

    @abstractmethod
    def __iter__(self) -> Iterator[T_co]:
        """Fetch the items, in order."""

    @abstractmethod
    def map(self, function: Callable[..., U], *arguments: Sequence[Any]) -> "Blocks[U]":
        """Apply a function to each item, and to its value in each of `arguments`."""

    @abstractmethod
    def where(self, chosen: Sequence[Any]) -> "Blocks[T_co]":
        """Return the items for which `chosen` has a true value."""

    @abstractmethod
    def kept(self: "Blocks[Iterable[U]]") -> "Blocks[U]":
        """Compute the items now, flatten them by one level, and store the result."""


def each(function: Callable[..., U], blocks: Iterable[T], *arguments: Sequence[Any]) -> Iterable[U]:
    """Apply a function to each block, on the machine that holds the block."""
    if isinstance(blocks, Blocks):
        return blocks.map(function, *arguments)
    return map(function, blocks, *arguments)


def totals(measure: Callable[[T], Iterable[U]], blocks: Iterable[T]) -> list[U]:
    """Return the sum over the blocks of each value that `measure` gives, in a fixed order."""
    measured: Iterable[list[U]] = each(lambda block: list(measure(block)), blocks)
    return reduce(lambda sums, more: list(map(add, sums, more)), measured)
