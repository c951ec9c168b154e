"""Steps that take a table of intensities with gaps to complete, comparable log values."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from omicsig._core.arrays import Floats, Values
from omicsig._core.estimator import Transformer
from omicsig._core.inputs import require_log_scale
from omicsig._core.operations import Impute, Log, Operation
from omicsig._core.text import listed, require_choice
from omicsig.preprocessing._intensity_operations import (
    LARGEST_LOG,
    ImputeFromRow,
    PositiveOnly,
    ScaleToTotal,
    SubtractMedian,
    low_values,
    require_raw,
    row_medians,
)

MANY_FEATURES = 20  # of fewer, a sound sample may have none detected
RAW_SKEW = 10  # the largest of a table of logs is never this many times their median


class TakesGaps(Transformer):
    """A step for which NaN is an ordinary value."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class LogIntensity(TakesGaps):
    """Take log2 of raw intensities. Zero and negative ones count as not detected, and become NaN.

    A sample with no value for any of 20 or more features is refused.

    Parameters
    ----------
    log : bool or "auto", default="auto"
        False leaves a table that is logged already as it is. "auto" takes the training table as raw if a value
        exceeds 100, or if none is negative and the largest is over ten times the median of those above zero.

    Attributes
    ----------
    log_ : bool
        Whether logs are taken. A new sample that is plainly on the other scale is refused.

    Examples
    --------
    >>> LogIntensity().fit_transform([[1024, 0], [4096, 256]]).tolist()
    [[10.0, nan], [12.0, 8.0]]
    """

    def __init__(self, *, log: bool | Literal["auto"] = "auto") -> None:
        self.log = log

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Decide whether the table is raw."""
        require_choice("log", self.log, ("auto", True, False))
        values = self._read_training(X)
        self.log_ = _looks_raw(values) if self.log == "auto" else bool(self.log)
        if self.log == "auto" and self.log_ and values.shape[1] >= MANY_FEATURES:
            _refuse_odd_columns(values, self._input_names())
        self.log_scale_ = not self.log_ and bool(np.fmax.reduce(np.abs(values), axis=None) <= LARGEST_LOG)
        self.all_large_ = self.log_ and not ((values > 0) & (values <= 2 * LARGEST_LOG)).any()
        return self

    def prediction_operations(self) -> list[Operation]:
        return [PositiveOnly(self.all_large_), Log(2.0)] if self.log_ else []

    def transform(self, X: ArrayLike) -> Floats:
        """The log intensities, as a new array."""
        values = self._respond(X)
        if self.log_scale_:
            require_log_scale(values, X.index if isinstance(X, pd.DataFrame) else range(len(values)))
        return values if self.log_ else values.copy()

    def _check_values(self, values: Floats, X: Any) -> None:
        super()._check_values(values, X)
        if values.shape[1] < MANY_FEATURES:
            return
        empty = ~((np.fmax.reduce(values, axis=1) > 0) | (np.fmin.reduce(values, axis=1) < 0))
        if empty.any():
            found = f"Samples {listed(X.index[empty])}" if hasattr(X, "iloc") else f"Rows {listed(empty.nonzero()[0])}"
            msg = f"{found} have no value at all, as after a failed run. Leave them out, as with Dataset.subset."
            raise ValueError(msg)


def _looks_raw(values: Floats) -> bool:
    largest = np.fmax.reduce(values, axis=None)
    if not 0 < largest <= LARGEST_LOG or (values < 0).any():
        return bool(largest > LARGEST_LOG)
    return bool(2 * np.count_nonzero(values >= largest / RAW_SKEW) < np.count_nonzero(values > 0))


def _refuse_odd_columns(values: Floats, names: Values) -> None:
    """Taking logs would wipe out a 0/1 covariate, and one large covariate would have a table of logs logged again."""
    largest = np.fmax.reduce(values, axis=0)
    odd = largest > LARGEST_LOG / 2
    if 0 < odd.mean() <= 0.05 and largest[odd].max() > LARGEST_LOG and not _looks_raw(values[:, ~odd]):
        cause = f"exceeds {LARGEST_LOG:g}, though the others look like logs"
    else:
        odd = (values == 1).any(axis=0)  # of counts, many columns hold a 1 among other numbers
        flags = values[:, odd]
        if odd.mean() > 0.25 or set(flags[~np.isnan(flags)].tolist()) != {0, 1}:
            return
        cause = "holds only 0 and 1, so it would be lost in the logs"
    msg = (
        f"Column {listed(names[odd])} {cause}. If it is no intensity, list it in intensity_pipeline(clinical=[...]); "
        "else pass log=True for a raw table or log=False for a logged one."
    )
    raise ValueError(msg)


class MedianNormalizer(TakesGaps):
    """Shift each sample's log values by a median, to undo differences in loading. NaN stays NaN.

    It assumes that most features do not differ between the classes, so it suits a whole proteome and not a
    targeted panel. Every input feature must be measured for a new sample.

    Parameters
    ----------
    method : {"ratio", "plain"}, default="ratio"
        "ratio" takes the median of the sample's differences from each feature's training median (the
        probabilistic quotient). "plain" gives every sample the same median, which overrates the loading of a
        sample whose faint features went undetected.

    Attributes
    ----------
    reference_ : ndarray of shape (n_features,), or float
        Each feature's training median; for "plain", the median of the training samples' medians.

    Examples
    --------
    >>> normalizer = MedianNormalizer().fit([[10, 20, 30], [10, 20, 30]])
    >>> normalizer.transform([[np.nan, 19, 29]]).tolist()
    [[nan, 20.0, 30.0]]
    """

    def __init__(self, *, method: Literal["ratio", "plain"] = "ratio") -> None:
        self.method = method

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the reference that samples are shifted to."""
        require_choice("method", self.method, ("ratio", "plain"))
        values = self._read_training(X)
        if (spread := np.fmax.reduce(values, axis=None) - np.fmin.reduce(values, axis=None)) > 10 * LARGEST_LOG:
            msg = f"MedianNormalizer takes log values, but these span {spread:,.0f}. Put LogIntensity before it."
            raise ValueError(msg)
        by_feature = self.method == "ratio"
        self.reference_ = (
            row_medians(values.T.copy()) if by_feature else float(row_medians(row_medians(values)[None])[0])
        )
        return self

    def prediction_operations(self) -> list[Operation]:
        return [SubtractMedian(self.reference_)]


