"""Spectra in tables: two columns of text, a column per spectrum, or a row per spectrum."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from omicsig._core.arrays import Floats
from omicsig._core.cells import NO_NUMBER, is_number
from omicsig._core.inputs import require_unique, to_matrix
from omicsig._core.tables import Table
from omicsig._core.text import listed
from omicsig.spectra._spectrum import Spectrum, from_arrays

_MASS = re.compile(r"m[/._ ]?z|mass", re.IGNORECASE)
_INTENSITY = re.compile(r"int(ens.*|\.?)$|height|abundance|counts?$", re.IGNORECASE)
_LISTS_SAMPLES = re.compile(r"spectrum|sample|spot|well|patient|subject", re.IGNORECASE)
_LABELLED_MZ = re.compile(r"(?:X|m[/._]?z[ _]?)?(-?\d+(?:[.,]\d*)?(?:e[-+]?\d+)?)", re.IGNORECASE)
_PLAIN_START = re.compile(
    rb"(?:(m/?z|mass)|[\d.]+)([,\t ])(?(1)intensity|[\d.]+)\r?\n[\d.]+\2[\d.]+\r?\n", re.IGNORECASE
)
_TWO_FLOATS = csv.ConvertOptions(column_types={"mz": pa.float64(), "intensity": pa.float64()}, null_values=[])


def from_table(table: pd.DataFrame, *, centroided: bool = False) -> list[Spectrum]:
    """Make a spectrum of each row of a table whose columns are named by m/z.

    Parameters
    ----------
    table : DataFrame
        The names of the spectra are in its index, or in a first column that is not named by an m/z.
    centroided : bool, default=False
        Whether the points are peaks.

    Examples
    --------
    >>> from_table(pd.DataFrame({"spectrum": ["A1", "A2"], "1000.5": [4, 5], "1001.5": [9, 7]}))[0]
    <Spectrum 'A1': 2 points, m/z 1000.5 to 1001.5>
    """
    mz = table.columns.to_numpy(float, copy=True) if table.columns.dtype.kind in "iuf" else _as_mz(table.columns)
    if len(mz) and np.isnan(mz[0]):
        table, mz = table.set_index(table.columns[0]), mz[1:]
    if np.isnan(mz).any():
        msg = f"The columns must be named by their m/z, unlike {listed(table.columns[np.isnan(mz)])}. Drop those."
        raise ValueError(msg)
    require_unique(table.index, "The names of the spectra")
    return from_arrays(mz, np.array(to_matrix(table), order="C"), table.index, centroided=centroided)


def _as_mz(labels: Any) -> Floats:
    found = (_LABELLED_MZ.fullmatch(str(label).strip()) for label in labels)
    return np.array([float(match[1].replace(",", ".")) if match else np.nan for match in found])


def read_text(path: Path, decimal: str | None) -> list[Spectrum]:
    """The spectra of a table, with names if it has room for several; none if it is some other table."""
    if decimal != "," and (plain := _read_plain(path)) is not None:
        return [plain]
    table = Table(path, strict=False, decimal=decimal)
    first, *others = table.columns
    if table.body and not (is_number(first) or _MASS.search(first)):
        mz = _as_mz(others)
        if min(np.isfinite(mz).sum(), len(_numbers_in(table.body[0][1:]))) > max(1, len(others) / 2):
            return _read_rows(table, mz)
    return _read_columns(table)


def _read_plain(path: Path) -> Spectrum | None:
    """Two columns of bare numbers, as instruments export thousands of: no need to work out the layout of each."""
    with path.open("rb") as file:
        if not (start := _PLAIN_START.match(file.read(200))):
            return None
    layout = csv.ReadOptions(column_names=["mz", "intensity"], skip_rows=bool(start[1]), use_threads=False)
    separator = csv.ParseOptions(delimiter=start[2].decode())
    try:
        points = csv.read_csv(pa.py_buffer(path.read_bytes()), layout, separator, _TWO_FLOATS)
    except pa.ArrowInvalid:  # the general reader names the cause, or knows the spelling
        return None
    return Spectrum(points["mz"].to_numpy(), points["intensity"].to_numpy(), source=str(path))


def _read_rows(table: Table, mz: Floats) -> list[Spectrum]:
    used = [j for j, name in enumerate(table.columns) if j and (name or any(table.body[0][j : j + 1]))]
    if odd := [table.columns[j] for j in used if np.isnan(mz[j - 1])]:
        table.refuse(f"has a spectrum in each row, but the headings {listed(odd)} are no m/z. Correct or drop those")
    names, rows = table.matrix([0], used)
    if names[0].str.casefold().isin(["", "total", "sum"]).any():
        table.refuse("has a spectrum in each row, but a row of totals or with no name too. Remove or name that row")
    axis = mz[np.subtract(used, 1)]
    return [Spectrum(axis, row, name, str(table.path)) for name, row in zip(names[0], rows, strict=True)]


def _read_columns(table: Table) -> list[Spectrum]:
    numeric = _find_points(table)
    if not numeric:
        return []
    names, source = table.columns, str(table.path)
    mass = next((j for j in numeric if _MASS.match(names[j])), None)
    if mass is None and _is_sample_sheet(table):
        return []
    axis = numeric[0] if mass is None else mass
    blank = [j for j, name in enumerate(names) if name and all(row[j] in NO_NUMBER for row in table.body if row[j:])]
    others = sorted({*numeric, *blank} - {axis})
    heights = [j for j in others if _INTENSITY.match(names[j])] or others
    if len(heights) == 1:
        mz, intensity = table.matrix([], [axis, *heights])[1].T
        return [Spectrum(mz, intensity, source=source)]
    if mass is None or any(not names[j] or _MASS.match(names[j]) for j in others):
        table.refuse(
            f"has {len(numeric)} columns of numbers, and it is unclear what they hold. Head one 'mz', and either "
            "one 'intensity' or each of the others by the name of its spectrum"
        )
    mz, *columns = table.matrix([], [axis, *others])[1].T.copy()
    return [Spectrum(mz, column, names[j], source) for j, column in zip(others, columns, strict=True)]


def _is_sample_sheet(table: Table) -> bool:
    """Whether a table with no m/z heading lists samples, as a plate map with numbered patients or replicates does."""
    if any(map(_INTENSITY.match, table.columns)):
        return False
    named_rows = all(row[0] not in NO_NUMBER and not is_number(row[0]) for row in table.body)
    return named_rows or bool(_LISTS_SAMPLES.match(table.columns[0]))


def _find_points(table: Table) -> tuple[int, ...]:
    """Set the table's header to where the points start, below any title, and give their columns."""
    head = table.head
    headings = [i for i, row in enumerate(head) if any(map(_MASS.match, _uncommented(row)))]
    patterns = [() if i in headings else _numbers_in(row) for i, row in enumerate(head)]
    counts = Counter(pattern for pattern in reversed(patterns) if len(pattern) > 1)
    if not counts:
        return ()
    numeric = counts.most_common(1)[0][0]
    start = patterns.index(numeric)
    width = len(head[start])
    while start and patterns[start - 1] and len(head[start - 1]) == width and _is_point(head[start - 1], numeric):
        start -= 1  # a damaged first point is no title: it must be refused, not skipped
    above = [_uncommented(head[i]) for i in (*range(start), *headings) if i < start and any(head[i])]
    names = next((row for row in reversed(above) if sum(map(bool, row)) >= len(numeric) and len(row) <= width), [])
    table.set_header(start - 1, [*names, *[""] * (width - len(names))])
    return numeric


def _numbers_in(row: list[str]) -> tuple[int, ...]:
    return tuple(j for j, cell in enumerate(row) if is_number(cell))


def _is_point(row: list[str], numeric: tuple[int, ...]) -> bool:
    return all(not row[j] or row[j] in NO_NUMBER or re.search(r"\d", row[j]) for j in numeric)


def _uncommented(row: list[str]) -> list[str]:
    return [cell.lstrip("# ") for cell in row[row[:1] == ["#"] :]]
