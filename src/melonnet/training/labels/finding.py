"""Finding the groups in a table that comes with no file: an estimator's X and y."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from melonnet.encoding.columns import TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, as_tabular
from melonnet.encoding.targets import Quantities, Target
from melonnet.messages import tr
from melonnet.model.fitted import Model
from melonnet.parallel.blas import one_blas_thread
from melonnet.planning.settings import Settings
from melonnet.roles.assign import ColumnRoles, RoleFinder, StatedRoles
from melonnet.roles.groups import holds_whole_numbers
from melonnet.roles.people import identifies_people
from melonnet.roles.sampling import rows_to_examine
from melonnet.roles.screen import is_text
from melonnet.text import quoted
from melonnet.training.data import Dataset, RowSource
from melonnet.training.fit import prepare_fit
from melonnet.training.labels.fallbacks import LabelledFit, grouped_by

_MIN_ROWS = 20
_GLANCED_ROWS = 32


def fit_finding_groups(settings: Settings, data: RowSource, **options: Any) -> Model:
    """Train as `prepare_fit` would, but with fallbacks for any columns that mark groups.

    Nothing is looked for if the user has said which rows to hold out, or if training may resume.
    """
    plain = prepare_fit(settings, data, **options)
    sample, encoder = plain.table.rows, plain.table.encoder
    is_settled = (
        settings.split == "random" or sample.groups is not None or options.get("validation")
    )
    resumes = settings.warm_start or options.get("one_epoch")
    if is_settled or resumes or settings.preprocess is None or not _may_hold_labels(sample.X):
        return plain.train()
    roles = _find_roles(encoder, plain.target, sample)
    group = roles.grouping.column if roles.grouping else None
    if not (roles.labels or group):
        return plain.train()
    data = data.checked()
    if roles.grouping:
        data = grouped_by(data, encoder, roles.grouping)
    return LabelledFit(settings, data, encoder, roles, group, **options).train()


def describe_people(encoder: Encoder, X: Tabular) -> Iterator[str]:
    """Yield a warning for each column that went unused because it identifies people."""
    unused = {c.name for c in encoder.columns if isinstance(c, TextColumn) and not c.levels}
    for column, cells in encoder.cells(as_tabular(X)) if unused else ():
        if column.name in unused and identifies_people(column.name, cells):
            yield tr(
                "{name} identifies people, so the model neither stores nor uses its values. To "
                "use them, replace them by codes under another name.",
                name=quoted(column.name),
            )


def _may_hold_labels(X: Tabular) -> bool:
    """A glance, which spares a table of measurements the screen."""
    if len(X) < _MIN_ROWS:
        return False
    if isinstance(X, pd.DataFrame) and any(dtype.kind != "f" for dtype in X.dtypes):
        return True
    head = X[:_GLANCED_ROWS]
    values = head.to_numpy(float, na_value=np.nan) if isinstance(head, pd.DataFrame) else head
    return not (np.floor(values * 1.0) < values).any(axis=0).all()


@one_blas_thread()
def _find_roles(encoder: Encoder, target: Target, sample: Dataset) -> ColumnRoles:
    if (rows := rows_to_examine(sample.count, len(encoder.columns))) is not None:
        sample = sample.take(rows)
    table = pd.DataFrame({c.name: cells.array for c, cells in encoder.cells(sample.X)})
    y = pd.DataFrame(target.truth(sample.y))
    finder = RoleFinder(table, y, not isinstance(target, Quantities), StatedRoles())
    finder.leave_out_people()
    finder.find_groups([n for n, c in table.items() if is_text(c) or holds_whole_numbers(c)])
    return finder.roles
