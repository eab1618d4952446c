"""Older formats' descriptions, rewritten as the present one's. The arrays have kept their names."""

import math
import re
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

# Format 1 stored sentences. They are fixed here as it wrote them.
_LEFT_OUT = {
    "as asked": "asked",
    "it is an ID": "id",
    "it numbers the rows": "row_number",
    "every row has its own text, like a name": "own_text",
    "nearly every row has its own text, like a name": "nearly_own_text",
}


def _from_format_1(old: Json) -> Json:
    chosen, source = old["chosen"], old["source"]
    validation, refitted, _ = chosen["validation"].partition("; then every row trains")
    kept = [
        (each["solver"], each["hidden_layer_sizes"]) if each["kept"] else None
        for each in chosen["candidates"]
    ]

    def member(stored: Json) -> Json:
        history = dict(stored["history"])
        is_loss = history.pop("unit") != "probability error"
        history["measure"] = old["loss"] if is_loss else "probability_error"
        candidate = kept.index((stored["solver"], stored["sizes"][1:-1]))
        return stored | {"history": history, "candidate": candidate}

    if source:
        source = source | {"left_out": {k: _LEFT_OUT[why] for k, why in source["dropped"].items()}}
    columns = [
        each | {"blank": each["gaps"] >= old["rows"] and each.get("least") == each.get("most") == 0}
        for each in old["encoding"]["columns"]
    ]
    unknown = [-math.inf] * len(old["target"]["names"])
    floors = [0.0] * len(unknown) if old["loss"] == "poisson" else unknown
    return old | {
        "target": old["target"] | {"least": unknown, "floors": floors},
        "intervals": {"signed": False, "scalers": []},
        "encoder": old["encoding"] | {"columns": columns, "hashes_others": False},
        "members": list(map(member, old["members"])),
        "chosen": chosen | {"validation": _holdout(validation), "refitted": bool(refitted)},
        "source": source or None,
    }


def _holdout(words: str) -> Json:
    if found := re.match(r"(\d+) folds", words):
        return {"kind": "folds", "folds": int(found[1])}
    if found := re.match(r"(the last|a random) (\S+)%", words):
        ordered = found[1] == "the last"
        return {"kind": "shared", "fraction": float(found[2]) / 100, "ordered": ordered}
    return {"kind": "given" if words == "the rows given" else "none"}


def _from_format_2(old: Json) -> Json:
    return old


# Each takes its format to the next. A field that a step leaves out gets its default.
_STEPS: dict[int, Callable[[Json], Json]] = {1: _from_format_1, 2: _from_format_2}
VERSION = len(_STEPS) + 1


def upgrade(description: Json, version: int) -> Json:
    for older in range(version, VERSION):
        description = _STEPS[older](description)
    return description
