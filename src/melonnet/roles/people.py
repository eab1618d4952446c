"""Columns of people's names, IDs, e-mail addresses or telephone numbers.

No score can show that a value is someone's, so this is decided by a whole heading or by the
shape of the cells.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from string import ascii_uppercase

import numpy as np
import pandas as pd

from melonnet.encoding.statistics import as_floats
from melonnet.roles.screen import is_text
from melonnet.roles.spelling import are_english_words

# Headings are matched whole, in lower case, with only their letters.
_PERSON = (
    "person|individual|patient|subject|subj|participant|volunteer|respondent|donor|speaker"
    "|student|pupil|customer|client|user|member|employee|player|driver"
    "|患者|病人|病例|受试者|被试|志愿者|学生|客户|顾客|用户|会员|员工"
)
# Alone above numbers, these are more often counts.
_PERSON_IF_TEXT = (
    "staff|contact|owner|doctor|teacher|passenger|applicant|author|buyer|guest"
    "|职工|联系人|负责人|户主|医生|教师|司机|乘客"
)
_ANYONE = f"({_PERSON}|{_PERSON_IF_TEXT})"
_IDENTIFIES = re.compile(
    rf".*{_ANYONE}(s?name|id)|{_ANYONE}(no|nr|code|id号|编号|编码|代码|号|名称?)|nameof{_ANYONE}"
    r"|.*(first|last|full|given|family|middle|maiden|nick|sur|fore)name|mrn"
    r"|.*(姓名|名字|昵称)|人名|(学|工|病历|病案|住院|身份证)号"
)
_NUMBERS_PEOPLE = re.compile(rf"({_PERSON})(num|number)?")
_PHONE = re.compile(
    rf"(.*phone|{_ANYONE}?(tel|mobile|cell|fax))(no|number)?|.*(电话|手机|联系方式)(号码?)?"
)
_PHONE_DIGITS = re.compile(r"\+?(?:[-. ()]*\d){7,15}")
_CONTACT = re.compile(
    r"[^@\s]{1,64}@[^@\s.]+\.[^@\s]+|\+(?:[-. ()]*\d){8,15}|\(?\d{3}\)?[-. ]?\d{3}[-. ]\d{4}"
    r"|1[3-9]\d[- ]?\d{4}[- ]?\d{4}|0\d{2,3}-\d{7,8}"
)
# The commonest surnames, which most Chinese people bear.
_CHINESE_NAME = re.compile(
    "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许邓韩冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏"
    "吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫雷龙史陶贺毛段郝顾龚邵万钱严]"
    " ?[\u4e00-\u9fff]{1,2}"
)
_CHINESE_PLACE = re.compile(".+[州市县区镇村省山江阳口门岛]")
_WORD = re.compile(r"[^\W\d_]+")
_FULL_NAME = re.compile(r"[^\W\d_][-'.\w]*(,? [^\W\d_][-'.\w]*){1,3}")
_INITIALS, _SURNAME = r"(?:[A-Z]\.[- ]?){1,3}", r"[^\W\d_a-z](?:[^\W\d_]|[-' ])+"
_WITH_INITIALS = re.compile(rf"{_INITIALS}{_SURNAME}|{_SURNAME},? {_INITIALS}")
_TITLE = re.compile(r"\b(Mrs?|Ms|Miss|Dr|Prof)\b\.? [A-Z]")
# "Granny Smith" has the form of a name too, so a short list must hold some of these.
_COMMON_NAME = re.compile(
    r"\b(Mrs?|Ms|Miss|Dr|James|John|Robert|Michael|William|David|Richard|Joseph|Thomas|Daniel|Paul"
    r"|Mark|Peter|Andrew|Matthew|Brian|Kevin|Chris(topher)?|Bob|Tom|Mary|Patricia|Jennifer|Linda"
    r"|Elizabeth|Susan|Jessica|Sarah|Karen|Lisa|Emily|Emma|Laura|Ann[ae]?|Maria|Alice|Jane|Smith"
    r"|Johnson|Williams|Jones|Miller|Davis|Garcia|Wilson|Taylor|Lee|Wang|Li|Zhang|Liu|Chen|Yang)\b",
    re.IGNORECASE,
)
_MIN_PEOPLE = 5  # under a heading such as `member`, fewer values are kinds of people
_MIN_NAMES = 8  # fewer may look like names by chance, as 白色, 黄色 and 金色 do
_MIN_UNCOMMON_NAMES = 10
_SOME, _MANY, _MOST, _NEARLY_ALL = 0.2, 0.3, 0.7, 0.9  # shares of the distinct values
_EXAMINED_ROWS, _EXAMINED_VALUES = 20_000, 300


def identifies_people(heading: str, cells: pd.Series) -> bool:
    """Return whether a typed column's values each stand for one person."""
    key = _letters(heading)
    if is_text(cells):
        values = cells.iloc[:_EXAMINED_ROWS].dropna().unique()[:_EXAMINED_VALUES]
        return len(values) > 0 and _text_identifies(key, [str(each).strip() for each in values])
    is_phone, is_id = _PHONE.fullmatch(key), _IDENTIFIES.fullmatch(key)
    # Numbers under `player 1` or `customer %` are amounts.
    is_bare = _NUMBERS_PEOPLE.fullmatch(key) and not re.search(r"[\d%]", heading)
    if cells.dtype.kind in "bM" or not (is_phone or is_id or is_bare):
        return False
    numbers = np.unique(as_floats(cells.dropna()))
    if len(numbers) < (2 if is_id else _MIN_PEOPLE) or (numbers % 1).any():
        return False
    if not is_phone:
        return True
    # Telephone numbers have one length. Counts, as of cells in a dish, have any.
    lengths = np.log10(numbers.clip(1)).astype(int) + 1
    is_long = lengths.min() >= (10 if key.startswith("cell") else 7)
    return bool(is_long and np.bincount(lengths).max() > _MOST * len(numbers))


