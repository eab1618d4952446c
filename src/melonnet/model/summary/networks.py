"""Describing a model's networks, and how they were trained."""

from melonnet.encoding.targets import Classes
from melonnet.engine.history import Stop
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Member, Model
from melonnet.model.records import ResolvedSettings
from melonnet.model.summary.target import describe_target_decisions
from melonnet.text import listed, quoted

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
    "distillation": mark("distillation of a Gaussian process"),
}
# Marked so that `tr` knows every activation's name. "tanh" is the same in any language.
ACTIVATION_NAMES = mark("silu"), mark("relu"), mark("logistic"), mark("square"), mark("identity")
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
    return tr("{networks} for {names}", networks=text, names=listed(names)) if names else text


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
    lines = [*describe_target_decisions(model.target), _validation_sentence(model)]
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
