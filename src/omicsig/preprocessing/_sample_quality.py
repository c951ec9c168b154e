"""The quality of sequencing libraries."""

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats
from omicsig._core.inputs import columns_by_name, require_finite, to_matrix
from omicsig.dataset import Dataset
from omicsig.preprocessing._count_operations import log_cpm, require_counts
from omicsig.preprocessing._counts import CountFilter


def sample_quality(
    data: Dataset | pd.DataFrame,
    training: Dataset | pd.DataFrame | None = None,
    *,
    min_count: float = 30,
    min_genes: int = 750,
    min_correlation: float = 0.5,
    min_median_log_cpm: float = 3.0,
) -> pd.DataFrame:
    """Judge each library of read counts by the genes that it detects and by how much it resembles the others.

    No label is read and no sample is dropped: use `data.subset(table["passed"])`. The limits are thromboSeq's,
    for platelets; look at the table before relying on them for another tissue or a targeted assay.

    Parameters
    ----------
    data : Dataset or DataFrame
        Raw counts, samples in rows.
    training : Dataset or DataFrame, optional
        The samples that fix the genes and the typical profile. Each sample of `data` is then judged on its own.
        By default it is set against the rest of `data`.
    min_count : float, default=30
        Only genes with this many reads in a tenth of the training samples count.
    min_genes : int, default=750
        The fewest of those genes that must have a read.
    min_correlation : float, default=0.5
        The least correlation of a sample's log-CPM with the gene-wise median.
    min_median_log_cpm : float, default=3
        The least median log-CPM, which is low where a few genes take most of the reads.

    Returns
    -------
    DataFrame
        A row for each sample: `depth`, `genes_detected`, `correlation`, `median_log_cpm`, `passed`, and the
        columns that it `failed` on.

    Examples
    --------
    >>> from omicsig.datasets import simulate_counts
    >>> counts = simulate_counts(n_subjects=20).X.copy()
    >>> counts.iloc[3, 500:] = 0
    >>> sample_quality(counts).query("not passed")["failed"].tolist()
    ['genes_detected, correlation, median_log_cpm']
    """
    table, counts = _read(data)
    cohort_table, cohort = (table, counts) if training is None else _read(training)
    cohort = cohort[cohort.any(axis=1)]
    if len(cohort) < 3:
        msg = "A typical profile needs three or more libraries with reads. For single samples, pass training=."
        raise ValueError(msg)
    genes = CountFilter(min_count=min_count).fit(cohort).support_
    cohort, counts = cohort[:, genes], to_matrix(columns_by_name(table, cohort_table.columns[genes]))

    depth, prior_share = counts.sum(axis=1), 2 / cohort.sum(axis=1).mean()
    logged = log_cpm(counts, np.maximum(depth, 1), prior_share)
    if training is None:
        typical = _median_of_others(logged)
    else:
        typical = np.median(log_cpm(cohort, np.maximum(cohort.sum(axis=1), 1), prior_share), axis=0, keepdims=True)
    quality = pd.DataFrame(
        {
            "depth": depth,
            "genes_detected": np.count_nonzero(counts, axis=1),
            "correlation": np.where(depth > 0, _row_correlation(logged, typical), np.nan),
            "median_log_cpm": np.median(logged, axis=1),
        },
        index=table.index,
    )
    reached = quality.iloc[:, 1:] >= [min_genes, min_correlation, min_median_log_cpm]
    failed = [", ".join(reached.columns[~row]) for row in reached.to_numpy()]
    return quality.assign(passed=reached.all(axis=1), failed=failed)


def _read(data: Dataset | pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    table = data.X if isinstance(data, Dataset) else pd.DataFrame(data)
    counts = to_matrix(table)
    require_finite(counts, table, "sample_quality")
    require_counts(counts, table, allow_empty=True)
    return table, counts


def _median_of_others(values: Floats) -> Floats:
    """For each cell, the median of its column without it: the middle moves up by one if the cell lies below."""
    ordered, n = np.sort(values, axis=0), len(values) - 1
    middles = [np.where(values <= ordered[k], ordered[k + 1], ordered[k]) for k in ((n - 1) // 2, n // 2)]
    return (middles[0] + middles[1]) / 2


def _row_correlation(a: Floats, b: Floats) -> Floats:
    a, b = a - a.mean(axis=1, keepdims=True), b - b.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
