"""From the probes of a microarray to probe sets, and from those to genes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from omicsig._core.arrays import Floats, Ints, Values
from omicsig._core.estimator import Transformer
from omicsig._core.inputs import name_cell, require_unique
from omicsig._core.operations import Affine, Log, Operation, Select, run
from omicsig._core.text import listed
from omicsig.preprocessing._array_operations import (
    GroupMedians,
    MatchQuantiles,
    RmaBackground,
    middle,
    runs_of_equal_size,
)
from omicsig.preprocessing._quantiles import mean_distribution

POLISH_ROUNDS, POLISH_TOLERANCE = 10, 0.01
NO_GENE = ("", "---", "NA")


class _ProbeSummary(Transformer):
    """A step that gives one column for each group of probes, in order of their first probe."""

    needs_feature_names = True

    def _annotation(self, setting: str, given: Any) -> pd.Series:
        """What `given` says of each input column, NaN if nothing. An array's columns are named by position."""
        if not isinstance(given, Mapping | pd.Series):
            msg = f"{setting} must be a dict or a Series indexed by the columns of X; got a {type(given).__name__}."
            raise TypeError(msg)
        table = pd.Series(given, dtype=object)
        probes = pd.RangeIndex(self.n_features_in_) if self.input_features_ is None else self.input_features_
        if table.index.inferred_type != probes.inferred_type:
            table, probes = table.set_axis(table.index.astype(str)), probes.astype(str)
        if not table.index.equals(probes):
            require_unique(table.index, f"The ids in {setting}")
            if not probes.isin(table.index).any():
                msg = f"{setting} describes {listed(table.index, 3)}, but the columns of X are {listed(probes, 3)}."
                raise ValueError(msg)
        return table.reindex(probes)

    def _group(self, labels: pd.Series) -> None:
        """Note the groups. A probe whose label is NaN is in none."""
        codes, names = pd.factorize(labels)
        if not len(names):
            msg = f"{type(self).__name__} has no probe left that belongs to exactly one group."
            raise ValueError(msg)
        self._order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
        self._sizes, self._names = np.bincount(codes[self._order]), np.asarray(names, dtype=object)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Values:
        """The names of the groups."""
        self._input_names(input_features)
        return self._names.copy()


class ProbesToGenes(_ProbeSummary):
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
        labels = pd.Series(map(_one_gene, annotation.index, annotation), annotation.index, dtype=object)
        self.ambiguous_ = labels.index[labels.isna()]
        self._group(labels)
        return self

    def prediction_operations(self) -> list[Operation]:
        return [Select(self._order), GroupMedians(self._sizes)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _one_gene(probe: Any, entry: Any) -> str | None:
    """The probe's only gene; its own id if it has none; None if it has several."""
    if isinstance(entry, str):
        entry = entry.replace("///", ",").replace(";", ",").split(",")
    elif not isinstance(entry, list | tuple | set):
        entry = [] if pd.isna(entry) else [int(entry) if isinstance(entry, float) else entry]
    genes = {str(gene).strip() for gene in entry}.difference(NO_GENE)
    return None if len(genes) > 1 else genes.pop() if genes else str(probe)


class RMA(_ProbeSummary):
    """Robust multi-array average: from raw probe intensities to the log2 expression of each probe set.

    Each array's background is removed, its quantiles are normalised, and a median polish splits the logs of each
    probe set into array and probe effects. The reference quantiles and the probe effects are stored. So the
    training arrays get the values of ordinary RMA, and one new array can be processed on its own.

    Parameters
    ----------
    probe_sets : dict or Series
        The probe set of each perfect-match probe. A column that it leaves out takes part in the background and
        the quantiles only.
    background : bool, default=True
        Whether to remove the background.

    Attributes
    ----------
    reference_ : ndarray of shape (n_features,)
        The stored quantiles.
    probe_effects_ : ndarray of shape (n_features,)
        On the log2 scale; NaN for a probe in no set.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> intensities = rng.normal(100, 10, (5, 2000)) + rng.exponential(300, (5, 2000))
    >>> step = RMA({probe: f"set{probe // 10}" for probe in range(2000)}).fit(intensities[:4])
    >>> step.transform(intensities[4:]).shape
    (1, 200)
    """

    def __init__(self, probe_sets: Mapping[Any, Any] | pd.Series, *, background: bool = True) -> None:
        self.probe_sets = probe_sets
        self.background = background

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the reference quantiles and the probe effects."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Floats:
        """Fit, and return the expression values of the training arrays."""
        values = self._read_training(X)
        self._group(self._annotation("probe_sets", self.probe_sets))
        values = run(self._correction(), values)
        self.reference_ = mean_distribution(values)
        if self.reference_[0] <= 0:
            msg = f"Each of the {len(values)} sample(s) has an intensity of 0, which has no log. Pass background=True."
            raise ValueError(msg)
        values = MatchQuantiles(self.reference_).apply(values)
        np.log2(values, out=values)
        self.probe_effects_, expression = np.full(values.shape[1], np.nan), np.empty((len(values), len(self._sizes)))
        for sets, places in runs_of_equal_size(self._sizes, len(values)):
            probes: Ints = self._order[places]
            self.probe_effects_[probes], expression[:, sets] = _median_polish(values.take(probes, axis=1))
        return expression

    def _correction(self) -> list[Operation]:
        return [RmaBackground()] if self.background else []

    def prediction_operations(self) -> list[Operation]:
        summary = [Select(self._order), Log(2.0), Affine(self.probe_effects_[self._order]), GroupMedians(self._sizes)]
        return [*self._correction(), MatchQuantiles(self.reference_), *summary]

    def _check_values(self, values: Floats, X: Any) -> None:
        super()._check_values(values, X)
        if values.min() < 0:
            row, column = np.argwhere(values < 0)[0]
            msg = f"Negative values in data, such as {name_cell(X, row, column)}: RMA takes raw intensities, not logs."
            raise ValueError(msg)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _median_polish(logs: Floats) -> tuple[Floats, Floats]:
    """Tukey's polish of arrays x sets x probes, probes first: the probe effects, and each array's value per set."""
    effects, levels = np.zeros(logs.shape[1:]), np.zeros(logs.shape[:2])
    active, before = np.arange(logs.shape[1]), np.zeros(logs.shape[1])
    for _ in range(POLISH_ROUNDS):
        by_probe = logs.transpose(1, 2, 0).copy()
        by_probe.sort()
        shift = middle(by_probe)
        effects[active] += shift
        logs -= shift
        shift = middle(np.sort(logs))
        levels[:, active] += shift
        logs -= shift[:, :, None]
        total = np.abs(logs).sum(axis=0).sum(axis=1)
        moving = (np.abs(total - before) >= POLISH_TOLERANCE * total) & (total > 0)
        if not moving.any():
            break
        active, before, logs = active[moving], total[moving], logs.compress(moving, axis=1)
    centres = middle(np.sort(effects))
    return effects - centres[:, None], levels + centres
