"""What the app keeps about each file that is opened, and about each run."""

import re
import secrets
import time
from dataclasses import dataclass, field, fields
from pathlib import PureWindowsPath
from typing import Any, Literal, TypeVar, get_args, get_origin

from melonnet.app.forms import Form, targets_of
from melonnet.commands import COMMANDS
from melonnet.lessons import LESSONS
from melonnet.messages import language

_LONGEST_STEM = 80


@dataclass
class Upload:
    id: str  # of its content, so that a table that is dropped again finds its earlier runs
    name: str
    file: str  # in its folder
    opened: float = 0  # when it was last opened as a table to learn from, if ever
    form: Form = field(default_factory=dict)  # the choices made on its page
    sheets: list[str] = field(default_factory=list)  # or a MATLAB file's matrices
    is_sample: bool = False


@dataclass
class Run:
    kind: str  # a command; or "model", for a model that was opened and not trained here
    form: Form
    upload: str | None = None  # the table that it reads, or the model that was opened
    parent: str | None = None  # the run whose model it uses
    name: str = ""  # of the file that it is about
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    started: float = field(default_factory=time.time)
    language: str = field(default_factory=language)
    state: Literal["running", "done", "failed", "cancelled", "interrupted"] = "running"
    result: dict[str, Any] = field(default_factory=dict)  # or its progress, or what went wrong

    def __post_init__(self) -> None:
        # Release 0.2.0 kept a forecast's one group under the control that `fit` still uses.
        is_old = self.kind == "forecast" and "--group" in str(self.result)
        if is_old and "group" in self.form and "series" not in self.form:
            self.form = self.form | {"series": self.form["group"]}

    @property
    def stem(self) -> str:
        """The start of each download's name, made of the table's name and the targets."""
        words = "_".join([PureWindowsPath(self.name).stem, *targets_of(self.form)])
        return re.sub(r"[^\w.-]+", "_", words)[:_LONGEST_STEM].strip("._-") or "model"

    def download_name(self, file: str) -> str:
        """Return the name under which one of the run's files is downloaded."""
        if self.kind == "lesson":
            return f"{self.form['lesson'][0]}.html"
        if file == "report.html" and self.kind != "fit":  # which would replace the model's report
            file = f"{self.kind}.html"
        return f"{self.stem}.melon" if file == "model.melon" else f"{self.stem}_{file}"


Record = TypeVar("Record", Upload, Run)


def is_sound(record: Upload | Run) -> bool:
    """Tell whether a record that was read from disk has what its pages rely on."""
    if not all(_is_a(getattr(record, each.name), each.type) for each in fields(record)):
        return False
    if isinstance(record, Upload) or record.kind == "model":
        return True
    needed = {"done": {"command", "notes", "files"}, "failed": {"message", "flags"}}
    return (
        record.kind in COMMANDS
        and needed.get(record.state, set()) <= set(record.result)
        and (record.kind != "lesson" or record.form.get("lesson", [""])[0] in LESSONS)
    )


def _is_a(value: Any, annotation: Any) -> bool:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return value in parts
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(_is_a(item, parts[-1]) for item in items)
    return annotation is Any or isinstance(
        value, int | float if annotation is float else annotation
    )
