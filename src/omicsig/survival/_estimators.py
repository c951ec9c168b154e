"""The Cox model and the Cox screen as scikit-learn estimators."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.censored import read_survival
from omicsig._core.operations import Linear, Operation
from omicsig._core.subjects import encode_groups
from omicsig._core.text import counted, listed
from omicsig._core.warnings import warn
from omicsig.differential._selection import SignificanceSelector
from omicsig.differential._statistics import Findings
from omicsig.stats._concordance import distinct_times
from omicsig.stats._survival_model import SurvivalModel
from omicsig.survival._cox import warn_separation
from omicsig.survival._follow_up import FollowUp, as_list
from omicsig.survival._likelihood import Fit, RiskSets, Ties, standardised
from omicsig.survival._screen import screen_columns
from omicsig.validation._covariates import read_covariate


class CoxPH(SurvivalModel):
    """The unpenalised Cox model, for a few features: clinical ones, or those that a selector has kept.

    A constant feature gets no weight. Nor does one that is collinear with those before it, with a warning.

    Parameters
    ----------
    ties : {"efron", "breslow"}, default="efron"
        How events at the same time are handled.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        Log hazard ratios per unit.
    intercept_ : float
        Makes the mean score of the training samples zero, so that scores from different folds compare.
    panel_ : DataFrame
        The features in use, with `coef_` as their `weight`.

    Examples
    --------
    >>> y = pd.DataFrame({"duration": [1, 2, 3, 4, 5, 6], "event": 1})
    >>> CoxPH().fit([[5], [3], [4], [1], [2], [0]], y).predict([[5], [0]]).round(1).tolist()
    [2.6, -2.6]
    """

    def __init__(self, *, ties: Ties = "efron") -> None:
        self.ties = ties

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Maximise the partial likelihood of `y`, which has the columns `duration` and `event`."""
        values = self._read_training(X)
        duration, event = read_survival(y, len(values))
        risk = RiskSets(distinct_times(duration)[1], event, ties=self.ties)
        used = (values != values[0]).any(axis=0).nonzero()[0]
        if len(used) > len(risk.events):
            msg = (
                f"CoxPH cannot fit {counted(len(used), 'feature')} to {counted(len(risk.events), 'event')}. "
                "Put a CoxSelector before it in a Pipeline, or use ZeroSumCoxCV."
            )
            raise ValueError(msg)
        design, scale = standardised(values.T[used].take(risk.order, axis=1))
        fit = Fit(risk, design)
        if not fit.kept.all():
            idle = self._input_names()[used[~fit.kept]]
            warn(f"No weight goes to {listed(idle)}: collinear with other features at the events.")
        if fit.infinite.any():
            warn_separation(self._input_names()[used[fit.infinite]], "A large weight stands in for it.")
        self.coef_ = np.zeros(values.shape[1])
        self.coef_[used] = fit.coef / scale
        self.intercept_ = -float(values.mean(axis=0) @ self.coef_)
        return self

    def prediction_operations(self) -> list[Operation]:
        return [Linear(self.coef_[:, None], np.array([self.intercept_]))]

    def _panel(self) -> pd.DataFrame:
        used = np.flatnonzero(self.coef_)
        return pd.DataFrame({"weight": self.coef_[used]}, index=used)


class CoxSelector(SignificanceSelector):
    """Keep the features with the smallest p-values in `cox_screen`.

    Parameters
    ----------
    k : int or None, default=10
        The most features to keep. Before `CoxPH`, allow about ten events for each.
    fdr : float, optional
        Keep only features with a q-value up to this. If none has, the best one is kept.
    covariates : list of str, default=()
        Columns of the sample table to adjust each feature's test for.
    ties : {"efron", "breslow"}, default="efron"
        How events at the same time are handled.

    Attributes
    ----------
    scores_, pvalues_, qvalues_ : ndarray of shape (n_features,)
        Each feature's score chi-square, p-value and q-value on the training samples.

    Examples
    --------
    >>> X = pd.DataFrame({"CRP": [2, 0, 1, 2, 0, 1], "IL6": [5, 3, 4, 1, 2, 0]})
    >>> y = pd.DataFrame({"duration": [1, 2, 3, 4, 5, 6], "event": 1})
    >>> CoxSelector(k=1).fit(X, y).get_feature_names_out().tolist()
    ['IL6']
    """

    __metadata_request__fit = {"groups": True, "samples": True}  # noqa: RUF012

    def __init__(
        self,
        k: int | None = 10,
        *,
        fdr: float | None = None,
        covariates: Sequence[Hashable] = (),
        ties: Ties = "efron",
    ) -> None:
        self.k = k
        self.fdr = fdr
        self.covariates = covariates
        self.ties = ties

    def fit(
        self, X: ArrayLike, y: Any, *, groups: ArrayLike | None = None, samples: pd.DataFrame | None = None
    ) -> Self:
        """Test each feature against `y`, which has the columns `duration` and `event`; by subject, given `groups`."""
        values = self._read_training(X)
        duration, event = read_survival(y, len(values))
        names = as_list(self.covariates)
        if names and (samples is None or len(samples) != len(values)):
            msg = f"To adjust for {listed(names)}, fit needs samples=, with a row for each row of X."
            raise ValueError(msg)
        columns = [read_covariate(samples, name) for name in names]
        subject, _ = encode_groups(groups, len(values))
        rows = FollowUp(np.ones(len(values), dtype=bool), duration, event, subject, None, columns, [])
        table = screen_columns(values, rows, self.ties)
        self._keep(Findings(table["score"], table["p_value"]))
        return self
