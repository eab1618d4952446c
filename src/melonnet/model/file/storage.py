"""The model file: safetensors arrays, and JSON that refers to them. Loading runs no code."""

import hashlib
import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from melonnet.errors import MelonError, cause_of
from melonnet.files import PathLike, name_of, replacing
from melonnet.messages import mark, tr
from melonnet.model.file.schema import Arrays, describe, rebuild, require
from melonnet.model.file.upgrade import VERSION, Json, upgrade
from melonnet.model.fitted import Model

_KEY = "melonnet"  # one entry, as safetensors writes several in no fixed order
_TOO_NEW = mark(
    "{name} is in format {version}, from a newer MelonNet. This one reads up to format {newest}: "
    "upgrade it to open the file."
)


def save_model(model: Model, path: PathLike) -> None:
    description, arrays = describe(model)
    description = json.loads(json.dumps(description, default=_refuse))
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    entry = {"version": VERSION, "sha256": _digest(description, arrays), "model": description}
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, {_KEY: json.dumps(entry)}))


def is_model_file(path: PathLike) -> bool:
    """Return whether a file begins as a model does, though it may be damaged further on."""
    if not Path(path).is_file():  # peeking into a pipe would use up its first bytes
        return False
    try:
        with Path(path).open("rb") as file:
            return f'{{"__metadata__":{{"{_KEY}":'.encode() in file.read(64)
    except OSError as error:
        raise MelonError(tr("Can't read {path}: {why}.", path=path, why=cause_of(error))) from error


def load_model(path: PathLike) -> Model:
    name = name_of(path)
    if not Path(path).exists():
        raise MelonError(tr("There is no file {path}.", path=name))
    if not is_model_file(path):
        raise MelonError(tr("{path} is not a MelonNet model.", path=name))
    try:
        with safe_open(path, "numpy") as file:
            entry = json.loads(text := file.metadata()[_KEY])
            refuse_newer(entry["version"], name)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        require(json.dumps(entry) == text)  # the digest misses a change in a float's 17th digit
        require(entry["sha256"] == _digest(entry["model"], arrays))
        return rebuild(upgrade(entry["model"], entry["version"]), arrays)
    except MelonError:
        raise
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError) as error:
        message = tr("{path} is damaged: it was cut short or altered after saving.", path=name)
        raise MelonError(message) from error


def refuse_newer(version: int, name: str) -> None:
    if version > VERSION:
        raise MelonError(tr(_TOO_NEW, name=name, version=version, newest=VERSION))


def _digest(description: Json, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _refuse(value: object) -> None:
    sentence = mark("Can't save this model: a label of type {kind} has no place in the file.")
    raise MelonError(tr(sentence, kind=type(value).__name__))
