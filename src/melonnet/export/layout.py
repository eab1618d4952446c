"""Line wrapping for long lists in generated code."""

import textwrap
from collections.abc import Iterable

_LINE_LENGTH = 80  # before any indent


def bracketed(items: Iterable[str], brackets: str = "[]") -> str:
    """Join items with commas inside brackets, wrapping between items where a line is full."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > _LINE_LENGTH:
            lines.append("")
        lines[-1] += f"{item}, "
    body = "\n".join(line.rstrip() for line in lines)
    body = f"\n{textwrap.indent(body, '    ')}\n" if "\n" in body else body.removesuffix(",")
    return brackets[0] + body + brackets[1]
