"""What stands in for a Pipeline whose selector kept no feature."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from omicsig._core.arrays import Floats
from omicsig._core.estimator import Classifier, Model
from omicsig._core.operations import Linear, Operation, Softmax


class NoPanel(Model):
    """Predicts the training mean, or for survival a relative hazard of 1."""

    def fit(self, X: Any, y: Any) -> Self:
        self._note_features(X, X.shape[1])
        self.intercept_ = self._base_rate(y)
        return self

    def _base_rate(self, y: Any) -> Floats:
        return np.array([np.mean(y) if np.ndim(y) == 1 else 0.0])

    def predict(self, X: Any) -> Any:
        return self._respond(X)[:, 0]

    def prediction_operations(self) -> list[Operation]:
        constant = Linear(np.zeros((self.n_features_in_, len(self.intercept_))), self.intercept_)
        return [constant, Softmax()] if len(self.intercept_) > 1 else [constant]

    def _panel(self) -> pd.DataFrame:
        return pd.DataFrame({"weight": np.empty(0)})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class NoPanelClassifier(Classifier, NoPanel):
    """Predicts the training set's mix of classes."""

    def _base_rate(self, y: Any) -> Floats:
        self.classes_, counts = np.unique(y, return_counts=True)
        return np.diff(np.log(counts)) if len(counts) == 2 else np.log(counts)

    def decision_function(self, X: Any) -> Floats:
        response = self._respond(X)
        return response[:, 0] if response.shape[1] == 1 else response
