"""What a model holds, in words and plain data: for `melonnet inspect`, and for the report."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import compress
from typing import Any

from melonnet.encoding.columns import Column, NumberColumn, TextColumn
from melonnet.encoding.missing import every_code, spell_code
from melonnet.encoding.targets import Classes, Quantities, Target
from melonnet.engine.history import Stop
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Member, Model
from melonnet.model.records import LeftOut, ResolvedSettings
from melonnet.text import commas, listed, quoted, semicolons

SOLVER_NAMES = {
    "adam": "Adam",
    "sgd": "SGD",
    "lbfgs": "L-BFGS",
    "lm": "Levenberg-Marquardt",
    "bayes": mark("Bayesian regularisation"),
    "anneal": mark("simulated annealing"),
    "perceptron": mark("the perceptron's rule"),
    "ridge": mark("ridge regression"),
    "quadratic": mark("ridge regression on a quadratic surface"),
}
# Marked so that `tr` knows every activation's name. "tanh" is the same in any language.
ACTIVATION_NAMES = mark("silu"), mark("relu"), mark("logistic"), mark("square"), mark("identity")
LEFT_OUT: dict[LeftOut, str] = {
    "asked": mark("as asked"),
    "id": mark("it is an ID"),
    "row_number": mark("it numbers the rows"),
    "prediction": mark("it holds an earlier prediction"),
    "group": mark("it says which rows belong together"),
    "identity": mark("it names who or what a few rows are about"),
    "person": mark("it identifies people"),
    "own_text": mark("every row has its own text, like a name"),
    "nearly_own_text": mark("nearly every row has its own text, like a name"),
}
_HOLDOUTS = {
    "none": mark("none: every network trains on all the rows"),
    "given": mark("the rows given"),
    "shared": mark("a random {percent:.3g}% of the rows"),
    "ordered": mark("the last {percent:.3g}% of the rows"),
    "rolling": mark("the last rows, from {folds} starting points in turn"),
    "groups": mark("{percent:.3g}% of the groups"),
    "grouped folds": mark("{folds} folds of whole groups, a different one for each network"),
    "folds": mark("{folds} folds, a different one for each network"),
}
_CYCLES = {
    "day": mark("the time of day"),
    "week": mark("the day of the week"),
    "year": mark("the season"),
}
_READ_AS = {
    "text": mark("categories in {names}"),
    "date": mark("dates in {names}"),
    "boolean": mark("true or false in {names}"),
}
_TASKS = {
    "regression": mark("regression of {names}"),
    "binary": mark("binary classification of {names}"),
    "multiclass": mark("multiclass classification of {names}"),
    "multilabel": mark("multilabel classification of {names}"),
}


def half_up(value: float) -> float:
    """Nudge a value so that a tie rounds away from zero, as by hand, and not to even."""
    return value * (1 + 1e-15)


def spell(value: float, digits: int = 4) -> str:
    """Format a value with so many significant figures, or as a whole number if that has more."""
    if math.isnan(value):
        return "-"
    is_whole = 10 ** (digits - 1) - 0.05 <= abs(value) < 1e12
    return format(half_up(value), ",.0f" if is_whole else f"z#.{digits}g")


def summarise(model: Model) -> dict[str, Any]:
    target, left_out = model.target, model.source.left_out if model.source else {}
    columns = [
        {"name": c.name, "kind": c.reading.kind, "gaps": c.gaps, "use": _use(c)}
        | {"missing": list(c.missing) if isinstance(c, NumberColumn) else []}
        for c in model.encoder.columns
    ]
    return {
        "task": target.task,
        "targets": list(target.names),
        "classes": target.class_names if isinstance(target, Classes) else None,
        **(_quantities(target) if isinstance(target, Quantities) else {}),
        **({"costs": _costs(target)} if isinstance(target, Classes) and target.costs else {}),
        **({"separable": model.step.separable} if model.step else {}),
        "rows": model.rows,
        "columns": columns,
        "left_out": {name: tr(LEFT_OUT[why]) for name, why in left_out.items()},
        "networks": [_network(model, member) for member in model.members],
        "temperature": model.temperature,
        "settings": model.settings,
        "chosen": summarise_chosen(model.chosen),
    }


def _costs(target: Classes) -> dict[str, float]:
    return dict(zip(target.class_names, target.costs, strict=True))


def _describe_costs(target: Classes) -> str:
    costs = _costs(target)
    if target.task == "binary":
        (_, low), (name, high) = sorted(costs.items(), key=lambda pair: pair[1])
        return tr(
            "A missed {name} costs as much as {ratio:,.4g} false alarms, so it is predicted where "
            "its probability is above {percent:.3g}%.",
            name=quoted(name),
            ratio=high / low,
            percent=100 * low / (low + high),
        )
    named = [f"{quoted(name)} {cost:,.4g}" for name, cost in costs.items() if cost != 1]
    return tr(
        "The class of least expected cost is predicted. A miss costs 1, except for: {costs}.",
        costs=commas(named),
    )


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
        {name: value for name, value in asdict(each).items() if value is not None}
        | {"hidden_layer_sizes": list(each.hidden_layer_sizes)}
        for each in chosen.candidates
    ]
    validation = describe_validation(chosen)
    return {"validation": validation, "candidates": candidates, "diverged": chosen.diverged}


def describe_validation(chosen: ResolvedSettings) -> str:
    holdout = chosen.validation
    kind: str = holdout.kind
    if holdout.ordered:
        kind = {"shared": "ordered", "folds": "rolling"}.get(kind, kind)
    elif holdout.grouped:
        kind = {"shared": "groups", "folds": "grouped folds"}.get(kind, kind)
    sentence = _HOLDOUTS[kind]
    rows = tr(sentence, percent=100 * holdout.fraction, folds=holdout.folds)
    return tr("{validation}; then every row trains", validation=rows) if chosen.refitted else rows


def describe_target(model: Model) -> str:
    target = model.target
    text = tr(_TASKS[target.task], names=listed(target.names))
    if isinstance(target, Classes) and len(target.names) == 1:
        return tr("{words} ({detail})", words=text, detail=listed(target.class_names))
    return text


def column_rows(
    model: Model, gaps: Sequence[int] = ()
) -> tuple[list[str], list[list[str]], list[list[str]]]:
    """Return a table's head, its rows for the columns in use, and its rows for those left out.

    `gaps` counts another table's, to show in place of the training table's.
    """
    facts, gaps = summarise(model), gaps or [column.gaps for column in model.encoder.columns]
    used = [
        [c["name"], tr(c["kind"]), f"{count:,}" if count else "", c["use"]]
        for c, count in zip(facts["columns"], gaps, strict=True)
    ]
    unused = [[n, "", "", tr("left out: {why}", why=why)] for n, why in facts["left_out"].items()]
    return [tr("column"), tr("kind"), tr("gaps"), tr("use")], used, unused


def _why_useless(column: Column) -> str | None:
    if column.blank:
        return tr("no use: it is blank")
    if isinstance(column, TextColumn):
        if len(column.code_counts) < 2:
            return (
                tr("no use: its values are not stored")
                if column.rare
                else tr("no use: it never varies")
            )
    elif column.least == column.most:
        is_flag = column.gaps and column.least
        return tr("only whether it is blank") if is_flag else tr("no use: it never varies")
    return None


def _use(column: Column) -> str:
    if useless := _why_useless(column):
        return useless
    if isinstance(column, TextColumn):
        levels = ntr("{count:,} category", "{count:,} categories", len(column.levels))
        pooled = ntr(
            "{levels}, and {count:,} row of a rare one",
            "{levels}, and {count:,} rows of rare ones pooled",
            column.rare,
            levels=levels,
        )
        return pooled if column.rare else levels
    if column.reading.kind == "date":
        return commas([tr("a trend"), *(tr(_CYCLES[cycle]) for cycle in column.cycles)])
    if column.reading.kind == "boolean":
        return tr("true or false")
    # Below 10,000 a number may be a year, which takes no comma.
    least, most = (spell(x) if abs(x) >= 1e4 else f"{x:.6g}" for x in (column.least, column.most))
    is_known = column.most < math.inf
    span = tr("from {least} to {most}", least=least, most=most) if is_known else tr("as given")
    if not (column.gaps and column.missing):
        return span
    return tr("{span}; {codes} counts as a gap", span=span, codes=_codes(column.missing))


def describe_decisions(model: Model) -> Iterator[str]:
    """Say what was decided about the columns and the target, where a user might disagree."""
    by_use: dict[str, list[str]] = {}
    for column in model.encoder.columns:
        use = _why_useless(column) or _READ_AS.get(column.reading.kind)
        by_use.setdefault(use or "", []).append(column.name)
    count = len(by_use.pop("", []))
    numbers = ntr("{count:,} column of numbers", "{count:,} columns of numbers", count)
    kinds = [tr(use, names=listed(by_use.pop(use))) for use in _READ_AS.values() if use in by_use]
    if count or kinds:
        yield tr("Inputs: {inputs}.", inputs=semicolons([numbers] * bool(count) + kinds))
    for use, names in by_use.items():
        yield tr("{names}: {use}.", names=listed(names), use=use)
    left_out = model.source.left_out if model.source else {}
    for why in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == why]
        yield tr("Left out {names}: {why}.", names=listed(names), why=tr(LEFT_OUT[why]))
    yield from _target_sentences(model.target)


def _codes(codes: Sequence[float]) -> str:
    return tr(" or ").join(dict.fromkeys(map(spell_code, codes)))


def kinds(model: Model) -> dict[int, list[Member]]:
    """Group the model's members by their candidate."""
    found: dict[int, list[Member]] = {}
    for member in model.members:
        found.setdefault(member.candidate, []).append(member)
    return found


