"""The whole path of solutions, from the empty model to a dense one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.inputs import require_finite, to_matrix
from omicsig._core.parallel import one_blas_thread
from omicsig._core.text import require_choice
from omicsig._core.warnings import warn
from omicsig.zerosum._settings import read_alphas, read_features, read_outcome, read_weights
from omicsig.zerosum._solver import Problem, Standardize, Weights

_ACCURATE = 1e-8


@dataclass(frozen=True, eq=False)
class ZeroSumPath:
    """The solution at each alpha.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
    coef : ndarray of shape (n_alphas, n_features), or (n_alphas, n_classes, n_features) if multinomial
    intercept : ndarray of shape (n_alphas,), or (n_alphas, n_classes) if multinomial
    kkt_residual : ndarray of shape (n_alphas,)
        A bound on how far each solution is from its optimality conditions, relative to alpha.
    classes : ndarray or None
        The sorted labels. Binomial coefficients are for the second.
    """

    alphas: Floats
    intercept: Floats
    kkt_residual: Floats
    classes: Values | None
    _weights: Weights

    @cached_property
    def coef(self) -> Floats:
        return np.array([self.coef_at(index) for index in range(len(self.alphas))])

    def coef_at(self, index: int) -> Floats:
        """`coef[index]`, without filling in the rest."""
        step, klass, feature, value, width = self._weights
        here, coef = step == range(len(self.alphas))[index], np.zeros((self.intercept[0].size, width))
        coef[klass[here], feature[here]] = value[here]
        return coef.reshape(*self.intercept.shape[1:], width)

    def _first(self, count: int) -> "ZeroSumPath":
        *columns, width = self._weights
        weights = Weights._make([*(column[self._weights.step < count] for column in columns), width])
        ends = self.alphas[:count], self.intercept[:count], self.kkt_residual[:count]
        return ZeroSumPath(*ends, self.classes, weights)

    def panel_sizes(self, counted: Mask | None = None) -> Ints:
        """How many features, of those `counted`, have a weight at each alpha."""
        step, _, feature, _, width = self._weights
        if self.intercept.ndim > 1:  # a feature counts once for all classes
            step, feature = np.divmod(np.unique(step * width + feature), width)
        return np.bincount(step if counted is None else step[counted[feature]], minlength=len(self.alphas))


def solve_path(
    problem: Problem, weight: Floats, alphas: Floats, classes: Values | None, panel_size: int | None = None
) -> ZeroSumPath:
    """The solutions at `alphas`, or at those before the panel grows far past `panel_size`."""
    solution = problem.solve(weight, alphas, panel_size)
    if not (worst := solution.kkt_residual.max()) <= _ACCURATE:
        warn(
            f"The zero-sum solver reached a KKT residual of {worst:.1g}, not {_ACCURATE:g}. Rounding limits it where "
            "features differ in scale by many orders of magnitude, or alpha is tiny."
        )
    intercept = solution.intercept if solution.intercept.shape[1] > 1 else solution.intercept[:, 0]
    return ZeroSumPath(alphas[: len(intercept)], intercept, solution.kkt_residual, classes, solution.weights)


def zero_sum_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    family: Literal["gaussian", "binomial", "multinomial", "cox"] = "gaussian",
    l1_ratio: float = 1.0,
    alphas: int | ArrayLike | None = 100,
    alpha_min_ratio: float | None = None,
    sample_weight: ArrayLike | None = None,
    covariates: Sequence[Any] = (),
    penalty_factor: ArrayLike | Mapping[Any, float] | None = None,
    standardize: Standardize = False,
    zero_sum: bool = True,
) -> ZeroSumPath:
    """Solve the zero-sum elastic net for a series of alphas.

    With the linear predictor `eta = intercept + X @ b`, each solution minimises

        loss(eta) + alpha * sum(v * (l1_ratio * |b| + (1 - l1_ratio) * b**2 / 2))   subject to   sum(b) = 0

    The loss is the weighted mean of half the squared error, or of the negative log (partial) likelihood.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Log intensities. They need no normalisation.
    y : array-like
        Numbers; labels; or, for "cox", the two columns `duration` and `event`. Ties are Breslow's.
    family : {"gaussian", "binomial", "multinomial", "cox"}, default="gaussian"
        The multinomial has a constraint for each class.
    l1_ratio : float, default=1.0
        Above 0 and at most 1. Lower values keep correlated features together, in larger panels. glmnet's alpha.
    alphas : int or array-like, default=100
        The penalties (glmnet's lambda), which are sorted from the largest; or how many to space evenly on the
        log scale, down from the smallest that gives an empty model.
    alpha_min_ratio : float, optional
        Where that series ends, as a share of its start: 0.01 with more features than samples, else 0.0001.
    sample_weight : array-like of shape (n_samples,), optional
    covariates : list, optional
        Columns of `X`, by name or position, that stay outside the constraint and the penalty, such as age.
    penalty_factor : array-like of shape (n_features,), or dict by feature name, optional
        The factors `v`, used as given; 1 by default. A feature with 0 is always in the model.
    standardize : bool or "raw", default=False
        Penalise each weight in units of its feature's standard deviation. True measures that after removing each
        sample's mean, so that loading still changes nothing; "raw" does not, and loses that property.
    zero_sum : bool, default=True
        False gives the ordinary elastic net.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(10, 1, (30, 8))
    >>> path = zero_sum_path(X, X[:, 0] - X[:, 1], alphas=[0.1, 0.001])
    >>> path.coef[:, :3].round(2).tolist()
    [[0.86, -0.86, 0.0], [1.0, -1.0, 0.0]]
    """
    require_choice("family", family, ("gaussian", "binomial", "multinomial", "cox"))
    values = to_matrix(X)
    require_finite(values, X, "zero_sum_path")
    outcome = read_outcome(y, len(values), family)
    weight = read_weights(sample_weight, outcome)
    names = X.columns if isinstance(X, pd.DataFrame) else None
    features = read_features(values.shape[1], names, covariates, penalty_factor, zero_sum)
    with one_blas_thread():
        problem = Problem(values, outcome, features, l1_ratio, standardize)
        return solve_path(problem, weight, read_alphas(alphas, alpha_min_ratio, problem, weight), outcome.classes)