class TotalSumNormalizer(TakesGaps):
    """Scale each sample's raw intensities to the same sum. NaN stays NaN.

    A few abundant proteins, such as albumin in plasma, decide that sum: `MedianNormalizer` is the safer choice.

    Attributes
    ----------
    total_ : float
        The median sum of the training samples.

    Examples
    --------
    >>> TotalSumNormalizer().fit_transform([[1, 3], [4, 4], [12, 4]]).tolist()
    [[2.0, 6.0], [4.0, 4.0], [6.0, 2.0]]
    """

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the sum that samples are scaled to."""
        values = self._read_training(X)
        require_raw(values)
        sums = np.nansum(values, axis=1)
        self.total_ = float(np.median(sums[sums > 0])) if sums.any() else 1.0
        return self

    def prediction_operations(self) -> list[Operation]:
        return [ScaleToTotal(self.total_)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class LowValueImputer(TakesGaps):
    """Fill the gaps in log values with a low value, as befits what fell below the limit of detection.

    No noise is added, so a sample always gets the same score. For values that are missing at random, use
    scikit-learn's `SimpleImputer`.

    Parameters
    ----------
    method : {"minimum", "downshift"}, default="minimum"
        The lowest value seen, or the mean less `shift` standard deviations.
    by : {"feature", "table", "sample"}, default="feature"
        Of what: the feature's training values, the whole training table, or the sample's own values. "sample"
        needs every feature measured for a new sample. A feature with no training value gets that of "table".
    shift : float, default=1.8

    Attributes
    ----------
    fill_ : ndarray of shape (n_features,), or None if `by` is "sample"

    Examples
    --------
    >>> LowValueImputer().fit([[20, 15], [22, 17]]).transform([[np.nan, 16]]).tolist()
    [[20.0, 16.0]]
    """

    def __init__(
        self,
        *,
        method: Literal["minimum", "downshift"] = "minimum",
        by: Literal["feature", "table", "sample"] = "feature",
        shift: float = 1.8,
    ) -> None:
        self.method = method
        self.by = by
        self.shift = shift

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the value that stands in for each feature."""
        require_choice("method", self.method, ("minimum", "downshift"))
        require_choice("by", self.by, ("feature", "table", "sample"))
        if not 0 <= self.shift < np.inf:
            msg = f"shift is a number of standard deviations below the mean, such as 1.8; got {self.shift!r}."
            raise ValueError(msg)
        values = self._read_training(X)
        self.shift_ = float(self.shift) if self.method == "downshift" else None
        fill = low_values(values, 0, self.shift_) if self.by == "feature" else np.full(values.shape[1], np.nan)
        if (unknown := np.isnan(fill)).any():
            fill[unknown] = low_values(values, None, self.shift_)
        if np.isnan(fill).any():
            msg = "Every training value is NaN, so there is nothing to impute from."
            raise ValueError(msg)
        self.fill_ = None if self.by == "sample" else fill
        return self

    def prediction_operations(self) -> list[Operation]:
        return [ImputeFromRow(self.shift_) if self.fill_ is None else Impute(self.fill_)]
