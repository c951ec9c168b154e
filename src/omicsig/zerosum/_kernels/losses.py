"""Value, gradient and curvature of each family's loss, as functions of the linear predictor."""

from typing import NamedTuple

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.kernel import kernel, subkernel

GAUSSIAN, BINOMIAL, MULTINOMIAL, COX = range(4)
_TINY = 1e-300


class Outcome(NamedTuple):
    """What is predicted. A fold is the same outcome with other weights, zero for the held-out samples."""

    family: int
    y: Floats  # classes x samples; Cox: the event indicator
    weight: Floats
    order: Ints  # Cox: samples from the latest time to the earliest, so that risk sets are prefixes
    ends_tie: Mask  # Cox: whether this place in `order` is the last with its time


class Fit(NamedTuple):
    """The current model, per class and sample."""

    eta: Floats
    fitted: Floats  # probabilities; Cox: weighted relative risks
    residual: Floats  # minus the derivative of the loss in eta
    hazard: Floats  # Cox: cumulative baseline hazard at each sample's time
    rescale: Floats  # Cox: risks are relative to the highest so far in `order`; this takes earlier ones to that scale


@subkernel
def _highest_class(eta: Floats, i: int) -> float:
    highest = eta[0, i]
    for k in range(1, len(eta)):
        highest = max(highest, eta[k, i])
    return highest


@subkernel
def loss(outcome: Outcome, eta: Floats) -> float:
    """The weighted sum of the samples' losses."""
    y, weight, total = outcome.y, outcome.weight, 0.0
    if outcome.family == COX:
        highest, at_risk, events, events_eta = -np.inf, 0.0, 0.0, 0.0
        for place, i in enumerate(outcome.order):
            if weight[i] > 0:
                if eta[0, i] > highest:
                    at_risk, highest = at_risk * np.exp(highest - eta[0, i]), eta[0, i]
                at_risk += weight[i] * np.exp(eta[0, i] - highest)
                events += weight[i] * y[0, i]
                events_eta += weight[i] * y[0, i] * eta[0, i]
            if outcome.ends_tie[place] and events > 0:
                total += events * (np.log(at_risk) + highest) - events_eta
                events = events_eta = 0.0
        return total
    for i in range(len(weight)):
        if weight[i] == 0:
            continue
        if outcome.family == GAUSSIAN:
            total += weight[i] * (y[0, i] - eta[0, i]) ** 2 / 2
        elif outcome.family == BINOMIAL:
            softplus = max(eta[0, i], 0.0) + np.log1p(np.exp(-abs(eta[0, i])))
            total += weight[i] * (softplus - y[0, i] * eta[0, i])
        else:
            highest, odds = _highest_class(eta, i), 0.0
            for k in range(len(eta)):
                odds += np.exp(eta[k, i] - highest)
                total -= weight[i] * y[k, i] * (eta[k, i] - highest)
            total += weight[i] * np.log(odds)
    return total


@kernel
def fill_losses(outcome: Outcome, etas: Floats, losses: Floats) -> None:
    for step in range(len(losses)):
        losses[step] = loss(outcome, etas[step])


@subkernel
def _update_cox(outcome: Outcome, fit: Fit) -> None:
    y, weight, eta, risk = outcome.y[0], outcome.weight, fit.eta[0], fit.fitted[0]
    highest, at_risk, events = -np.inf, _TINY, 0.0
    for place, i in enumerate(outcome.order):
        risk[i], fit.rescale[i] = weight[i], 1.0
        if weight[i] > 0 and eta[i] > highest:
            fit.rescale[i], highest = np.exp(highest - eta[i]), eta[i]
        elif weight[i] > 0:
            risk[i] *= np.exp(eta[i] - highest)
        at_risk = at_risk * fit.rescale[i] + risk[i]
        events += weight[i] * y[i]
        fit.hazard[i] = 0.0
        if outcome.ends_tie[place]:
            fit.hazard[i] = events / at_risk
            events = 0.0
    cumulative = 0.0
    for place in range(len(weight) - 1, -1, -1):
        i = outcome.order[place]
        cumulative += fit.hazard[i]
        fit.hazard[i] = cumulative
        fit.residual[0, i] = weight[i] * y[i] - risk[i] * cumulative
        cumulative *= fit.rescale[i]


@subkernel
def update_residuals(outcome: Outcome, fit: Fit) -> None:
    """Bring the rest of `fit` in line with `fit.eta`."""
    if outcome.family == COX:
        _update_cox(outcome, fit)
        return
    eta, fitted = fit.eta, fit.fitted
    n_classes, n = eta.shape
    if outcome.family == GAUSSIAN:
        fitted = eta
    elif outcome.family == BINOMIAL:
        for i in range(n):
            fitted[0, i] = 1 / (1 + np.exp(-eta[0, i]))
    else:
        for i in range(n):
            highest, odds = _highest_class(eta, i), 0.0
            for k in range(n_classes):
                fitted[k, i] = np.exp(eta[k, i] - highest)
                odds += fitted[k, i]
            for k in range(n_classes):
                fitted[k, i] /= odds
    for k in range(n_classes):
        for i in range(n):
            fit.residual[k, i] = outcome.weight[i] * (outcome.y[k, i] - fitted[k, i])


@subkernel
def update_root(outcome: Outcome, fit: Fit, root: Floats) -> None:
    """Store a square root of the loss's Hessian in eta, for `whiten`.

    The multinomial and Cox Hessians are variances, over classes or over a risk set. Welford's recurrence
    writes a variance as a sum of squared distances to a running mean, which is the square root.
    """
    weight, fitted = outcome.weight, fit.fitted
    n_classes, n = fitted.shape
    if outcome.family == COX:
        before = _TINY
        for i in outcome.order:
            before *= fit.rescale[i]
            after = before + fitted[0, i]
            root[0, 0, i] = np.sqrt(fitted[0, i] * (before / after) * fit.hazard[i])
            root[0, 1, i] = fitted[0, i] / after
            before = after
    elif outcome.family == MULTINOMIAL:
        for i in range(n):
            before = fitted[0, i] + 1e-12
            for c in range(1, n_classes):
                share = fitted[c, i] + 1e-12
                scale = np.sqrt(weight[i] * share * before / (before + share))
                for k in range(n_classes):
                    root[k, c - 1, i] = -scale * (fitted[k, i] + 1e-12) / before if k < c else 0.0
                root[c, c - 1, i] = scale
                before += share
    else:
        for i in range(n):
            variance = 1.0 if outcome.family == GAUSSIAN else fitted[0, i] * (1 - fitted[0, i]) + 1e-12
            root[0, 0, i] = np.sqrt(weight[i] * variance)


@subkernel
def whiten(outcome: Outcome, root: Floats, x: Floats, k: int, z: Floats) -> None:
    """Map feature `x` of class `k` to `z`, such that dot products of the z's are entries of the Hessian."""
    n = len(x)
    if outcome.family == COX:
        mean = 0.0
        for i in outcome.order:
            z[i] = root[0, 0, i] * (x[i] - mean)
            mean += root[0, 1, i] * (x[i] - mean)
        return
    for c in range(root.shape[1]):
        part, scale = z[c * n :], root[k, c]
        for i in range(n):
            part[i] = scale[i] * x[i]
