"""Sheets that come back filled in, and joining them to the runs before."""

from collections.abc import Sequence

import pandas as pd

from melonnet.cells.names import match_names
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.text import listed

PREDICTIONS = "predicted_", "lower_", "upper_"


def prediction_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns in which an earlier sheet predicted its results."""
    return [prefix + name for name in frame for prefix in PREDICTIONS if prefix + name in frame]


def with_results(
    earlier: pd.DataFrame | None,
    sheet: pd.DataFrame,
    suggested: pd.DataFrame,
    targets: Sequence[str],
) -> pd.DataFrame:
    """Return the earlier runs followed by a sheet's. The sheet's version of a run is the one kept.

    `suggested` holds the factors of the runs that were asked for, which may repeat earlier ones.
    """
    factors = list(suggested)
    sheet = sheet.rename(columns=match_names(list(sheet), [*factors, *targets]))
    if absent := [name for name in (*factors, *targets) if name not in sheet]:
        refusal = mark("That file lacks {names}. Drop the sheet here with its results filled in.")
        raise MelonError(tr(refusal, names=listed(absent)))
    if sheet[list(targets)].isna().all(axis=None):
        refusal = mark(
            "That sheet has no results yet. Fill in {names}, save it, and drop it again."
        )
        raise MelonError(tr(refusal, names=listed(targets)))
    sheet = sheet.drop(columns=prediction_columns(sheet))
    if earlier is None:
        return sheet

    def are_in(rows: pd.DataFrame, names: list[str]) -> pd.Series:
        def keys(frame: pd.DataFrame) -> list[tuple[object, ...]]:
            return list(frame[names].itertuples(index=False, name=None))

        known = set(keys(rows))
        return pd.Series([key in known for key in keys(earlier)], earlier.index)

    is_repeat = are_in(suggested, factors) & ~are_in(sheet, [*factors, *targets])
    return pd.concat([earlier[is_repeat | ~are_in(sheet, factors)], sheet], ignore_index=True)
