"""What a model remembers of how it was made. `model.summary` puts these records into words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from melonnet.cells.readings import Reading
from melonnet.choices import Activation, Combine, InputStyle, Method, Schedule, Start

LeftOut = Literal[
    "asked", "id", "row_number", "own_text", "nearly_own_text", "group", "identity", "person",
    "prediction",
]  # fmt: skip


@dataclass(frozen=True)
class Source:
    """The file that a model was trained on, so that others like it can be read."""

    columns: tuple[str, ...]
    has_header: bool
    left_out: Mapping[str, LeftOut]
    targets: Mapping[str, Reading]
    group: str | None = None  # the column that said which rows belong together
    time: str | None = None  # and the one that said when each was observed


@dataclass(frozen=True)
class Holdout:
    """Which rows are held out: none, the user's own, one share for all, or a fold for each."""

    kind: Literal["none", "given", "shared", "folds"]
    folds: int = 1
    fraction: float = 0.0
    ordered: bool = False  # the latest rows; if in folds, by a rolling origin
    grouped: bool = False  # whole groups


@dataclass(frozen=True)
class Candidate:
    """One kind of network that was tried, under the names of the estimators' settings."""

    solver: Method
    kept: bool
    hidden_layer_sizes: tuple[int, ...]
    activation: Activation
    inputs: InputStyle
    n_networks: int
    combine: Combine
    max_iter: int
    early_stopping: bool
    start: Start = "random"
    # Only descent has these.
    batch_size: int | None = None
    learning_rate: Schedule | None = None
    learning_rate_init: float | None = None
    weight_decay: float | None = None
    dropout: float | None = None
    targets: tuple[str, ...] | None = None  # that it was tried for, if not all


@dataclass(frozen=True)
class ResolvedSettings:
    """What the settings, including every "auto", resolved to."""

    validation: Holdout
    refitted: bool  # whether the networks then trained on the validation rows too
    candidates: tuple[Candidate, ...]
    diverged: int  # networks that were dropped for it
