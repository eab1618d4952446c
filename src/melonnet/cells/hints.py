"""Resolving an ambiguous cell by its column's name and its other cells."""

import re
from collections.abc import Collection

from melonnet.cells.spelling import GAPS

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DATE = re.compile(
    r"\b(birth|start|end)?(date(time)?|datum|fecha)\b|\bdob\b|birthday|日期|日付|生日"
)
_SINCE = re.compile(r"\b(to date|since|days)\b|天数")
_TIME = re.compile(r"\b(time|timestamp|day|dt)\b|时间|年月日")
_BIRTH = re.compile(r"birth|\b(dob|born)\b|geburt|nacimiento|naissance|出生|生日|生年")
_REGION = re.compile(r"\b(region|continent|country|market|territory)\b|地区|区域|国家")
_REGIONS = {"eu", "emea", "apac", "latam", "europe", "asia"}
_SHORT_CODE = re.compile(r"[A-Z][A-Za-z]")  # as of countries and chemical elements
_PAIRS = "yes/no y/n true/false t/f 1/0 positive/negative +/- pass/fail ok/ng ja/nein 是/否 有/无"
_ANSWERS = [set(pair.split("/")) for pair in _PAIRS.split()]
_MAX_LEVELS = 300


def _words(name: str) -> str:
    """Return the name in lower case, with OrderDate and order_date2 spaced into words."""
    return _WORD.sub(r" \g<0> ", name).lower().replace("_", " ")


def means_date(name: str) -> bool:
    words = " ".join(_words(name).split())
    return bool(_DATE.search(words)) and not _SINCE.search(words)


def means_time(name: str) -> bool:
    """Return whether the name may be a date's, but also a duration's."""
    return bool(_TIME.search(_words(name)))


def means_birth(name: str) -> bool:
    return bool(_BIRTH.search(_words(name)))


def is_na_a_gap(name: str, levels: Collection[str]) -> bool | None:
    """Return whether NA among these levels is a gap, or None if nothing tells.

    It is one beside yes and no, where R writes it for no answer. It is a word beside EU.
    """
    if len(levels) > _MAX_LEVELS:
        return None
    others = {level for level in levels if level.lower() not in GAPS}
    folded = {level.lower() for level in others}
    if folded in _ANSWERS:
        return True
    if "Na" in levels:  # sodium: no program writes a gap so
        return False
    codes = sum(bool(_SHORT_CODE.fullmatch(level)) for level in others)
    return False if codes > 1 or folded & _REGIONS or _REGION.search(_words(name)) else None
