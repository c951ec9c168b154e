"""Intervals and tests, and how they take subjects into account."""

import numpy as np
from scipy.sparse import csc_array
from scipy.special import ndtri

from omicsig._core.arrays import Floats, Ints


def normal_quantile(confidence: float) -> float:
    if not 0 < confidence < 1:
        msg = f"confidence is a share between 0 and 1, got {confidence}. For 95%, pass 0.95."
        raise ValueError(msg)
    return float(ndtri((1 + confidence) / 2))


def by_subject(values: Floats, subject: Ints) -> Floats:
    """Add up the rows of each subject. Subjects are independent, so these totals give a variance."""
    membership = csc_array((np.ones(len(subject)), subject, np.arange(len(subject) + 1)))
    return (membership @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def chi_square(estimate: Floats, covariance: Floats) -> float:
    """The quadratic form that tests `estimate` against zero; NaN if the covariance is singular."""
    if not np.isfinite(covariance).all() or np.linalg.matrix_rank(covariance, hermitian=True) < len(estimate):
        return np.nan
    return float(estimate @ np.linalg.solve(covariance, estimate))


def robust_score(totals: Floats) -> float:
    """The score statistic whose variance comes from the subjects' totals (subjects x terms)."""
    return chi_square(totals.sum(axis=0), totals.T @ totals)
