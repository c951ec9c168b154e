"""Steps for assays with limits of detection."""

from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats
from omicsig._core.estimator import Selector
from omicsig._core.operations import Clip, Operation
from omicsig._core.text import listed
from omicsig.preprocessing._array_operations import FillUndetected
from omicsig.preprocessing._statistics import count_by_column
from omicsig.preprocessing._step import Step, refuse_negatives, require_share

Limit: TypeAlias = float | Mapping[Any, float] | pd.Series | None


class DetectionFilter(Step, Selector):
    """Keep the features that are detected in enough training samples. Labels are not used.

    Parameters
    ----------
    min_fraction : float, default=0.2
        Smallest share of samples, from 0 to 1. Keep it below the share of the smallest class, or a marker
        found in that class alone is lost. A feature that is never detected is never kept.
    lower : float or mapping of feature to float, optional
        Values below it count as undetected, as NaN does. By default NaN and zero are undetected;
        `-np.inf` counts zeros as detected.

    Attributes
    ----------
    detection_rate_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> X = [[1, np.nan, 0], [2, np.nan, 3], [3, 4, 5]]
    >>> DetectionFilter(min_fraction=0.5).fit(X).get_support().tolist()
    [True, False, True]
    """

    def __init__(self, *, min_fraction: float = 0.2, lower: Limit = None) -> None:
        self.min_fraction = min_fraction
        self.lower = lower

    @property
    def needs_feature_names(self) -> bool:  # type: ignore[override]
        return _by_feature(self.lower)

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Measure how often each feature is detected."""
        require_share("min_fraction", self.min_fraction)
        values = self._read_training(X)
        lower = _read_limit("lower", self.lower, self.input_features_, -np.inf)
        if self.lower is None:
            detected = count_by_column(lambda tile: np.abs(tile) > 0, values)
        else:
            detected = count_by_column(np.greater_equal, values, lower)
        self.detection_rate_ = detected / len(values)
        self.support_ = (self.detection_rate_ >= self.min_fraction) & (self.detection_rate_ > 0)
        if not self.support_.any():
            msg = (
                f"No feature is detected in {self.min_fraction:.0%} of the samples; the best reaches "
                f"{self.detection_rate_.max():.0%}. Lower min_fraction."
            )
            raise ValueError(msg)
        return self


class DetectionLimits(Step):
    """Replace undetected raw values by half the feature's training minimum, and cap those above the upper limit.

    NaN and zero are undetected. Use it before the log, and after `DetectionFilter`.

    Parameters
    ----------
    lower : float or mapping of feature to float, optional
        Values below it are undetected too. Without it a negative value is an error, as it suggests logs:
        pass 0 if such values come from subtracting a background.
    upper : float or mapping of feature to float, optional
        Values above it, infinity too, become it. A feature that a mapping leaves out has no limit.

    Attributes
    ----------
    fill_ : ndarray of shape (n_features,)
        Half the smallest detected training value of each feature.

    Examples
    --------
    >>> DetectionLimits(upper=100).fit_transform([[4, 250], [np.nan, 30], [6, 0]]).tolist()
    [[4.0, 100.0], [2.0, 30.0], [6.0, 15.0]]
    """

    def __init__(self, *, lower: Limit = None, upper: Limit = None) -> None:
        self.lower = lower
        self.upper = upper

    @property
    def needs_feature_names(self) -> bool:  # type: ignore[override]
        return _by_feature(self.lower) or _by_feature(self.upper)

    @property
    def takes_negatives(self) -> bool:  # type: ignore[override]
        return self.lower is not None

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find each feature's smallest detected value."""
        values, lowest, _ = self._read_with_extremes(X)
        self.lower_ = _read_limit("lower", self.lower, self.input_features_, 0.0)
        self.upper_ = _read_limit("upper", self.upper, self.input_features_, np.inf)
        if np.any(self.upper_ <= np.maximum(self.lower_, 0)):
            msg = "Each upper limit must be above zero and above the feature's lower limit."
            raise ValueError(msg)
        if ((lowest <= 0) | (lowest < self.lower_)).any():
            lowest = np.fmin.reduce(FillUndetected(self.lower_, np.full(len(lowest), np.nan)).apply(values), axis=0)
        if (never := np.isnan(lowest)).any():
            msg = (
                f"Features {listed(self._input_names()[never])} are not detected in any of the {len(values)} "
                "sample(s), so they have no minimum. Put DetectionFilter before this step."
            )
            raise ValueError(msg)
        self.fill_ = np.minimum(lowest, self.upper_) / 2
        return self

    def prediction_operations(self) -> list[Operation]:
        cap: list[Operation] = [] if self.upper is None else [Clip(high=self.upper_)]
        return [FillUndetected(self.lower_, self.fill_), *cap]

    def _check_values(self, values: Floats, X: Any) -> None:
        if self.upper is None:
            super()._check_values(values, X)
        if self.lower is None:
            advice = "If a background was subtracted, pass lower=0 to count them as undetected."
            refuse_negatives(values, X, f"DetectionLimits takes raw values, not logs. {advice}")


def _by_feature(limit: Limit) -> bool:
    return isinstance(limit, Mapping | pd.Series)


def _read_limit(name: str, limit: Any, features: pd.Index | None, default: float) -> Floats | float:
    """One number, or one per feature. A mapping may name more features, as a filter may have come first."""
    if not _by_feature(limit):
        return default if limit is None else float(limit)
    limits = pd.Series(limit, dtype=float)
    if features is None or not features.isin(limits.index).any():
        found = "X has no column names" if features is None else f"X has {listed(features)}"
        msg = f"{name} gives limits for {listed(limits.index)}, but {found}."
        raise ValueError(msg)
    return limits.reindex(features).fillna(default).to_numpy()
