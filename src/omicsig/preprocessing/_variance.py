"""The filter that keeps the most variable features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from omicsig._core.estimator import Selector
from omicsig._core.inputs import to_matrix
from omicsig.preprocessing._statistics import moments
from omicsig.preprocessing._step import Step, require_share


class VarianceFilter(Step, Selector):
    """Keep the share of features that vary most among the training samples. Labels are not used.

    Parameters
    ----------
    fraction : float, default=0.25
        Share of the features to keep, rounded up, and at least one. Constant features are never kept, and ties go to
        the earlier column.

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
        require_share("fraction", self.fraction)
        values = to_matrix(X)
        with np.errstate(invalid="ignore"):
            counts, _, squares = moments(values)
        if not np.isfinite(squares).all() or (counts < len(values)).any():  # which saves a pass over a sound table
            self._check_values(values, X)
        self._note_features(X, values.shape[1])
        self.variances_ = squares / np.maximum(counts - 1, 1)
        if not self.variances_.any():
            msg = f"No feature varies among the {len(values)} sample(s), so none can be kept."
            raise ValueError(msg)
        n_kept = max(1, int(np.ceil(round(self.fraction * len(counts), 6))))
        lowest = np.partition(self.variances_, -n_kept)[-n_kept]
        self.support_ = self.variances_ > lowest
        if lowest > 0:
            self.support_[np.flatnonzero(self.variances_ == lowest)[: n_kept - self.support_.sum()]] = True
        return self
