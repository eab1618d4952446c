"""Reading and writing Parquet."""

import datetime as dt
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from melonnet.cells.names import distinct_names
from melonnet.cells.spelling import as_text
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.tables import limits
from melonnet.tables.raw import RawTable, ReadRequest, refusing_damage
from melonnet.tables.sheet import read_frame
from melonnet.text import printable

_BLOCK_CELLS = 5_000_000
_MARK = {b"written by": b"MelonNet"}
_DAMAGED = mark("it is damaged, or no Parquet file ({error}).")
_MIXED_TYPES = mark(
    "One Parquet file can't hold these rows, as a column changes its type ({error}). Write CSV."
)


def read_parquet(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    first = 1
    with refusing_damage(_DAMAGED):
        for frame in _frames(path, None if request.options.transpose else request.block_rows):
            yield from read_frame(frame, request, "Parquet", first)
            first += len(frame)


def _frames(path: Path, block_rows: int | None) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, pre_buffer=False) as file:
        # pandas keeps an unnamed index under such a name
        columns = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
        limits.check(len(columns), limits.COLUMNS, "columns")
        if block_rows:
            block_rows = min(block_rows, _BLOCK_CELLS // max(1, len(columns)))
            parts = file.iter_batches(block_rows, columns=columns)
        else:
            cells = file.metadata.num_rows * len(columns)
            limits.check(cells, limits.PARQUET_CELLS, "cells")
            parts = [file.read(columns)]
        for part in parts:
            named = part.rename_columns(distinct_names(part.schema.names))
            yield named.to_pandas(ignore_metadata=True, types_mapper=_nullable)


def _nullable(arrow_type: Any) -> Any:
    """Keep a long ID exact beside a gap, and a column's dtype the same in every block."""
    import pyarrow as pa

    needs_it = pa.types.is_integer(arrow_type) or pa.types.is_boolean(arrow_type)
    return pd.ArrowDtype(arrow_type) if needs_it else None


def write_parquet(blocks: Iterable[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(_uniform(block), preserve_index=False) for block in blocks)
    first = next(tables, pa.table({}))
    with pq.ParquetWriter(
        path, first.schema.with_metadata((first.schema.metadata or {}) | _MARK)
    ) as writer:
        writer.write_table(first)
        for table in tables:
            try:
                writer.write_table(table.cast(first.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise MelonError(tr(_MIXED_TYPES, error=printable(str(error)))) from error


def own_parquet_columns(path: Path) -> list[str] | None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with suppress(pa.ArrowException):
        schema = pq.read_schema(path)
        if _MARK.items() <= (schema.metadata or {}).items():
            return list(schema.names)
    return None


def _uniform(block: pd.DataFrame) -> pd.DataFrame:
    """Give each column one type, as Parquet needs: text, where a sheet's column mixes several."""
    block = block.copy(deep=False)
    for name in block.columns[block.dtypes == np.dtype(object)]:
        cells = block[name].mask([isinstance(cell, str) and not cell for cell in block[name]])
        types = set(map(type, cells.dropna()))
        if dt.datetime in types and types <= {dt.date, dt.datetime}:
            block[name] = pd.to_datetime(cells)
        elif types <= {str} or (len(types) > 1 and types != {int, float}):
            block[name] = cells.map(as_text, na_action="ignore").astype("string")
        else:
            block[name] = cells
    return block
