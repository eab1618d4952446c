"""Reading the forms for goals, limits and factors as options of `optimize` and `suggest`.

Their controls come in numbered rows, such as `aim-1` and `subject-1`. What is typed is passed on as
it was typed, so the command that is shown repeats the run.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from melonnet.app.forms import Form, first
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.studies.what_if import WhatIf
from melonnet.text import quoted

GOAL_ROWS, FACTOR_ROWS = 4, 12
FACTOR_PARTS = "factor", "kind", "low", "high", "levels"
_AIMS = "maximize", "minimize", "hit"


def rows_of(form: Form, parts: Sequence[str]) -> Iterator[dict[str, str]]:
    """Yield each row that has its first part filled in, with the blank parts as empty text."""
    numbers = (
        name.removeprefix(f"{parts[0]}-") for name in form if name.startswith(f"{parts[0]}-")
    )
    for number in numbers:
        yield {part: (first(form, f"{part}-{number}") or "").strip() for part in parts}


def goal_options(form: Form) -> dict[str, Any]:
    goals: dict[str, list[str]] = {aim: [] for aim in _AIMS}
    for row in rows_of(form, ("aim", "subject", "expression", "value")):
        if (subject := row["subject"] or row["expression"]) and row["aim"] in goals:
            goals[row["aim"]].append(
                f"{subject}={row['value']}" if row["aim"] == "hit" else subject
            )
    if not any(goals.values()):
        raise MelonError(tr("Choose a goal, and say what it is about."))
    return {aim: tuple(texts) for aim, texts in goals.items()}


def upgraded(form: Form, asked: WhatIf) -> Form:
    """Rewrite a search as release 0.2.0 kept it, with each limit at its input's own value."""
    if "limit" not in form:
        return form
    subject = asked.outputs[int(form["output"][0])]
    new = {"aim-1": form["aim"], "subject-1": [subject], "value-1": form.get("value", [""])}
    limits = zip(asked.inputs, form["x"], form["limit"], strict=True)
    for number, (variable, x, limit) in enumerate(limits, 1):
        new[f"{limit.replace('fixed', 'hold')}-{number}"] = [str(variable.value(float(x)))]
    return new


def search_options(form: Form, asked: WhatIf) -> dict[str, Any]:
    """Read the What if page's search. A limit's number is its input's position, from 1."""
    form, fix, ranges = upgraded(form, asked), [], []
    kinds: dict[str | None, list[str]] = {"whole": [], "continuous": []}
    for number, name in enumerate((each.name for each in asked.inputs), 1):
        least, most, held = (first(form, f"{part}-{number}") for part in ("least", "most", "hold"))
        fix += [f"{name}={held.strip()}"] if held else []
        ranges += (
            [f"{name}={(least or '').strip()}..{(most or '').strip()}"] if least or most else []
        )
        kinds.get(first(form, f"kind-{number}"), []).append(name)
    declared = {str(kind): tuple(names) for kind, names in kinds.items()}
    return goal_options(form) | declared | {"fix": tuple(fix), "range": tuple(ranges)}


def experiment_options(form: Form) -> dict[str, Any]:
    options: dict[str, list[str]] = {k: [] for k in ("range", "levels", "whole", "target", "drop")}
    for row in rows_of(form, FACTOR_PARTS):
        name, kind = row["factor"], row["kind"]
        if kind == "levels":
            if not row["levels"]:
                refusal = mark("List the levels of {name}, with commas between them.")
                raise MelonError(tr(refusal, name=quoted(name)))
            options["levels"].append(f"{name}={row['levels']}")
        elif kind in ("whole", "target", "drop"):
            options[kind].append(name)
        # A factor that no table holds needs its range, and is refused without one.
        is_ranged = row["low"] or row["high"] or "from_table" not in form
        if kind in ("", "whole") and is_ranged:
            options["range"].append(f"{name}={row['low']}..{row['high']}")
    return goal_options(form) | {name: tuple(texts) for name, texts in options.items()}
