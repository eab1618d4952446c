"""A result is data, which each front end draws in its own way."""

from collections.abc import Iterable, Iterator, KeysView, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

from melonnet.pages.blocks import Block


class Result:
    """A subclass defines whichever forms its command has."""

    remarks: Sequence[str] = ()  # notes that are part of the result, and so follow it
    columns: Sequence[str] = ()  # of the table that was read, for `Request.command_line`

    def blocks(self) -> Iterable[Block]:
        """Lay out what a terminal shows."""
        return ()

    def as_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        raise NotImplementedError

    def page(self) -> str:
        """Return the HTML that `--report` writes."""
        raise NotImplementedError

    def for_app(self) -> dict[str, Any]:
        """Return the plain data that the app keeps, to show a run's page later."""
        return {}

    def for_python(self) -> Any:
        """Return what the command's function in `melonnet` returns."""
        return self

    def __getitem__(self, key: str) -> Any:
        return self._json[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def keys(self) -> KeysView[str]:
        """Return the keys of `--json`, so that `dict(result)` is all of it."""
        return self._json.keys()

    @cached_property
    def _json(self) -> dict[str, Any]:
        return deepcopy(self.as_json())  # with plain text

    def __repr__(self) -> str:
        from melonnet.pages.terminal import blocks_as_text

        return blocks_as_text(self.blocks())


class Printout(Result):
    """The result of a command that has only something to print."""

    def __init__(self, *blocks: Block, remarks: Sequence[str] = ()) -> None:
        self._blocks, self.remarks = blocks, remarks

    def blocks(self) -> Iterable[Block]:
        return self._blocks
