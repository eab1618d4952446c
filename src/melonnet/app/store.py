"""The folder in which tables and runs are kept. No name of the user's is part of any path."""

import hashlib
import json
import re
import shutil
import threading
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from melonnet.app.records import Record, Run, Upload, is_sound
from melonnet.errors import MelonError
from melonnet.files import Named, hold_lock, is_locked, named, replacing
from melonnet.messages import tr
from melonnet.tables.limits import MEGABYTE

UPLOAD_BYTES = 500 * MEGABYTE
_ID = re.compile("[0-9a-f]{16}")
_RECORD, _LOCK = "record.json", "running.lock"
_FOLDERS: dict[Any, str] = {Upload: "files", Run: "runs"}


class Store:
    """Several copies of the app may share one folder. Each holds a lock on its runs in progress."""

    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.root.mkdir(0o700, parents=True, exist_ok=True)
        self._running: dict[str, tuple[Any, IO[str]]] = {}  # each run, and its lock
        self._lock = threading.RLock()  # Windows can't replace a file while it is being read

    def folder(self, record: Upload | Run) -> Path:
        return self.root / _FOLDERS[type(record)] / record.id

    def find(self, kind: type[Record], id: str | None) -> Record | None:
        """Return a record, or None if it is missing or damaged."""
        if id is None or not _ID.fullmatch(id):
            return None
        folder = self.root / _FOLDERS[kind] / id
        with self._lock:
            if id in self._running and isinstance(running := self._running[id][0], kind):
                return running
            try:
                record = kind(**json.loads((folder / _RECORD).read_bytes()))
            except (OSError, ValueError, TypeError):
                return None
            if isinstance(record, Run) and record.state == "interrupted":
                record.state = "running" if is_locked(folder / _LOCK) else "interrupted"
            return record if record.id == id and is_sound(record) else None

    def tables(self) -> list[Upload]:
        return sorted((u for u in self._every(Upload) if u.opened), key=lambda u: -u.opened)

    def runs(self) -> list[Run]:
        return sorted(self._every(Run), key=lambda run: -run.started)

    def damaged(self) -> list[Path]:
        """List the folders whose records can't be read."""
        return [
            folder
            for kind in _FOLDERS
            for folder in self._folders(kind)
            if (folder / _RECORD).exists() and self.find(kind, folder.name) is None
        ]

    def _every(self, kind: type[Record]) -> Iterator[Record]:
        return filter(None, (self.find(kind, folder.name) for folder in self._folders(kind)))

    def _folders(self, kind: Any) -> list[Path]:
        folders = (self.root / _FOLDERS[kind]).glob("*")
        return [each for each in folders if _ID.fullmatch(each.name)]

    def save(self, record: Upload | Run) -> None:
        folder, on_disk = self.folder(record), record
        with self._lock:
            self._make(folder)
            if isinstance(record, Run) and record.state == "running":
                on_disk = replace(record, state="interrupted")  # as it will be if the app is closed
                self._running[record.id] = record, hold_lock(folder / _LOCK)
            try:
                with replacing(folder / _RECORD) as draft:
                    draft.write_text(json.dumps(asdict(on_disk)), "ascii")
            finally:
                if on_disk is record and record.id in self._running:
                    self._running.pop(record.id)[1].close()

    def add(self, content: Any, name: str) -> tuple[Upload, str]:
        """Keep a copy of an open binary file. Return its record, and the name that it came by."""
        if content.seek(0, 2) > UPLOAD_BYTES:
            raise MelonError(too_large())
        content.seek(0)
        id, name = _identify(content), PureWindowsPath(name).name[-200:] or "table"
        # An old MATLAB file is the one kind that only its ending tells.
        file = "data.mat" if name.lower().endswith(".mat") else "data"
        upload = replace(self.find(Upload, id) or Upload(id, name, file), file=file)
        if not _is_whole(path := Path(self.path(upload)), id):
            self._make(path.parent)
            with replacing(path) as draft, draft.open("wb") as copy:
                content.seek(0)
                shutil.copyfileobj(content, copy)
        self.save(upload)
        return upload, name

    def _make(self, folder: Path) -> None:
        """Make a folder that only its owner can read, wherever the root is."""
        for each in (self.root, folder.parent, folder):
            each.mkdir(0o700, exist_ok=True)

    def path(self, upload: Upload) -> Named:
        return named(self.folder(upload) / upload.file, upload.name)

    def model_path(self, run: Run) -> Named:
        if run.kind == "model":  # which has its upload's ID
            return self.path(Upload(run.id, run.name, "data"))
        return named(self.folder(run) / "model.melon", run.download_name("model.melon"))

    def refuse_if_elsewhere(self, run: Run) -> None:
        """Refuse to touch a run that another copy of the app is doing."""
        with self._lock:
            if run.state == "running" and run.id not in self._running:
                raise MelonError(
                    tr("Another window of MelonNet is doing that run. Cancel it there, or wait.")
                )

    def delete(self, record: Upload | Run) -> None:
        with self._lock:
            shutil.rmtree(self.folder(record))

    def clear(self, only_damaged: bool = False) -> None:
        """Delete what the app put in the folder, and nothing else."""
        with self._lock:
            every = [folder for kind in _FOLDERS for folder in self._folders(kind)]
            for folder in self.damaged() if only_damaged else every:
                shutil.rmtree(folder)


def _identify(content: Any) -> str:
    return hashlib.file_digest(content, "sha256").hexdigest()[:16]


def _is_whole(path: Path, id: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as copy:
        return _identify(copy) == id


def too_large() -> str:
    return tr(
        "The app takes files of up to {size:,} MB. For a larger one, use the command line.",
        size=UPLOAD_BYTES // MEGABYTE,
    )
