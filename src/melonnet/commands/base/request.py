"""A request is all that a user says to a command: a dataclass whose fields are its options."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import PRINTED, check_page
from melonnet.commands.base.result import Result
from melonnet.commands.base.shell import as_flag, is_portable, quote
from melonnet.compilation import announcing
from melonnet.errors import MelonError, UsageError
from melonnet.files import PathLike, is_path, name_of
from melonnet.messages import option, spelling_options, tr
from melonnet.options import Option, options_of
from melonnet.planning.settings import Settings

Style = Callable[[Option, object], str]  # how a front end spells an option and its value


class _Outputs:
    """What these options come to in a command that doesn't declare them."""

    out: Path | None = None
    report: Path | None = None
    json: bool = False
    force: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Request(_Outputs, ABC):
    """A subclass declares its options with `melonnet.options.declare`, and defines `run`."""

    command: ClassVar[str]
    help: ClassVar[str]  # marked; its first line is the summary
    compiles: ClassVar[bool] = True  # whether it may run the engine's kernels

    @abstractmethod
    def run(self, monitor: Monitor) -> Result:
        """Do the work, and write every output but the report. Check outputs before long work."""

    def perform(self, monitor: Monitor) -> Result:
        """Run the request for a front end, and write its report if one was asked for."""
        compiling = announcing(monitor.announce) if self.compiles else nullcontext()
        with self.spelling(monitor.spell), compiling:
            self._refuse_shared_outputs()
            if self.report is not None:
                check_page(self.report, self.inputs, self.force)
            monitor.quicker = self.quicker()
            result = self.run(monitor)
            monitor.show(result)
            if self.report is not None:
                monitor.report_progress(1, tr("Writing the report"))
                html = result.page()  # which may work while Matplotlib is imported
                from melonnet.pages.page import write_page

                write_page(self.report, html)
                monitor.wrote(tr("Wrote the report to {file}.", file=self.report))
        return result

    def quicker(self) -> str:
        """Return a sentence that names a quicker setting, or "" if the command has none."""
        return ""

    @classmethod
    def options(cls) -> dict[str, Option]:
        return options_of(cls)

    @classmethod
    def known_options(cls) -> dict[str, Option]:
        """Return its options and the network's, since advice may be to train another way."""
        return options_of(Settings) | cls.options()

    @classmethod
    def spelling(cls, style: Style) -> AbstractContextManager[None]:
        """Have messages name options in a front end's style, and advise only this command's."""
        known = cls.known_options()

        def spell(name: str, value: object) -> str:
            unknown = Option("", name=name, flag="--" + name.replace("_", "-"))
            return style(known.get(name, unknown), value)

        return spelling_options(spell, cls.options())

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Make a request from converted values, each under its option's name."""
        options = cls.options()
        for each in options.values():
            if each.is_required and each.name not in values:
                name = each.metavar if each.is_argument else option(each.name)
                raise UsageError(tr("{name} is required.", name=name))

        def members(group: str) -> dict[str, Any]:
            return {name: value for name, value in values.items() if options[name].group == group}

        groups = (each for each in fields(cls) if "group" in each.metadata)
        return cls(
            **members(""), **{g.name: g.metadata["group"](**members(g.name)) for g in groups}
        )

    @classmethod
    def from_python(cls, *arguments: Any, **keywords: Any) -> Self:
        """Make a request from the arguments of its function in `melonnet`."""
        from melonnet.commands.base.function import read_call

        return cls.of(read_call(cls, arguments, keywords))

    def values(self) -> dict[str, Any]:
        """Return the options that differ from their defaults, by name."""
        found = {}
        for name, each in self.options().items():
            value = getattr(getattr(self, each.group) if each.group else self, name)
            if not (type(value) is type(each.default) and value == each.default):
                found[name] = value
        return found

    @property
    def out_file(self) -> Path | None:
        """The file that `out` names, if it names one and not standard output."""
        return None if self.out == PRINTED else self.out

    def write_rows(self, rows: Any, monitor: Monitor, status: str) -> None:
        """Write a DataFrame to any `out`. `status` is a marked sentence about its `{file}`."""
        from melonnet.tables.write import write_blocks

        if self.out is not None:
            write_blocks([rows], self.out_file)
        if self.out_file is not None:
            monitor.wrote(tr(status, file=self.out_file))

    @cached_property
    def inputs(self) -> list[PathLike]:
        """The files that it reads, which no output may replace."""
        from melonnet.workflow.sources import local_files

        options = self.options()
        given = (value for name, value in self.values().items() if options[name].is_input)
        return [file for path in given if is_path(path) for file in local_files(path)]

    def command_line(self, columns: Sequence[str] = ()) -> str:
        """Spell the command that repeats this request.

        A name that shells quote differently goes by its position, if it is one of `columns`.
        """
        options = self.options()
        arguments = [
            quote(f"./{name}" if (name := name_of(value))[:1] == "-" and name != "-" else name)
            for key, value in self.values().items()
            if options[key].is_argument
        ]
        return " ".join(["melonnet", self.command, *arguments, *self._flags(columns)])

    def _flags(self, columns: Sequence[str]) -> Iterator[str]:
        """Spell each option that was given, for the command line."""

        def portable(name: str) -> str:
            return (
                name if is_portable(name) or name not in columns else f"{columns.index(name) + 1}"
            )

        for name, value in self.values().items():
            each = self.options()[name]
            if each.metavar == "COL":
                value = tuple(map(portable, value)) if each.repeats else portable(value)
            if not each.is_argument and "terminal" in each.front_ends:
                yield as_flag(each, name_of(value) if is_path(value) else value)

    def _refuse_shared_outputs(self) -> None:
        seen: dict[Path, str] = {}
        for name, path in self.values().items():
            is_output = isinstance(path, Path) and not self.options()[name].is_input
            if is_output and (other := seen.setdefault(path.resolve(), name)) != name:
                names = {"first": option(other), "second": option(name)}
                raise MelonError(
                    tr("{first} and {second} can't both be {file}.", file=path, **names)
                )
