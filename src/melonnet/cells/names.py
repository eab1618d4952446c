"""Naming columns, and finding the one that a user means."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.text import listed, narrow, prose, quoted

_UNKNOWN = {
    "column": mark("There is no column named {name}."),
    "sheet": mark("There is no sheet named {name}."),
    "matrix": mark("There is no matrix named {name}."),
    "input": mark("There is no input named {name}."),
    "lesson": mark("There is no lesson named {name}."),
}


def fold_name(name: object) -> str:
    """Return a key that ignores a name's case, spaces and character width."""
    return "".join(unicodedata.normalize("NFKC", narrow(str(name))).casefold().split())


def unnamed(position: int) -> str:
    """Return what a column without a name is called, by its position in the file from 1."""
    return f"column {position}"


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch("column [0-9]+", name))


def distinct_names(header: Iterable[str]) -> list[str]:
    """Return a name for each header cell, naming blanks by position and numbering repeats."""
    written = [" ".join(cell.split()) or unnamed(at) for at, cell in enumerate(header, 1)]
    taken = set(written)
    uses: Counter[str] = Counter()
    names = []
    for name in written:
        uses[name] += 1
        if uses[name] > 1:
            while f"{name} ({uses[name]})" in taken:
                uses[name] += 1
            name = f"{name} ({uses[name]})"
        names.append(name)
    return names


def match_names(names: Sequence[str], wanted: Iterable[str]) -> dict[str, str]:
    """Map each of `names` that stands for a wanted name to it; an exact match comes first."""
    wanted, present = set(wanted), set(names)
    spare = {fold_name(name): name for name in sorted(wanted - present)}
    matches = {name: name if name in wanted else spare.get(fold_name(name)) for name in names}
    return {name: match for name, match in matches.items() if match is not None}


def find_column(names: Sequence[str], wanted: str) -> str:
    """Return the column called `wanted`, forgiving case and spaces, or at that position from 1."""
    return find_name(names, wanted, "column")


def find_name(names: Sequence[str], wanted: str, noun: str) -> str:
    """Return the column or sheet that `wanted` names or numbers."""
    if wanted in names:
        return wanted
    key = fold_name(wanted)
    alike = [name for name in names if fold_name(name) == key]
    if len(alike) > 1:
        problem = mark("{name} could be any of {names}. Spell it exactly.")
        raise MelonError(tr(problem, name=quoted(wanted), names=listed(alike)))
    if alike:
        return alike[0]
    if key == "last" and names:
        return names[-1]
    by_key = {fold_name(name): name for name in names}
    if key.isdecimal() and len(key) < 10:
        if unnamed(int(key)) in names:  # blank columns before it may have been left out
            return unnamed(int(key))
        if 1 <= int(key) <= len(names):
            return names[int(key) - 1]
        hint = tr("Positions run from 1 to {last}.", last=len(names))
    elif noun == "column" and all(part in by_key for part in re.split("[,;、]", key)):
        hint = tr("For several, repeat the option before each.")
    elif near := difflib.get_close_matches(key, by_key) or [k for k in by_key if key and key in k]:
        hint = tr("Did you mean {names}?", names=listed([by_key[k] for k in near]))
    else:
        hint = tr("The choices are {names}.", names=listed(names, most=12))
    raise MelonError(prose([tr(_UNKNOWN[noun], name=quoted(wanted)), hint]))
