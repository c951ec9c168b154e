"""The objective and its optimality conditions, written out plainly and sharing no code with the solver."""

import numpy as np
from scipy.special import expit, logsumexp, softmax


def loss_and_residual(family, y, eta, w):
    """`eta` is samples x classes, and `w` sums to 1. The residual is minus the gradient in eta."""
    if family == "multinomial":
        is_class = y[:, None] == np.unique(y)
        return w @ (logsumexp(eta, axis=1) - eta[is_class]), w[:, None] * (is_class - softmax(eta, axis=1))
    eta = eta[:, 0]
    if family == "gaussian":
        return w @ (y - eta) ** 2 / 2, (w * (y - eta))[:, None]
    if family == "binomial":
        return w @ (np.logaddexp(0, eta) - y * eta), (w * (y - expit(eta)))[:, None]
    time, event = y.T
    in_risk_set = np.where(time >= time[:, None], np.log(w) + eta, -np.inf)
    died = w * event
    return died @ (logsumexp(in_risk_set, axis=1) - eta), (died - died @ softmax(in_risk_set, axis=1))[:, None]


def objective_and_kkt(X, y, family, alpha, intercept, coef, l1_ratio=1.0, w=None, v=None, u=None):
    coef = np.atleast_2d(coef)
    w = np.full(len(X), 1 / len(X)) if w is None else w / w.sum()
    v = np.ones(X.shape[1]) if v is None else v
    u = np.ones(X.shape[1], bool) if u is None else u
    loss, residual = loss_and_residual(family, y, X @ coef.T + intercept, w)
    penalty = alpha * (v * (l1_ratio * np.abs(coef) + (1 - l1_ratio) * coef**2 / 2)).sum()
    worst = np.abs(residual.sum(axis=0)).max()
    for b, gradient in zip(coef, residual.T @ (X - X.mean(axis=0)), strict=True):
        # Each feature allows the constraint's multiplier an interval; at the optimum they all overlap.
        centre = gradient - alpha * v * ((1 - l1_ratio) * b + l1_ratio * np.sign(b))
        slack = alpha * v * l1_ratio * (b == 0)
        worst = max(worst, np.max((np.abs(centre) - slack)[~u], initial=0))
        if u.any():
            worst = max(worst, ((centre - slack)[u].max() - (centre + slack)[u].min()) / 2)
            assert abs(b[u].sum()) <= 1e-12 * max(np.abs(b).sum(), 1)
    return loss + penalty, worst / alpha
