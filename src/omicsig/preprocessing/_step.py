"""What the steps of this package share."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from omicsig._core.arrays import Floats, Mask, Values
from omicsig._core.estimator import Transformer
from omicsig._core.inputs import name_cell, to_matrix
from omicsig._core.operations import run
from omicsig.preprocessing._statistics import extremes


class BaseStep(Transformer):
    """A transformer that states what values it takes."""

    takes_gaps = True  # whether NaN is an ordinary value
    takes_negatives = True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.takes_gaps
        tags.input_tags.positive_only = not self.takes_negatives
        return tags


class Step(BaseStep):
    """A transformer whose input and output are all numbers."""

    def fit_transform(self, X: ArrayLike, y: Any = None, **metadata: Any) -> Floats:
        """Fit, and transform the training samples."""
        values = to_matrix(X)  # converted here and checked in `fit`, both only once
        table = pd.DataFrame(values, X.index, X.columns, copy=False) if isinstance(X, pd.DataFrame) else values
        self.fit(table, y, **metadata)
        return self._transform_training(values)

    def _read_with_extremes(self, X: Any) -> tuple[Floats, Floats, Floats]:
        """`_read_training`, and each column's lowest and highest value, for a step that checks only their range."""
        values = to_matrix(X)
        ends = extremes(values)
        try:
            self._check_values(ends, None)
        except ValueError:
            self._check_values(values, X)  # which names the cell
        self._note_features(X, values.shape[1])
        return values, ends[0], ends[1]

    def _transform_training(self, values: Floats) -> Values:
        return run(self.prediction_operations(), values)


def require_share(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        example = value if 1 < value <= 100 else 20
        msg = f"{name} is a share from 0 to 1; got {value!r}. For {example:g}%, pass {example / 100:g}."
        raise ValueError(msg)


def first_cell(X: Any, flagged: Mask) -> str:
    """The name of the first flagged cell."""
    row, column = np.unravel_index(np.argmax(flagged), flagged.shape)
    return name_cell(X, int(row), int(column))


def refuse_negatives(values: Floats, X: Any, advice: str) -> None:
    if np.fmin.reduce(values, axis=None) < 0:
        msg = f"Negative values in data, such as {first_cell(X, values < 0)}: {advice}"
        raise ValueError(msg)
