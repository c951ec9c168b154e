"""A threshold for a target sensitivity or specificity, chosen on training subjects alone."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from omicsig._core.arrays import Floats, Values
from omicsig._core.blocks import take_rows
from omicsig._core.estimator import Classifier, generator
from omicsig._core.inputs import to_matrix
from omicsig._core.operations import Linear, Operation
from omicsig._core.outcomes import encode_classes
from omicsig._core.scoring import orient, positive_label, response_method, score_to_cut
from omicsig._core.subjects import encode_groups
from omicsig._core.text import listed
from omicsig._core.warnings import muted, warn
from omicsig.validation._fitting import Fitter
from omicsig.validation._panels import read_panel, strongest_first
from omicsig.validation._splits import inner_splits


class ThresholdClassifier(Classifier):
    """Move a two-class model's threshold so that it reaches a given sensitivity or specificity.

    The threshold is set on out-of-fold scores of the training subjects, so `evaluate` shows what it really
    achieves, and a `Signature` carries it. The score is the model's, less the threshold.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier, Pipeline or search.
    sensitivity, specificity : float, optional
        The share to reach on average, such as 0.9. Give one of the two.
    positive : label, optional
        The class to detect. `evaluate` takes it from the `Dataset`.
    cv : int or splitter, default=5
        The folds for the scores, always of whole subjects.
    random_state : int, optional
        Seeds them, and an `estimator` that has no seed. None is a fixed seed.

    Attributes
    ----------
    threshold_ : float
        The score of `estimator_`, high for the positive class, above which a sample is called positive.
    estimator_ : classifier
        Fitted on all samples.

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from omicsig import evaluate
    >>> from omicsig.datasets import simulate_study
    >>> data = simulate_study(n_subjects=200, n_features=10, effect=0.5)
    >>> result = evaluate(ThresholdClassifier(RidgeClassifier(), sensitivity=0.9), data, cv=5)
    >>> round(float(result.metrics.loc["sensitivity", "estimate"]), 1)
    0.9
    """

    __metadata_request__fit = {"groups": True, "times": True, "samples": True, "classes": True}  # noqa: RUF012
    needs_feature_names = True  # so that the inner model asks new samples only for its panel
    signed_weights = False  # `panel_` is oriented already

    def __init__(
        self,
        estimator: Any,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
        positive: Any = None,
        cv: Any = 5,
        random_state: Any = None,
    ) -> None:
        self.estimator, self.sensitivity, self.specificity = estimator, sensitivity, specificity
        self.positive, self.cv, self.random_state = positive, cv, random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        times: ArrayLike | None = None,
        samples: pd.DataFrame | None = None,
        classes: tuple[Any, ...] | None = None,
    ) -> Self:
        """Fit the model and its threshold. `evaluate` passes the keywords."""
        target = self._target()
        X = X if isinstance(X, pd.DataFrame) else to_matrix(X)
        self._note_features(X, X.shape[1])
        labels, codes = encode_classes(y, len(X))
        # The engine hands over auxiliary labels if the inner model learns from them.
        self.classes_ = labels if classes is None else labels[np.isin(labels, classes)]
        if len(self.classes_) != 2:
            msg = f"Only binary classification is supported: a threshold cannot tell apart {listed(self.classes_)}."
            raise ValueError(msg)
        self.positive_ = positive_label(self, self.positive if classes is None else classes[1])
        y, subject = labels[codes], encode_groups(groups, len(X))[0]
        fitter, seed = Fitter(self.estimator), int(generator(self.random_state).integers(2**31))
        metadata = {"groups": subject, "times": times, "samples": samples, "classes": classes}
        counted_on = np.isin(y, self.classes_) & ((y == self.positive_) == (self.sensitivity is not None))
        known, scores = np.flatnonzero(np.isin(y, self.classes_)), []
        with muted():
            for _, test in inner_splits(y[known], subject[known], self.cv, random_state=seed):
                held_out = np.isin(subject, subject[known[test]])
                if len(rows := np.flatnonzero(held_out & counted_on)):
                    model = fitter.fit_rows(X, y, metadata, np.flatnonzero(~held_out), seed)
                    scores.append(score_to_cut(model, take_rows(X, rows), self.positive_))
        self.threshold_ = self._cut(np.concatenate(scores), target, len(np.unique(subject[counted_on])))
        self.estimator_ = fitter.fit_rows(X, y, metadata, np.arange(len(X)), seed)
        return self

    def _target(self) -> float:
        given = [share for share in (self.sensitivity, self.specificity) if share is not None]
        if len(given) != 1 or not 0 < given[0] < 1:
            msg = (
                "Give either sensitivity or specificity, as a share between 0 and 1 such as 0.9; got "
                f"sensitivity={self.sensitivity!r} and specificity={self.specificity!r}."
            )
            raise ValueError(msg)
        return given[0]

    def _cut(self, scores: Floats, target: float, n_subjects: int) -> float:
        name, side = ("specificity", 1) if self.sensitivity is None else ("sensitivity", -1)
        if (reach := n_subjects / (n_subjects + 1)) < target - 1e-9:
            warn(f"With {n_subjects} subjects in the class, a {name} above {reach:.2f} cannot be aimed for.")
        # A new score falls below the k-th of n with probability k / (n + 1), which is Weibull's rule.
        cut = float(np.quantile(side * scores, target, method="weibull"))
        return side * (cut + 1e-9 * (1 + abs(cut)))  # tied scores count towards the target

    def _shifted(self, score: Floats) -> Floats:
        return (score - self.threshold_) * (1 if self.positive_ == self.classes_[1] else -1)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The distance from the threshold; positive for `classes_[1]`."""
        check_is_fitted(self, "estimator_")
        X = X if isinstance(X, pd.DataFrame) else self._read_new(X)
        return self._shifted(score_to_cut(self.estimator_, X, self.positive_))

    def predict(self, X: ArrayLike) -> Values:
        """The class of each sample."""
        above = self.decision_function(X) > 0
        return self.classes_[above.astype(int)]

    def operations_with(self, adapt: Callable[[Any], list[Operation]]) -> list[Operation]:
        """The prediction operations, given a function that turns the inner model into operations."""
        method = response_method(self.estimator_)
        width = 2 if method == "predict_proba" else 1
        probes = np.vstack([np.zeros(width), np.eye(width)])
        at = self._shifted(orient(probes, method, self.classes_.tolist(), self.positive_))
        return [*adapt(self.estimator_), Linear((at[1:] - at[0])[:, None], at[:1])]

    @property
    def panel_(self) -> pd.DataFrame:
        """The inner model's panel. A positive weight speaks for the positive class."""
        check_is_fitted(self, "estimator_")
        names = np.arange(self.n_features_in_) if self.input_features_ is None else self.input_features_.to_numpy()
        return strongest_first(read_panel(self.estimator_, names, self.positive_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        tags.classifier_tags.multi_class = False
        return tags
