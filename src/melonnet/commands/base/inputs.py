"""Reading what a request holds: a table, a model, or pairs of names and values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from melonnet.cells.names import distinct_names
from melonnet.errors import MelonError
from melonnet.files import GivenFrame, TableSource, is_path
from melonnet.messages import mark, option, tr
from melonnet.text import quoted

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.model.fitted import Model

Pairs = tuple[str, ...]  # texts such as "age=28"; from Python, a dict will do


def table_source(data: Any) -> TableSource:
    """Take a path as it is, and anything else for a table in memory."""
    if is_path(data):
        return data
    from melonnet.studies.frames import as_frame

    return GivenFrame(as_frame(data))


def with_index_of(data: Any, rows: "pd.DataFrame") -> "pd.DataFrame":
    """Give results for each row of a pandas frame that frame's own index and column labels."""
    if not hasattr(data, "iloc") or len(data) != len(rows):
        return rows
    levels = [name for name in [*data.index.names, "time"] if name in rows and name not in data]
    rows = rows.drop(columns=levels).set_axis(data.index)
    if data.ndim == 1 or data.columns.nlevels > 1:
        return rows
    labels = dict(zip(distinct_names(map(str, data.columns)), data.columns, strict=True))
    return rows.set_axis([labels.get(name, name) for name in rows], axis=1)


def open_model(given: Any) -> "Model":
    """Return the model of a path, of a fitted estimator, or of `melonnet.fit`'s result."""
    from melonnet.model.file.storage import load_model
    from melonnet.model.fitted import Model

    model = load_model(given) if is_path(given) else getattr(given, "model_", given)
    if not isinstance(model, Model):
        refusal = mark("That needs a fitted MelonNet model, and this {kind} is not one.")
        raise MelonError(tr(refusal, kind=type(given).__name__))
    return model


def split_pairs(
    name: str, form: str, given: Pairs | Mapping[str, Any], known: Iterable[str] = ()
) -> dict[str, Any]:
    """Read the texts of the option `name`, which have a `form` such as COL=V.

    Either side may hold an = of its own, so the `known` names settle where to divide.
    """
    if isinstance(given, Mapping):
        return dict(given)
    pairs, known = {}, list(known)
    for text in given:
        key = max((each for each in known if text.startswith(f"{each}=")), key=len, default=None)
        key = key or text.rpartition("=")[0]
        if not key:
            raise wrong_form(name, form, text)
        if key in pairs:
            raise MelonError(tr("{flag} names {name} twice.", flag=option(name), name=quoted(key)))
        pairs[key] = text[len(key) + 1 :].strip()
    return pairs


def split_ranges(
    given: Pairs | Mapping[str, Any], known: Iterable[str] = ()
) -> dict[str, Sequence[Any]]:
    """Read the option `range`, in which an end that is left open is None."""
    ranges = split_pairs("range", "COL=A..B", given, known)
    for name, ends in ranges.items():
        if isinstance(ends, str):
            low, dots, high = ends.partition("..")
            if not dots:
                raise wrong_form("range", "COL=A..B", f"{name}={ends}")
            ranges[name] = low.strip() or None, high.strip() or None
    return ranges


def format_range(ends: Sequence[object]) -> str:
    return "..".join("" if end is None else str(end) for end in ends)


def wrong_form(name: str, form: str, text: str) -> MelonError:
    refusal = mark("{flag} takes the form {form}, not {text}.")
    return MelonError(tr(refusal, flag=option(name), form=form, text=quoted(text)))