def name_kind(model: Model, member: Member) -> str:
    """Name a member's candidate by its solver, and by its layers if another has the same solver."""
    name, sizes = tr(SOLVER_NAMES[member.solver]), _hidden_sizes(member)
    solvers = [members[0].solver for members in kinds(model).values()]
    name = f"{name} ({sizes})" if sizes and solvers.count(member.solver) > 1 else name
    return _for_targets(model, member, name)


def _for_targets(model: Model, member: Member, text: str) -> str:
    names = [model.target.names[j] for j in member.targets]
    return tr("{networks}, for {names}", networks=text, names=listed(names)) if names else text


def _hidden_sizes(member: Member) -> str:
    return " + ".join(map(str, member.hidden_sizes))


def describe_networks(model: Model) -> list[str]:
    """Return a line for each candidate that the model kept."""
    lines = []
    for members in kinds(model).values():
        network, sizes = members[0].network, _hidden_sizes(members[0])
        units = tr(
            "{sizes} hidden {activation} units", sizes=sizes, activation=tr(network.activation)
        )
        line = ntr(
            "{count} network with {units}, by {solver}",
            "{count} networks with {units}, by {solver}",
            len(members),
            units=units if sizes else tr("no hidden layer"),
            solver=tr(SOLVER_NAMES[members[0].solver]),
        )
        if len(members) < sum(each.targets == members[0].targets for each in model.members):
            share = sum(member.share for member in members)
            line = tr("{kind}: {share:.0%} of the vote", kind=line, share=share)
        lines.append(_for_targets(model, members[0], line))
    return lines


