"""From fragments or peptides to proteins."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from omicsig._core.arrays import Values
from omicsig._core.files import PathLike
from omicsig._core.inputs import require_finite, to_matrix
from omicsig._core.operations import Operation, Select
from omicsig._core.tables import read_table
from omicsig._core.text import listed
from omicsig.preprocessing._intensity import TakesGaps
from omicsig.preprocessing._intensity_operations import SumRuns, require_raw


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
    for name in (sample, protein):
        if (unnamed := table[name].isna()).any():
            msg = f"Column {name!r} is empty in rows {listed(table.index[unnamed])}. Fill it in, or drop those rows."
            raise ValueError(msg)
    if (repeated := table.duplicated(keys)).any():
        msg = (
            f"Several rows have {table.loc[repeated, keys].iloc[0].to_dict()}. Add the column that tells them apart "
            "to fragment=, or drop the rows that do not belong, such as those of a heavy standard."
        )
        raise ValueError(msg)
    column = table[[intensity]].set_axis(table[sample])
    require_finite(values := to_matrix(column), column, "A sum", allow_nan=True)
    require_raw(values)
    (rows, samples), (columns, proteins) = pd.factorize(table[sample]), pd.factorize(table[protein])
    sums = np.bincount(rows * len(proteins) + columns, np.fmax(values[:, 0], 0), len(samples) * len(proteins))
    return pd.DataFrame(np.where(sums > 0, sums, np.nan).reshape(len(samples), -1), list(samples), list(proteins))


class ProteinSum(TakesGaps):
    """Sum the raw intensities of each protein's fragments or peptides. A gap adds nothing, and a sum of zero is NaN.

    A signature built on it lists the fragments that an assay must measure.

    Parameters
    ----------
    proteins : dict or Series
        The protein of each column, such as `data.features["protein"]`. Every column must be listed; one whose
        protein is None is left out.
    top : int, optional
        Use only this many columns per protein: those with the highest mean intensity in the training samples.

    Attributes
    ----------
    proteins_ : ndarray
        The output columns.
    columns_ : ndarray of int
        The positions of the input columns in use, protein by protein.

    Examples
    --------
    >>> X = pd.DataFrame({"pep1": [10, 20], "pep2": [1, 2], "pep3": [5, np.nan]})
    >>> ProteinSum({"pep1": "LUM", "pep2": "LUM", "pep3": "LUM"}, top=2).fit_transform(X).tolist()
    [[15.0], [20.0]]
    """

    needs_feature_names = True

    def __init__(self, proteins: Mapping[Any, Any] | pd.Series, *, top: int | None = None) -> None:
        self.proteins = proteins
        self.top = top

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Choose each protein's columns."""
        if self.top is not None and not (isinstance(self.top, Integral) and self.top > 0):
            msg = f"top is a number of columns per protein, or None for all; got {self.top!r}."
            raise ValueError(msg)
        values = self._read_training(X)
        require_raw(values)
        names = pd.RangeIndex(values.shape[1]) if self.input_features_ is None else self.input_features_
        proteins = pd.Series(self.proteins, dtype=object)
        if len(unlisted := names[~names.isin(proteins.index)]):
            msg = f"proteins does not list the columns {listed(unlisted)}. It must map every column to its protein."
            raise ValueError(msg)
        codes, self.proteins_ = pd.factorize(proteins.reindex(names).to_numpy())
        order = np.lexsort((-np.nansum(values, axis=0), codes))
        rank = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
        self.columns_ = order[(codes[order] >= 0) & (rank < (self.top or len(order)))]
        self.counts_ = np.bincount(codes[self.columns_])
        return self

    def prediction_operations(self) -> list[Operation]:
        return [Select(self.columns_), SumRuns(self.counts_)]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Values:
        """The proteins."""
        self._input_names(input_features)
        return self.proteins_.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
