"""What a model holds, as plain data for `--json`."""

import math
from dataclasses import asdict
from itertools import compress
from typing import Any

from melonnet.encoding.columns import NumberColumn
from melonnet.encoding.targets import Classes, Quantities
from melonnet.messages import tr
from melonnet.model.fitted import Member, Model
from melonnet.model.records import ResolvedSettings
from melonnet.model.summary.columns import LEFT_OUT, describe_use
from melonnet.model.summary.networks import (
    describe_validation,
    why_stopped,
)
from melonnet.model.summary.target import (
    costs_by_class,
)


def summarise(model: Model) -> dict[str, Any]:
    target, left_out = model.target, model.source.left_out if model.source else {}
    columns = [
        {"name": c.name, "kind": c.reading.kind, "gaps": c.gaps, "use": describe_use(c)}
        | {"missing": list(c.missing) if isinstance(c, NumberColumn) else []}
        for c in model.encoder.columns
    ]
    return {
        "task": target.task,
        "targets": list(target.names),
        "classes": target.class_names if isinstance(target, Classes) else None,
        **(_quantities(target) if isinstance(target, Quantities) else {}),
        **(
            {"costs": costs_by_class(target)}
            if isinstance(target, Classes) and target.costs
            else {}
        ),
        **({"separable": model.step.separable} if model.step else {}),
        "rows": model.rows,
        "columns": columns,
        "left_out": {name: tr(LEFT_OUT[why]) for name, why in left_out.items()},
        "networks": [_network(model, member) for member in model.members],
        "temperature": model.temperature,
        "settings": model.settings,
        "chosen": summarise_chosen(model.chosen),
    }


def _quantities(target: Quantities) -> dict[str, object]:
    floors = zip(target.names, target.floors.tolist(), strict=True)
    return {
        "target_scale": "log" if target.is_logged.all() else "mixed" if target.log else "linear",
        "logged_targets": list(compress(target.names, target.is_logged)),
        "target_floors": {name: floor for name, floor in floors if floor > -math.inf},
        "target_missing": list(map(list, target.missing)),
    }


def summarise_chosen(chosen: ResolvedSettings) -> dict[str, Any]:
    candidates = [
        {
            k: list(v) if isinstance(v, tuple) else v
            for k, v in asdict(each).items()
            if v is not None
        }
        for each in chosen.candidates
    ]
    validation = describe_validation(chosen)
    return {"validation": validation, "candidates": candidates, "diverged": chosen.diverged}


def _network(model: Model, member: Member) -> dict[str, Any]:
    history = member.history
    return {
        "solver": member.solver,
        "layers": list(member.network.sizes),
        "activation": member.network.activation,
        "parameters": member.n_parameters,
        "effective_parameters": history.effective_parameters,
        "share": float(member.share),
        "targets": [model.target.names[j] for j in member.targets] or list(model.target.names),
        "epochs": history.epochs,
        "kept_epoch": history.kept_epoch,
        "stopped_because": why_stopped(model, member),
    }
