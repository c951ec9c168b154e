"""Ranks, and what follows from them."""

import numpy as np
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats


def share_below(values: Floats, reference: Floats, weights: Floats | None = None) -> Floats:
    """For each value, the (weighted) share of `reference` below it. Ties count half."""
    order = np.argsort(reference)
    ordered = reference[order]
    below, up_to = np.searchsorted(ordered, values, "left"), np.searchsorted(ordered, values, "right")
    if weights is None:
        return (below + up_to) / (2 * len(ordered))
    total = np.append(0.0, np.cumsum(weights[order]))
    return (total[below] + total[up_to]) / (2 * total[-1])


def q_values(p_values: ArrayLike) -> Floats:
    """Benjamini-Hochberg adjusted p-values. A NaN stays NaN, and does not count as a test.

    Examples
    --------
    >>> q_values([0.01, 0.04, np.nan, 0.03]).tolist()
    [0.03, 0.04, nan, 0.04]
    """
    p = np.asarray(p_values, dtype=float)
    tested = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    scaled = p[tested] * len(tested) / np.arange(1, len(tested) + 1)
    q = np.full(len(p), np.nan)
    q[tested] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q
