"""The text of `--help`, in the user's language."""

import shutil
from collections.abc import Iterable, Iterator

from melonnet.commands.base.request import Request
from melonnet.messages import LANGUAGES, mark, tr
from melonnet.options import Option
from melonnet.text import display_width, wrapped

_ABOUT = mark(
    "Train perceptrons and back-propagation networks on tables.\n\n"
    "To try it:\n  melonnet sample iris\n  melonnet fit iris.csv --target species"
)
_HEADINGS = {
    "arguments": mark("Arguments:"),
    "everyday": mark("Options:"),
    "columns": mark("Options for columns:"),
    "advanced": mark("Advanced options:"),
    "network": mark("Advanced options for the network:"),
    "reading": mark("Advanced options for reading a file:"),
}
_WIDEST_TERM = 30
_WIDEST_LINE = 100


def usage(kind: type[Request] | None) -> str:
    names = [each.metavar for each in kind.options().values() if each.is_argument] if kind else []
    command = " ".join(["melonnet", kind.command if kind else "COMMAND", *names])
    return tr("Usage: {command} [OPTIONS]", command=command)


def program_help(commands: Iterable[type[Request]]) -> list[str]:
    options = {"--version": tr("Show the version and exit."), **_always()}
    summaries = {kind.command: tr(kind.help).partition("\n")[0] for kind in commands}
    return _laid_out(usage(None), _ABOUT, {tr("Options:"): options, tr("Commands:"): summaries})


def command_help(kind: type[Request]) -> list[str]:
    sections: dict[str, dict[str, str]] = {section: {} for section in _HEADINGS}
    for each in kind.options().values():
        if "terminal" in each.front_ends:
            help = (
                tr("{help}  [required]", help=tr(each.help)) if each.is_required else tr(each.help)
            )
            sections["arguments" if each.is_argument else each.section][_term(each)] = help
    sections["everyday"] |= _always()
    headed = {tr(_HEADINGS[section]): rows for section, rows in sections.items() if rows}
    return _laid_out(usage(kind), kind.help, headed)


def _always() -> dict[str, str]:
    return {
        f"--lang {'|'.join(LANGUAGES)}": tr("English or Chinese."),
        "-h, --help": tr("Show this message and exit."),
    }


def _term(option: Option) -> str:
    if option.is_argument:
        return option.metavar
    flags = " / ".join(filter(None, [option.flag, option.off_flag]))
    return f"{flags} {option.metavar}".strip()


def _laid_out(first_line: str, about: str, sections: dict[str, dict[str, str]]) -> list[str]:
    width = max(min(shutil.get_terminal_size().columns, _WIDEST_LINE) - 2, 50)
    lines = [first_line, ""]
    lines += [
        f"  {line}".rstrip() for text in tr(about).split("\n") for line in wrapped(text, width - 2)
    ]
    for heading, rows in sections.items():
        lines += ["", heading, *_definitions(rows, width)]
    return lines


def _definitions(rows: dict[str, str], width: int) -> Iterator[str]:
    indent = min(max(map(display_width, rows)), _WIDEST_TERM) + 4
    for term, meaning in rows.items():
        margin = f"  {term}  "
        if len(margin) > indent:
            yield margin.rstrip()
            margin = ""
        for line in wrapped(meaning, width - indent):
            yield margin.ljust(indent) + line
            margin = ""
