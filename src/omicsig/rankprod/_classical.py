"""The classical p-values, which take each feature's ranks in k comparisons as uniform and independent."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import gammaincc, ndtr

from omicsig._core.arrays import Floats

_LARGEST_EXACT = 100  # comparisons; the work grows with their square, and the curve is smooth by then


def product_p_value(mean_rank: Floats, k: int, n_features: int) -> Floats:
    """The chance of a geometric mean rank this small: the geometric mean of two bounds, as in RankProd."""
    log_product = k * np.log(mean_rank)
    if k > _LARGEST_EXACT:  # a gamma curve with the first three moments of the sum of log ranks
        logs = np.log(np.arange(1, n_features + 1))
        skew = max(-np.mean((logs - logs.mean()) ** 3), 1e-6)
        shape, scale = 4 * k * logs.var() ** 3 / skew**2, skew / (2 * logs.var())
        return gammaincc(shape, np.maximum(0, shape + (k * logs.mean() - log_product) / scale))
    lower, upper = product_bounds(log_product, k, n_features)
    return np.sqrt(lower) * np.sqrt(upper)


def product_bounds(log_product: Floats, k: int, n_features: int) -> tuple[Floats, Floats]:
    """Bounds on the chance that k ranks multiply to at most this (Heskes, Eisinga and Breitling 2014)."""
    grid = np.linspace(0, np.log(n_features), 2 * int(np.clip(2**19 // k**2, 128, 1024)) + 1)
    row = np.minimum(log_product // grid[-1], k - 1)
    bounds = np.empty((2, *log_product.shape))
    for bound, is_upper in zip(bounds, (False, True), strict=True):
        fine, coarse = (_log_bound(points, k, is_upper=is_upper) for points in (grid, grid[::2]))
        logs = (4 * fine[:, ::2] - coarse) / 3  # Richardson's extrapolation
        for j in np.unique(row):
            bound[row == j] = CubicSpline(j * grid[-1] + grid[::2], logs[int(j)])(log_product[row == j])
    lower, upper = np.exp(np.minimum(bounds, 0))
    return lower, upper


def _log_bound(grid: Floats, k: int, *, is_upper: bool) -> Floats:
    """The bound at log products `grid`, and a further factor of the number of features in each next row.

    The recursion is integrated with positive terms only, so that small chances keep their digits.
    """
    growth, step = np.exp(grid), grid[1]
    far = (1 - (1 + step) * np.exp(-step)) / step  # with `near`, integrates exp(-u) times a straight line exactly
    near = -np.expm1(-step) - far
    chance = np.ones((1, len(grid)))
    for _ in range(k):
        pieces = (near * chance[:, :-1] + far * chance[:, 1:]) / growth[:-1]
        total = np.zeros_like(chance)
        total[:, 1:] = pieces.cumsum(axis=1)
        total[1:, :-1] += growth[-1] * pieces[:-1, ::-1].cumsum(axis=1)[:, ::-1]
        extra = chance if is_upper else np.vstack([np.full(len(grid), chance[0, 0]), chance[:-1]])
        chance = np.vstack([(growth * total + extra) / growth[-1], np.ones(len(grid))])
    return np.log(np.maximum(chance[:-1], np.finfo(float).tiny))


def sum_p_value(mean_rank: Floats, k: int, n_features: int) -> Floats:
    """The chance of an arithmetic mean rank this small."""
    above_least = k * (mean_rank - 1)
    if k > _LARGEST_EXACT:
        return ndtr((above_least + 0.5 - k * (n_features - 1) / 2) / np.sqrt(k * (n_features**2 - 1) / 12))
    chance = np.ones(1)
    for _ in range(k):  # the upper half is mirrored from the lower, whose differences lose no digits
        total = np.pad(chance, (0, n_features - 1)).cumsum()
        total[n_features:] -= total[:-n_features].copy()
        half = len(total) // 2
        total[len(total) - half :] = total[:half][::-1]
        chance = total / n_features
    return np.minimum(np.interp(above_least, np.arange(len(chance)), chance.cumsum()), 1)
