"""Parquet files, behind the interface of a text table."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from omicsig._core.extras import import_extra
from omicsig._core.table_layout import Row
from omicsig._core.tables import Table
from omicsig.io._export import blanks_as_nan


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        self.path, self.workbook, self.sheet, self.separator, self._given_decimal = path, None, None, "\t", "."
        self._arrow = import_extra("pyarrow", extra="parquet")
        self._parquet = import_extra("pyarrow.parquet", extra="parquet")
        self.head = list(self.rows())
        self.set_header(0)

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (self._arrow.ArrowException, OSError) as error:
            self.refuse(f"is cut short or damaged ({error}). Copy or export it again")

    def rows(self) -> Iterator[Row]:
        """The names and the first rows alone: no format that is read row by row comes as Parquet."""
        with self._parsing(), self._parquet.ParquetFile(self.path) as file:
            yield [name.removeprefix("__index_level_0__") for name in file.schema_arrow.names]
            for batch in file.iter_batches(20):
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    yield ["" if cell is None else str(cell) for cell in row]
                break

    def chunks(
        self, text: Sequence[int], numbers: Sequence[int], *, missing: Collection[str] = (), repetitive: bool = False
    ) -> Iterator[pd.DataFrame]:
        with self._parsing():
            names = self._parquet.read_schema(self.path).names
            with self._parquet.ParquetFile(self.path, read_dictionary=[names[j] for j in text]) as file:
                for batch in file.iter_batches(1_000_000, columns=[names[j] for j in (*text, *numbers)]):
                    chunk = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                    yield chunk.rename(columns={name: j for j, name in enumerate(names)})

    def texts(self) -> pd.DataFrame:
        labels, _ = self.matrix(range(len(self.columns)), [])
        return blanks_as_nan(labels).set_axis(self.columns, axis=1)
