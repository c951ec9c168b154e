"""Fitting a zero-sum model at a given penalty, or at one chosen by cross-validation, for any family."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.estimator import Model
from omicsig._core.inputs import require_log_scale
from omicsig._core.operations import Linear, Operation, Softmax
from omicsig._core.parallel import one_blas_thread
from omicsig._core.text import require_choice
from omicsig._core.warnings import warn
from omicsig.validation._splits import inner_splits
from omicsig.zerosum._path import ZeroSumPath, solve_path
from omicsig.zerosum._settings import (
    looks_logged,
    read_alphas,
    read_features,
    read_outcome,
    read_weights,
)
from omicsig.zerosum._solver import Problem, Standardize, Target
from omicsig.zerosum._tuning import cross_validate


@dataclass(eq=False, repr=False, kw_only=True)
class ZeroSumModel(Model):
    """The settings of the objective, and the fitted linear model."""

    l1_ratio: float = 1.0
    max_panel_size: int | None = None
    covariates: Sequence[Any] = ()
    penalty_factor: Any = None
    standardize: Standardize = False
    zero_sum: bool = True

    _family: ClassVar[str]

    @property
    def needs_feature_names(self) -> bool:  # type: ignore[override]
        return bool(len(self.covariates)) or isinstance(self.penalty_factor, Mapping | pd.Series)

    def _prepare(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> tuple[Problem, Target, Floats]:
        size, least = self.max_panel_size, 2 if self.zero_sum else 1
        if size is not None and not (isinstance(size, Integral) and size >= least):
            why = ": weights that sum to zero come at least in pairs" if self.zero_sum else ""
            msg = f"max_panel_size must be a whole number of {least} or more{why}; got {size!r}."
            raise ValueError(msg)
        values = self._read_training(X)
        outcome = read_outcome(y, len(values), self._family)
        weight = read_weights(self._weighted(sample_weight, outcome), outcome)
        features = read_features(
            values.shape[1], self.input_features_, self.covariates, self.penalty_factor, self.zero_sum
        )
        self._is_covariate: Mask = features.is_covariate
        self.log_scale_ = looks_logged(values, features) and not features.is_covariate.any()
        return Problem(values, outcome, features, self.l1_ratio, self.standardize), outcome, weight

    def _weighted(self, sample_weight: ArrayLike | None, outcome: Target) -> ArrayLike | None:
        return sample_weight

    def _small_enough(self, path: ZeroSumPath) -> tuple[Ints, Ints]:
        """The panel size at each alpha, and the places at which it is allowed."""
        sizes = path.panel_sizes(~self._is_covariate)
        allowed = np.flatnonzero(sizes <= (self.max_panel_size or np.inf))
        if not len(allowed):
            msg = f"No alpha gives a panel of at most {self.max_panel_size}; the smallest has {sizes.min()} features."
            raise ValueError(msg)
        return sizes, allowed

    def _keep(self, problem: Problem, weight: Floats, path: ZeroSumPath, index: int, why_empty: str) -> Self:
        self.alpha_, self.kkt_residual_ = float(path.alphas[index]), float(path.kkt_residual[index])
        self.coef_, self.intercept_ = path.coef_at(index), path.intercept[index]
        if self._family == "cox":  # hazards relative to the mean sample are comparable between folds
            self.intercept_ = -problem.mean_sample(weight) @ self.coef_
        if path.classes is not None:
            self.classes_, self.coef_, self.intercept_ = (
                path.classes,
                np.atleast_2d(self.coef_),
                np.atleast_1d(self.intercept_),
            )
        if not (np.atleast_2d(self.coef_).any(axis=0) & ~self._is_covariate).any():
            warn(f"The panel is empty: {why_empty}. The model still predicts, but from no marker.")
        return self

    def _linear(self) -> Linear:
        return Linear(np.atleast_2d(self.coef_).T, np.atleast_1d(self.intercept_))

    def prediction_operations(self) -> list[Operation]:
        return [self._linear(), *([Softmax()] if np.size(self.intercept_) > 1 else [])]

    def _read_new(self, X: Any, needed: Ints | None = None) -> Values:
        values = super()._read_new(X, needed)
        if self.log_scale_:
            require_log_scale(values, X.index if isinstance(X, pd.DataFrame) else range(len(values)))
        return values

    def _panel(self) -> pd.DataFrame:
        coef = np.atleast_2d(self.coef_)
        used = np.flatnonzero(coef.any(axis=0))
        weight = coef[0, used] if len(coef) == 1 else np.linalg.norm(coef[:, used], axis=0)
        columns = {"weight": weight}
        if len(coef) > 1:
            columns |= {f"weight_{label}": row[used] for label, row in zip(self.classes_, coef, strict=True)}
        if self._is_covariate.any():
            columns["covariate"] = self._is_covariate[used]
        order = np.argsort(-np.abs(weight), kind="stable")
        return pd.DataFrame({name: column[order] for name, column in columns.items()}, index=used[order])


@dataclass(eq=False, repr=False)
class GivenAlpha(ZeroSumModel):
    alpha: float | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to log intensities."""
        with one_blas_thread():
            problem, outcome, weight = self._prepare(X, y, sample_weight)
            largest = problem.alpha_max(weight)
            alpha = largest / 10 if self.alpha is None else read_alphas([self.alpha], None, problem, weight)[0]
            # Each solution starts the next. A limit on the panel needs fine steps, to come close to it.
            steps = 1 + int(np.ceil(max(np.log(largest / alpha), 0) * (5 if self.max_panel_size is None else 50)))
            alphas = np.geomspace(alpha, max(largest, alpha), steps)[::-1].copy()
            path = solve_path(problem, weight, alphas, outcome.classes, self.max_panel_size)
        return self._keep(
            problem, weight, path, self._small_enough(path)[1][-1], f"features enter only below alpha={largest:.3g}"
        )


