"""Results that are words, such as pass and fail, as a goal or a requirement names them."""

from typing import NamedTuple

import pandas as pd

from melonnet.cells.names import fold_name
from melonnet.roles.screen import is_text
from melonnet.studies.optimizing.constraints import sides_and_signs
from melonnet.studies.optimizing.names import Names


class Outcome(NamedTuple):
    name: str  # of its column
    word: str
    is_wanted: bool  # false after "!="


def find_outcome(frame: pd.DataFrame, text: object) -> Outcome | None:
    """Read "check = pass" or "check != fail", or "pass" alone if just one column holds that."""
    names, parts = Names([], list(frame), {}), sides_and_signs(str(text))
    if str(text) in names:
        return None
    columns = list(frame) if len(parts) == 1 else []
    if len(parts) == 3 and parts[1] in ("=", "!="):
        name = names.find(parts[0]) or names.find(parts[0][1:-1])
        columns = [name] if name else []
    wanted, found = fold_name(parts[-1].strip("'\"")), []
    for name in (name for name in columns if is_text(frame[name])):
        words = [str(word) for word in frame[name].dropna().unique()]
        found += [(name, word) for word in words if fold_name(word) == wanted][:1]
    return Outcome(*found[0], is_wanted="!=" not in parts) if len(found) == 1 else None
