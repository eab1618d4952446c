"""Rewriting what earlier releases stored in the present format. Arrays have kept their names."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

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
    if domain := old.get("domain"):
        ties = [m | {"coefficients": [1.0] * len(m["columns"])} for m in domain["mixtures"]]
        old = old | {"domain": domain | {"ties": ties}}
    return old


# Each takes its format to the next. A field that a step leaves out gets its default.
_STEPS: dict[int, Callable[[Json], Json]] = {1: _from_format_1, 2: _from_format_2}
VERSION = len(_STEPS) + 1


def upgrade(description: Json, version: int) -> Json:
    for older in range(version, VERSION):
        description = _STEPS[older](description)
    return description


def upgrade_perceptron(state: Json) -> Json:
    """Return a pickled `Perceptron`'s state with a model in it: 0.1.0 kept only its attributes."""
    if "coef_" not in state:
        return state
    coef, labels, reason = state["coef_"], state["classes_"], state["stop_reason_"]
    (outputs, inputs), epochs = coef.shape, state["n_iter_"]
    names = state.get("feature_names_in_", [f"column {i + 1}" for i in range(inputs)])
    columns = [{"name": str(name), "reading": {"kind": "number"}} for name in names]
    unsettled = "unknown" if "too large" in reason else "unchecked"
    verdict = {True: "separable", False: "inseparable", None: unsettled}[state["separable_"]]
    unit = next((j for j in range(outputs) if f"'{labels[j]}' from the rest" in reason), 0)
    description = {
        "encoder": {"columns": columns, "named": "feature_names_in_" in state, "preprocess": None},
        "target": {
            "task": "classes", "names": ["y"], "labels": labels, "label_type": labels.dtype,
            "shares": [1 / len(labels)] * len(labels),
        },
        "members": [{
            "sizes": [inputs, outputs], "activation": "identity", "share": 1.0,
            "solver": "perceptron", "candidate": 0,
            "history": {"measure": "mistakes", "kept_epoch": epochs, "stop": "limit"},
        }],
        "step": {
            "at_zero": int(state["at_zero"]), "unit": unit, "updates": state["n_updates_"],
            "verdict": "converged" if state["converged_"] else verdict,
        },
        "chosen": {
            "validation": {"kind": "none"}, "refitted": False, "diverged": 0,
            "candidates": [{
                "solver": "perceptron", "kept": True, "hidden_layer_sizes": [], "inputs": "given",
                "activation": "identity", "n_networks": 1, "combine": "best", "max_iter": 0,
                "early_stopping": False,
            }],
        },
        "loss": "softmax_cross_entropy" if outputs > 1 else "binary_cross_entropy",
        "intervals": {"signed": False, "scalers": []},
        "temperature": 1.0, "rows": 0, "settings": {}, "baseline": None, "source": None,
    }  # fmt: skip
    arrays = {
        "member0.params": np.append(coef.T, state["intercept_"]),
        "member0.features": np.empty((7, 0), np.float32),
        "member0.objective": np.full(epochs, np.nan),
        "member0.train": np.full(epochs, np.nan),
        "member0.validation": np.empty(0),
        "residuals": np.empty((0, outputs)),
        "fingerprints": np.empty(0, np.uint32),
    }
    model = {"version": 2, "model": description, "arrays": arrays, "memories": [None]}
    parameters = {name: value for name, value in state.items() if not name.endswith("_")}
    return parameters | {"model_": model, "_trace": state["trace_"]}
