"""Markdown tables, and escaping for users' text."""

import re
from collections.abc import Iterable, Sequence

from melonnet.text import printable


def verbatim(text: str) -> str:
    """Return text as a code span, in which nothing is taken for markup, mathematics or a link."""
    text = printable(text) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    # A reader strips one space from each end, unless there is nothing else.
    pad = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], texts: int = 1) -> str:
    """Return a Markdown table whose first `texts` columns align left, and the rest right."""
    rule = ["---" if at < texts else "---:" for at in range(len(header))]
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (header, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines)
