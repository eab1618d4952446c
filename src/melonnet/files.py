"""Writing a file so that a failure never leaves half of one, and nobody's work is lost."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeGuard

from melonnet.errors import MelonError, cause_of
from melonnet.messages import mark, option, tr

PathLike = str | os.PathLike[str]
_PREFIX, _DIGITS = ".melonnet-", 12
_SHARING_VIOLATION = 32


@dataclass(frozen=True, eq=False, repr=False)  # printing a frame takes longer than predicting it
class GivenFrame:
    """A pandas DataFrame that is given in place of a table's path."""

    frame: Any


TableSource = PathLike | GivenFrame


class Named(str):
    """The path of a copy, such as an upload, which messages call by the original's name."""

    name: str


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def named(path: PathLike, name: str) -> Named:
    copy = Named(os.fspath(path))
    copy.name = name
    return copy


def name_of(path: PathLike) -> str:
    return path.name if isinstance(path, Named) else str(path)


def check_output(
    path: PathLike, inputs: Iterable[PathLike] = (), is_ours: Callable[[Path], bool] | None = None
) -> None:
    """Refuse, before any long work, an output that can't be written or that is also an input.

    With `is_ours`, also refuse to replace a file that holds anything but what it recognises.
    """
    path = Path(path)
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        refusal = mark("{file} is also an input, and would be overwritten. Choose another name.")
    elif path.exists() and not path.is_file():
        refusal = mark("Can't write {file}: it is a folder or a device, not a file.")
    elif not path.resolve().parent.is_dir():
        refusal = mark("Can't write {file}: the folder {folder} doesn't exist.")
    elif path.exists() and not os.access(path, os.W_OK):
        refusal = mark("Can't write {file}: it is read-only.")
    elif _is_in_use(path):
        refusal = mark("Can't write {file}: another program, such as Excel, has it open. Close it.")
    elif is_ours and path.exists() and path.stat().st_size and not is_ours(path):
        refusal = mark(
            "{file} already holds something else, which would be lost. "
            "Choose another name, or give {force} to replace it."
        )
    else:
        with _draft_beside(path):
            return
    raise MelonError(tr(refusal, file=path, folder=path.parent, force=option("force", True)))


def _is_in_use(path: Path) -> bool:
    """Return whether Windows would refuse to replace the file, as it does while one is open."""
    try:
        path.rename(path)  # which changes nothing, but needs the same access
    except OSError as error:
        return getattr(error, "winerror", None) == _SHARING_VIOLATION
    return False


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path to write to, which takes `path`'s place only if the block succeeds."""
    check_output(path)
    final = Path(path).resolve()
    _clear_abandoned_drafts(final.parent)
    with _draft_beside(Path(path)) as draft:
        if final.exists():  # a private file stays private, even while it is being written
            shutil.copymode(final, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(final)


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    """Yield an empty file beside `path`, which is locked for as long as its writer lives."""
    draft = path.resolve().with_name(f"{_PREFIX}{os.urandom(_DIGITS // 2).hex()}{path.suffix}")
    try:
        with hold_lock(_lock_of(draft)):
            draft.touch()
            yield draft
    except OSError as error:
        cause = cause_of(error)
        raise MelonError(tr("Can't write {file}: {cause}.", file=path, cause=cause)) from error
    finally:
        for leftover in (draft, _lock_of(draft)):
            with suppress(OSError):
                leftover.unlink()


def _clear_abandoned_drafts(folder: Path) -> None:
    """Delete the drafts left in a folder by writers that were killed."""
    for draft in folder.glob(f"{_PREFIX}{'[0-9a-f]' * _DIGITS}*"):
        with suppress(OSError):
            with _lock_of(draft).open("a") as lock:
                _hold(lock)
            _lock_of(draft).unlink()
            draft.unlink()


def _lock_of(draft: Path) -> Path:
    return draft.with_name(f"{_PREFIX}lock-{draft.name[len(_PREFIX) :][:_DIGITS]}")


def hold_lock(path: Path) -> IO[str]:
    """Lock a file until it is closed, or until this process ends."""
    lock = path.open("a")
    with suppress(OSError):  # a disk may have no locks
        _hold(lock)
    return lock


def is_locked(path: Path) -> bool:
    """Tell whether any process holds a lock, and clear it away if none does."""
    try:
        with path.open("r") as lock:
            _hold(lock)
        path.unlink()
    except OSError as error:
        return isinstance(error, BlockingIOError | PermissionError)
    return False


def _hold(lock: IO[str]) -> None:
    if sys.platform != "win32":  # where a file that is merely open can't be deleted
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
