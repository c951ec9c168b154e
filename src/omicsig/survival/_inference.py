"""Tests, and how they take subjects into account."""

import numpy as np
from scipy.sparse import csc_array

from omicsig._core.arrays import Floats, Ints


def by_subject(values: Floats, subject: Ints) -> Floats:
    """Add up the rows of each subject. Subjects are independent, so these totals give a variance."""
    membership = csc_array((np.ones(len(subject)), subject, np.arange(len(subject) + 1)))
    return (membership @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def chi_square(estimate: Floats, covariance: Floats) -> float:
    """The quadratic form that tests `estimate` against zero; NaN if the covariance is singular."""
    spread = np.diag(covariance)
    if not len(spread) or not np.isfinite(covariance).all() or spread.min() <= 1e-12 * spread.max():
        return np.nan
    values, vectors = np.linalg.eigh(covariance / np.sqrt(np.outer(spread, spread)))
    return float(((estimate / np.sqrt(spread)) @ vectors) ** 2 @ (1 / values)) if values[0] > 1e-12 else np.nan


def robust_score(totals: Floats) -> float:
    """The score statistic whose variance comes from the subjects' totals (subjects x terms)."""
    return chi_square(totals.sum(axis=0), totals.T @ totals)
