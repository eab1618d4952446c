"""Blocks as plain text, without their figures. A Chinese character is two cells wide."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache

from melonnet.pages.blocks import (
    Beside,
    Block,
    Finding,
    Grid,
    Headline,
    Lines,
    Page,
    Player,
    Points,
)
from melonnet.text import display_width, printable, wrapped

_WIDTH = 88
_PLAINER = dict(zip("₀₁₂₃₄₅₆₇₈₉−×·", "0123456789-*.", strict=True)) | {
    "–": "-", "ŷ": "y^", "²": "^2", "½": "1/2", "←": "<-", "→": "->", "…": "...", "Σ": "sum ",
    "Δ": "d", "α": "alpha", "β": "beta", "γ": "gamma", "η": "eta", "θ": "theta",
}  # fmt: skip


def legible(text: str, encoding: str) -> str:
    """Replace the symbols that `encoding` lacks, as a Windows code page does, by plainer ones."""
    return text if text.isascii() else text.translate(_stand_ins(encoding))


@cache
def _stand_ins(encoding: str) -> dict[int, str]:
    lacking = (sign for sign in _PLAINER if not sign.encode(encoding, "ignore"))
    return {ord(sign): _PLAINER[sign] for sign in lacking}


def page_as_text(page: Page) -> str:
    title = f"{page.title} ({page.term})" if page.term not in ("", page.title) else page.title
    parts = [_underlined(title, "="), _paragraph(page.lead, _WIDTH)]
    for section in page.sections:
        parts += [_underlined(section.title, "-"), blocks_as_text(section.blocks, _WIDTH)]
    return "\n\n".join(filter(None, parts))


def blocks_as_text(blocks: Iterable[Block], width: int | None = None) -> str:
    """Lay out blocks with blank lines between, and wrap their paragraphs to any `width`."""
    return "\n\n".join(filter(None, (_block_as_text(block, width) for block in blocks)))


def _block_as_text(block: Block, width: int | None) -> str:
    match block:
        case str():
            return _paragraph(block, width)
        case Finding() | Headline():
            return _paragraph(block.text, width, "> ")
        case Points():
            return "\n".join("-" + _paragraph(line, width, "  ")[1:] for line in block.lines)
        case Lines():  # which may hold a command, and so are never broken
            return "\n".join(map(printable, block.lines))
        case Beside():
            return blocks_as_text(block.blocks, width)
        case Grid():
            numeric = set(range(len(block.head))) - set(block.text_columns)
            lines = aligned([block.head, *block.rows], right=numeric, rule="-")
            return "\n".join(filter(None, [*lines, _paragraph(block.footnote, width)]))
        case Player(printed=True):
            return "\n\n".join(_frames(block))
    return ""


def aligned(
    rows: Sequence[Sequence[str]], *, right: Container[int] = (), rule: str = ""
) -> list[str]:
    """A table's lines, flush left but for the columns in `right`; `rule` underlines the first."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
    if rule:
        cells.insert(1, [rule * width for width in widths])

    def padded(column: int, cell: str) -> str:
        room = " " * (widths[column] - display_width(cell))
        return room + cell if column in right else cell + room

    return ["  ".join(map(padded, range(len(row)), row)).rstrip() for row in cells]


def _frames(player: Player) -> Iterator[str]:
    for frame in player.frames:
        lines = (f"    {line}" for line in (frame.formula, *frame.lines) if line)
        yield "\n".join(map(printable, (frame.heading, *lines)))


def _paragraph(text: str, width: int | None, margin: str = "") -> str:
    lines = wrapped(printable(text), width - len(margin)) if width else [printable(text)]
    return "\n".join(margin + line for line in lines)


def _underlined(title: str, rule: str) -> str:
    return f"{printable(title)}\n{rule * display_width(printable(title))}".strip()
