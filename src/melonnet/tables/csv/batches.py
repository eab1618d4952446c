"""Cutting a text file into batches of whole rows, in UTF-8, which can be parsed side by side."""

import codecs
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from melonnet.tables import limits
from melonnet.tables.csv.dialect import split_rows
from melonnet.tables.layout.footer import TAIL_ROWS, footer_length
from melonnet.tables.layout.header import Row

_FOOTER_BYTES = 100_000


class Batch(NamedTuple):
    data: bytes
    footer: Sequence[Row] = ()  # the rows after the last batch


def read_lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(limits.ROW_LENGTH + 1):
        limits.check(len(line), limits.ROW_LENGTH, "characters")
        yield line


def cut_batches(path: Path, encoding: str, separator: str, skip: int, size: int) -> Iterator[Batch]:
    """Yield the file in batches of about `size` bytes, without `skip` lines or its footer."""
    stretches = _stretches(path, encoding, skip, size)
    held = next(stretches, b"").removeprefix(codecs.BOM_UTF8)
    for stretch in stretches:
        # The last batch is never so short as to hold only part of the footer.
        end = _last_row_end(held) if len(stretch) >= size else 0
        if end:
            yield Batch(held[:end])
        elif len(stretch) >= size:
            limits.check(len(held), limits.ROW_LENGTH, "characters")
        held = held[end:] + stretch
    yield _last_batch(held, separator)


def _stretches(path: Path, encoding: str, skip: int, size: int) -> Iterator[bytes]:
    is_utf8 = codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")
    with path.open(encoding="utf-8" if is_utf8 else encoding, newline="") as text:
        skipped = sum(len(line.encode()) for line in islice(text, skip))
        if not is_utf8:
            yield from iter(lambda: (text.read(size) + text.readline(size)).encode(), b"")
            return
    with path.open("rb") as file:  # to decode and encode again would take as long as to parse
        file.seek(skipped)
        while True:
            # Looking ahead for the end of a line saves copying the stretch to cut it there.
            start = file.tell()
            file.seek(start + size)
            length = size + len(file.readline(size))
            file.seek(start)
            if not (stretch := file.read(length)):
                return
            yield stretch


def _last_row_end(data: bytes) -> int:
    """Return the end of the last line break outside quotes, or of any if quotes don't pair."""
    ending = b"\n" if b"\n" in data else b"\r"
    end = last = data.rfind(ending) + 1
    quotes = count_byte(data, b'"') - data.count(b'"', end) if b'"' in data else 0
    while quotes % 2:
        start = data.rfind(ending, 0, end - 1) + 1
        quotes -= data.count(b'"', start, end)
        end = start
    return end or last


def count_byte(data: bytes, byte: bytes) -> int:
    """Count a byte, several times faster than `bytes.count` and without holding the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def _last_batch(data: bytes, separator: str) -> Batch:
    lines = data[-_FOOTER_BYTES:].splitlines(keepends=True)[-TAIL_ROWS:]
    texts = (line.decode(errors="replace").rstrip("\r\n") for line in lines)
    rows = [next(split_rows([text], separator), []) for text in texts]
    end = len(rows) - footer_length(rows)
    footer = lines[end:]
    if any(line.count(b'"') % 2 for line in footer):  # the end of a cell with line breaks
        return Batch(data)
    return Batch(data[: len(data) - sum(map(len, footer))], rows[end:])
