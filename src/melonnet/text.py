"""Users' text: made plain for comparing, and harmless for a terminal."""

import re
from collections.abc import Iterable, Sequence

from melonnet.messages import HAN, Message, tr

# Control codes, line separators, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_INVISIBLE = "\u200b\u200e\u200f\u202a\u202c\u202d\u2060\ufeff"  # pasted in from pages and chats
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–’￥￡\u3000\xa0\u2009\u202f", "--'¥£    ", _INVISIBLE
)
_LONGEST_QUOTE = 60
# What a line can't break within, and the spaces before it. Chinese has no spaces, and breaks
# between any two characters but after opening punctuation and before closing.
_OPENING, _CLOSING = "（“《", "，。、；：？！）”》"
_WORD = re.compile(f" *[{_OPENING}]*(?:[{HAN}]|[^ {HAN}{_OPENING}{_CLOSING}]*)[{_CLOSING}]*")


def printable(text: str) -> str:
    """Spell out, as Python would, each character that a terminal would act on rather than show."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def display_width(text: str) -> int:
    """Count the cells that text takes up in a terminal: two for each Chinese character."""
    if text.isascii():  # which spares `--help` the import
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def label(text: object, most: int = 28) -> str:
    """Cut a user's name or value to the width of `most` Latin letters."""
    from rich.cells import set_cell_size

    shown = printable(str(text))
    return shown if display_width(shown) <= most else set_cell_size(shown, most - 1).rstrip() + "…"


def wrapped(text: str, width: int) -> list[str]:
    """Break text into lines of at most `width` cells, unless one word is longer."""
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1].strip() and word.strip() and display_width(lines[-1] + word) > width:
            lines.append(word.lstrip())
        else:
            lines[-1] += word
    return [line.rstrip() for line in lines]


def quoted(value: object) -> str:
    """Show a cell or a name in a message: harmless, short and in quotes."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    return tr("'{text}'", text=printable(text))


def prose(sentences: Iterable[str]) -> str:
    """Join sentences into a paragraph, leaving out any that are empty."""
    return Message.of(_spaced, *sentences)


def _spaced(*sentences: str) -> str:
    # Chinese punctuation holds its own space.
    spaced = (each if each[-1] in _CLOSING else f"{each} " for each in sentences if each)
    return "".join(spaced).removesuffix(" ")


def commas(items: Iterable[str]) -> str:
    return Message.of(_separated, tr(", "), *items)


def semicolons(clauses: Iterable[str]) -> str:
    return Message.of(_separated, tr("; "), *clauses)


def located(place: str, message: object) -> str:
    """Put the name of the file that a message is about before it."""
    return Message.of(_separated, ": ", place, str(message))


def _separated(separator: str, *items: str) -> str:
    return separator.join(items)


def listed(values: Sequence[object], most: int = 8) -> str:
    """Quote the first few values, and count the rest."""
    return joined([quoted(value) for value in values[:most]], len(values))


def joined(first: Sequence[str], total: int) -> str:
    shown, rest = commas(first), total - len(first)
    return tr("{values} and {count:,} more", values=shown, count=rest) if rest else shown


def narrow(text: str) -> str:
    """Make full-width and typographic characters plain. NFKC would also turn 10² into 102."""
    return text if text.isascii() else text.translate(_NARROW)
