"""The `melonnet` command: parse arguments, call, print.

Each command imports what it needs when it runs, so that `--help` and `predict` start quickly.
"""

import os
import sys
import warnings
from typing import Annotated

import typer

from melonnet import __version__
from melonnet.cli.console import note
from melonnet.cli.evaluate import evaluate
from melonnet.cli.export import export
from melonnet.cli.fit import fit
from melonnet.cli.inspect import inspect
from melonnet.cli.lesson import lesson
from melonnet.cli.options import in_option_words
from melonnet.cli.predict import predict
from melonnet.cli.sample import sample
from melonnet.errors import MelonError, SettingError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (sample, fit, predict, evaluate, inspect, export, lesson):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"melonnet {__version__}")
        raise typer.Exit


@app.callback()
def _melonnet(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train perceptrons and back-propagation networks on tables.

    To try it: melonnet sample iris && melonnet fit iris.csv --target species
    """


def main(arguments: list[str] | None = None) -> None:
    # Arrow's own allocator reserves a gigabyte of addresses, which counts against `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a console's code page may lack a user's characters
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(str(message))
            app(arguments, prog_name="melonnet")
    except MelonError as error:
        note(f"Error: {in_option_words(str(error)) if isinstance(error, SettingError) else error}")
        sys.exit(1)
    except MemoryError:
        note("Error: there isn't enough memory. For a large table, try fit --stream.")
        sys.exit(1)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
