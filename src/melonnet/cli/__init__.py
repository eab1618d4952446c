"""The `melonnet` command: parse arguments, call, print.

Each command imports what it needs when it runs, so that `--help` and `predict` start quickly.
"""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Annotated

import typer

from melonnet import __version__
from melonnet.cli.app import app as app_command
from melonnet.cli.compare import compare
from melonnet.cli.console import note
from melonnet.cli.evaluate import evaluate
from melonnet.cli.export import export
from melonnet.cli.fit import fit
from melonnet.cli.forecast import forecast
from melonnet.cli.inspect import inspect
from melonnet.cli.lesson import lesson
from melonnet.cli.optimize import optimize
from melonnet.cli.predict import predict
from melonnet.cli.sample import sample
from melonnet.cli.usage import Program, Subcommand, split_language
from melonnet.errors import MelonError, cause_of
from melonnet.messages import (
    environment_language,
    known_language,
    mark,
    speaking,
    spelling_options,
    system_language,
    tr,
)
from melonnet.workflow.commands import spell_option

app = typer.Typer(
    cls=Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS = sample, fit, predict, evaluate, compare, forecast, optimize, inspect, export, lesson
for command in (app_command, *_COMMANDS):
    app.command(cls=Subcommand)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"melonnet {__version__}")
        raise typer.Exit


@app.callback(
    help=mark(
        "Train perceptrons and back-propagation networks on tables.\n\n"
        "To try it:\n  melonnet sample iris\n  melonnet fit iris.csv --target species"
    )
)
def _melonnet(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help=mark("Show the version and exit.")),
    ] = False,
) -> None:
    """What comes before the command's name."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        # Imports make most of a million objects and no garbage; searching them is slow.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    # Arrow's own allocator reserves a gigabyte of addresses, which counts against `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    asked, words = split_language(sys.argv[1:] if arguments is None else arguments)
    with speaking(known_language(asked or "") or environment_language() or system_language()):
        for stream in (sys.stdout, sys.stderr):
            _make_room(stream)
        _run(arguments, words)


def _make_room(stream: object) -> None:
    """A code page may lack some of a user's characters, or the whole of our language's."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
        try:
            tr("Error: {message}", message="").encode(stream.encoding)
        except UnicodeEncodeError:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _run(arguments: list[str] | None, words: list[str]) -> None:
    try:
        with warnings.catch_warnings(), spelling_options(spell_option):
            warnings.showwarning = lambda message, *_: note(str(message))
            try:
                # A pattern such as data/*.csv is one table, so it must reach us as it was typed.
                app(arguments, prog_name="melonnet", windows_expand_args=False)
            finally:
                if sys.stdout is not None:
                    sys.stdout.flush()  # at exit, a failure could no longer be put in words
    except MelonError as error:
        note(tr("Error: {message}", message=error))
        sys.exit(1)
    except MemoryError:
        note(tr("Error: there isn't enough memory. {advice}", advice=_memory_advice(words)))
        sys.exit(1)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has had enough
            place = f"{error.filename}: " if error.filename else ""
            note(tr("Error: {message}", message=tr("{words}.", words=place + cause_of(error))))
        _drop_unwritten_output()
        sys.exit(1)


def _memory_advice(arguments: list[str]) -> str:
    if "fit" not in arguments[:1]:
        return tr("Close other programs, or use fewer rows.")
    if "--stream" in arguments:
        return tr(
            "Try fewer --jobs or --networks, smaller --hidden layers, or --drop some columns."
        )
    return tr("For a large table, try fit --stream.")


def _drop_unwritten_output() -> None:
    """Or Python would try to write it again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
