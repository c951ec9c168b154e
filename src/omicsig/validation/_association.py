"""Any kind of outcome as columns of numbers, and how strongly other columns go with them."""

from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats

_MOST_FEATURES = 2000


def cumulative_hazard(duration: Floats, event: Floats) -> Floats:
    """The Nelson-Aalen estimate at each sample's own time."""
    place = np.unique(duration, return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(place)[::-1])[::-1]
    return np.cumsum(np.bincount(place, event) / at_risk)[place]


def outcome_matrix(truth: Floats, headline: str) -> Floats:
    """An indicator for each class (one for two classes), the value, or events less those expected by that time."""
    if headline == "concordance":
        return (truth[:, 1] - cumulative_hazard(*truth.T))[:, None]
    if headline == "r":
        return truth[:, -1:]
    indicators = (truth[:, :1] == np.unique(truth[:, 0])).astype(float)
    return indicators[:, 1:] if indicators.shape[1] == 2 else indicators


def unit_columns(values: Floats) -> Floats:
    """Columns with mean 0 and length 1, so that their products are correlations. Gaps and constants give 0."""
    known = np.isfinite(values)
    result = np.where(known, values, 0.0)
    size = np.abs(mean := result.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * len(values) ** 0.5
    result -= mean
    result *= known
    length = np.sqrt(np.einsum("ij,ij->j", result, result))
    result /= np.where(length > 1e-12 * size, length, np.inf)
    return result


def logged_if_raw(values: Floats, judged_by: Floats | None = None) -> Floats:
    """Logs, if the values or the table that they come from look like counts or raw intensities."""
    table = values if judged_by is None else judged_by
    some = table[:: len(table) // 50 + 1, :: table.shape[1] // _MOST_FEATURES + 1]
    some = some[np.isfinite(some)]
    raw = len(some) and some.min() >= 0 and some.max() > 100 and some.mean() > 1.5 * np.median(some)
    return np.log2(np.maximum(values, 0) + 1) if raw else values


def most_variable(values: Floats) -> Floats:
    """The features that vary most in up to 200 of the samples, logged if they are raw."""
    some = logged_if_raw(values[:: len(values) // 200 + 1], values)
    spread = np.einsum("ij,ij->j", unit_columns(some), np.where(np.isfinite(some), some, 0))
    chosen = np.argsort(-spread, kind="stable")[: min(_MOST_FEATURES, np.count_nonzero(spread))]
    return logged_if_raw(values[:, np.sort(chosen)], values)


def correlation_scores(X: Floats, y: Any, headline: str) -> Floats:
    """Each feature's squared correlation with the outcome, as a score for `SelectKBest`."""
    truth = pd.factorize(y, sort=True)[0] if headline == "auc" or y.dtype.kind in "OU" else y
    outcome = outcome_matrix(np.asarray(truth, float).reshape(len(X), -1), headline)
    return ((unit_columns(outcome).T @ unit_columns(X)) ** 2).sum(axis=0)
