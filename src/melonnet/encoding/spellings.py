"""Finding stray spellings of a category, such as one `lyon` among many `Lyon`."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from melonnet.cells.spelling import GAPS

_MAX_STRAY_SHARE, _MIN_USUAL_ROWS = 0.1, 3  # of the usual spelling's rows; a single row always may


def find_stray_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each rare variant of a level to its usual spelling, given the rows of each.

    Variants differ in case, character width, how an accent is stored, or a closing full stop. If
    any variant is common, as Aa is beside AA, such differences matter, and none is stray.
    """
    variants = defaultdict(list)
    for level in counts:
        if level.lower() not in GAPS:  # NA is no misspelling of Na
            variants[unicodedata.normalize("NFKC", level).casefold().rstrip(".。")].append(level)
    strays = {}
    for spellings in (each for key, each in variants.items() if key and len(each) > 1):
        usual = max(sorted(spellings), key=counts.__getitem__)
        for spelling in set(spellings) - {usual}:
            if counts[spelling] > max(1, _MAX_STRAY_SHARE * counts[usual]):
                return {}
            if counts[usual] >= _MIN_USUAL_ROWS:
                strays[spelling] = usual
    return strays
