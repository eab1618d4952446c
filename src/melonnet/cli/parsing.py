"""Reading a command's words as its request."""

import getopt
from collections import defaultdict
from collections.abc import Mapping, Sequence

from melonnet.commands.base.request import Request
from melonnet.errors import UsageError
from melonnet.messages import tr
from melonnet.options import Option, guess_meant
from melonnet.text import listed, prose, quoted


def split_language(arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the value of --lang, wherever it stands, and the other arguments."""
    asked, rest, words = None, [], iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag == "--lang":
            asked = value if equals else next(words, "")
        else:
            rest += [word, *words] if word == "--" else [word]
    return asked, rest


def parse(kind: type[Request], words: Sequence[str]) -> Request:
    options = [each for each in kind.options().values() if "terminal" in each.front_ends]
    places = [each for each in options if each.is_argument]
    flags = {flag: o for o in options if not o.is_argument for flag in (o.flag, o.off_flag) if flag}
    pairs, arguments = _split(words, flags)
    given: dict[str, list[object]] = defaultdict(list)
    for each, word in zip(places, arguments, strict=False):
        given[each.name].append(word)
    for flag, word in pairs:
        each = flags[flag]
        if each.kind is not bool:
            given[each.name].append(word)
        elif (flag == each.flag) not in given[each.name]:
            if given[each.name]:
                names = {"first": each.flag, "second": each.off_flag}
                raise UsageError(tr("Give {first} or {second}, not both.", **names))
            given[each.name].append(flag == each.flag)
    request = kind.of({name: kind.options()[name].convert_each(v) for name, v in given.items()})
    if extra := arguments[len(places) :]:
        before = words[: words.index(extra[0])][-2:]  # such as --drop a, in --drop a b
        is_list = len(before) == 2 and before[0] in flags and flags[before[0]].repeats
        hint = tr("For several, repeat the option before each.") if is_list else ""
        refusal = tr("There are too many arguments: {values}.", values=listed(extra))
        raise UsageError(prose([refusal, hint]))
    return request


def _split(
    words: Sequence[str], flags: dict[str, Option]
) -> tuple[list[tuple[str, str]], list[str]]:
    """Return the flags with their values, and the other words."""
    names = [flag[2:] + "=" * (each.kind is not bool) for flag, each in flags.items()]
    typed = [word.partition("=")[0] for word in words]
    try:
        pairs, arguments = getopt.gnu_getopt(list(words), "", names)
    except getopt.GetoptError as slip:
        if (flag := f"--{slip.opt}") not in flags:
            raise unknown_option(flag if flag in typed else f"-{slip.opt}", flags) from None
        if flags[flag].kind is bool:
            raise UsageError(tr("{name} takes no value.", name=flag)) from None
        raise UsageError(tr("{name} needs a value.", name=flag)) from None
    for flag, _ in pairs:
        if flag not in typed:  # getopt would take --hidden for --hidden-rows
            short = next(word for word in typed if len(word) > 2 and flag.startswith(word))
            raise unknown_option(short, flags)
    return pairs, arguments


def unknown_option(typed: str, flags: Mapping[str, Option], *more: str) -> UsageError:
    known = {flag: flag for flag in [*flags, *more, "--lang", "--help"]}
    known |= {"--" + each.name.replace("_", "-"): each.flag for each in flags.values()}
    problem = tr("There is no option {name}.", name=quoted(typed))
    return with_guess(problem, typed, known)


def with_guess(problem: str, typed: str, known: Mapping[str, str]) -> UsageError:
    if guess := tr(" or ").join(guess_meant(typed, known)):
        problem = tr("{problem} Did you mean {guess}?", problem=problem, guess=guess)
    return UsageError(problem)