@dataclass(eq=False, repr=False)
class TunedAlpha(ZeroSumModel):
    _: KW_ONLY
    alphas: Any = 100
    alpha_min_ratio: float | None = None
    cv: Any = 10
    rule: Literal["min", "1se"] = "min"
    n_jobs: int | None = None
    random_state: Any = None

    __metadata_request__fit: ClassVar = {"groups": True}

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Choose alpha on folds of whole subjects, named by `groups`, and fit the model to all samples."""
        require_choice("rule", self.rule, ("min", "1se"))
        with one_blas_thread():
            problem, outcome, weight = self._prepare(X, y, sample_weight)
            splits = inner_splits(outcome.as_given(), groups, self.cv, random_state=self.random_state)
            alphas = read_alphas(self.alphas, self.alpha_min_ratio, problem, weight)
            path = None
            if self.max_panel_size is not None:
                path = solve_path(problem, weight, alphas, outcome.classes, self.max_panel_size)
                alphas = alphas[: self._small_enough(path)[1][-1] + 1]
            curve = cross_validate(
                problem, outcome, weight, splits, alphas, self.n_jobs, all_alphas=np.ndim(self.alphas) > 0
            )
            self.alphas_, self.deviance_path_ = alphas[: len(curve.mean)], curve.by_fold
            tried = self.alphas_
            self.path_ = path._first(len(tried)) if path else solve_path(problem, weight, tried, outcome.classes)
        sizes, allowed = self._small_enough(self.path_)
        deviance, error = curve.mean, curve.standard_error
        self.cv_results_ = {"alpha": self.alphas_, "panel_size": sizes, "deviance": deviance, "standard_error": error}
        best = allowed[np.argmax(deviance[allowed] <= deviance[allowed].min() * (1 + 1e-12))]
        simplest = allowed[np.argmax(deviance[allowed] <= deviance[best] + error[best])]
        self.alpha_min_, self.alpha_1se_ = float(alphas[best]), float(alphas[simplest])
        why_empty = (
            "no panel beats it by a standard error, but rule='min' gives one"
            if sizes[best]
            else "no panel predicts the inner folds better"
        )
        return self._keep(problem, weight, self.path_, simplest if self.rule == "1se" else best, why_empty)
