"""Parquet files, behind the interface of a text table."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from omicsig._core.arrays import Floats
from omicsig._core.blocks import slices
from omicsig._core.table_layout import Row
from omicsig._core.table_source import CATEGORIES, TEXT
from omicsig._core.tables import Order, Table

_HEAD_ROWS, _BATCH_ROWS = 20, 2**19
_LEAST_COLUMNS, _MOST_COLUMNS, _CELLS_AT_ONCE = 16, 500, 2**18


def _as_text(column: pa.Array, text_type: pa.DataType = TEXT) -> pa.Array:
    if column.type == text_type and not column.null_count:
        return column
    text = column.cast(TEXT).fill_null("")
    return text.dictionary_encode() if text_type == CATEGORIES else text


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        self.path, self.workbook, self.sheet, self.separator, self._given_decimal = path, None, None, "\t", "."
        with self._parsing():
            self._file = ParquetFile(path, pre_buffer=False)  # kept open, as that takes long with many columns
            self._names = (schema := self._file.schema_arrow).names
            # Ids are text or stand at an edge. Of the other columns it is enough to know that they hold numbers.
            inner = enumerate(schema.types[20:-1], 20)
            skipped = {j for j, kind in inner if pa.types.is_floating(kind) or pa.types.is_integer(kind)}
            shown = {name: j for j, name in enumerate(self._names) if j not in skipped}
            batch = next(self._file.iter_batches(_HEAD_ROWS, columns=list(shown), use_threads=False), None)
        self.head = [[name.removeprefix("__index_level_0__") for name in self._names]]
        for row in [] if batch is None else batch.to_pylist():
            self.head.append(cells := ["0"] * len(self._names))
            for name, cell in row.items():
                cells[shown[name]] = "" if cell is None else str(cell)
        self.set_header(0)

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            self.refuse(f"is cut short or damaged ({error}). Copy or export it again")

    def rows(self) -> Iterator[Row]:
        """The names and the first rows alone: no format that is read row by row comes as Parquet."""
        return iter(self.head)

    def has_more_rows_than(self, count: int) -> bool:
        return self._file.metadata.num_rows > count

    def chunks(
        self,
        text: Sequence[int],
        numbers: Sequence[int],
        missing: Collection[str] = (),
        *,
        text_type: pa.DataType = TEXT,
        order: Order = "F",
    ) -> Iterator[tuple[list[pa.Array], Floats]]:
        """A table with many columns of numbers is one piece, filled a few columns at a time, as they are stored."""
        by_rows, n_rows = super().chunks, self._file.metadata.num_rows
        if len(numbers) <= _LEAST_COLUMNS or not n_rows:
            yield from by_rows(text, numbers, missing, text_type=text_type, order=order)
            return
        values = np.empty((n_rows, len(numbers)), order=order)
        for part in slices(len(numbers), int(np.clip(_CELLS_AT_ONCE // n_rows, _LEAST_COLUMNS, _MOST_COLUMNS))):
            np.concatenate([block for _, block in by_rows(text[:1], numbers[part], missing)], out=values[:, part])
        batches = [batch.columns for batch in self._batches(text, [], missing, text_type)] if text else []
        yield list(map(pa.concat_arrays, zip(*batches, strict=True))), values

    def _batches(
        self, text: Sequence[int], numbers: Sequence[int], missing: Collection[str], text_type: pa.DataType
    ) -> Iterator[pa.RecordBatch]:
        names = [self._names[j] for j in (*text, *numbers)]
        coded: dict[str, Any] = {"read_dictionary": names[: len(text)], "pre_buffer": False, "buffer_size": 2**16}
        with self._parsing():
            file = ParquetFile(self.path, **coded) if text_type == CATEGORIES else self._file
            for batch in file.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
                for j in range(len(text)):
                    batch = batch.set_column(j, names[j], _as_text(batch.column(j), text_type))
                yield batch
