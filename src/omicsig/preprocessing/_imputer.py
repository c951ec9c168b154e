"""Filling in values that were too low to detect."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from omicsig._core.operations import Impute, Operation
from omicsig._core.text import require_choice
from omicsig.preprocessing._intensity_operations import ImputeFromRow, low_values
from omicsig.preprocessing._step import Step


class LowValueImputer(Step):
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
        values, fill, _ = self._read_with_extremes(X)
        self.shift_ = float(self.shift) if self.method == "downshift" else None
        if self.by != "feature":
            fill[:] = np.nan
        elif self.shift_ is not None:
            fill = low_values(values, self.shift_)
        if (unknown := np.isnan(fill)).any():
            fill[unknown] = low_values(values.ravel(order="K")[:, None], self.shift_)
        if np.isnan(fill).any():
            msg = "Every training value is NaN, so there is nothing to impute from."
            raise ValueError(msg)
        self.fill_ = None if self.by == "sample" else fill
        return self

    def prediction_operations(self) -> list[Operation]:
        return [ImputeFromRow(self.shift_) if self.fill_ is None else Impute(self.fill_)]
