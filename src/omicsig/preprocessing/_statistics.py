"""Counts, moments and quantiles of tables with gaps, many times faster than NumPy's own `nan` functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.blocks import row_blocks, tiles

Moments = tuple[Ints, Floats, Floats]
_SHORT = 512  # values, up to which sorting is as quick as partitioning


def _count(flags: Mask) -> Ints:
    return flags.view(np.uint8).sum(axis=0, dtype=np.uint16)  # wider sums take four times as long


def count_by_column(test: Callable[..., Mask], X: Floats, *others: Any) -> Ints:
    """`test(X, *others).sum(axis=0)`, for `others` that broadcast to the shape of `X`."""
    counts, spread = np.zeros(X.shape[1], dtype=np.int64), [np.broadcast_to(other, X.shape) for other in others]
    for tile in tiles(X):
        counts[tile[1]] += _count(test(X[tile], *(other[tile] for other in spread)))
    return counts


def extremes(X: Floats) -> Floats:
    """Each column's lowest and highest value, as two rows; NaN if it has none."""
    found = np.full((2, X.shape[1]), np.nan)
    for rows, columns in tiles(X):
        for best, pick in zip(found[:, columns], (np.fmin, np.fmax), strict=True):
            pick(best, pick.reduce(X[rows, columns], axis=0), out=best)
    return found


def moments(X: Floats) -> Moments:
    """Each column's count, mean and sum of squared deviations, without NaN; all 0 if it has no value."""
    # Measured from one of the column's own values, the squares keep their precision, and are 0 for a constant.
    origin = np.fmax.reduce(X, axis=0) if np.isnan(X[0]).any() else X[0]
    counts, sums, squares = np.full(X.shape[1], len(X)), np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for rows, columns in tiles(X):
        deviations = X[rows, columns] - origin[columns]
        if np.isnan(totals := np.ones(len(deviations)) @ deviations).any():
            counts[columns] -= _count(np.isnan(deviations))
            deviations = np.fmax(deviations, 0) + np.fmin(deviations, 0)  # twice as fast as np.where
            totals = np.ones(len(deviations)) @ deviations
        sums[columns] += totals
        squares[columns] += np.einsum("ij,ij->j", deviations, deviations)
    shifts = sums / np.maximum(counts, 1)
    return counts, np.where(counts > 0, origin + shifts, 0.0), np.maximum(squares - shifts * sums, 0)


def row_quantiles(X: Floats, share: float = 0.5) -> Floats:
    """A quantile of each row's values that are not NaN, by default the median. NaN if there are none."""
    result = np.empty(len(X))
    for rows, block in row_blocks(X):
        counts = block.shape[1] - np.isnan(block).sum(axis=1, dtype=np.int32)
        places = share * np.maximum(counts - 1, 0)
        ranks = places.astype(np.int64)
        low, high = _neighbours(block, ranks)
        low, part = np.where(counts > 0, low, np.nan), places - ranks
        result[rows] = (1 - part) * low + part * np.where(part > 0, high, low)
    return result


def _neighbours(block: Floats, ranks: Ints) -> tuple[Floats, Floats]:
    """Each row's value at its rank, counted from 0 with NaN last, and its next value if it has one."""
    width, rank = block.shape[1], ranks.max()
    if width <= _SHORT:
        ordered, rows = np.sort(block, axis=1), np.arange(len(block))
        return ordered[rows, ranks], ordered[rows, (ranks + 1) % width]
    # One partition serves all rows, if each is padded with as many lowest values as bring its rank to the same.
    padding = np.where(np.arange(rank - ranks.min() + 1) < rank - ranks[:, None], -np.inf, np.inf)
    padded = np.empty((len(block), width + padding.shape[1]))
    np.fmin(block, np.inf, out=padded[:, :width])
    padded[:, width:] = padding
    padded.partition(rank, axis=1)
    return padded[:, rank], padded[:, rank + 1 :].min(axis=1)


def sorted_quantiles(ordered: Floats, shares: Floats) -> Floats:
    """Quantiles of ascending values."""
    places = shares * (len(ordered) - 1)
    below = places.astype(np.int64)
    low, high = ordered[below], ordered[np.minimum(below + 1, len(ordered) - 1)]
    return low + (places - below) * (high - low)


def sorted_medians(ordered: Floats) -> Floats:
    """The medians of values that are sorted along the last axis."""
    n = ordered.shape[-1]
    return (ordered[..., (n - 1) // 2] + ordered[..., n // 2]) / 2
