"""Spectra in tables: two columns of text, a column per spectrum, or a row per spectrum."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats
from omicsig._core.cells import is_number
from omicsig._core.inputs import require_unique, to_matrix
from omicsig._core.tables import Table, read_numbers
from omicsig._core.text import listed
from omicsig.spectra._spectrum import Spectrum, from_arrays

_MASS = re.compile(r"m[/._ ]?z|mass", re.IGNORECASE)
_INTENSITY = re.compile(r"int(ens.*|\.?)$|height|abundance|counts?$", re.IGNORECASE)
_LABELLED_MZ = re.compile(r"(?:X|m[/._]?z[ _]?)?(-?\d+(?:[.,]\d*)?(?:e[-+]?\d+)?)", re.IGNORECASE)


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
    mz = _as_mz(table.columns)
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


def read_text(path: Path) -> list[Spectrum]:
    """The spectra of a table, with names if it has room for several; none if it is some other table."""
    table = Table(path, strict=False)
    first, *others = table.columns
    if len(others) > 1 and not (is_number(first) or _MASS.search(first)):
        mz = _as_mz(others)
        if not np.isnan(mz).any():
            names, rows = table.matrix([0], range(1, len(mz) + 1))
            return [Spectrum(mz, row, name, str(path)) for name, row in zip(names[0], rows, strict=True)]
    if not any(sum(map(bool, row)) > 1 and all(map(is_number, filter(None, row))) for row in table.head):
        return _read_named_columns(table)
    return _read_columns(path, *read_numbers(path))


def _read_named_columns(table: Table) -> list[Spectrum]:
    """A list of peaks that also has columns of text."""
    mass, intensity = _first(_MASS, table.columns), _first(_INTENSITY, table.columns)
    if mass is None or intensity is None or mass == intensity:
        return []
    return [Spectrum(*table.matrix([], [mass, intensity])[1].T, source=str(table.path))]


def _read_columns(path: Path, names: list[str], values: Floats) -> list[Spectrum]:
    mass = _first(_MASS, names)
    mz, others = values[:, mass or 0].copy(), [j for j in range(len(names)) if j != (mass or 0)]
    intensities = [j for j in others if _INTENSITY.match(names[j])] if len(others) > 1 else others
    if len(intensities) == 1:
        return [Spectrum(mz, values[:, intensities[0]], source=str(path))]
    if mass is None:
        msg = (
            f"{path} has {len(names)} columns, and it is unclear what they hold. Head one 'mz', and either one "
            "'intensity' or each of the others by the name of its spectrum."
        )
        raise ValueError(msg)
    return [Spectrum(mz, values[:, j], names[j], str(path)) for j in others]


def _first(pattern: re.Pattern[str], names: list[str]) -> int | None:
    return next((j for j, name in enumerate(names) if pattern.match(name)), None)
