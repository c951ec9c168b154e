"""The filter that keeps the most variable features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from omicsig._core.estimator import Selector


class VarianceFilter(Selector):
    """Keep the share of features that vary most among the training samples. Labels are not used.

    Parameters
    ----------
    fraction : float, default=0.25
        Share of the features to keep, rounded up. Constant features are never kept; ties go to the earlier column.

    Attributes
    ----------
    variances_ : ndarray of shape (n_features,)
        Sample variance of the values that are not NaN; 0 if there are fewer than two.

    Examples
    --------
    >>> VarianceFilter(fraction=0.5).fit([[1, 5, 0, 2], [2, 5, 9, 6]]).get_support().tolist()
    [False, False, True, True]
    """

    def __init__(self, *, fraction: float = 0.25) -> None:
        self.fraction = fraction

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Measure each feature's variance."""
        if not 0 < self.fraction <= 1:
            msg = f"fraction is a share above 0 and up to 1; got {self.fraction!r}. For 25%, pass 0.25."
            raise ValueError(msg)
        values = self._read_training(X)
        measured = ~np.isnan(values)
        counts = measured.sum(axis=0)
        deviations = np.where(measured, values - np.fmin.reduce(values), 0.0)  # exactly 0 if constant
        deviations -= deviations.sum(axis=0) / np.maximum(counts, 1)
        deviations *= measured
        self.variances_ = np.einsum("ij,ij->j", deviations, deviations) / np.maximum(counts - 1, 1)
        if not self.variances_.any():
            msg = f"No feature varies among the {len(values)} sample(s), so none can be kept."
            raise ValueError(msg)
        n_kept = max(1, int(np.ceil(round(self.fraction * len(counts), 6))))
        self.support_ = self.variances_ > 0
        self.support_[np.argsort(-self.variances_, kind="stable")[n_kept:]] = False
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
