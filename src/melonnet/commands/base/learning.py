"""What `fit` and `compare` share: a table, and what to learn from it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from melonnet.commands.base import shared
from melonnet.commands.base.request import Request
from melonnet.errors import UsageError
from melonnet.files import is_path
from melonnet.messages import mark, option, tr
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

    @classmethod
    def from_python(cls, *arguments: Any, **keywords: Any) -> Self:
        """Make a request from a table and its target's name, or from scikit-learn's X and y."""
        given = dict(zip(("X", "y"), arguments, strict=False)) | keywords
        if hasattr(keywords.get("target"), "iloc"):
            refusal = mark("{target} takes a column's name. To give its values, call {call}.")
            raise UsageError(tr(refusal, target=option("target"), call=f"{cls.command}(X, y)"))
        if (
            len(arguments) > 2
            or "target" in given
            or not _are_values(given.get("y"), given.get("X"))
        ):
            return super().from_python(*arguments, **keywords)
        from melonnet.studies.frames import join_arrays

        frame, target, group = join_arrays(
            given.pop("X"), given.pop("y"), given.pop("groups", None)
        )
        if "missing" in given:  # as the estimators take it
            given["missing"] = {"None": "none", "auto": None}.get(str(m := given["missing"]), m)
        return super().from_python(frame, target, **{"group": group} | given)

    def quicker(self) -> str:
        values = self.values()
        given = values.get("solver", ())
        if set(given if isinstance(given, tuple) else [given]) & {"lm", "bayes", "anneal", "lbfgs"}:
            return tr("{setting} would be far quicker.", setting=option("solver", "adam"))
        if values.get("n_networks") != 1:
            return tr("{setting} would be quicker.", setting=option("n_networks", 1))
        return tr("A smaller {setting} would be quicker.", setting=option("max_iter"))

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


def _are_values(y: Any, X: Any) -> bool:
    """Tell the targets' values from the names or positions of some of X's columns."""
    if X is None or is_path(X) or isinstance(y, str) or not hasattr(y, "__len__"):
        return False
    rows, *columns = getattr(X, "shape", None) or (len(X), len(X))
    return bool(len(y) == rows or len(y) >= max(columns, default=1))
