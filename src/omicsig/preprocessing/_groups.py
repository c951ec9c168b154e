"""Steps that summarise groups of columns: probes as genes, and peptides as proteins."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.arrays import Values
from omicsig._core.inputs import require_unique
from omicsig._core.operations import Operation, Select
from omicsig._core.text import listed
from omicsig.preprocessing._array_operations import GroupMedians
from omicsig.preprocessing._intensity_operations import SumRuns, row_sums
from omicsig.preprocessing._step import Step, refuse_negatives

NO_GENE = ("", "---", "NA")


class GroupSummary(Step):
    """A step that gives one column for each group of columns, in order of their first one."""

    needs_feature_names = True

    def _annotation(self, setting: str, given: Any, *, complete: bool = False) -> pd.Series:
        """What `given` says of each input column, NaN if nothing. An array's columns are named by position."""
        if not isinstance(given, Mapping | pd.Series):
            msg = f"{setting} must be a dict or a Series indexed by the columns of X; got a {type(given).__name__}."
            raise TypeError(msg)
        table = given if isinstance(given, pd.Series) else pd.Series(given, dtype=object)
        names = pd.RangeIndex(self.n_features_in_) if self.input_features_ is None else self.input_features_
        if table.index.equals(names):
            return table
        if table.index.inferred_type != names.inferred_type:
            table, names = table.set_axis(table.index.astype(str)), names.astype(str)
        require_unique(table.index, f"The ids in {setting}")
        unlisted = table.index.get_indexer(names) < 0
        if complete and unlisted.any():
            msg = f"{setting} does not list the columns {listed(names[unlisted])}. Map those to leave out to None."
            raise ValueError(msg)
        if unlisted.all():
            msg = f"{setting} describes {listed(table.index, 3)}, but the columns of X are {listed(names, 3)}."
            raise ValueError(msg)
        return table.astype(object).reindex(names)

    def _group(self, labels: Values) -> None:
        """Note the columns in use, group by group. A column whose label is NaN or None is in no group."""
        codes, names = pd.factorize(labels)
        if not len(names):
            msg = f"{type(self).__name__} has no column left that belongs to exactly one group."
            raise ValueError(msg)
        self._order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
        self._sizes, self._names = np.bincount(codes[self._order]), np.asarray(names, dtype=object)

    def _in_groups(self) -> list[Operation]:
        """What puts the columns group by group, which annotated tables mostly are already."""
        return [] if np.array_equal(self._order, np.arange(self.n_features_in_)) else [Select(self._order)]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Values:
        """The names of the groups."""
        self._input_names(input_features)
        return self._names.copy()


class ProbesToGenes(GroupSummary):
    """Summarise the probes or probe sets of each gene by their median, leaving out NaN.

    A probe with several genes is dropped, and one with none keeps its own id.

    Parameters
    ----------
    genes : dict or Series
        Each probe's gene, such as a column of `Dataset.features`. NaN, "", "---" and "NA" mean none. Several genes
        are written "A /// B", "A;B" or "A,B", or as a list.

    Attributes
    ----------
    ambiguous_ : Index
        The probes that were dropped.

    Examples
    --------
    >>> X = pd.DataFrame([[1, 3, 5, 7]], columns=["p1", "p2", "p3", "p4"])
    >>> step = ProbesToGenes({"p1": "TP53", "p2": "TP53", "p3": "HBA1 /// HBA2"}).fit(X)
    >>> step.transform(X).tolist(), step.get_feature_names_out().tolist()
    ([[2.0, 7.0]], ['TP53', 'p4'])
    """

    def __init__(self, genes: Mapping[Any, Any] | pd.Series) -> None:
        self.genes = genes

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Look up the gene of each column; nothing is learnt from the values."""
        self._read_training(X)
        annotation = self._annotation("genes", self.genes)
        if pd.api.types.infer_dtype(annotation).startswith("mixed"):
            annotation = annotation.map(lambda entry: tuple(entry) if isinstance(entry, list | set) else entry)
        codes, entries = pd.factorize(annotation.to_numpy())
        labels = np.array([*map(_one_gene, entries.tolist()), ""], dtype=object)[codes]
        unmapped = labels == ""
        labels[unmapped] = annotation.index[unmapped].astype(str)
        self.ambiguous_ = annotation.index[pd.isna(labels)]
        self._group(labels)
        return self

    def prediction_operations(self) -> list[Operation]:
        return [*self._in_groups(), GroupMedians(self._sizes)]


def _one_gene(entry: Any) -> str | None:
    """The only gene that an entry names: "" if it names none, and None if it names several."""
    if isinstance(entry, str):
        if entry.isalnum() and entry not in NO_GENE:  # the usual case, and quick
            return entry
        entry = entry.replace("///", ",").replace(";", ",").split(",")
    elif not isinstance(entry, tuple):
        entry = [int(entry) if isinstance(entry, float) else entry]
    genes = {str(gene).strip() for gene in entry}.difference(NO_GENE)
    return None if len(genes) > 1 else genes.pop() if genes else ""


class ProteinSum(GroupSummary):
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

    takes_negatives = False

    def __init__(self, proteins: Mapping[Any, Any] | pd.Series, *, top: int | None = None) -> None:
        self.proteins = proteins
        self.top = top

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Choose each protein's columns."""
        if self.top is not None and not (isinstance(self.top, Integral) and self.top > 0):
            msg = f"top is a number of columns per protein, or None for all; got {self.top!r}."
            raise ValueError(msg)
        values, lowest, _ = self._read_with_extremes(X)
        if (lowest < 0).any():
            refuse_negatives(values, X, "sums are taken of raw intensities, not of logs.")
        self._group(self._annotation("proteins", self.proteins, complete=True).to_numpy())
        if self.top is not None:
            protein = np.repeat(np.arange(len(self._sizes)), self._sizes)
            strongest_first = self._order[np.lexsort((-row_sums(values.T)[self._order], protein))]
            self._order = strongest_first[np.arange(len(protein)) - np.searchsorted(protein, protein) < self.top]
            self._sizes = np.minimum(self._sizes, self.top)
        self.proteins_, self.columns_ = self._names, self._order
        return self

    def prediction_operations(self) -> list[Operation]:
        return [*self._in_groups(), SumRuns(self._sizes)]
