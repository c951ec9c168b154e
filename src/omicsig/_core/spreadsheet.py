"""CSV that is safe to open in a spreadsheet.

A spreadsheet runs a cell that starts with `=`, `+`, `-` or `@`. Such text is written behind an apostrophe,
which the table reader takes off again. Numbers are written in full and never marked.
"""

import re
from typing import Any

import pandas as pd

from omicsig._core.files import PathLike, replacing

_NEEDS_MARK = re.compile(r"'*(?:[\t\r]|\s*[=+@-])")


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _NEEDS_MARK.match(value) else value


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_MARK.match(cell) else cell


def _marked(table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(index=as_text, columns=as_text)
    table.index.names = [as_text(name) for name in table.index.names]
    table.columns.names = [as_text(name) for name in table.columns.names]
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "OUS":
            cells = [as_text(value) for value in table.iloc[:, position]]
            table.isetitem(position, pd.Series(cells, index=table.index, dtype=object))
    return table


def csv_text(table: pd.DataFrame, *, index: bool = True) -> str:
    # With CRLF as the line end, a cell that holds either character is quoted.
    return _marked(table).to_csv(index=index, lineterminator="\r\n")


def write_csv(table: pd.DataFrame, path: PathLike, *, index: bool = True) -> None:
    """Write UTF-8, whole or not at all. A name that ends in `.gz` is compressed."""
    with replacing(path) as draft:
        _marked(table).to_csv(draft, index=index, lineterminator="\r\n")
