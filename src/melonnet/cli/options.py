"""Arguments that several commands share, and the command line's names for the settings."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import typer

from melonnet.messages import mark
from melonnet.planning.settings import SETTINGS, Settings
from melonnet.tables.options import ReadOptions
from melonnet.workflow.commands import spell_option
from melonnet.workflow.options import READING, reading_from, settings_from

Command = Callable[..., None]


def option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


def takes(metavar: str, help: str) -> Any:
    return option(help=help, metavar=metavar)


class Bundle(NamedTuple):
    """Options that reach a command as one value, which `build` makes of those that were given."""

    build: Callable[..., object]
    options: Mapping[str, object]  # each one's annotation


def command(help: str) -> Callable[[Command], Command]:
    """Give a command its help, and show Typer a parameter for each option of its bundles."""

    def decorate(function: Command) -> Command:
        bundles, parameters = {}, []
        for each in inspect.signature(function).parameters.values():
            bundle = getattr(each.annotation, "__metadata__", [None])[0]
            if isinstance(bundle, Bundle):
                bundles[each.name] = bundle
                for name, annotation in bundle.options.items():
                    parameters.append(each.replace(name=name, annotation=annotation, default=None))
            else:
                parameters.append(each)

        @wraps(function)
        def run(**values: object) -> None:
            for name, (build, options) in bundles.items():
                given = {key: value for key in options if (value := values.pop(key)) is not None}
                values[name] = build(**given)
            function(**values)

        run.__doc__, run.__annotations__ = help, {each.name: each.annotation for each in parameters}
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate


def _optional(kind: type, help: str, metavar: str | None = None, *flags: str) -> object:
    return Annotated[kind | None, option(*flags, help=help, metavar=metavar)]


def _setting_options() -> dict[str, object]:
    options = {}
    for name, setting in SETTINGS.items():
        if flag := setting.option.flag:
            kind = setting.rule.kind
            metavar = {int: "N", float: "X", str: "NAME", tuple: "SIZES"}.get(kind)
            flags = f"{flag}/{spell_option(name, False)}" if kind is bool else flag
            options[name] = _optional(
                str if kind is tuple else kind, setting.option.help, metavar, flags
            )
    return options


_READING_OPTIONS = {
    name: _optional(kind, help, metavar, *filter(None, [flags]))
    for name, (kind, help, metavar, flags) in READING.items()
}
_DATA_HELP = mark("A CSV, text, workbook, Parquet, MATLAB or ARFF file; - is stdin.")

Reading = Annotated[ReadOptions, Bundle(reading_from, _READING_OPTIONS)]
Network = Annotated[Settings, Bundle(settings_from, _setting_options())]
Data = Annotated[str, typer.Argument(metavar="DATA", help=_DATA_HELP)]
Tables = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help=mark(
            "A CSV, text, workbook, Parquet, MATLAB or ARFF file; - is stdin. Or a folder of CSV "
            "or Parquet files, or a pattern in quotes."
        ),
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help=mark("A file written by fit."))]
Json = Annotated[bool, option("--json", help=mark("Print the result as JSON."))]
Report = Annotated[Path | None, option(help=mark("Write an HTML report."), metavar="PAGE")]
Cluster = Annotated[str | None, takes("ADDRESS", mark("Work on this Dask scheduler's workers."))]
Force = Annotated[bool, option("--force", help=mark("Replace a file that holds something else."))]
Target = Annotated[list[str], takes("COL", mark("What to predict: a name, or a position from 1."))]
Task = Annotated[
    Literal["classification", "regression"] | None,
    takes("NAME", mark("classification or regression.")),
]
Drop = Annotated[list[str] | None, takes("COL", mark("Leave a column out."))]
Keep = Annotated[list[str] | None, takes("COL", mark("Use a column that looks like an ID."))]
Categorical = Annotated[list[str] | None, takes("COL", mark("Treat numbers as categories."))]
Group = Annotated[str | None, takes("COL", mark("Hold rows that share this out together."))]
Time = Annotated[str | None, takes("COL", mark("When each row was observed."))]
