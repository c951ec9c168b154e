"""Undoing differences in how much of each sample was loaded."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats
from omicsig._core.inputs import to_matrix
from omicsig._core.operations import Operation
from omicsig._core.text import require_choice
from omicsig.preprocessing._intensity_operations import LARGEST_LOG, ScaleToTotal, SubtractMedian, row_sums
from omicsig.preprocessing._statistics import row_quantiles
from omicsig.preprocessing._step import Step


class MedianNormalizer(Step):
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
        probe = values[:: -(-len(values) // 8)]  # a few samples show the scale
        if (spread := np.fmax.reduce(probe, axis=None) - np.fmin.reduce(probe, axis=None)) > 10 * LARGEST_LOG:
            msg = f"MedianNormalizer takes log values, but these span {spread:,.0f}. Put LogIntensity before it."
            raise ValueError(msg)
        self.reference_ = (
            row_quantiles(values.T) if self.method == "ratio" else float(row_quantiles(row_quantiles(values)[None])[0])
        )
        return self

    def prediction_operations(self) -> list[Operation]:
        return [SubtractMedian(self.reference_)]


class TotalSumNormalizer(Step):
    """Scale each sample's raw intensities to the same sum. NaN stays NaN.

    A few abundant proteins, such as albumin in plasma, decide that sum: `MedianNormalizer` is the safer choice.

    Attributes
    ----------
    sums_ : ndarray of shape (n_samples,)
        Those of the training samples.
    total_ : float
        Their median.

    Examples
    --------
    >>> TotalSumNormalizer().fit_transform([[1, 3], [4, 4], [12, 4]]).tolist()
    [[2.0, 6.0], [4.0, 4.0], [6.0, 2.0]]
    """

    takes_negatives = False

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the sum that samples are scaled to."""
        values = to_matrix(X)
        self.sums_ = sums = row_sums(values)
        if not np.isfinite(sums).all():
            self._check_values(values, X)
        self._note_features(X, values.shape[1])
        self.total_ = float(np.median(sums[sums > 0])) if sums.any() else 1.0
        return self

    def _transform_training(self, values: Floats) -> Floats:
        return ScaleToTotal(self.total_).given_sums(values, self.sums_)

    def prediction_operations(self) -> list[Operation]:
        return [ScaleToTotal(self.total_)]
