"""What `fit` and `compare` share: a table, and what to learn from it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from melonnet.commands.base import shared
from melonnet.commands.base.request import Request
from melonnet.messages import mark
from melonnet.options import REQUIRED, declare, group_of
from melonnet.planning.settings import Settings
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    from melonnet.workflow.problem import Roles


@dataclass(frozen=True, kw_only=True, eq=False)
class LearningRequest(Request):
    data: Any = shared.table()
    target: tuple[str, ...] = declare(
        mark("What to predict: a name, or a position from 1."),
        mark("Column to predict"),
        "COL",
        default=REQUIRED,
    )
    task: Literal["classification", "regression"] | None = declare(
        mark("classification or regression."),
        mark("Task"),
        section="advanced",
        choices={"classification": mark("classification"), "regression": mark("regression")},
    )
    drop: tuple[str, ...] = shared.drop()
    keep: tuple[str, ...] = shared.keep()
    categorical: tuple[str, ...] = shared.categorical()
    group: str | None = shared.columns(
        mark("Rows that share it are held out together."), mark("Group"), default=None
    )
    time: str | None = shared.columns(
        mark("When each row was observed."), mark("Time"), default=None
    )
    network: Settings = group_of(Settings, without=["missing"])
    reading: ReadOptions = group_of(ReadOptions)

    @property
    def roles(self) -> "Roles":
        from melonnet.workflow.problem import Roles

        return Roles(
            self.target, self.task, self.drop, self.keep, self.categorical, self.group, self.time
        )

    @property
    def settings(self) -> Settings:
        """The network's settings. One option tells both it and the reader what a gap is."""
        missing = self.reading.missing
        return self.network if missing is None else replace(self.network, missing=list(missing))
