"""The CSV files of Luminex xPONENT: a preamble, then a block for each quantity."""

import re

import pandas as pd

from omicsig._core.table_layout import Row, name_key
from omicsig._core.tables import Table
from omicsig._core.text import counted
from omicsig.dataset import Dataset
from omicsig.io._export import Export, choose_quantity

_LOCATION = re.compile(r"\d*\s*\((?:(\d+)[,;])?\s*([A-Z]+\d+)\)")


def matches(table: Table) -> bool:
    starts = [[name_key(cell) for cell in row[:2]] for row in table.head if row]
    return any(start == ["program", "xponent"] or start[0] == "datatype:" for start in starts)


def _blocks(table: Table) -> dict[str, list[Row]]:
    """The blocks that have a row per well, each with its header first."""
    blocks: dict[str, list[Row]] = {}
    block: list[Row] = []
    for row in filter(any, table.rows()):
        if name_key(row[0]) == "datatype:" and row[1:]:
            block = []
            blocks.setdefault(row[1], block)
        elif re.fullmatch(r"\d+\(\d+", row[0]):  # "13(1,B1)" without its quotes
            block.append([",".join(row[:2]), *row[2:]])
        elif not block or any(row[1:]) or _LOCATION.fullmatch(row[0]):
            block.append(row)
    return {
        name: rows
        for name, rows in blocks.items()
        if rows[1:] and [*map(name_key, rows[0][:2])] == ["location", "sample"]
    }


def _wells(table: Table, block: list[Row]) -> tuple[pd.Series, pd.DataFrame]:
    """Each well's sample name and cells."""
    header, *rows = block
    end = next((j for j, name in enumerate(header) if name_key(name) in ("totalevents", "notes", "")), len(header))
    if short := [row[0] for row in rows if len(row) < end]:
        table.refuse(f"is cut short in the row of well {short[0]!r}. Copy or export it again")
    places = [match.groups() if (match := _LOCATION.fullmatch(row[0])) else (None, row[0]) for row in rows]
    several_plates = len({plate for plate, _ in places}) > 1
    wells = [f"{plate}-{well}" if several_plates else well for plate, well in places]
    return pd.Series([row[1] for row in rows], wells), pd.DataFrame([row[2:end] for row in rows], wells, header[2:end])


def parse(table: Table, *, quantity: str | None = None) -> Dataset:
    blocks = _blocks(table)
    if not blocks:
        table.refuse("has no 'DataType:' block with the columns 'Location' and 'Sample', as an xPONENT file has")
    chosen = choose_quantity(table, quantity, ["Median", "Net MFI"], blocks)
    names, cells = _wells(table, blocks[chosen])
    outside = cells.map(lambda cell: cell.startswith(("<", ">")) or cell == "Invalid").astype(bool)
    export = Export(
        table, table.to_floats(cells.mask(outside, "")), names.to_frame("name"), pd.DataFrame(index=cells.columns)
    )
    if count := outside.to_numpy().sum():
        export.notes.append(f"Read {counted(count, 'value')} beyond the standards, or invalid, as missing.")
    if "Count" in blocks and (beads := _wells(table, blocks["Count"])[1]).index.equals(cells.index):
        export.samples["min_bead_count"] = pd.DataFrame(table.to_floats(beads)).min(axis=1).to_numpy()
    replicated = not names.is_unique and names.nunique() > 1 and (names != "").all()
    return export.dataset(f"xPONENT {chosen!r}, a sample per well", **({"subject": "name"} if replicated else {}))
