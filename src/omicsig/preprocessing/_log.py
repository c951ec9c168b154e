"""The logarithm as a step."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from omicsig._core.arrays import Floats
from omicsig._core.estimator import Transformer
from omicsig._core.inputs import name_cell
from omicsig._core.operations import Log, Operation


class LogTransformer(Transformer):
    """Take the logarithm of x + offset. NaN stays NaN.

    Parameters
    ----------
    base : float, default=2
    offset : float, default=0
        Added first. Use 1 for values that may truly be zero, such as TPM.

    Examples
    --------
    >>> LogTransformer().fit_transform([[1, 8], [4, np.nan]]).round(9).tolist()
    [[0.0, 3.0], [2.0, nan]]
    """

    def __init__(self, *, base: float = 2.0, offset: float = 0.0) -> None:
        self.base = base
        self.offset = offset

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Check the values and note the features; there is nothing to learn."""
        if not 1 < self.base < np.inf:
            msg = f"base must be above 1, such as 2 or 10; got {self.base!r}."
            raise ValueError(msg)
        self._read_training(X)
        return self

    def prediction_operations(self) -> list[Operation]:
        return [Log(float(self.base), float(self.offset))]

    def _check_values(self, values: Floats, X: Any) -> None:
        super()._check_values(values, X)
        if (bad := values <= -self.offset).any():
            row, column = np.argwhere(bad)[0]
            value = values[row, column]
            cause = (
                "Negative values in data often mean that it is on a log scale already."
                if value < 0
                else "If zero means not detected, put DetectionLimits first; if it is a true zero, pass offset=1."
            )
            msg = f"Cannot take the log of {value:g}, found in {name_cell(X, row, column)}. {cause}"
            raise ValueError(msg)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = True
        return tags
