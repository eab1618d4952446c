"""The model file: safetensors arrays, and JSON that refers to them. Loading runs no code.

docs/model-file.md describes the format. Any change to what is written needs a new `VERSION`.
"""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from melonnet import __version__
from melonnet.engine.activations import ACTIVATIONS
from melonnet.engine.compiling import Array
from melonnet.engine.features import Feature
from melonnet.engine.history import History, Stop
from melonnet.engine.losses import LOSSES
from melonnet.engine.network import Network, count_parameters
from melonnet.errors import MelonError
from melonnet.files import PathLike, replacing
from melonnet.model.fitted import Member, Model
from melonnet.tables.columns import Column, NumberColumn, TextColumn
from melonnet.tables.encoding import Encoding
from melonnet.tables.reading import Reading
from melonnet.tables.targets import Classes, Quantities, Target

VERSION = 1
_KEY = "melonnet"  # one entry, as safetensors writes several in no fixed order
_CURVES = ("objective", "train", "validation")

Json = dict[str, Any]
Arrays = dict[str, Array]


def save_model(model: Model, path: PathLike) -> None:
    arrays: Arrays = {"residuals": model.residuals, "fingerprints": model.fingerprints}
    try:
        description = json.loads(json.dumps(_describe(model, arrays), default=_plain))
    except TypeError as error:
        raise MelonError(f"Can't save this model: {error}.") from error
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    entry = {"version": VERSION, "sha256": _digest(description, arrays), "model": description}
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, {_KEY: json.dumps(entry)}))


def is_model_file(path: PathLike) -> bool:
    """Whether a file begins as a model does, though it may be damaged further on."""
    if not Path(path).is_file():  # peeking into a pipe would use up its first bytes
        return False
    try:
        with Path(path).open("rb") as file:
            return f'{{"__metadata__":{{"{_KEY}":'.encode() in file.read(64)
    except OSError as error:
        raise MelonError(f"Can't read {path}: {error.strerror}.") from error


def load_model(path: PathLike) -> Model:
    if not is_model_file(path):
        raise MelonError(
            f"{path} is not a MelonNet model."
            if Path(path).exists()
            else f"There is no file {path}."
        )
    try:
        with safe_open(path, "numpy") as file:
            entry = json.loads(text := file.metadata()[_KEY])
            if entry["version"] > VERSION:
                raise MelonError(
                    f"{path} is in format {entry['version']}, from a newer MelonNet. This one "
                    f"reads up to format {VERSION}: upgrade it to open the file."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        _require(entry["version"] == VERSION)
        _require(json.dumps(entry) == text)  # the digest misses a change in a float's 17th digit
        _require(entry["sha256"] == _digest(entry["model"], arrays))
        return _rebuild(entry["model"], arrays)
    except MelonError:
        raise
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise MelonError(f"{path} is damaged: it was cut short or altered after saving.") from error


def _digest(description: Json, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a label or setting of type {type(value).__name__} has no place in the file")


def _describe(model: Model, arrays: Arrays) -> Json:
    """Everything but the large arrays, which go into `arrays`."""

    def network(name: str, net: Network) -> Json:
        arrays[f"{name}.params"], arrays[f"{name}.features"] = net.params, net.features
        return {"sizes": net.sizes, "activation": net.activation}

    def member(name: str, member: Member) -> Json:
        history = asdict(member.history)
        arrays.update({f"{name}.{curve}": history.pop(curve) for curve in _CURVES})
        described = {"share": member.share, "solver": member.solver, "history": history}
        return network(name, member.network) | described

    target = asdict(model.target) | {"task": model.target.task}
    if isinstance(model.target, Classes):
        labels = model.target.labels
        target["label_type"] = labels.dtype.str
        target["labels"] = labels.astype(str) if labels.dtype.kind in "MS" else labels
    return {
        "written_by": __version__,
        "encoding": asdict(model.encoding),
        "target": target,
        "members": [member(f"member{i}", each) for i, each in enumerate(model.members)],
        "baseline": model.baseline and network("baseline", model.baseline),
    } | {name: getattr(model, name) for name in _AS_THEY_ARE}


_AS_THEY_ARE = ("loss", "temperature", "rows", "settings", "chosen", "source")


def _rebuild(description: Json, arrays: Arrays) -> Model:
    stored = description["encoding"]
    encoding = Encoding(**stored | {"columns": tuple(map(_column, stored["columns"]))})
    target = _target(description["target"])

    def network(name: str, stored: Json) -> Network:
        params, features = arrays[f"{name}.params"], arrays[f"{name}.features"]
        net = Network(tuple(stored["sizes"]), stored["activation"], params, features)
        _check(net, encoding.width, target.outputs)
        return net.with_params(params)

    def member(name: str, stored: Json) -> Member:
        curves = {curve: arrays[f"{name}.{curve}"] for curve in _CURVES}
        history = History(**stored["history"] | curves | {"stop": Stop(stored["history"]["stop"])})
        return Member(network(name, stored), stored["share"], stored["solver"], history)

    _require(description["loss"] in LOSSES and len(description["members"]) > 0)
    return Model(
        encoding=encoding,
        target=target,
        members=tuple(member(f"member{i}", m) for i, m in enumerate(description["members"])),
        baseline=description["baseline"] and network("baseline", description["baseline"]),
        residuals=arrays["residuals"],
        fingerprints=arrays["fingerprints"],
        **{name: description[name] for name in _AS_THEY_ARE},
    )


def _column(stored: Json) -> Column:
    fields: Json = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
    fields["reading"] = Reading(**stored["reading"])
    return TextColumn(**fields) if "levels" in fields else NumberColumn(**fields)


def _target(stored: Json) -> Target:
    names = tuple(stored["names"])
    if stored["task"] == "regression":
        return Quantities(names, *(np.array(stored[k]) for k in ("centres", "scales", "means")))
    labels = np.array(stored["labels"], stored["label_type"])
    return Classes(names, labels, np.array(stored["shares"]), stored["multilabel"])


def _check(network: Network, channels: int, outputs: int) -> None:
    """Kernels test no bounds, so sizes that disagree must never reach them."""
    sizes, params, features = network.sizes, network.params, network.features
    _require(len(sizes) > 1 and all(type(size) is int and size > 0 for size in sizes))
    _require(params.shape == (count_parameters(sizes),) and params.dtype in ("f4", "f8"))
    _require(
        features.ndim == 2 and len(features) == len(Feature._fields) and features.dtype == "f4"
    )
    _require(sizes[0] == (features.shape[1] or channels) and sizes[-1] == outputs)
    _require(bool(np.all((features[0] >= 0) & (features[0] < channels))))
    _require(network.activation in ACTIVATIONS)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("the file contradicts itself")
