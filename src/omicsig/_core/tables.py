"""The one reader of tables as people and instruments save them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from omicsig._core.arrays import Floats, Values
from omicsig._core.cells import NO_NUMBER, CellError, clean_all, decimal_mark, is_number, to_numbers, typed
from omicsig._core.files import PathLike
from omicsig._core.table_files import open_workbook
from omicsig._core.table_layout import Row, find_header, find_separator, name_key, split_rows
from omicsig._core.table_source import TableSource
from omicsig._core.text import listed, require_choice

_PANDAS_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_HEAD_LINES, _HEAD_SIZE, _SMALL_FILE = 100, 100_000, 500_000


class Table(TableSource):
    """A text file or one sheet of a workbook, of which only the first lines have been read.

    `head` holds those lines as rows of cells, and `columns` the header ("" where a column has no name).
    A table that people edit is `strict`: all of it must be UTF-8, and every row as wide as the header.
    Otherwise only the end of the file is checked. `exact` gets the last bit of 17-digit numbers right, which
    pandas before 3.1 does not by default; it takes twice as long, so it starts off for large text files.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        sheet: str | int | None = None,
        decimal: str | None = None,
        expected: Collection[str] = (),
        strict: bool = True,
    ) -> None:
        require_choice("decimal", decimal, [None, ".", ","])
        self.path, self.strict, self._given_decimal = Path(path), strict, decimal
        self.workbook, self.sheet = open_workbook(self.path), sheet
        self.exact = self.workbook is not None or self.path.stat().st_size < _SMALL_FILE
        self.turn_to(sheet, expected)

    def turn_to(self, sheet: str | int | None, expected: Collection[str] = ()) -> None:
        """Look at this sheet; by default at the first that has an expected column, else the first with rows."""
        if self.workbook is None:
            return self._look(expected)
        filled = (name for name in self.workbook.sheets if self.workbook.text(name).strip())
        fallback = None
        for self.sheet in filled if sheet is None else [sheet]:
            self._text = self.workbook.text(self.sheet)
            self._look(expected)
            if sheet is not None or (self.columns[1:] and (not expected or self.find(*expected))):
                return None
            fallback = fallback or (self.sheet if self.columns[1:] else None)
        return self.turn_to(fallback or self.sheet or 0, expected)

    def _look(self, expected: Collection[str]) -> None:
        lines, size = [], 0
        with self._open("replace") as text:
            for line in islice(self._lines(text), _HEAD_LINES):
                lines.append(line)
                size += min(len(line), _HEAD_SIZE // 10)
                if size > _HEAD_SIZE:
                    break
        if sum(line.count("\0") + line.count("\ufffd") for line in lines) > 2 + size // 10:
            self.refuse("is a binary file, where a table (CSV, TSV or Excel) was expected")
        self.separator = "\t" if self.workbook else find_separator(lines)
        with self._parsing():
            self.head = [list(map(str.strip, row)) for row in split_rows(iter(lines), self.separator)]
        if not any(map(any, self.head)):
            self.refuse("is empty, where a table was expected")
        self.set_header(find_header(self.head, expected))

    def set_header(self, row: int, names: Row | None = None) -> None:
        """Take the rows after number `row` as the data, under `names` or else that row's own cells."""
        below = self.head[row + 1 :] if row + 3 < len(self.head) else islice(self.rows(), row + 1, row + 11)
        self.start, self.body = row + 1, [cells for cells in below if any(cells)]
        self.columns = clean_all(self.head[row] if names is None else names)
        one_more = [cells for cells in self.body if len(cells) == len(self.columns) + 1]
        if len(one_more) == len(self.body) and any(cells[-1] for cells in one_more):
            self.columns.insert(0, "")  # R leaves out the name above its row names
        while not self.columns[-1] and len(self.columns) > max(map(len, self.body), default=1):
            self.columns.pop()
        self._by_key = {name_key(name): name for name in reversed(self.columns)}
        sample = [cell for cells in self.body[:15] for cell in cells[:: 1 + len(cells) // 15]]
        by_custom = "," if self.separator == ";" and not any("." in cell for cell in sample) else None
        self.decimal = self._given_decimal or decimal_mark(sample) or by_custom

    def find(self, *names: str) -> str | None:
        """The header's spelling of the first of `names` that it has, whatever the case and punctuation."""
        for name in names:
            if name_key(name) in self._by_key:
                return name if name in self.columns else self._by_key[name_key(name)]
        return None

    def require(self, *names: str) -> str:
        if (found := self.find(*names)) is None:
            wanted = " or ".join(map(repr, names))
            self.refuse(f"has no column {wanted}; its columns are {listed(self.columns, 12)}")
        return found

    def positions(self, names: Iterable[str]) -> list[int]:
        """Where these columns are. A name that stands twice in the header is refused."""
        names, counts = list(names), Counter(self.columns)
        if repeated := [name for name in dict.fromkeys(names) if name and counts[name] > 1]:
            self.refuse(f"has more than one column named {listed(repeated)}. Give each its own name")
        place = {name: j for j, name in reversed(list(enumerate(self.columns)))}
        return [place[name] for name in names]

    def chunks(
        self, text: Sequence[int], numbers: Sequence[int], *, missing: Collection[str] = (), repetitive: bool = False
    ) -> Iterator[pd.DataFrame]:
        """The data in pieces, columns labelled by position: `text` for `cleaned`, `numbers` for `to_floats`."""
        self._refuse_two_way_points(numbers)
        absent = list(NO_NUMBER.union(missing))
        # A leading space, which `cleaned` takes off again, keeps pandas from reading the id NA as missing.
        options: dict[str, Any] = {"na_values": absent, "converters": dict.fromkeys(text, " ".__add__)}
        if repetitive:  # options for each column are slow in wide tables, and converters in long ones
            options = {"na_values": dict.fromkeys(numbers, absent), "dtype": dict.fromkeys(text, object)}
            if len(self.columns) < 25:  # mostly labels, which are quickest as categories made in one go
                options |= {"dtype": dict.fromkeys(text, "category"), "low_memory": False}
        if self.exact and not _PANDAS_IS_EXACT:
            options["float_precision"] = "round_trip"
        return self._parse([*text, *numbers], **options)

    def _refuse_two_way_points(self, numbers: Sequence[int]) -> None:
        """Between semicolons, 1.234 among whole numbers may well be a thousand and more."""
        if self.separator == ";" and self.decimal is None:
            for j in numbers[:200]:
                cells = [row[j] for row in self.body if j < len(row)]
                pointed = [cell for cell in cells if "." in cell and is_number(cell)]
                if pointed and any(map(str.isdecimal, cells)) and decimal_mark(pointed) is None:
                    self.refuse(
                        f"has {pointed[0]!r} in column {self.columns[j]!r}, where the point could mark decimals or "
                        "thousands. Pass decimal='.' or decimal=','"
                    )

    def to_floats(self, cells: pd.DataFrame, missing: Collection[str] = ()) -> Floats:
        """Columns as floats. A cell that is no number is named by its column and its label in the index."""
        is_text = np.array([dtype.kind not in "fiu" for dtype in cells.dtypes], dtype=bool)
        if not is_text.any():
            return np.require(cells.to_numpy(float), requirements="W")
        values, text = np.empty(cells.shape), cells.loc[:, is_text]
        values[:, ~is_text] = cells.loc[:, ~is_text].to_numpy(float)
        try:
            values[:, is_text] = to_numbers(text.to_numpy(object), self.decimal, missing)
        except CellError as error:
            i, j = np.argwhere(np.char.strip(text.to_numpy(object).astype(str)) == error.cell)[0]
            label = text.columns[j]
            column = label if isinstance(label, str) else self.columns[label] or int(label) + 1
            self.refuse(f"has {error.cell!r} in column {column!r}, row {listed([text.index[i]])}, which {error.cause}")
        return values

    def matrix(
        self, text: Sequence[int], numbers: Sequence[int], *, missing: Collection[str] = ()
    ) -> tuple[pd.DataFrame, Floats]:
        """The `text` columns, labelled by position, and the `numbers` columns. Empty rows are left out."""
        labels, blocks = [], []
        for chunk in self.chunks(text, numbers, missing=missing):
            cells = np.array([cleaned(chunk[j]) for j in text], dtype=object).reshape(len(text), len(chunk)).T
            chunk.index = pd.Index(cells[:, 0], dtype=object) if text else chunk.index + self.start + 1
            labels.append(cells)
            blocks.append(self.to_floats(chunk[list(numbers)], missing))
        cells, values = np.concatenate(labels), blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        unnamed = np.flatnonzero((cells[:, :1] == "").all(axis=1))
        if len(empty := unnamed[(cells[unnamed] == "").all(axis=1) & np.isnan(values[unnamed]).all(axis=1)]):
            cells, values = np.delete(cells, empty, axis=0), np.delete(values, empty, axis=0)
        return pd.DataFrame(cells, columns=list(text), dtype=object), values

    def texts(self) -> pd.DataFrame:
        """All of the table as text, with NaN for empty cells. Empty rows and nameless empty columns are left out."""
        self.positions(self.columns)
        cells = np.concatenate(
            [chunk.to_numpy() for chunk in self._parse(list(range(len(self.columns))), dtype=object, na_filter=False)]
        )
        cells = cleaned(pd.Series(cells.ravel(), dtype=object)).reshape(cells.shape)
        filled = cells != ""
        kept = [j for j, name in enumerate(self.columns) if name or filled[:, j].any()]
        names = [self.columns[j] or f"column {j + 1}" for j in kept]
        return pd.DataFrame(np.where(filled, cells, np.nan)[np.ix_(filled.any(axis=1), kept)], columns=names)

    def typed(self, column: pd.Series) -> pd.Series:
        """A column of `texts` as numbers or booleans if all of it is that."""
        try:
            return typed(column, self.decimal)
        except CellError as error:
            self.refuse(f"has {error.cell!r} in column {column.name!r}, which {error.cause}")


def cleaned(column: pd.Series | pd.Index) -> Values:
    """Cells as text without stray spaces or spreadsheet marks, and "" for none."""
    cells = column.to_numpy(object)
    if infer_dtype(cells, skipna=False) != "string":
        cells = np.where(pd.isna(cells), "", cells).astype(str)
    return np.array(clean_all(cells.tolist()), dtype=object)


def read_table(
    path: PathLike,
    *,
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """A table with a header, such as a plate map or a list of weights.

    The columns named in `text` and `numbers` must be there, in any letter case, and come back under the names
    given: `text` as written (001 and NA too; NaN if empty), `numbers` as floats. Other columns are numbers or
    booleans if all their cells are.
    """
    table = Table(path, sheet=sheet, decimal=decimal, expected=[*text, *numbers])
    frame = table.texts().rename(columns={table.require(name): name for name in [*text, *numbers]})
    if frame.empty:
        table.refuse("has a header but no rows")
    columns = {name: column if name in (*text, *numbers) else table.typed(column) for name, column in frame.items()}
    named = frame.set_axis(frame[next(iter(text))] if text else frame.index + 1)
    return pd.DataFrame(columns | {name: table.to_floats(named[[name]])[:, 0] for name in numbers}).infer_objects()
