"""How the rows of a test were chosen."""

from dataclasses import dataclass
from typing import Literal

from melonnet.messages import ntr, tr
from melonnet.text import quoted

# "later" goes by a column of times, and "last" by the file's order.
SchemeKind = Literal["given", "random", "groups", "later", "last"]


@dataclass(frozen=True)
class ScoringScheme:
    kind: SchemeKind
    rows: int = 0
    folds: int = 1
    file: str = ""  # that held the given rows
    replicates: bool = False  # whether there were some, kept together
    group: str | None = None  # the table's column of groups, whether or not this test used it
    time: str | None = None  # likewise
    drifts: bool = False  # whether the groups are serial numbers, of which the last are tested
    among: int = 0  # the file's rows, if only a sample of them was scored
    counter: str | None = None  # a row number that the tested models had as an input
    # The option, "keep" or "drop", and its column, if the models differ from the saved one by it.
    alternative: tuple[str, str] | None = None

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("later", "last") or self.ordered_by is not None

    @property
    def ordered_by(self) -> str | None:
        """The column whose highest values were tested."""
        return self.column if self.kind == "later" or self.drifts else None

    @property
    def column(self) -> str | None:
        """The column by which the rows were chosen."""
        return {"groups": self.group, "later": self.time}.get(self.kind)

    def describe(self) -> str:
        """Return words to follow "Scored on"."""
        rows, group = self._rows(), quoted(self.group)
        if self.kind == "groups":
            whole = tr("{rows}, with each {group} held out whole", rows=rows, group=group)
            return rows if self.drifts else whole
        if self.group:
            rows = tr(
                "{rows}, with other rows of the same {group} in training", rows=rows, group=group
            )
        elif self.time and self.kind == "random":
            rows = tr("{rows}, with both earlier and later rows in training", rows=rows)
        return tr("{rows}, with replicates kept together", rows=rows) if self.replicates else rows

    def _rows(self) -> str:
        count = self.rows
        if self.among:
            return tr(
                "{count:,} random rows of the {among:,} in {file}",
                count=count,
                among=self.among,
                file=self.file,
            )
        if self.file:
            return ntr(
                "the {count} row of {file}", "the {count:,} rows of {file}", count, file=self.file
            )
        if self.kind == "given":
            return ntr("the {count} row given", "the {count:,} rows given", count)
        if self.kind == "later" or self.ordered_by:
            return ntr(
                "the latest row by {time}, held out of training",
                "the latest {count:,} rows by {time}, held out of training",
                count,
                time=quoted(self.column),
            )
        if self.kind == "last":
            return ntr(
                "the last row, held out of training",
                "the last {count:,} rows, held out of training",
                count,
            )
        if self.folds > 1:
            return tr(
                "all {count:,} rows, by {folds}-fold cross-validation",
                count=count,
                folds=self.folds,
            )
        if self.kind == "random" and (self.group or self.time):
            return ntr("{count} random row", "{count:,} random rows", count)
        return ntr(
            "{count} row, held out of training", "{count:,} rows, held out of training", count
        )
