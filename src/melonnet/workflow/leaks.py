"""Inputs that give the target away: a column that restates it, or the terms of its formula."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.statistics import as_floats
from melonnet.messages import option, tr
from melonnet.text import listed, quoted

_FEWEST_ROWS, _MOST_ROWS, _MOST_SUMMED = 20, 2_000, 200
_TOLERANCE = 1e-3  # of the target's standard deviation, for rounding
_FEWEST_STEPS = 5  # values of a column that rises with the target; fewer may be a real cause


def restatements(
    X: pd.DataFrame, y: pd.DataFrame, classify: bool, time: str | None = None
) -> Iterator[str]:
    """Yield a sentence for each target that some of the inputs give away.

    A table's only input is meant to, and a steady trend with the `time` is no fault.
    """
    if X.shape[1] < 2:
        return
    order, table = np.random.default_rng(0).permutation(len(X)), X  # which also breaks ties
    for target, column in y.items():
        rows = order[column.notna().to_numpy()[order]][:_MOST_ROWS]
        if len(rows) < _FEWEST_ROWS:
            continue
        X, y_true = table.iloc[rows], column.iloc[rows]
        if classify:
            classes = pd.factorize(y_true)[0]
            names = [name for name, cells in X.items() if _tells_the_class(cells, classes)]
        else:
            numbers = {
                name: as_floats(cells) for name, cells in X.items() if cells.dtype.kind in "iufM"
            }
            values = as_floats(y_true)
            names = [name for name, x in numbers.items() if _is_monotonic_in(x, values)]
            if not names and (formula := _formula(numbers, values)):
                yield tr(
                    "The target {target} follows a formula: {formula}. The score holds for new "
                    "rows in which all of its terms are known.",
                    target=quoted(target),
                    formula=formula,
                )
        if names and names != [time]:
            yield tr(
                "The target {target} is restated by {names}: it can be read off almost exactly. "
                "If that isn't known before the target is, the score means nothing; use {drop}.",
                target=quoted(target),
                names=listed(names),
                drop=option("drop"),
            )


def _tells_the_class(cells: pd.Series, classes: Array) -> bool:
    """Return whether a column's categories, its ranges or just its blanks tell the class."""
    minority = len(classes) - np.bincount(classes).max()
    if minority < _FEWEST_ROWS / 2:
        return False

    def tells(codes: Array) -> bool:
        table = np.zeros((codes.max() + 1, classes.max() + 1), int)
        np.add.at(table, (codes, classes), 1)
        return bool(len(classes) - table.max(axis=1).sum() <= minority / 100)

    codes, values = pd.factorize(cells, use_na_sentinel=False)
    if tells(cells.isna().to_numpy(int)) or (
        len(values) <= 3 * (classes.max() + 1) and tells(codes)
    ):
        return True
    if cells.dtype.kind not in "iufM":
        return False
    changes = np.count_nonzero(np.diff(classes[as_floats(cells).argsort(kind="stable")]))
    return bool(changes == classes.max())


def _is_monotonic_in(x: Array, y: Array) -> bool:
    """Return whether sorting by the target sorts the column, up or down, but for a few slips."""
    pairs = np.unique((y + 1j * x)[~np.isnan(x)])  # sorted by y; a mass of zeros counts once
    _, levels, counts = np.unique(pairs.imag, return_inverse=True, return_counts=True)
    if len(counts) < _FEWEST_STEPS or np.isnan(x).mean() > 0.5 or counts.max() > len(pairs) / 2:
        return False
    if len(np.unique(pairs.real)) < 0.9 * len(pairs):  # a restatement has one value for each
        return False
    ranks = (counts.cumsum() - counts / 2)[levels]
    slips = (np.abs(order - np.sort(ranks)) for order in (ranks, ranks[::-1]))
    return any(np.quantile(slip, 0.95) <= len(ranks) / 200 for slip in slips)


def _formula(numbers: dict[str, Array], y: Array) -> str | None:
    """Return the plain sum, or the product of powers, that the target equals, if there is one."""
    for scale, largest, spell in ((np.positive, 1, _spell_sum), (np.log, 4, _spell_product)):
        with np.errstate(all="ignore"):
            total, scaled = scale(y), {name: scale(x) for name, x in numbers.items()}
        terms = {name: x for name, x in scaled.items() if np.abs(x).max() < 1e100}
        if np.abs(total).max() < 1e100 and 1 < len(terms) <= min(len(y) / 2, _MOST_SUMMED):
            A = np.column_stack(list(terms.values()))
            fitted = np.linalg.lstsq(A - A.mean(axis=0), total - total.mean())[0]
            factors = fitted.round().clip(-largest, largest)
            rest, tolerance = total - A @ factors, _TOLERANCE * total.std()
            if rest.std() < tolerance:
                used = {quoted(name): int(k) for name, k in zip(terms, factors, strict=True) if k}
                return spell(used, rest.mean() if abs(rest.mean()) > tolerance else 0.0)
    return None


def _spell_sum(signs: dict[str, int], constant: float) -> str:
    parts = [*signs.items(), *[(f"{abs(constant):.4g}", np.sign(constant))] * bool(constant)]
    ordered = sorted(parts, key=lambda part: -part[1])
    return " ".join(f"{'+' if sign > 0 else '-'} {term}" for term, sign in ordered).removeprefix(
        "+ "
    )


def _spell_product(powers: dict[str, int], log_constant: float) -> str:
    factors = [
        f"{'*' if power > 0 else '/'} {name}" + (f"^{abs(power)}" if abs(power) > 1 else "")
        for name, power in sorted(powers.items(), key=lambda item: item[1] < 0)
    ]
    return " ".join([f"{np.exp(log_constant):.4g}", *factors]).removeprefix("1 * ")
