"""From a long table of fragments or peptides to a table of proteins."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from omicsig._core.arrays import Ints, Mask
from omicsig._core.files import PathLike
from omicsig._core.inputs import require_finite, to_matrix
from omicsig._core.tables import read_table
from omicsig._core.text import listed
from omicsig.preprocessing._intensity_operations import positive, require_raw


def sum_to_proteins(
    table: pd.DataFrame | PathLike, *, sample: str, protein: str, fragment: str | Sequence[str], intensity: str
) -> pd.DataFrame:
    """Sum a long table of fragments or peptides, as a targeted assay exports, to a table of proteins.

    Each sample's sums depend on that sample alone, so this can come before any split.

    Parameters
    ----------
    table : DataFrame, or the path of a text or Excel file
        A row per sample and fragment.
    sample, protein, intensity : str
        The columns with the sample's id, the protein's id, and the raw intensity.
    fragment : str or list of str
        The columns that tell a protein's rows apart, such as peptide, charge and ion. A row that repeats is an
        error, since it would be counted twice.

    Returns
    -------
    DataFrame
        Samples by proteins, in order of appearance. A gap adds nothing to a sum, and a sum of zero is NaN.

    Examples
    --------
    >>> long = pd.DataFrame({"run": "a", "protein": ["LUM", "LUM", "CD44"], "ion": [4, 5, 4], "area": [3, 5, 2]})
    >>> sum_to_proteins(long, sample="run", protein="protein", fragment="ion", intensity="area")
       LUM  CD44
    a  8.0   2.0
    """
    keys = [sample, protein, *([fragment] if isinstance(fragment, str) else fragment)]
    if isinstance(table, str | os.PathLike):
        table = read_table(table, text=keys, numbers=[intensity])
    if lacking := [name for name in (*keys, intensity) if name not in table.columns]:
        msg = f"The table has no column {listed(lacking)}. Its columns are {listed(table.columns, 20)}."
        raise ValueError(msg)
    if table.empty:
        msg = "The table has no rows."
        raise ValueError(msg)
    cells = np.zeros(len(table), np.int64)
    samples, proteins = (_refine(cells, table[name], allow_empty=False) for name in (sample, protein))
    if (repeated := _repeats(cells, [table[name] for name in keys[2:]])).any():
        msg = (
            f"Several rows have {table.loc[repeated, keys].iloc[0].to_dict()}. Add the column that tells them apart "
            "to fragment=, or drop the rows that do not belong, such as those of a heavy standard."
        )
        raise ValueError(msg)
    ids = pd.Index(table[sample], dtype=table[sample].dtype, copy=False)
    column = pd.DataFrame({intensity: table[intensity].array}, ids, copy=False)
    require_finite(values := to_matrix(column), column, "A sum", allow_nan=True)
    require_raw(values)
    sums = np.bincount(cells, np.fmax(values[:, 0], 0), len(samples) * len(proteins))
    return pd.DataFrame(positive(sums).reshape(len(samples), -1), samples.tolist(), proteins.tolist())


def _refine(keys: Ints, column: pd.Series, *, allow_empty: bool) -> pd.Index:
    """Make `keys` tell the column's values apart too, and return those. In place, as the table may fill the memory."""
    codes, labels = pd.factorize(column)
    if not allow_empty and (unnamed := codes < 0).any():
        rows = listed(column.index[unnamed])
        msg = f"Column {column.name!r} is empty in rows {rows}. Fill it in, or drop those rows."
        raise ValueError(msg)
    keys *= len(labels) + allow_empty
    keys += codes
    return labels


def _repeats(cells: Ints, columns: list[pd.Series]) -> Mask:
    """Which rows have the cell of an earlier row, and its values in the columns too."""
    keys = cells.copy()
    for number, column in enumerate(columns):
        keys = pd.factorize(keys)[0] if number else keys  # renumbered, or they overflow
        _refine(keys, column, allow_empty=True)
    ordered = np.sort(keys)  # far quicker than a hash table, and there is seldom a repeat to find
    return pd.Index(keys).duplicated() if (ordered[1:] == ordered[:-1]).any() else np.zeros(len(keys), dtype=bool)