def describe_verdict(model: Model) -> str:
    """Return a sentence on whether a line separates a perceptron's classes."""
    assert model.step is not None and isinstance(model.target, Classes)
    reason = model.step.reason(model.target, model.main_member.history.epochs)
    if model.step.verdict == "converged":
        return tr("A line separates the classes: {reason}.", reason=reason)
    return tr("The perceptron didn't converge: {reason}.", reason=reason)


def why_stopped(model: Model, member: Member) -> str:
    """Return a clause on why a member stopped. A refit has a set length, not a limit."""
    history = member.history
    if model.chosen.refitted and history.stop == Stop.LIMIT and not len(history.validation):
        return ntr(
            "it had run the {count:,} epoch planned for it",
            "it had run the {count:,} epochs planned for it",
            history.epochs,
        )
    return history.reason


def describe_training(model: Model) -> list[str]:
    if model.step:
        return [describe_verdict(model)]
    main, diverged = model.main_member, model.chosen.diverged
    stopped = mark("One of the networks trained by {solver} stopped because {reason}.")
    if len(model.members) == 1:
        stopped = mark("Training stopped because {reason}.")
    elif len(kinds(model)[main.candidate]) == 1:
        stopped = mark("The network trained by {solver} stopped because {reason}.")
    lines = [*_target_sentences(model.target), _validation_sentence(model)]
    if not main.is_closed_form:
        reason = why_stopped(model, main)
        lines.append(tr(stopped, solver=name_kind(model, main), reason=reason))
    if (some := main.history.effective_parameters) is not None:
        sentence = mark("The data determine {some:,.1f} of its {total:,} parameters.")
        lines.append(tr(sentence, some=some, total=main.n_parameters))
    if diverged:
        lines.append(tr("{count} more diverged, and were left out.", count=diverged))
    for fallback in model.fallbacks:
        count, name = len(fallback.model.members), quoted(fallback.column)
        lines.append(
            ntr(
                "{count} more network predicts for new values of {name}.",
                "{count} more networks predict for new values of {name}.",
                count,
                name=name,
            )
        )
    return lines


def _validation_sentence(model: Model) -> str:
    holdout, source, rows = model.chosen.validation, model.source, describe_validation(model.chosen)
    if source and holdout.kind in ("shared", "folds"):
        column = source.time if holdout.ordered else source.group if holdout.grouped else None
        if column:
            return tr("Validation, by {column}: {rows}.", column=quoted(column), rows=rows)
    return tr("Validation: {rows}.", rows=rows)


def _target_sentences(target: Target) -> Iterator[str]:
    if isinstance(target, Classes):
        if len(set(target.costs)) > 1:
            yield _describe_costs(target)
        return
    if target.missing:
        yield tr(
            "Rows whose target is {codes} count as having none.",
            codes=_codes(every_code(target.missing)),
        )
    if target.log:
        yield tr(
            "Training used the logarithm of {names}; predictions are still estimates of the mean.",
            names=listed(list(compress(target.names, target.is_logged))),
        )
    for name, floor, is_logged in zip(target.names, target.floors, target.is_logged, strict=True):
        if floor > -math.inf and not (is_logged and floor <= 0):
            yield tr(
                "No prediction of {name} is below {floor:,.6g}.", name=quoted(name), floor=floor
            )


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
