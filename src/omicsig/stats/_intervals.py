"""Estimates with their intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri


@dataclass(frozen=True)
class Estimate:
    """A figure, the ends of its confidence interval, and its variance."""

    estimate: float
    low: float
    high: float
    variance: float


@dataclass(frozen=True)
class Difference(Estimate):
    """A difference with its test. `df` is infinite if the statistic is a z."""

    statistic: float
    p_value: float
    df: float


def z_value(level: float) -> float:
    if not 0 < level < 1:
        msg = f"level is a share between 0 and 1, such as 0.95; got {level!r}."
        raise ValueError(msg)
    return float(ndtri((1 + level) / 2))


def wilson_interval(share: float, n: float, level: float = 0.95) -> tuple[float, float]:
    """Wilson's score interval for a share that was seen among `n` independent subjects.

    Examples
    --------
    >>> np.round(wilson_interval(0.9, 20), 3).tolist()
    [0.699, 0.972]
    """
    if not n > 0:
        return np.nan, np.nan
    pull = z_value(level) ** 2 / n
    centre, half = share + pull / 2, np.sqrt(pull * (max(share * (1 - share), 0.0) + pull / 4))
    return float(np.clip((centre - half) / (1 + pull), 0, share)), float(
        np.clip((centre + half) / (1 + pull), share, 1)
    )


def logit_interval(share: float, variance: float, level: float = 0.95) -> tuple[float, float]:
    """The normal interval on the logit scale, for a share strictly between 0 and 1."""
    half = z_value(level) * np.sqrt(variance) / (share * (1 - share))
    return float(expit(logit(share) - half)), float(expit(logit(share) + half))
