"""Numbers and users' text as C spells them.

Text enters a file only as escaped string literals, and in comments that it can't close.
"""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from melonnet.arrays import Array
from melonnet.export.layout import bracketed
from melonnet.text import printable

braced = partial(bracketed, brackets="{}")

_LONGEST_STRING = 4095  # that C99 requires a compiler to accept


def numbers(values: Array) -> list[str]:
    """Return each value with just enough digits to be read back exactly."""
    special = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
    suffix = "f" if values.dtype == np.float32 else ""
    return [special.get(text, text + suffix) for text in values.ravel().astype(str).tolist()]


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def string(text: str) -> str:
    """Return a literal in ASCII, which every compiler reads alike, and with no trigraph."""
    spelt = re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % ord(found[0]), utf8(text))
    return f'"{spelt.decode()}"'


def word_list(words: Sequence[str]) -> tuple[str, int]:
    """Return a char array's initialiser, and its size in bytes.

    The words lie end to end, each with its terminator, and an empty word ends the list.
    """
    packed = b"".join(utf8(word) + b"\0" for word in words) + b"\0"
    if not words or len(packed) > _LONGEST_STRING:
        return braced(f"'\\{byte:o}'" for byte in packed), len(packed)
    # Literals with no comma between them are joined into one.
    literals = braced(string(word)[:-1] + '\\0"' for word in words)
    return literals.replace('\\0",', '\\0"'), len(packed)


def comment_text(line: str) -> str:
    """Return the line with nothing that ends a comment, starts one, or is a trigraph."""
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0>\\", printable(line))
