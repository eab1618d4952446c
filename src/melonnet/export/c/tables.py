"""The constant arrays of a C file. An AVR keeps them in flash, so a macro reads each element."""

from collections.abc import Sequence

import numpy as np

from melonnet.arrays import Array
from melonnet.export.c import literals

_ALIGNMENT = 32  # the most that GCC pads an array to, on x86-64


class Tables:
    """Gathers definitions, and counts their bytes. An array asked for twice is defined once."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.size = 0  # on a 64-bit processor, with padding
        self.avr_size = 0  # where a double takes four bytes, and nothing is padded
        self._names: dict[tuple[str, str], str] = {}

    def element(self, field: str, values: Array | float, index: str = "i") -> str:
        """Return an expression for `values[index]`: a plain literal, if all are the same."""
        values = np.asarray(values)
        if (values == values.flat[0]).all():
            return literals.numbers(values.ravel()[:1])[0]
        macro = "MELON_INDEX" if values.dtype.kind == "i" else "MELON_REAL"
        return f"{macro}({self.array(field, values)}[{index}])"

    def array(self, field: str, values: Array) -> str:
        """Define an array of floats, doubles or positions, and return its name."""
        if values.dtype.kind == "i":
            is_short = values.max(initial=0) < 1 << 16
            kind, size, avr_size = ("unsigned short", 2, 2) if is_short else ("long", 8, 4)
        else:
            kind, size, avr_size = "float" if values.itemsize == 4 else "double", values.itemsize, 4
        items = literals.braced(literals.numbers(values))
        return self._define(kind, field, items, size * values.size, avr_size * values.size)

    def words(self, field: str, words: Sequence[str]) -> str:
        """Define a list of words, and return its name."""
        initialiser, size = literals.word_list(words)
        return self._define("char", field, initialiser, size, size)

    def _define(self, kind: str, field: str, initialiser: str, size: int, avr_size: int) -> str:
        key = kind, initialiser
        if key not in self._names:
            name = self._names[key] = f"melon_{field}_{len(self._names) + 1}"
            self.definitions.append(f"static const {kind} {name}[] MELON_FLASH = {initialiser};")
            self.size += -(-size // _ALIGNMENT) * _ALIGNMENT
            self.avr_size += avr_size
        return self._names[key]
