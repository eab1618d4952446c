"""What MelonNet raises and warns of."""

from melonnet.messages import mark, plain, tr

# Python has the system's reasons in English only. These are the ones that users meet.
_CAUSES = {
    mark("Permission denied"),
    mark("No such file or directory"),
    mark("Is a directory"),
    mark("Not a directory"),
    mark("File name too long"),
    mark("No space left on device"),
    mark("Read-only file system"),
}


def cause_of(error: OSError) -> str:
    cause = error.strerror or str(error)
    return tr(cause) if cause in _CAUSES else cause


class MelonError(ValueError):
    """A problem with the user's data, file or settings, worded so that they can mend it."""


class UsageError(MelonError):
    """A command was given an option that it lacks, or a value of the wrong kind."""


class SettingError(MelonError):
    """A setting is out of range, or clashes with another. The message names it."""


class DivergedError(SettingError):
    """Training blew up, and left no weights worth keeping."""


class DataWarning(UserWarning):
    """Some cells were read or predicted in a way that the user should know about."""

    def __init__(self, message: str) -> None:
        super().__init__(plain(message))


class Cancelled(Exception):
    """Work was stopped on request. A progress callback raises this to stop it."""
