"""What a column's heading says about it. A heading only breaks ties that the data can't."""

import re

from melonnet.cells.names import unnamed

_ID = re.compile(r"(.*(\b|_))?(id|uuid|guid|serial)|.*(编号|序号|学号|工号|单号|[^\x00-\x7f]id)")
_COUNTER = re.compile(
    r"((row|sample|case|record|obs|observation|item|run|line|serial|s|sl|sr"
    r"|trial|test|exp|experiment|std|standard)s?[ _.]*)?"
    r"(no\.?|nr\.?|num|number|names?|index|idx|order|#|№)?|unnamed: \d+|.{0,4}号|样本|索引"
)


def name_key(name: str) -> str:
    """Return a heading in lower case, with its words apart: `PatientID` gives `patient id`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def is_id_heading(name: str) -> bool:
    return bool(_ID.fullmatch(name_key(name)))


def is_counter_heading(name: str) -> bool:
    """Return whether a heading is blank, or is one that row numbers usually have."""
    key, blank = name_key(name), unnamed(0)[:-1]
    is_blank = key.startswith(blank) and key[len(blank) :].isdecimal()
    return is_blank or bool(_COUNTER.fullmatch(key))
