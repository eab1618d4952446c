"""A model as plain data, and back: a description fit for JSON, and the arrays that it implies.

docs/model-file.md describes both. Only the fields named here are written, so any change to this
file after a release needs a new step in `model.file.upgrade`.
"""

from typing import Any, TypeVar, get_args

import numpy as np

from melonnet import __version__
from melonnet.arrays import Array
from melonnet.cells.readings import Reading
from melonnet.encoding.columns import Column, NumberColumn, TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Classes, LogScale, Quantities, Target
from melonnet.engine.activations import ACTIVATIONS
from melonnet.engine.features import Feature
from melonnet.engine.history import History, Stop
from melonnet.engine.losses import LOSSES
from melonnet.engine.network import Network, count_parameters
from melonnet.model.distribution import Distribution
from melonnet.model.domain import Combinations, Domain, Tie
from melonnet.model.drift import Drift
from melonnet.model.fallback import Fallback
from melonnet.model.file.upgrade import Json
from melonnet.model.fitted import Member, Model
from melonnet.model.intervals import Intervals, IntervalsByTarget
from melonnet.model.leverage import Leverage
from melonnet.model.records import Candidate, Holdout, ResolvedSettings, Source
from melonnet.model.step import StepFunction, Verdict

Arrays = dict[str, Array]
T = TypeVar("T")

_FIELDS: dict[type, str] = {
    Model: "encoder loss temperature rows settings chosen source step domain drifts",
    Drift: "channel first last slopes variances",
    Leverage: "median high limit linear_outputs linear_limit",
    Domain: "whole ties least most combinations factors least_measured most_measured "
    "short_of_least short_of_most",
    Tie: "columns coefficients least most logarithmic",
    Combinations: "columns values",
    Encoder: "columns named preprocess hashes_others",
    NumberColumn: "name reading gaps centre scale least most cycles missing blank tail",
    TextColumn: "name reading gaps levels counts rare aliases",
    Reading: "kind decimal grouped dayfirst yearfirst first_year unit missing na_is_gap",
    Quantities: "names centres scales means least floors log missing",
    LogScale: "centres scales smearing linear",
    Classes: "names shares multilabel costs",
    StepFunction: "at_zero verdict unit updates",
    Member: "share solver candidate history targets shares",
    Network: "sizes activation",
    History: "measure kept_epoch stop effective_parameters",
    Source: "columns has_header left_out targets group time",
    ResolvedSettings: "validation refitted candidates diverged",
    Holdout: "kind folds fraction ordered grouped",
    Candidate: "solver kept hidden_layer_sizes activation inputs n_networks combine max_iter "
    "early_stopping batch_size learning_rate learning_rate_init weight_decay dropout start "
    "targets",
}
_CURVES = ("objective", "train", "validation", "search")


def describe(model: Model) -> tuple[Json, Arrays]:
    arrays: Arrays = {"fingerprints": model.fingerprints}

    def network(name: str, net: Network) -> Json:
        arrays[f"{name}.params"], arrays[f"{name}.features"] = net.params, net.features
        return _record(net)

    def member(name: str, member: Member) -> Json:
        arrays.update({f"{name}.{curve}": getattr(member.history, curve) for curve in _CURVES})
        return network(name, member.network) | _record(member)

    def intervals(prefix: str, own: Intervals | IntervalsByTarget) -> Json:
        if isinstance(own, IntervalsByTarget):
            parts = own.parts.items()
            return {"parts": [intervals(f"target{t[0]}.", p) | {"targets": [*t]} for t, p in parts]}
        arrays[f"{prefix}residuals"] = own.residuals
        scalers = [network(f"{prefix}scaler{i}", net) for i, net in enumerate(own.scalers)]
        return {"signed": own.signed, "scalers": scalers}

    if model.distribution:
        arrays["distribution.quantiles"] = model.distribution.quantiles
        arrays["distribution.loadings"] = model.distribution.loadings

    def fallback(name: str, fallback: Fallback) -> Json:
        description, own = describe(fallback.model)
        arrays.update({f"{name}.{key}": array for key, array in own.items()})
        return {"column": fallback.column, "model": description}

    target = _record(model.target) | {"task": model.target.task}
    if isinstance(model.target, Classes):
        labels = model.target.labels
        target["label_type"] = labels.dtype.str
        target["labels"] = (labels.astype(str) if labels.dtype.kind in "MS" else labels).tolist()
    return _record(model) | {
        "written_by": __version__,
        "target": target,
        "members": [member(f"member{i}", each) for i, each in enumerate(model.members)],
        "fallbacks": [fallback(f"fallback{i}", each) for i, each in enumerate(model.fallbacks)],
        "intervals": intervals("", model.intervals),
        "leverage": model.leverage
        and network("leverage", model.leverage.network) | _record(model.leverage),
        "baseline": model.baseline and network("baseline", model.baseline),
        "surface": model.surface and network("surface", model.surface),
    }, arrays


