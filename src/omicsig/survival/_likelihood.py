"""The Cox partial likelihood and its maximum, for many models at once.

Every array has the models on its last axis: a design is rows x terms x models, in the order of the risk sets.
"""

from dataclasses import dataclass

import numpy as np

from omicsig._core.arrays import Floats, Mask
from omicsig.survival._risk_sets import RiskSets

_MAX_STEPS = 80
_CONVERGED = 1e-12  # the next step, in standard errors, squared
_FLAT = 1e-8  # the same, for a likelihood that creeps towards a limit at infinity
_NO_INFORMATION = 1e-10  # per event, for a standardised term


def standardised(values: Floats) -> tuple[Floats, Floats]:
    """Columns with mean 0 and variance 1, and the scale of each. A constant column stays constant."""
    centred = values - values.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values))
    scale[scale == 0] = 1
    centred /= scale
    return centred, scale


def invert(matrices: Floats, floor: float = 0.0) -> Floats:
    """Invert each positive definite matrix by sweeping; NaN for one with a pivot at or under `floor`."""
    result = matrices.copy()
    for j in range(len(result)):
        pivot = np.where(result[j, j] > floor, result[j, j], np.nan)
        row = result[j] / pivot
        result -= result[:, j, None] * row
        result[j], result[:, j], result[j, j] = row, row, -1 / pivot
    return -result


def _cross(left: Floats, right: Floats) -> Floats:
    if left.shape[2] == 1:
        return (left[..., 0].T @ right[..., 0])[..., None]
    return np.einsum("ipm,iqm->pqm", left, right)


class Likelihood:
    """The log-likelihood and its derivatives at `coef`. `weights` (events x 1 x 1) let a term vary in time."""

    def __init__(self, risk: RiskSets, design: Floats, coef: Floats | None = None) -> None:
        self.risk, self.design = risk, design
        self.coef = np.zeros(design.shape[1:]) if coef is None else coef
        self._hazard = np.exp(np.einsum("ipm,pm->im", design, self.coef))[:, None]
        self._weighted = self._hazard * design
        self._baseline = 1 / risk.over_rows(self._hazard)
        self._means = risk.over_rows(self._weighted) * self._baseline
        observed = design[risk.events].sum(axis=0)
        self.value = (observed * self.coef).sum(axis=0) + np.log(self._baseline[:, 0]).sum(axis=0)
        self.score = observed - self._means.sum(axis=0)

    def expected(self) -> Floats:
        """The number of events that the model expects of each row."""
        return (self._hazard * self.risk.over_events(self._baseline))[:, 0]

    def information(self, weights: Floats | None = None) -> Floats:
        baseline, means = self._baseline, self._means
        if weights is not None:
            baseline, means = baseline * weights, means * weights
        return _cross(self._weighted * self.risk.over_events(baseline), self.design) - _cross(means, self._means)

    def covariance(self) -> Floats:
        """The inverse of the information; NaN for a model with a constant or redundant term."""
        return invert(self.information(), _NO_INFORMATION * len(self.risk.events))

    @np.errstate(over="ignore", invalid="ignore")  # on the way to an infinite coefficient, whose error is NaN anyway
    def residuals(self, weights: Floats | float = 1.0) -> Floats:
        """Each row's part of the score."""
        risk, baseline = self.risk, self._baseline * weights
        residuals = self._hazard * risk.over_events(self._means * baseline)
        residuals -= self._weighted * risk.over_events(baseline)
        residuals[risk.events] += weights * (self.design[risk.events] - risk.tie_means(self._means))
        return residuals

    def informative_terms(self) -> Mask:
        """For one model: the terms that vary within the risk sets, beyond what those before them explain."""
        rest = self.information()[..., 0]
        kept = np.zeros(len(rest), dtype=bool)
        for j in range(len(rest)):
            kept[j] = rest[j, j] > _NO_INFORMATION * len(self.risk.events)
            if kept[j]:
                rest -= np.outer(rest[j], rest[j] / rest[j, j])
        return kept


@dataclass
class Maximum:
    """Fitted models. An `infinite` coefficient holds the last value tried, and its likelihood the limit."""

    coef: Floats
    value: Floats
    covariance: Floats
    infinite: Mask
    first_gain: Floats  # the score statistic at the start


def maximise(start: Likelihood) -> Maximum:
    """Newton's method with step halving. A model with a constant or redundant term comes out as NaN."""
    design = start.design
    coef, value, covariance = start.coef.copy(), start.value.copy(), start.covariance()
    step, gain = _newton_step(covariance, start.score)
    first_gain, length = gain.copy(), np.ones_like(gain)
    reach = np.abs(design).max(axis=0)
    active = np.flatnonzero(gain > _CONVERGED)
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        # A full step on a rare indicator can land where the likelihood is flat to rounding.
        room = (5 + (reach * np.abs(coef)).sum(axis=0)[active]) / (reach * np.abs(step)).sum(axis=0)[active]
        tried = coef[:, active] + length[active] * np.minimum(room, 1) * step[:, active]
        with np.errstate(all="ignore"):  # a step that overflows is halved like any other bad one
            trial = Likelihood(start.risk, design if len(active) == len(gain) else design.take(active, 2), tried)
            inverse = invert(trial.information())
            next_step, next_gain = _newton_step(inverse, trial.score)
            better = np.isfinite(trial.value + next_gain) & (trial.value >= value[active] * (1 + 1e-12) - 1e-12)
        creeping = (next_gain < _FLAT) & (next_gain > gain[active] / 100)
        moved = active[better]
        coef[:, moved], step[:, moved] = tried[:, better], next_step[:, better]
        value[moved], gain[moved] = trial.value[better], next_gain[better]
        covariance[..., moved] = inverse[..., better]
        length[active] = np.where(better, 1, length[active] / 2)
        active = active[~(better & (creeping | (next_gain <= _CONVERGED)))]
    infinite = (gain > _CONVERGED) & (reach * np.abs(step) > 0.01)
    coef += np.where(gain > _CONVERGED, 0, step)
    return Maximum(coef, np.where(np.isnan(gain), np.nan, value), covariance, infinite, first_gain)


def _newton_step(covariance: Floats, score: Floats) -> tuple[Floats, Floats]:
    step = (covariance * score).sum(axis=1)
    return step, (step * score).sum(axis=0)
