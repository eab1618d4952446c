"""Training one set of networks for known labels, and one for each label column's new values."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from melonnet.cells.infer import parse
from melonnet.cells.readings import Reading
from melonnet.encoding.columns import Column, NumberColumn, TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, as_tabular, column_at
from melonnet.encoding.statistics import as_floats
from melonnet.encoding.targets import Quantities
from melonnet.model.fallback import Fallback
from melonnet.model.fitted import Model
from melonnet.planning.settings import Settings
from melonnet.roles.assign import ColumnRoles
from melonnet.roles.grouping import Grouping
from melonnet.roles.screen import is_text
from melonnet.training.data import Dataset, RowSource
from melonnet.training.fit import PreparedFit, prepare_fit
from melonnet.training.jobs import Progress
from melonnet.training.stream.blocks import Stream

_MAX_LABELS = 2_000  # in one column; rarer ones count as new


class LabelledFit:
    """A fit in which the columns that `roles` calls labels, if any, mark groups of rows.

    `grouped_by` names the column that `data`'s groups come from, if one does.
    `options` are `prepare_fit`'s.
    """

    def __init__(
        self, settings: Settings, data: RowSource, encoder: Encoder, roles: ColumnRoles,
        grouped_by: str | None = None, progress: Progress | None = None, **options: Any,
    ) -> None:  # fmt: skip
        self._settings, self._data, self._options = settings, data, options
        self._labels, self._drifting, self._grouped_by = roles.labels, roles.drifting, grouped_by
        self._progress, self._sets_done, self._sets = progress, 0, 1
        self.encoder = _with_labels(encoder, data, roles.labels) if roles.labels else encoder

    @cached_property
    def known(self) -> PreparedFit:
        """The fit for known labels. It is validated on rows whose labels it knows."""
        settings, data = self._settings, self._data
        if self._grouped_by in self._labels:
            data = data.changed(partial(replace, groups=None))
        if settings.split == "auto" and self.copies_are_groups:
            settings = _changed(settings, split="random")
        return self._prepare(settings, data, self.encoder)

    @cached_property
    def copies_are_groups(self) -> bool:
        """Whether a label's rows all have the same inputs, and so must be split to know it."""
        if not self._labels:
            return False
        channels = self.encoder.apply(as_tabular(self._data.sample().X), np.float32)[0]
        rows = pd.DataFrame(channels).drop_duplicates().to_numpy()
        starts = (self.encoder.starts[self.encoder.names.index(name)] for name in self._labels)
        return any(len(np.unique(rows[:, at])) == len(rows) for at in starts)

    def train(self, fallbacks: Collection[str] | None = None) -> Model:
        """Train the main set, and a fallback for every label column or for those named."""
        names = [name for name in self._labels if fallbacks is None or name in fallbacks]
        self._sets += len(names)
        model = self.known.train()
        if not names:
            return model
        return replace(model, fallbacks=tuple(self._fallback(name, model) for name in names))

    def train_for_new(self, name: str, settings: Settings | None = None, **options: Any) -> Model:
        """Train only the set that doesn't see one label column, validated on its new values."""
        settings, data = _changed(settings or self._settings, split="auto"), self._data
        if name != self._grouped_by:
            data = grouped_by(data, self.encoder, Grouping(name))
        pooled = _with_columns(self.encoder, {name: self._column(name).without_levels()})
        encoder = _with_serial(self.encoder, data, name) if name in self._drifting else pooled
        model = self._prepare(settings, data, encoder, is_final=False, **options).train()
        return replace(model, encoder=pooled)

    def labels_often_new(self, X: Tabular, share: float) -> list[str]:
        """Return the label columns in which more than that share of the rows `X` are new."""
        codes = {
            name: self._column(name).channels(_cells(self.encoder, name, X), False)[0][0]
            for name in self._labels
        }
        return [n for n in codes if np.mean(codes[n] < len(self._column(n).levels)) < 1 - share]

    def _fallback(self, name: str, main: Model) -> Fallback:
        """Train a fallback with the main model's scales and floors, since exports give both one
        link."""
        self._sets_done += 1
        if not isinstance(target := main.target, Quantities):
            return Fallback(name, self.train_for_new(name))
        settings = _changed(self._settings, target_scale="linear")  # which leaves it as it is given
        model = self.train_for_new(name, settings, quantities=target)
        assert isinstance(model.target, Quantities)
        return Fallback(name, replace(model, target=replace(model.target, floors=target.floors)))

    def _column(self, name: str) -> TextColumn:
        column = self.encoder.columns[self.encoder.names.index(name)]
        assert isinstance(column, TextColumn)
        return column

    def _prepare(
        self, settings: Settings, data: RowSource, encoder: Encoder, **more: Any
    ) -> PreparedFit:
        progress = self._progress and self._report
        return prepare_fit(
            settings, data, encoder=encoder, progress=progress, **self._options | more
        )

    def _report(self, done: float, line: str) -> None:
        if self._progress:
            self._progress((self._sets_done + done) / self._sets, line)


