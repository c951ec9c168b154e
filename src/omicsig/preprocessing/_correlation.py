"""Dropping features that repeat others."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats, Mask, Values
from omicsig._core.estimator import Selector
from omicsig._core.text import require_choice

_BLOCK = 256  # rows of the correlation matrix that are held at once


class CorrelationFilter(Selector):
    """Drop features until no two correlate above a limit in the training samples, in either direction.

    Memory grows with the number of features, and time with its square.

    Parameters
    ----------
    max_correlation : float, default=0.9
        The largest absolute Pearson correlation to allow.
    method : {"all_pairs", "sequential"}, default="all_pairs"
        `"all_pairs"` drops, from every pair over the limit, the feature with the larger mean absolute
        correlation. `"sequential"` is slower and drops fewer: it settles one pair at a time, and passes over
        pairs that have already lost a feature. They are the fast and the exact rule of caret's `findCorrelation`.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        Whether each feature is kept. A constant one correlates with nothing, and stays.

    Examples
    --------
    >>> X = [[1, 1.0, 4], [2, 2.1, 1], [3, 2.9, 3], [4, 4.0, 2]]
    >>> CorrelationFilter().fit(X).get_support().tolist()
    [True, False, True]
    """

    def __init__(
        self, max_correlation: float = 0.9, *, method: Literal["all_pairs", "sequential"] = "all_pairs"
    ) -> None:
        self.max_correlation = max_correlation
        self.method = method

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Choose the features."""
        require_choice("method", self.method, ("all_pairs", "sequential"))
        if not 0 <= self.max_correlation <= 1:
            msg = f"max_correlation must lie from 0 to 1, got {self.max_correlation}."
            raise ValueError(msg)
        units = unit_features(self._read_training(X))
        totals = _total_correlation(units)
        order = np.argsort(-totals.round(9), kind="stable")  # of two copies, the earlier one goes
        self.support_ = np.empty(len(units), dtype=bool)
        if self.method == "all_pairs":
            self.support_[order[::-1]] = closest_earlier(units[order[::-1]]) <= self.max_correlation
        else:
            self.support_[order] = _settle_in_turn(units[order], totals[order], self.max_correlation)
        return self


def unit_features(X: Floats) -> Floats:
    """A row for each feature, centred and of length one, so that products are correlations. Constants are zero."""
    centred = np.ascontiguousarray((X - X.mean(axis=0)).T)
    lengths = np.where(np.ptp(X, axis=0) > 0, np.linalg.norm(centred, axis=1), np.inf)
    return centred / lengths[:, None]


def closest_earlier(units: Values) -> Values:
    """Each row's largest absolute correlation with a row before it."""
    closest = np.empty(len(units), dtype=units.dtype)
    earlier = np.tri(_BLOCK, k=-1, dtype=units.dtype)
    for start in range(0, len(units), _BLOCK):
        rows = units[start : start + _BLOCK]
        r = rows @ units[: start + len(rows)].T
        r[:, start:] *= earlier[: len(rows), : len(rows)]
        closest[start : start + _BLOCK] = np.maximum(r.max(axis=1), -r.min(axis=1))
    return np.minimum(closest, 1)


def _total_correlation(units: Floats) -> Floats:
    """Each row's sum of absolute correlations with the others."""
    totals = -np.einsum("ij,ij->i", units, units)
    for start in range(0, len(units), _BLOCK):
        r = units[start : start + _BLOCK] @ units[: start + _BLOCK].T
        totals[start : start + _BLOCK] += np.abs(r, out=r).sum(axis=1)
        totals[:start] += r[:, :start].sum(axis=0)
    return totals


def _settle_in_turn(units: Floats, totals: Floats, limit: float) -> Mask:
    """Of each pair in turn, drop the first if its mean correlation is above that of the rest, else the second."""
    kept = np.ones(len(units), dtype=bool)
    for first in range(len(units)):
        if not kept[first]:
            continue
        r = np.minimum(np.abs(units[first + 1 :] @ units[first]), 1)
        for second in first + 1 + np.flatnonzero((r > limit) & kept[first + 1 :]):
            rest = (totals[kept].sum() - totals[second]) / (kept.sum() - 1)
            dropped = first if totals[first] > rest else second
            kept[dropped] = False
            totals = totals - np.abs(units @ units[dropped])
            if dropped == first:
                break
    return kept
