"""The one reader of tables as people and instruments save them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from omicsig._core.arrays import Floats, Values
from omicsig._core.cells import CellError, clean_all, decimal_mark, is_number, to_numbers, typed
from omicsig._core.files import PathLike
from omicsig._core.table_files import open_workbook
from omicsig._core.table_layout import Row, find_header, find_separator, name_key, split_rows
from omicsig._core.table_source import TEXT, TableSource
from omicsig._core.text import listed, require_choice

Order = Literal["C", "F"]
_HEAD_LINES, _HEAD_SIZE = 100, 100_000


class Table(TableSource):
    """A text file or one sheet of a workbook, of which only the first lines have been read.

    `head` holds those lines as rows of cells, and `columns` the header ("" where a column has no name).
    A table that people edit is `strict`: all of it must be valid text, and no row may leave out cells at its end.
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
        self._place = {name: j for j, name in reversed(list(enumerate(self.columns)))}  # the first of equals
        self._by_key = {name_key(name): name for name in reversed(self.columns)}
        self._repeated = {name for j, name in enumerate(self.columns) if name and self._place[name] != j}
        sample = [cell for cells in self.body[:15] for cell in cells[:: 1 + len(cells) // 15]]
        by_custom = "," if self.separator == ";" and not any("." in cell for cell in sample) else None
        self.decimal = self._given_decimal or decimal_mark(sample) or by_custom

    def find(self, *names: str) -> str | None:
        """The header's spelling of the first of `names` that it has, whatever the case and punctuation."""
        for name in names:
            if name_key(name) in self._by_key:
                return name if name in self._place else self._by_key[name_key(name)]
        return None

    def require(self, *names: str) -> str:
        if (found := self.find(*names)) is None:
            wanted = " or ".join(map(repr, names))
            self.refuse(f"has no column {wanted}; its columns are {listed(self.columns, 12)}")
        return found

    def positions(self, names: Iterable[str]) -> list[int]:
        """Where these columns are. A name that stands twice in the header is refused."""
        names = list(names)
        if repeated := [name for name in dict.fromkeys(names) if name in self._repeated]:
            self.refuse(f"has more than one column named {listed(repeated)}. Give each its own name")
        return [self._place[name] for name in names]

    def chunks(
        self,
        text: Sequence[int],
        numbers: Sequence[int],
        missing: Collection[str] = (),
        *,
        text_type: pa.DataType = TEXT,
        order: Order = "F",
    ) -> Iterator[tuple[list[pa.Array], Floats]]:
        """The data in pieces: the `text` columns as they are written, and the `numbers` columns as floats."""
        self._refuse_two_way_points(numbers)
        codes = to_numbers(np.array(list(filter(is_number, missing)), dtype=object), ".")  # -999 is also -999.0
        n_above = self.start
        for batch in self._batches(text, numbers, missing, text_type):
            labels = [batch.column(j) for j in range(len(text))]
            has_run = len(text) < batch.num_columns and pa.types.is_fixed_size_list(batch.schema.field(-1).type)
            cells = batch.select(range(len(text), batch.num_columns - has_run))
            try:
                values = _as_floats(cells, order)
            except pa.ArrowException:  # some column is not of plain numbers
                rows = cleaned(labels[0]) if text and text_type == TEXT else np.arange(len(batch)) + n_above + 1
                frame = cells.to_pandas(ignore_metadata=True).set_axis(numbers, axis=1).set_axis(rows)
                values = self.to_floats(frame, missing)
            if has_run:
                run = batch.column(batch.num_columns - 1).flatten().to_numpy(zero_copy_only=False)
                values = np.hstack([values, run.reshape(len(batch), -1)])
            n_above += len(batch)
            yield labels, np.where(np.isin(values, codes), np.nan, values) if len(codes) else values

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
        self, text: Sequence[int], numbers: Sequence[int], *, missing: Collection[str] = (), order: Order = "C"
    ) -> tuple[pd.DataFrame, Floats]:
        """The `text` columns, labelled by position, and the `numbers` columns. Empty rows are left out."""
        pieces = list(self.chunks(text, numbers, missing, order=order))
        n_rows = sum(len(values) for _, values in pieces)
        cells, is_whole = np.empty((n_rows, len(text)), dtype=object), len(pieces) == 1 and pieces[0][1].flags.owndata
        values = pieces[0][1] if is_whole else np.empty((n_rows, len(numbers)), order=order)
        while pieces:  # each is freed once it is copied
            labels, block = pieces.pop()
            rows, n_rows = slice(n_rows - len(block), n_rows), n_rows - len(block)
            if not is_whole:
                values[rows] = block
            for j, column in enumerate(labels):
                cells[rows, j] = cleaned(column)
        unnamed = np.flatnonzero((cells[:, :1] == "").all(axis=1))
        if len(empty := unnamed[(cells[unnamed] == "").all(axis=1) & np.isnan(values[unnamed]).all(axis=1)]):
            cells, values = np.delete(cells, empty, axis=0), np.delete(values, empty, axis=0)
        return pd.DataFrame(cells, columns=list(text), dtype=object), values

    def texts(self) -> pd.DataFrame:
        """All of the table as text, with NaN for empty cells. Empty rows and nameless empty columns are left out."""
        self.positions(self.columns)
        cells = self.matrix(range(len(self.columns)), [])[0].to_numpy()
        filled = cells != ""
        kept = [j for j, name in enumerate(self.columns) if name or filled[:, j].any()]
        names = [self.columns[j] or f"column {j + 1}" for j in kept]
        return pd.DataFrame(np.where(filled, cells, np.nan)[:, kept], columns=names)

    def typed(self, column: pd.Series) -> pd.Series:
        """A column of `texts` as numbers or booleans if all of it is that."""
        try:
            return typed(column, self.decimal)
        except CellError as error:
            self.refuse(f"has {error.cell!r} in column {column.name!r}, which {error.cause}")


def _as_floats(cells: pa.RecordBatch, order: Order) -> Floats:
    if not cells.num_columns:
        return np.empty((len(cells), 0))
    return cells.to_tensor(null_to_nan=True, row_major=order == "C").to_numpy().astype(float, copy=False)


def cleaned(column: pa.Array) -> Values:
    """Cells without stray spaces or spreadsheet marks."""
    return np.array(clean_all(column.to_numpy(zero_copy_only=False).tolist()), dtype=object)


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