def may_count_people(heading: str, cells: pd.Series) -> bool:
    """Return whether a column could hold counts of people as well as their IDs."""
    return not is_text(cells) and bool(_NUMBERS_PEOPLE.fullmatch(_letters(heading)))


def _letters(heading: str) -> str:
    return "".join(filter(str.isalpha, heading.casefold()))


def _text_identifies(key: str, values: Sequence[str]) -> bool:
    if _IDENTIFIES.fullmatch(key) or _share(_CONTACT.fullmatch, values) > _SOME:
        return True
    if _PHONE.fullmatch(key) and any(map(_PHONE_DIGITS.fullmatch, values)):
        return True
    if _share(_TITLE.search, values) > _MOST:
        return True
    is_named = bool(re.fullmatch(rf"{_ANYONE}(num|number)?", key))
    if key == "subject":  # at school, it is a category
        is_named = any(map(str.isdigit, "".join(values)))
    elif key in ("name", "names"):
        is_named = _share(_COMMON_NAME.search, values) >= _SOME
    return len(values) >= _MIN_PEOPLE and (is_named or _look_like_names(values))


def _look_like_names(values: Sequence[str]) -> bool:
    # A short list may look like names by chance, so every value in it must.
    is_short = len(values) < _MIN_NAMES
    some, most = (2 * _SOME, 1.0) if is_short else (_SOME, _MOST)
    if _share(_COMMON_NAME.search, values) >= some and _share(_FULL_NAME.fullmatch, values) >= most:
        return True
    are_places = _share(_CHINESE_PLACE.fullmatch, values) >= _MANY
    if _share(_CHINESE_NAME.fullmatch, values) >= most and not are_places:
        return not is_short or _are_varied(values)
    if _share(_WITH_INITIALS.fullmatch, values) >= _MOST:
        return _are_varied(values) and not _are_lettered(values)
    return _are_full_names(values)


def _are_varied(values: Sequence[str]) -> bool:
    """Return whether few values share a start or an end, as 白色 and 黄色 do."""
    parts = [words if len(words := _WORD.findall(value)) > 1 else value for value in values]
    commonest = (max(Counter(each[end] for each in parts).values()) for end in (0, -1))
    return max(commonest) <= 2 * _SOME * len(values)


def _are_lettered(values: Sequence[str]) -> bool:
    """Return whether values are a list of choices: A. Never, B. Seldom and so on."""
    return "".join(sorted(value[0] for value in values)) == ascii_uppercase[: len(values)]


def _are_full_names(values: Sequence[str]) -> bool:
    """Nearly every value has a few capitalised words, and no word is in many of them.

    Lists of places or products mix in single words, share one such as Plant or Steel, or are made
    of ordinary words.
    """
    names = [
        words
        for value in values
        if _FULL_NAME.fullmatch(value) and not any(map(str.isdigit, value))
        if (words := _WORD.findall(value))[0][0].isupper() and words[-1][0].isupper()
    ]
    uses = Counter(word for words in names for word in set(words))
    are_enough = len(names) >= max(_NEARLY_ALL * len(values), _MIN_UNCOMMON_NAMES)
    return are_enough and max(uses.values()) <= _MANY * len(values) and not are_english_words(uses)


def _share(matches: Callable[[str], object], values: Sequence[str]) -> float:
    return sum(map(bool, map(matches, values))) / len(values)
