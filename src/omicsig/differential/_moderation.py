"""Empirical Bayes moderation of variances (Smyth 2004)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, zeta

from omicsig._core.arrays import Floats


def variance_prior(variance: Floats, df: Floats, caution: float = 0.0) -> tuple[float, float]:
    """The scale and degrees of freedom of the variances' prior, from the moments of their logs.

    Variances that are NaN, or have no degrees of freedom, are left out. Few features may have alike variances
    by chance; `caution` over the number of features is added as a share to their spread, which weakens the prior.
    """
    known = np.isfinite(variance) & (df > 0)
    if known.sum() < 3:
        return 0.0, 0.0
    variance = np.maximum(variance[known], 1e-5 * (np.median(variance[known]) or 1.0))  # a zero has no log
    halves, which, counts = np.unique(df[known] / 2, return_inverse=True, return_counts=True)
    logs = np.log(variance) - (digamma(halves) - np.log(halves))[which]
    spread = logs.var(ddof=1) * (1 + caution / len(logs))
    excess = spread - np.average(zeta(2, halves), weights=counts)  # zeta(2, x) is the trigamma function
    if excess <= 1e-7:
        return float(variance.mean()), np.inf
    half = brentq(lambda x: zeta(2, x) - excess, 1e-4, 1e8, xtol=1e-14)
    return float(np.exp(logs.mean() + digamma(half) - np.log(half))), 2 * half


def moderate(variance: Floats, df: Floats, caution: float = 0.0) -> tuple[Floats, Floats]:
    """Shrink each variance towards the prior. Returns the new variances and their degrees of freedom."""
    prior, prior_df = variance_prior(variance, df, caution)
    with np.errstate(invalid="ignore"):
        share = df / (df + prior_df)
    shrunk = prior + share * (np.where(df > 0, variance, 0) - prior)
    return shrunk, np.minimum(df + prior_df, np.nansum(df))