def grouped_by(data: RowSource, encoder: Encoder, grouping: Grouping) -> RowSource:
    """Return the rows with their groups taken from one of the inputs."""
    return _changed_by_inputs(data, partial(_with_groups, encoder, grouping))


def dated_by(data: RowSource, encoder: Encoder, name: str) -> RowSource:
    """Return the rows with their times taken from one of the inputs."""
    return _changed_by_inputs(data, partial(_with_times, encoder, name))


def _changed_by_inputs(data: RowSource, change: Callable[[Dataset], Dataset]) -> RowSource:
    if isinstance(data, Stream):  # whose `changed` also visits blocks without their inputs
        return Stream.of(data.blocks.map(change), data.room)
    return data.changed(change)


def _with_times(encoder: Encoder, name: str, block: Dataset) -> Dataset:
    cells = _cells(encoder, name, block.X)
    times = pd.to_numeric(cells, errors="coerce") if is_text(cells) else cells  # as labels are
    return replace(block, times=as_floats(times))


def _with_groups(encoder: Encoder, grouping: Grouping, block: Dataset) -> Dataset:
    return replace(block, groups=grouping.keys(_cells(encoder, grouping.column, block.X)))


def _with_labels(encoder: Encoder, data: RowSource, names: Sequence[str]) -> Encoder:
    """Return the encoder with these columns as categories, including those with few rows."""
    columns = {}
    for name in names:
        own = encoder.readings[name]
        reading = own if own.kind == "text" else Reading("text", missing=own.missing)
        cells = parse(_cells(encoder, name, data.sample().X), reading, name)
        columns[name] = TextColumn.learn(name, reading, cells, _MAX_LABELS, keeps_rare=True)
    encoder = _with_columns(encoder, columns)
    return encoder if data.location == "memory" else encoder.tallied(data.inputs)


def _with_serial(encoder: Encoder, data: RowSource, name: str) -> Encoder:
    """Return the encoder with a label as a number, whose channel is 0 for the last value.

    A fallback gets 0 for any new value, so it predicts from where the drift had got to.
    """
    reading = replace(encoder.readings[name], kind="number")
    cells = parse(_cells(encoder, name, data.sample().X), reading, name)
    column = NumberColumn.learn(name, reading, cells)
    return _with_columns(encoder, {name: replace(column, centre=column.most)})


def _with_columns(encoder: Encoder, columns: Mapping[str, Column]) -> Encoder:
    return replace(encoder, columns=tuple(columns.get(c.name, c) for c in encoder.columns))


def _cells(encoder: Encoder, name: str, X: Tabular) -> pd.Series:
    cells = column_at(as_tabular(X), encoder.names.index(name))
    return parse(cells, encoder.readings[name], name)


def _changed(settings: Settings, **changes: Any) -> Settings:
    """Return changed settings. `replace` would make another estimator, if the settings are one."""
    own = {name: getattr(settings, name) for name in Settings.__dataclass_fields__}
    return Settings(**own | changes)