def _record(record: object) -> Json:
    return {name: _plain(getattr(record, name)) for name in _FIELDS[type(record)].split()}


def _plain(value: object) -> object:
    if type(value) in _FIELDS:
        return _record(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Stop):
        return value.value
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def rebuild(description: Json, arrays: Arrays) -> Model:
    """Return the model that `describe` described. Parts that contradict each other raise
    ValueError."""
    stored = description["encoder"]
    encoder = _build(Encoder, stored, columns=tuple(map(_column, stored["columns"])))
    target, chosen = _target(description["target"]), _chosen(description["chosen"])

    def network(name: str, stored: Json, outputs: int = target.outputs, extra: int = 0) -> Network:
        params, features = arrays[f"{name}.params"], arrays[f"{name}.features"]
        net = _build(Network, stored, params=params, features=features)
        _check(net, encoder.width + extra, outputs)
        return net.with_params(params)

    def member(name: str, stored: Json) -> Member:
        curves = {curve: arrays[key] for curve in _CURVES if (key := f"{name}.{curve}") in arrays}
        history = _build(History, stored["history"], stop=Stop(stored["history"]["stop"]), **curves)
        require(0 <= stored["candidate"] < len(chosen.candidates))
        own = stored.get("targets") or range(target.outputs)
        require(set(own) <= set(range(target.outputs)))
        require(len(stored.get("shares") or own) == len(own))
        return _build(Member, stored, network=network(name, stored, len(own)), history=history)

    def intervals(prefix: str, stored: Json, outputs: int = target.outputs) -> Intervals:
        numbered = enumerate(stored["scalers"])  # which see the predictions too
        scalers = (network(f"{prefix}scaler{i}", each, outputs, outputs) for i, each in numbered)
        return Intervals(arrays[f"{prefix}residuals"], stored["signed"], tuple(scalers))

    require(description["loss"] in LOSSES and len(description["members"]) > 0)
    if step := description.get("step") and _build(StepFunction, description["step"]):
        require(isinstance(target, Classes) and len(description["members"][0]["sizes"]) == 2)
        require(step.verdict in get_args(Verdict) and 0 <= step.unit < target.outputs)
    parts = {
        tuple(own := each["targets"]): intervals(f"target{own[0]}.", each, len(own))
        for each in description["intervals"].get("parts", ())
    }
    require(not parts or sorted(j for own in parts for j in own) == list(range(target.outputs)))
    return _build(
        Model,
        description,
        encoder=encoder,
        target=target,
        members=tuple(member(f"member{i}", m) for i, m in enumerate(description["members"])),
        baseline=description["baseline"] and network("baseline", description["baseline"]),
        surface=description.get("surface") and network("surface", description["surface"]),
        chosen=chosen,
        step=step,
        domain=description.get("domain") and _domain(description["domain"], encoder),
        distribution=_distribution(arrays, encoder),
        source=description["source"] and _source(description["source"]),
        leverage=description.get("leverage")
        and _leverage(description["leverage"], arrays, encoder),
        drifts=tuple(_drift(each, encoder, target) for each in description.get("drifts", ())),
        intervals=IntervalsByTarget(parts) if parts else intervals("", description["intervals"]),
        fingerprints=arrays["fingerprints"],
        fallbacks=tuple(
            _fallback(each, f"fallback{i}.", arrays, encoder)
            for i, each in enumerate(description.get("fallbacks", ()))
        ),
    )


def _fallback(stored: Json, prefix: str, arrays: Arrays, encoder: Encoder) -> Fallback:
    own = {key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)}
    model, column = rebuild(stored["model"], own), stored["column"]
    require(isinstance(encoder.columns[encoder.names.index(column)], TextColumn))
    require(model.encoder.width == encoder.width)
    return Fallback(column, model)


