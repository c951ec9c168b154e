"""Testing genes for differential expression from read counts."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats
from omicsig._core.inputs import require_finite
from omicsig._core.operations import Operation
from omicsig.dataset import Dataset
from omicsig.differential._counts_model import Dispersions, estimate_dispersions, fit_model, likelihood_ratio
from omicsig.differential._design import Design, indicators, read_study
from omicsig.differential._selection import SignificanceSelector
from omicsig.differential._statistics import Findings
from omicsig.differential._table import result_table
from omicsig.preprocessing._count_operations import require_counts
from omicsig.preprocessing._counts import TakesCounts, TMMNormalizer

_MOST_PAIRED = 500  # each subject is a term of every gene's model, whose time grows with their square


def count_test(data: Dataset, *, dispersion: ArrayLike | None = None) -> pd.DataFrame:
    """Test each gene's read counts for a difference between the classes.

    This is edgeR's likelihood-ratio test: TMM library sizes, a negative binomial regression for each gene, and
    dispersions that are moderated towards a trend in abundance. The `batch` and `covariates` roles are adjusted
    for. A subject's samples of one class are summed, so that each subject counts once. If every subject is seen
    in several classes, the test is paired, and takes up to 500 subjects.

    Parameters
    ----------
    data : Dataset
        Raw counts with two or more classes. Unlabelled and auxiliary samples are left out.
    dispersion : float or array of shape (n_genes,), optional
        The squared biological coefficient of variation, if it is known. A Series is matched by gene.

    Returns
    -------
    DataFrame
        A row for each gene: the class that it is `higher_in`; `effect`, the log2 fold change of the positive over
        the negative class (with more classes, of the highest over the lowest); `fold_change`; the likelihood-ratio
        `statistic`; the average `log_cpm`; `dispersion` and its `trend`; `p_value` and `q_value`. A gene with no
        reads has p = q = 1 and does not count as a test.

    Examples
    --------
    >>> from omicsig.datasets import simulate_counts
    >>> data = simulate_counts(n_genes=300, n_informative=10, effect=1.5)
    >>> table = count_test(data)
    >>> bool(data.features["informative"][table["p_value"].nsmallest(10).index].all())
    True
    """
    if not isinstance(data, Dataset) or data.kind is None:
        msg = "count_test needs a Dataset with classes to compare: Dataset(counts, samples, target=..., positive=...)."
        raise ValueError(msg)
    _, frame, counts, design = read_study(data)
    require_finite(counts, frame, "count_test")
    require_counts(counts, frame)
    test = run_test(counts, design, None if dispersion is None else _read_dispersion(dispersion, frame.columns))
    # An eighth of a read keeps the fold change finite where a class has none.
    fit = fit_model(test.counts, test.sizes, test.terms, test.dispersion[:, None], prior_count=0.125)
    levels = fit.coef[:, : len(design.classes)] / np.log(2)
    unread = test.counts.sum(axis=1) == 0
    effect = np.where(unread, 0, levels[:, 1] - levels[:, 0] if len(design.classes) == 2 else np.ptp(levels, axis=1))
    return result_table(
        frame.columns,
        design.classes,
        higher=levels.argmax(axis=1),
        p_value=test.p_value,
        constant=unread,
        effect=effect,
        fold_change=2**effect,
        statistic=test.statistic,
        log_cpm=test.estimates.log_cpm,
        dispersion=test.dispersion,
        trend=test.estimates.trend,
    )


class CountTestSelector(TakesCounts, SignificanceSelector):
    """Keep the genes that `count_test` ranks best in the training samples.

    It takes raw counts. Library sizes need all genes, so with `normalize` it gives the chosen genes as the
    log-CPM of a `TMMNormalizer`, ready for a model.

    Parameters
    ----------
    k : int, optional
        How many genes to keep. With neither `k` nor `fdr`, 50.
    fdr : float, optional
        Keep the genes with a q-value up to this, at most `k` of them, and at least the best one.
    batch : str, optional
    covariates : list of str, optional
        Columns of the sample table to adjust the test for.
    normalize : bool, default=True
        Whether to give log-CPM. False gives the chosen genes' counts.

    Attributes
    ----------
    scores_, pvalues_, qvalues_ : ndarray of shape (n_genes,)
        The likelihood-ratio statistics and their significance; NaN for a gene with no reads.

    Examples
    --------
    >>> from omicsig.datasets import simulate_counts
    >>> data = simulate_counts(n_genes=300)
    >>> CountTestSelector(k=5).fit_transform(data.X, data.y).shape
    (120, 5)
    """

    __metadata_request__fit = {"groups": True, "samples": True}  # noqa: RUF012

    def __init__(
        self,
        k: int | None = None,
        *,
        fdr: float | None = None,
        batch: Hashable | None = None,
        covariates: Sequence[Hashable] = (),
        normalize: bool = True,
    ) -> None:
        self.k = k
        self.fdr = fdr
        self.batch = batch
        self.covariates = covariates
        self.normalize = normalize

    def fit(
        self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None, samples: pd.DataFrame | None = None
    ) -> Self:
        """Test every gene, and choose."""
        counts = self._read_training(X)
        design = Design.of(y, groups, samples, n_samples=len(counts), batch=self.batch, covariates=self.covariates)
        test, read = run_test(counts, design), counts.any(axis=0)
        self._keep(Findings(np.where(read, test.statistic, np.nan), np.where(read, test.p_value, np.nan)))
        self.normalization_ = TMMNormalizer().fit(counts).prediction_operations() if self.normalize else []
        return self

    def prediction_operations(self) -> list[Operation]:
        return [*self.normalization_, *super().prediction_operations()]


@dataclass
class CountTest:
    counts: Floats  # genes x libraries, one library for each subject and class
    sizes: Floats
    terms: Floats  # the design: an indicator for each class comes first
    estimates: Dispersions
    dispersion: Floats
    statistic: Floats
    p_value: Floats


def run_test(counts: Floats, design: Design, dispersion: Floats | None = None) -> CountTest:
    """Test a samples x genes matrix of counts."""
    nuisance, subject, codes = design.nuisance, design.subject, design.codes
    _, first, library = np.unique(subject * len(design.classes) + codes, return_index=True, return_inverse=True)
    if len(first) < len(counts):
        pooling = indicators(library).T
        counts, nuisance = pooling @ counts, pooling @ nuisance / pooling.sum(axis=1, keepdims=True)
        subject, codes = subject[first], codes[first]
    if (design.holds.sum(axis=1) > 1).all():
        if len(design.holds) > _MOST_PAIRED:
            msg = (
                f"A paired count test takes up to {_MOST_PAIRED} subjects, not {len(design.holds):,}. With so many, "
                "use moderated_t on the log-CPM of preprocessing.TMMNormalizer."
            )
            raise ValueError(msg)
        nuisance = np.hstack([indicators(subject), nuisance])
    null = _independent_columns(nuisance)
    terms = _independent_columns(np.hstack([indicators(codes), null]))
    if terms.shape[1] - null.shape[1] < len(design.classes) - 1:
        msg = (
            "The batches or covariates give away the class, so no test can tell their effects apart. Leave the "
            "culprit out, as in data.with_samples(batch=None), and read the result as that of both together."
        )
        raise ValueError(msg)
    if terms.shape[1] >= len(counts):
        msg = f"{len(counts)} libraries are too few for a model of {terms.shape[1]} terms. Adjust for fewer columns."
        raise ValueError(msg)
    sizes = TMMNormalizer().fit(counts).library_sizes_
    by_gene = np.ascontiguousarray(counts.T)
    estimates = estimate_dispersions(by_gene, sizes, terms)
    dispersion = estimates.moderated if dispersion is None else dispersion
    statistic, p_value = likelihood_ratio(by_gene, sizes, terms, null, dispersion)
    return CountTest(by_gene, sizes, terms, estimates, dispersion, statistic, p_value)


def _independent_columns(columns: Floats) -> Floats:
    """The columns that are no combination of those before them."""
    kept, rest = [], columns.copy()
    for j in range(columns.shape[1]):
        if (length := np.linalg.norm(rest[:, j])) > 1e-7:
            kept.append(j)
            rest -= np.outer(rest[:, j], rest[:, j] @ rest) / length**2
    return columns[:, kept]


def _read_dispersion(dispersion: ArrayLike, genes: pd.Index) -> Floats:
    values = np.asarray(dispersion.reindex(genes) if isinstance(dispersion, pd.Series) else dispersion, dtype=float)
    if values.shape not in ((), genes.shape) or not (np.isfinite(values) & (values >= 0)).all():
        msg = f"dispersion must be one number of 0 or more, or one for each of the {len(genes):,} genes."
        raise ValueError(msg)
    return np.maximum(np.broadcast_to(values, genes.shape), 1e-8)
