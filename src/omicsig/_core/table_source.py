"""Going through a table's text, and noticing where it is broken."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, NoReturn

import pyarrow as pa

from omicsig._core.cells import NO_NUMBER, clean_all
from omicsig._core.table_blocks import BlockParser
from omicsig._core.table_files import open_text
from omicsig._core.table_layout import Row, split_rows

MAX_LINE_LENGTH = 20_000_000
TEXT, CATEGORIES = pa.string(), pa.dictionary(pa.int32(), pa.string())


class TableSource:
    """The rows behind a `Table`, which sets these fields once it has seen the first of them."""

    path: Path
    strict: bool
    separator: str
    decimal: str | None
    columns: Row
    start: int  # the number of rows above the data
    body: list[Row]  # the first rows of data
    end_mark: str | None = None  # a line that must close the table, in formats that have one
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
        except csv.Error as error:
            self.refuse(f"is cut short, or has a quotation mark that is never closed ({error})")

    def rows(self) -> Iterator[Row]:
        """Every row of the file, from its first line, as cells of text."""
        with self._open() as text, self._parsing():
            yield from map(clean_all, split_rows(self._lines(text), self.separator))

    def has_more_rows_than(self, count: int) -> bool:
        with self._open() as text:
            return any(islice(self._lines(text), self.start + count, None))

    def _batches(
        self, text: Sequence[int], numbers: Sequence[int], missing: Collection[str], text_type: pa.DataType
    ) -> Iterator[pa.RecordBatch]:
        """The `text` columns and then the `numbers`, as a `BlockParser` gives them."""
        labels = dict.fromkeys(text, text_type)
        parser = BlockParser(len(self.columns), self.separator, self.decimal or ".", labels, numbers)
        # Arrow pays for each word in each column, so the first try is with those that the first rows show.
        likely = {"", "NA", *missing, *NO_NUMBER.intersection(chain(*self.body))}

        def batches_of(block: str, file: IO[str]) -> list[pa.RecordBatch]:
            if not self._is_loosely_quoted(block):
                with suppress(pa.ArrowInvalid):
                    return parser.plain(block, likely)
                with suppress(pa.ArrowInvalid):
                    return parser.lenient(block, likely | NO_NUMBER)
            return parser.lenient(self._evened(block, file), likely | NO_NUMBER)

        with self._open() as file, self._parsing():
            for block in self._blocks(file, parser):
                yield from batches_of(block, file)

    def _blocks(self, file: IO[str], parser: BlockParser) -> Iterator[str]:
        """The text below the header, in pieces of whole lines."""
        for _ in islice(split_rows(self._lines(file), self.separator), self.start):
            pass
        while block := file.read(parser.block_size) + next(self._lines(file), ""):
            if self.end_mark and self.end_mark in block:
                yield block[: block.rfind("\n", 0, block.index(self.end_mark)) + 1]
                return
            yield block
        if self.end_mark:
            self.refuse(f"is cut short: its table does not end in {self.end_mark!r}. Download it again")

    def _is_loosely_quoted(self, block: str) -> bool:
        """Arrow would let an open quotation mark swallow the rest, and take one after a space for text."""
        return '"' in block and (block.count('"') % 2 == 1 or f'{self.separator} "' in block)

    def _evened(self, block: str, file: IO[str]) -> str:
        """The block with one cell per column in each row, and no stray spaces. Its last cell may go on in `file`."""
        self._refuse_cut_end(block.rpartition("\n")[2])
        width, even = len(self.columns), io.StringIO()
        named = max((j + 1 for j, name in enumerate(self.columns) if name), default=0)
        rows = split_rows(io.StringIO(block), self.separator, self._rest_of_cell(file))
        writer = csv.writer(even, delimiter=self.separator)
        for row in filter(any, (list(map(str.strip, row)) for row in rows)):
            if any(row[width:]) or (self.strict and len(row) < named and any(row[1:])):
                self._refuse_width(row)
            writer.writerow(row[:width] + [""] * (width - len(row)))
        return even.getvalue()

    def _rest_of_cell(self, file: IO[str]) -> Iterator[str]:
        yield from self._lines(file)
        raise csv.Error("the file ends inside it")

    def _refuse_cut_end(self, unended_line: str) -> None:
        if unended_line.strip() and unended_line.count('"') % 2 == 0:
            count, width = len(next(split_rows(iter([unended_line]), self.separator))), len(self.columns)
            if count < min([width, *map(len, self.body[:-1])]):  # some tools leave out empty cells at the end of a row
                self.refuse(f"is cut short: its last row has {count} of {width} cells. Copy or export it again")

    def _refuse_width(self, row: Row) -> NoReturn:
        cells = clean_all(row)
        number = next(number for number, other in enumerate(self.rows(), 1) if other == cells)
        self.refuse(
            f"has {len(row)} cells in row {number} ({row[0]!r}) but {len(self.columns)} in its header. "
            "Give every row one cell per column, and quote cells that hold the separator"
        )
