"""Residuals of many features on one design, each from the rows in which it has a value."""

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.kernel import kernel, subkernel

DEPENDENT = 1e-9  # a column with less than this share of its sum of squares left adds nothing to the others


class Projection:
    """Least squares on the columns of `design`, which may depend on each other."""

    def __init__(self, design: Floats) -> None:
        self._design = np.array(design, order="C")
        self._gram = self._design.T @ self._design

    def residuals(self, Y: Floats) -> tuple[Floats, Ints]:
        """The residuals of each column, 0 where it is NaN, and their degrees of freedom."""
        missing = np.isnan(Y, order="C")
        gaps = missing.sum(axis=0) if missing.any() else np.zeros(Y.shape[1], dtype=np.int64)
        if gaps.any():
            Y = np.where(missing, 0, Y)
        coef, rank = np.ascontiguousarray(Y.T @ self._design), np.empty(Y.shape[1], dtype=np.int64)
        _solve(self._design, self._gram, missing, gaps, np.empty_like(self._gram), coef, rank)
        residuals = np.dot(self._design, coef.T)
        np.subtract(Y, residuals, out=residuals)
        if gaps.any():
            residuals *= ~missing
        return residuals, len(Y) - gaps - rank


@kernel
def _solve(design: Floats, gram: Floats, missing: Mask, gaps: Ints, factor: Floats, coef: Floats, rank: Ints) -> None:
    """Turn each row of `coef` from the right-hand side of the normal equations into their solution."""
    k = len(gram)
    for j in range(len(coef)):
        if j and not gaps[j] and not gaps[j - 1]:
            rank[j] = rank[j - 1]  # and the factor is the same
        else:
            for a in range(k):
                for b in range(a, k):
                    factor[a, b] = gram[a, b]
            for i in range(len(design) if gaps[j] else 0):
                if missing[i, j]:
                    _subtract_outer(factor, design[i], np.int64(0), 1.0)  # type: ignore[arg-type]
            rank[j] = _eliminate(factor, gram)
        for a in range(k):
            if factor[a, a]:
                step = coef[j, a] / factor[a, a]
                for b in range(a + 1, k):
                    coef[j, b] -= step * factor[a, b]
        for a in range(k - 1, -1, -1):
            rest = coef[j, a]
            for b in range(a + 1, k):
                rest -= factor[a, b] * coef[j, b]
            coef[j, a] = rest / factor[a, a] if factor[a, a] else 0.0


@subkernel
def _eliminate(factor: Floats, gram: Floats) -> int:
    """Gaussian elimination of the upper triangle. A dependent column gets a pivot of 0. Returns the rank."""
    rank = 0
    for a in range(len(gram)):
        if factor[a, a] > DEPENDENT * gram[a, a]:
            _subtract_outer(factor, factor[a], a + 1, 1 / factor[a, a])
            rank += 1
        else:
            factor[a, a] = 0.0
    return rank


@subkernel
def _subtract_outer(factor: Floats, row: Floats, start: int, weight: float) -> None:
    for a in range(start, len(row)):
        if row[a]:  # most batch indicators are 0
            for b in range(a, len(row)):
                factor[a, b] -= weight * row[a] * row[b]