def _build(kind: type[T], stored: Json, **built: Any) -> T:
    """Make a record from its stored fields, or from those that are already `built`."""
    fields = {name: stored[name] for name in _FIELDS[kind].split() if name in stored}
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()} | built)


def _column(stored: Json) -> Column:
    reading = _build(Reading, stored["reading"])
    if "levels" not in stored:
        return _build(NumberColumn, stored, reading=reading)
    aliases = tuple((stray, level) for stray, level in stored.get("aliases", ()))
    require(all(level in stored["levels"] for _, level in aliases))
    return _build(TextColumn, stored, reading=reading, aliases=aliases)


def _target(stored: Json) -> Target:
    if stored["task"] == "regression":
        if log := stored.get("log"):
            log = _build(LogScale, log, **{k: np.array(v) for k, v in log.items() if k != "linear"})
        names = ("centres", "scales", "means", "least", "floors")
        arrays = {name: np.array(stored[name]) for name in names}
        missing = tuple(map(tuple, stored.get("missing", ())))
        return _build(Quantities, stored, log=log, missing=missing, **arrays)
    labels = np.array(stored["labels"], stored["label_type"])
    require(len(stored.get("costs", ())) in (0, len(labels)))
    return _build(Classes, stored, labels=labels, shares=np.array(stored["shares"]))


def _chosen(stored: Json) -> ResolvedSettings:
    validation = _build(Holdout, stored["validation"])
    candidates = tuple(_build(Candidate, each) for each in stored["candidates"])
    return _build(ResolvedSettings, stored, validation=validation, candidates=candidates)


def _domain(stored: Json, encoder: Encoder) -> Domain:
    require(len(stored["least"]) == len(stored["most"]) in (0, len(encoder.columns)))
    ties = tuple(_build(Tie, each) for each in stored["ties"])
    combinations = tuple(
        _build(Combinations, each, values=tuple(map(tuple, each["values"])))
        for each in stored.get("combinations", ())
    )
    named = [each.columns for each in ties] + [each.columns for each in combinations]
    require(all({*columns} <= {*encoder.names} for columns in named))
    require(all(len(tie.coefficients) == len(tie.columns) for tie in ties))
    require(all({*map(len, each.values)} == {len(each.columns)} for each in combinations))
    return _build(Domain, stored, ties=ties, combinations=combinations)


def _distribution(arrays: Arrays, encoder: Encoder) -> Distribution | None:
    if "distribution.quantiles" not in arrays:
        return None
    quantiles, loadings = arrays["distribution.quantiles"], arrays["distribution.loadings"]
    require(quantiles.ndim == loadings.ndim == 2 and quantiles.size > 0)
    require(len(quantiles) == len(loadings) == len(encoder.columns))
    return Distribution(quantiles, loadings)


def _leverage(stored: Json | None, arrays: Arrays, encoder: Encoder) -> Leverage | None:
    if stored is None:
        return None
    params, features = arrays["leverage.params"], arrays["leverage.features"]
    network = _build(Network, stored, params=params, features=features)
    _check(network, encoder.width, network.sizes[-1])
    require(stored["limit"] > 0 and stored["linear_limit"] > 0)
    require(type(stored["linear_outputs"]) is int)
    return _build(Leverage, stored, network=network.with_params(params))


def _drift(stored: Json, encoder: Encoder, target: Target) -> Drift:
    require(0 <= stored["channel"] < encoder.width and stored["first"] < stored["last"])
    require(len(stored["slopes"]) == len(stored["variances"]) == target.outputs)
    return _build(Drift, stored)


def _source(stored: Json) -> Source:
    targets = {name: _build(Reading, reading) for name, reading in stored["targets"].items()}
    return _build(Source, stored, targets=targets)


def _check(network: Network, channels: int, outputs: int) -> None:
    """Refuse a network whose sizes disagree, since kernels test no bounds."""
    sizes, params, features = network.sizes, network.params, network.features
    require(len(sizes) > 1 and all(type(size) is int and size > 0 for size in sizes))
    require(params.shape == (count_parameters(sizes),) and params.dtype in ("f4", "f8"))
    require(features.ndim == 2 and len(features) == len(Feature._fields) and features.dtype == "f4")
    require(sizes[0] == (features.shape[1] or channels) and sizes[-1] == outputs)
    require(bool(np.all((features[0] >= 0) & (features[0] < channels))))
    require(network.activation in ACTIVATIONS)


def require(condition: bool) -> None:
    if not condition:
        raise ValueError("the model contradicts itself")
