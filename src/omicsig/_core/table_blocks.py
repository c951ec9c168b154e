"""Having Arrow parse a block of a table's lines."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import pyarrow as pa
from pyarrow import csv

from omicsig._core.cells import NO_NUMBER

# Each column of a block has a fixed cost, so wide tables take larger blocks.
_LEAST_BLOCK, _BLOCK_PER_COLUMN, _MOST_BLOCK = 2**22, 2**13, 2**28
_LONG_RUN, _MOST_BEFORE_RUN, _RUN_BLOCK = 1000, 200, 2**19


class BlockParser:
    """Gives the `text` columns of a table of `width` columns, and then the `numbers`.

    If the rows end in a long run of numbers, that is parsed as if it were one column, at the speed of a narrow table.
    It then comes as a last column of lists.
    """

    def __init__(
        self, width: int, separator: str, decimal: str, text: dict[int, pa.DataType], numbers: Sequence[int]
    ) -> None:
        self._width, self._separator, self._decimal = width, separator, decimal
        self._text, self._numbers = text, numbers
        longest = range(min(len(numbers), width - 1))
        self._run = next((count for count in longest if numbers[-1 - count] != width - 1 - count), len(longest))
        if self._run < _LONG_RUN or width - self._run > _MOST_BEFORE_RUN:
            self._run = 0

    @property
    def block_size(self) -> int:
        return min(self._share * pa.cpu_count(), _MOST_BLOCK)

    @property
    def _share(self) -> int:
        """Of a block, for each thread."""
        return max(_LEAST_BLOCK, _BLOCK_PER_COLUMN * (self._width - self._run))

    def plain(self, block: str, absent: Collection[str]) -> list[pa.RecordBatch]:
        """Raises ArrowInvalid unless each row has all its cells, and each number is plain or one of `absent`."""
        if self._run:
            with suppress(pa.ArrowInvalid):
                return self._with_run(block, absent)
            self._run = 0
        return self._columns(block, self._width, self._numbers, absent, typed=True)

    def lenient(self, block: str, absent: Collection[str]) -> list[pa.RecordBatch]:
        """A column of numbers with an unusual cell is left as text."""
        self._run = 0  # so that the next blocks are large enough for all columns
        return self._columns(block, self._width, self._numbers, absent, typed=False)

    def _columns(
        self, block: str, width: int, numbers: Sequence[int], absent: Collection[str], *, typed: bool
    ) -> list[pa.RecordBatch]:
        data, names = block.encode() or b"\n", list(map(str, range(width)))
        labels = {names[j]: kind for j, kind in self._text.items()}
        types = labels | dict.fromkeys(map(names.__getitem__, numbers), pa.float64())
        threads = typed and len(data) > 1.5 * self._share
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=self._share if threads else len(data), use_threads=threads),
            csv.ParseOptions(delimiter=self._separator, newlines_in_values='"' in block),
            self._conversion(list(types), types if typed else labels, absent),
        ).to_batches()

    def _with_run(self, block: str, absent: Collection[str]) -> list[pa.RecordBatch]:
        separator, before = self._separator, self._width - self._run
        start = re.compile(rf'(?:(?:"[^"]*")*[^"{separator}]*{separator}){{{before}}}')
        starts, runs = [], []
        for line in filter(None, block.split("\n")):
            if not (found := start.match(line)) or line.count(separator, found.end()) != self._run - 1:
                raise pa.ArrowInvalid
            starts.append(found[0])
            runs.append(line[found.end() :].replace(separator, "\n").encode())
        if not runs:
            return []
        cells = csv.read_csv(
            pa.BufferReader(b"\n".join([*runs, b""])),
            csv.ReadOptions(column_names=["run"], block_size=_RUN_BLOCK, use_threads=pa.cpu_count() > 1),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            self._conversion(["run"], {"run": pa.float64()}, NO_NUMBER.union(absent)),
        )
        first = self._columns("\n".join(starts), before + 1, self._numbers[: -self._run], absent, typed=True)
        lists = pa.FixedSizeListArray.from_arrays(cells["run"].combine_chunks(), self._run)
        return pa.Table.from_batches(first).append_column("run", lists).to_batches()

    def _conversion(
        self, names: list[str], types: dict[str, pa.DataType], absent: Collection[str]
    ) -> csv.ConvertOptions:
        return csv.ConvertOptions(
            include_columns=names,
            column_types=types,
            null_values=list(absent),
            true_values=[],
            false_values=[],
            decimal_point=self._decimal,
            check_utf8=False,
        )
