"""A long sequence, such as a table's blocks, to work on wherever its items are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, Generic, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


class Blocks(ABC, Generic[T_co]):
    """Nothing is worked out until it is gone through or kept. Only results should be fetched."""

    is_remote = False

    @abstractmethod
    def __iter__(self) -> Iterator[T_co]:
        """Fetch the items, in order."""

    @abstractmethod
    def map(self, function: Callable[..., U], *arguments: Sequence[Any]) -> "Blocks[U]":
        """As the built-in `map`: each of `arguments` has a value for each item."""

    @abstractmethod
    def where(self, chosen: Sequence[Any]) -> "Blocks[T_co]":
        """The items for which `chosen` has a true value."""

    @abstractmethod
    def kept(self: "Blocks[Iterable[U]]") -> "Blocks[U]":
        """The items' own items, worked out now and stored."""


def each(function: Callable[..., U], blocks: Iterable[T], *arguments: Sequence[Any]) -> Iterable[U]:
    """As `map`, but the function goes to blocks that are kept elsewhere."""
    if isinstance(blocks, Blocks):
        return blocks.map(function, *arguments)
    return map(function, blocks, *arguments)


def totals(measure: Callable[[T], Iterable[U]], blocks: Iterable[T]) -> list[U]:
    """Several measures of each block, added up in the blocks' order."""
    measured: Iterable[list[U]] = each(lambda block: list(measure(block)), blocks)
    return reduce(lambda sums, more: list(map(add, sums, more)), measured)
