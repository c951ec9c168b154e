"""Two-sided p-values of Wilcoxon's tests: exact for small samples without ties, else from the normal curve."""

import numpy as np
from scipy.special import ndtr

from omicsig._core.arrays import Floats
from omicsig.differential._ranks import RankSums, feature_ranks

_EXACT_CLASS = 8  # the largest size of the smaller class, and of the number of pairs, with an exact p-value
_EXACT_PAIRS = 50


def rank_sum_test(ranks: RankSums) -> tuple[Floats, Floats]:
    """z, which is positive where the second class is higher, and p with the correction for continuity."""
    excess, (small, large) = ranks.excess[1], np.sort(ranks.counts, axis=0).astype(np.int64)
    n = small + large
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(ranks.variance * small * large / n)
        z = excess / error
        p_value = np.where(small > 0, 2 * ndtr((0.5 - np.abs(excess)) / error), np.nan)
    exact = (small > 0) & (small <= _EXACT_CLASS) & (ranks.variance == n * (n + 1) / 12)
    for m, k in set(zip(small[exact].tolist(), large[exact].tolist(), strict=True)):
        these = exact & (small == m) & (large == k)
        p_value[these] = 2 * _rank_sum_cdf(m, k)[(m * k / 2 - np.abs(excess[these])).astype(int)]
    return z, np.minimum(p_value, 1)


def _rank_sum_cdf(m: int, k: int) -> Floats:
    """Of Mann and Whitney's U, whose generating function is the product of (1 - q^(k + i)) / (1 - q^i)."""
    chance = np.zeros(m * k // 2 + 1)
    chance[0] = 1
    for i in range(1, m + 1):
        chance[k + i :] -= chance[: -(k + i)].copy()
        for start in range(i):
            chance[start::i] = chance[start::i].cumsum()
        chance *= i / (k + i)
    return chance.cumsum()


def signed_rank_test(differences: Floats) -> tuple[Floats, Floats]:
    """z and p for each column against 0. Zeros and NaN are left out."""
    ranks = feature_ranks(np.where(differences == 0, np.nan, np.abs(differences)))
    n, squares = np.count_nonzero(ranks, axis=1), np.vecdot(ranks, ranks)
    signed = np.vecdot(ranks, np.sign(np.nan_to_num(differences.T)))
    with np.errstate(invalid="ignore"):
        z = signed / np.sqrt(squares)
    p_value = 2 * ndtr(-np.abs(z))
    untied = squares == n * (n + 1) * (2 * n + 1) / 6
    smaller_sum, chance = ((n * (n + 1) / 2 - np.abs(signed)) / 2).astype(int), np.ones(1)
    for size in range(1, min(n.max(), _EXACT_PAIRS) + 1):
        chance = (np.pad(chance, (0, size)) + np.pad(chance, (size, 0))) / 2
        these = untied & (n == size)
        p_value[these] = 2 * chance.cumsum()[smaller_sum[these]]
    return z, np.minimum(p_value, 1)
