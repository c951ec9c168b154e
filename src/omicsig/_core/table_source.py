"""Going through a table's text, and noticing where it is broken."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np
import pandas as pd

from omicsig._core.cells import clean_all
from omicsig._core.table_files import open_text
from omicsig._core.table_layout import Row, split_rows

MAX_LINE_LENGTH = 20_000_000
_CHUNK_ROWS = 200_000


class _Watched:
    """Text on its way to pandas, which pads short rows without a word. Keeps what it takes to notice."""

    def __init__(self, header: str, text: IO[str], separator: str | None) -> None:
        self.header, self.text, self.separator, self.n_separators, self.last_line = header, text, separator, 0, ""

    def __iter__(self) -> Iterator[str]:  # pandas takes only iterables for files
        return iter(self.text)

    def read(self, size: int) -> bytes:
        if self.header:
            header, self.header = self.header, ""
            return header.encode()
        block = self.text.read(size)
        end = block.rfind("\n")
        self.last_line = block[end + 1 :] if end >= 0 else self.last_line + block
        if len(self.last_line) > MAX_LINE_LENGTH:
            raise csv.Error(f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        encoded = block.encode()
        if self.separator:
            self.n_separators += int(np.count_nonzero(np.frombuffer(encoded, np.uint8) == ord(self.separator)))
        return encoded


def _next_chunk(reader: Iterator[pd.DataFrame]) -> pd.DataFrame | None:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # `to_floats` takes mixed columns
        return next(reader, None)


class TableSource:
    """The rows behind a `Table`, which sets these fields once it has seen the first of them."""

    path: Path
    strict: bool
    separator: str
    decimal: str | None
    columns: Row
    start: int  # the number of rows above the data
    body: list[Row]  # the first rows of data
    end_mark: str | None = None  # a last line that closes the table, in formats that have one
    _text: str | None = None  # a worksheet, in place of the file's own text

    def refuse(self, problem: str) -> NoReturn:
        msg = f"{self.path} {problem}."
        raise ValueError(msg) from None

    def _open(self, errors: str | None = None) -> AbstractContextManager[IO[str]]:
        if self._text is not None:
            return io.StringIO(self._text)
        return open_text(self.path, errors=errors or ("strict" if self.strict else "replace"))

    def _lines(self, text: IO[str]) -> Iterator[str]:
        while line := text.readline(MAX_LINE_LENGTH):
            if len(line) == MAX_LINE_LENGTH:
                self.refuse(f"is no table: a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
            yield line

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (csv.Error, pd.errors.ParserError) as error:
            self.refuse(f"is cut short, or has a quotation mark that is never closed ({str(error).strip()})")

    def rows(self) -> Iterator[Row]:
        """Every row of the file, from its first line, as cells of text."""
        with self._open() as text, self._parsing():
            for row in split_rows(self._lines(text), self.separator):
                yield clean_all(row)

    def _check_widths(self) -> None:
        width = len(self.columns)
        named = max((j + 1 for j, name in enumerate(self.columns) if name), default=0)
        with self._open() as text, self._parsing():
            rows = enumerate(split_rows(self._lines(text), self.separator), 1)
            for number, row in islice(rows, self.start, None):
                if "".join(row[width:]).strip() or (len(row) < named and "".join(row[1:]).strip()):
                    self.refuse(
                        f"has {len(row)} cells in row {number} ({row[0]!r}) but {width} in its header. "
                        "Give every row one cell per column, and quote cells that hold the separator"
                    )

    def _parse(self, used: list[int], **options: Any) -> Iterator[pd.DataFrame]:
        width, n_rows = len(self.columns), 0
        with self._open() as text, self._parsing():
            for _ in islice(split_rows(self._lines(text), self.separator), self.start):
                pass
            watched = _Watched(
                self.separator.join(map(str, range(width))) + "\n", text, self.separator if self.strict else None
            )
            with pd.read_csv(
                watched,
                sep=r"\s+" if self.separator == " " else self.separator,
                header=0,
                names=range(width),
                usecols=used,
                index_col=False,
                skipinitialspace=self.separator != "\t",
                keep_default_na=False,
                decimal=self.decimal if self.decimal and self.decimal != self.separator else ".",
                chunksize=_CHUNK_ROWS,
                **({"low_memory": width < 1000} | options),  # else pandas takes a wide table a few rows at a time
            ) as reader:
                while (chunk := _next_chunk(reader)) is not None:
                    n_rows += len(chunk)
                    yield chunk
            last = next(split_rows(iter([watched.last_line]), self.separator))
        fewest = min([width, *map(len, self.body[:-1])])  # some tools leave out empty cells at the end of a row
        if len(last) < fewest and watched.last_line.strip() and last[0] != self.end_mark:
            self.refuse(f"is cut short: its last row has {len(last)} of {width} cells. Copy or export it again")
        if self.strict and watched.n_separators != n_rows * (width - 1):
            self._check_widths()
