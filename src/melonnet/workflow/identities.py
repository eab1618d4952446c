"""Columns that say who or what a row is about: IDs, and the groups that repeated ones make."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.util import hash_array

from melonnet.arrays import Array
from melonnet.cells.names import unnamed
from melonnet.encoding.statistics import Extent, as_floats
from melonnet.model.records import LeftOut
from melonnet.roles.headings import name_key
from melonnet.tables.read import Table

# Any distinct values under the first kind of name are labels; under the second, only a count is.
_ID_NAME = re.compile(
    r"(.*(\b|_))?(id|uuid|guid|serial)|.*(编号|序号|学号|工号|单号|[^\x00-\x7f]id)"
)
_COUNTER_NAME = re.compile(
    r"((row|sample|case|record|obs|observation|item|run|line|serial|s|sl|sr"
    r"|trial|test|exp|experiment|std|standard)[ _.]*)?"
    r"(no\.?|nr\.?|num|number|names?|index|idx|order|#|№)?|unnamed: \d+|.{0,4}号|样本|索引"
)
_NEARLY_ALL = 0.9  # an ID is still one if a few are blank or typed twice
_TAG = r"[ _.-]*(id|no\.?|nr|num|number|code|name|#|id号|编号|编码|代码|号|姓名|名称|名)"
# What is studied is a group however many rows it has. Another thing may be a series or a category.
_SUBJECT = re.compile(
    r"(.*[ _.])?(patient|subject|subj|participant|volunteer|respondent|donor|person"
    r"|individual|speaker|student|animal|mouse|rat|specimen"
    rf"|患者|病人|病例|受试者|被试|志愿者|学生|个体|试件|试样)({_TAG})?"
    rf"|(sample|case|family|household|样本|样品|家庭){_TAG}|mrn|pid|.*姓名|(学|病历|病案|住院|身份证)号"
)
_THING = re.compile(
    r"((first|last|full|user|sur)[ _]?)?name|e-?mail([ _]address)?|邮箱|(手机|卡|账|批)号"
    r"|(customer|client|user|member|employee|player|driver|shop|store|machine|device|site|station"
    rf"|batch|sample|session|客户|用户|会员|员工|门店|店铺|设备|站点|批次|样品|样本)({_TAG})?"
    rf"|(account|order|unit|engine|battery|cell|well|lot|plot|part|file|image|video){_TAG}"
)
_CATEGORY = re.compile(r"type|category|class|status|level|grade|kind|method|类|等级|状态")
_LAST_NUMBER = r"[ _./-][a-z]*\d+(\.[a-z]\w{1,3})?$"  # the _slice3.png of P07_slice3.png
_FEWEST_SUBJECTS, _FEWEST_THINGS, _FEWEST_UNNAMED = 5, 10, 20
FEW_ROWS = 20  # to an identity: too few to learn anything of it but its answers
_EXAMINED_ROWS = 5_000


def why_an_id(table: Table, name: str, extents: Mapping[str, Extent] | None) -> LeftOut | None:
    values, kind = table.frame[name], table.readings[name].kind
    key = name_key(name)
    is_nameless = key.startswith(unnamed(0)[:-1]) and key[7:].isdecimal()
    is_id_name = bool(_ID_NAME.fullmatch(key))
    could_be = is_nameless or is_id_name or _COUNTER_NAME.fullmatch(key)
    if kind != "text" and not (could_be and kind == "number"):
        return None
    distinct = values.nunique()
    if distinct < 3 or distinct < _NEARLY_ALL * len(values):
        return None
    if kind == "text":
        which: LeftOut = "own_text" if distinct == len(values) else "nearly_own_text"
        return which if is_id_name or distinct > 9 else None
    if values.dtype.kind not in "iu" or distinct < len(values):
        return "id" if is_id_name and (values.dropna() % 1 == 0).all() else None
    if extents is None:
        is_run = int(values.max()) - int(values.min()) + 1 == len(values)
    else:
        is_run = extents[name].most - extents[name].least + 1 == extents[name].count
    if is_run and (values.is_monotonic_increasing or not is_nameless):
        return "row_number"
    return "id" if is_id_name else None


class Grouping(NamedTuple):
    """How to tell which rows belong together."""

    column: str
    by_stem: bool = False  # whether P07_1 and P07_2 do

    def keys(self, table: Table) -> Array:
        """A hash for each row, the same in every block of a file. A blank is a group of its own."""
        cells = table.frame[self.column]
        if cells.hasnans and cells.dropna().is_unique:  # written once, beside a group's first row
            cells = cells.ffill()
        codes, values = pd.factorize(cells)
        if table.readings[self.column].kind == "text":
            words = pd.Series(values).str.strip().str.casefold()
            words = words.str.replace(_LAST_NUMBER, "", regex=True) if self.by_stem else words
            # Another file may have read the same IDs as numbers.
            numbers = words.where(words.str.fullmatch("[0-9]{1,15}")).astype(float).to_numpy()
            hashes = np.where(
                np.isnan(numbers), hash_array(words.to_numpy(object)), hash_array(numbers)
            )
        else:
            hashes = hash_array(as_floats(pd.Series(values)))
        keys: Array = np.append(hashes, np.uint64(0))[codes]
        return np.where(codes < 0, np.array(hash_array(table.rows)), keys)


class Identity(NamedTuple):
    """A column whose values each name someone or something with several rows."""

    grouping: Grouping
    groups: int
    is_group: bool  # if not, it is a series or a category
    is_input: bool


def find_identities(
    table: Table, names: Sequence[str], answers: Array, count: Callable[[Grouping], int]
) -> list[Identity]:
    """Those among the columns `names`, the best to group by first.

    `answers` numbers each row's target, with −1 for none. `count` counts groups in the whole file.
    """
    found, rows = [], table.sampled_from or len(table.frame)
    for name in names:
        cells, key, kind = table.frame[name], name_key(name), table.readings[name].kind
        head = cells.iloc[:_EXAMINED_ROWS]
        is_subject = bool(_SUBJECT.fullmatch(key))
        if key == "subject" and kind == "text":  # at school, it is a category
            is_subject = bool(head.str.contains(r"\d", na=False).any())
        is_named = is_subject or _THING.fullmatch(key) or _ID_NAME.fullmatch(key)
        is_label = kind == "text" or (kind == "number" and not (as_floats(head) % 1 > 0).any())
        by_stem = kind == "text" and _has_stems(head)
        is_evident = by_stem or (is_named and is_label and not _CATEGORY.search(key))
        if not is_evident and not _gives_answers_away(head, answers[: len(head)], kind == "text"):
            continue
        groups = count(grouping := Grouping(name, by_stem))
        keys = pd.Series(grouping.keys(table))
        fewest = _FEWEST_SUBJECTS if is_subject else _FEWEST_THINGS
        if fewest <= groups < _NEARLY_ALL * rows and keys.value_counts().iloc[0] <= len(keys) / 2:
            has_few_rows = rows <= FEW_ROWS * groups
            is_group = is_subject or has_few_rows or _is_one_answer_each(keys.to_numpy(), answers)
            # A number that merely happens to identify, as a weight does, is still a measurement.
            is_input = not is_group or not (is_evident or kind == "text")
            found.append((not is_subject, Identity(grouping, groups, is_group, is_input)))
    # Where one lies within another, as visits do in patients, the coarser keeps both whole.
    found.sort(key=lambda pair: (pair[0], not pair[1].is_group, pair[1].groups))
    return [identity for _, identity in found]


def _has_stems(cells: pd.Series) -> bool:
    """Whether each row has its own label, which ends in a number within its group."""
    return cells.is_unique and bool(cells.str.lower().str.count(_LAST_NUMBER).fillna(0).all())


def _gives_answers_away(cells: pd.Series, answers: Array, is_text: bool) -> bool:
    """Whether a column is an identity in all but name, as a patient's exact weight can be."""
    codes, values = pd.factorize(cells, sort=not is_text)
    if not _FEWEST_UNNAMED <= len(values) <= len(cells) / 2 or (codes < 0).any():
        return False
    if len(cells) > FEW_ROWS * len(values) or not _is_one_answer_each(codes, answers):
        return False
    # A real cause gives like answers for like values.
    ordered = answers[np.unique(codes, return_index=True)[1]]
    return is_text or np.abs(np.diff(ordered)).mean() > ordered.std() / 2


def _is_one_answer_each(keys: Array, answers: Array) -> bool:
    """And not by chance, as when nearly all rows have the same one."""
    keys, answers = keys[answers >= 0], answers[answers >= 0]
    groups = pd.factorize(keys)[0]
    last = np.zeros(len(keys), answers.dtype)
    last[groups] = answers
    unlike = 1 - ((np.bincount(answers) / max(len(answers), 1)) ** 2).sum()
    repeats = len(keys) - 1 - groups.max(initial=0)
    return bool((last[groups] == answers).all() and repeats * unlike >= 10)
