"""The `melonnet` command: read a request from the arguments, perform it, and print the result."""

import atexit
import gc
import io
import os
import sys
import warnings
from contextlib import closing
from typing import NoReturn

from melonnet import __version__, commands
from melonnet.cli.app import App
from melonnet.cli.console import Terminal, note, show
from melonnet.cli.help import command_help, program_help, usage
from melonnet.cli.parsing import parse, split_language, unknown_option, with_guess
from melonnet.commands.base.request import Request
from melonnet.commands.base.shell import as_flag
from melonnet.errors import MelonError, UsageError, cause_of
from melonnet.messages import (
    LANGUAGES,
    environment_language,
    known_language,
    mark,
    speaking,
    system_language,
    tr,
)
from melonnet.text import listed, quoted

COMMANDS: dict[str, type[Request]] = {"app": App, **commands.COMMANDS}
_HELP = {"-h", "--help"}
_FAILED, _MISUSED, _INTERRUPTED = 1, 2, 130


def main(arguments: list[str] | None = None) -> NoReturn:
    if arguments is None:  # the process is ours
        # Imports make most of a million objects and no garbage; searching them is slow.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    # Arrow's own allocator reserves a gigabyte of addresses, which counts against `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    asked, words = split_language(sys.argv[1:] if arguments is None else arguments)
    chosen = known_language(asked or "") or environment_language()
    with speaking(chosen or system_language(), is_guess=not chosen):
        for stream in (sys.stdout, sys.stderr):
            _allow_any_text(stream)
        sys.exit(_run(words, asked))


def _allow_any_text(stream: object) -> None:
    """Let a stream write characters that its code page lacks, as escapes or else in UTF-8."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
        try:
            tr("Error: {message}", message="").encode(stream.encoding)
        except UnicodeEncodeError:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _run(words: list[str], language: str | None) -> int:
    """Run a command line, put any failure in words, and return the exit status."""
    kind = COMMANDS.get(words[0]) if words else None
    try:
        if language is not None and not known_language(language):
            refusal = mark("{name} takes one of {values}, not {value}.")
            values = listed(list(LANGUAGES))
            raise UsageError(tr(refusal, name="--lang", values=values, value=quoted(language)))
        try:
            return _run_command(kind, words[1:]) if kind else _run_program(words)
        finally:
            if sys.stdout is not None:
                sys.stdout.flush()  # at exit, a failure could no longer be put in words
    except UsageError as error:
        hint = tr(
            "Try {command} --help.", command=f"melonnet {kind.command if kind else ''}".strip()
        )
        note(usage(kind), hint, "", tr("Error: {message}", message=error))
        return _MISUSED
    except MelonError as error:
        note(tr("Error: {message}", message=error))
    except MemoryError:
        note(tr("Error: there isn't enough memory. {advice}", advice=_memory_advice(words)))
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has had enough
            place = f"{error.filename}: " if error.filename else ""
            note(tr("Error: {message}", message=tr("{words}.", words=place + cause_of(error))))
        _drop_unwritten_output()
    except KeyboardInterrupt:
        return _INTERRUPTED
    return _FAILED


def _run_program(words: list[str]) -> int:
    """Answer a command line that names no command."""
    if not words:
        note(*program_help(COMMANDS.values()))
        return _MISUSED
    if words[0] in _HELP:
        show(*program_help(COMMANDS.values()))
    elif words[0] == "--version":
        show(f"melonnet {__version__}")
    elif words[0].startswith("-"):
        raise unknown_option(words[0], {}, "--version")
    else:
        refusal = tr("There is no command {name}.", name=quoted(words[0]))
        raise with_guess(refusal, words[0], {name: name for name in COMMANDS})
    return 0


def _run_command(kind: type[Request], words: list[str]) -> int:
    if _HELP & set(words):
        show(*command_help(kind))
        return 0
    with warnings.catch_warnings(), kind.spelling(as_flag):
        warnings.showwarning = lambda message, *_: note(str(message))
        request = parse(kind, words)
        with closing(Terminal(request)) as terminal:
            request.perform(terminal)
    return 0


def _memory_advice(arguments: list[str]) -> str:
    if "fit" not in arguments[:1]:
        return tr("Close other programs, or use fewer rows.")
    if "--stream" in arguments:
        return tr(
            "Try fewer --jobs or --networks, smaller --hidden layers, or --drop some columns."
        )
    return tr("For a large table, try fit --stream.")


def _drop_unwritten_output() -> None:
    """Discard output that can't be written, which Python would otherwise retry at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
