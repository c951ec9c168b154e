"""How well a fitted Cox model holds: proportional hazards, and concordance."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from omicsig._core.arrays import Floats, Ints
from omicsig.stats._concordance import distinct_times, pair_counts
from omicsig.survival._follow_up import FollowUp
from omicsig.survival._inference import by_subject, chi_square, robust_score
from omicsig.survival._kaplan_meier import survival_before
from omicsig.survival._likelihood import Likelihood
from omicsig.survival._risk_sets import RiskSets


def time_weights(rows: FollowUp, risk: RiskSets, time_scale: str) -> Floats:
    """Each event's time on the chosen scale, centred."""
    place = distinct_times(rows.duration)[1].astype(float)
    time = rankdata(place) / len(place) if time_scale == "rank" else 1 - survival_before(place, rows.event)
    at_events = time[risk.order[risk.events]]
    return (at_events - at_events.mean())[:, None, None]


def trend_statistics(
    fitted: Likelihood, weights: Floats, sets: list[Any], clusters: Ints | None
) -> tuple[list[float], list[float] | None]:
    """Score tests for adding term x time to the model, for each set of terms: plain, and by subject."""
    mixed = fitted.information(weights)[..., 0]
    explained = fitted.covariance()[..., 0] @ mixed
    variance = fitted.information(weights**2)[..., 0] - mixed @ explained
    residuals = fitted.residuals(weights)[..., 0] - fitted.residuals()[..., 0] @ explained
    score = residuals.sum(axis=0)
    plain = [chi_square(score[terms], variance[np.ix_(terms, terms)]) for terms in sets]
    if clusters is None:
        return plain, None
    totals = by_subject(residuals, clusters)
    return plain, [robust_score(totals[:, terms]) for terms in sets]


def concordance_with_error(rows: FollowUp, order: Ints, score: Floats) -> tuple[float, float]:
    """Harrell's C within strata, with its jackknife error over subjects. `score` is in `order`."""
    cuts: Any = [] if rows.strata is None else np.flatnonzero(np.diff(rows.strata[order])) + 1
    columns = np.split(np.array([rows.duration[order], rows.event[order], score]), cuts, axis=1)
    concordant, comparable = np.hstack([pair_counts(*stratum) for stratum in columns])
    if not comparable.any():
        return np.nan, np.nan
    estimate = concordant.sum() / comparable.sum()
    influence = 2 * np.bincount(rows.subject[order], concordant - estimate * comparable) / comparable.sum()
    return float(estimate), float(np.linalg.norm(influence))
