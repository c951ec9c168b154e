"""The least-squares support vector machine on one table."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from omicsig._core.arrays import Floats, Values
from omicsig._core.estimator import Classifier
from omicsig._core.kernel import read_only
from omicsig._core.kernel_machine import Kernel
from omicsig._core.operations import Linear, Operation, UnitNorm
from omicsig._core.outcomes import encode_classes
from omicsig._core.subjects import encode_groups
from omicsig._core.text import require_choice
from omicsig.fusion._features import Features, product_workspace
from omicsig.fusion._solver import (
    class_targets,
    read_class_weight,
    read_positive,
    require_few_samples,
    sample_weights,
    solve,
)


class LeastSquaresClassifier(Classifier):
    """What the classifiers of this package share: a decision value per class, fitted to -1 and +1."""

    def decision_function(self, X: Any) -> Floats:
        """For two classes one value per sample, positive for `classes_[1]`; for more, a column per class."""
        return one_or_more_columns(self._respond(X))


def one_or_more_columns(decisions: Floats) -> Floats:
    return decisions[:, 0] if decisions.shape[1] == 1 else decisions


def weight_columns(weights: Floats, classes: Values) -> dict[str, Floats]:
    """A panel's weights. With more than two classes, `weight` is the length of a feature's class weights."""
    if weights.shape[1] == 1:
        return {"weight": weights[:, 0]}
    by_class = {f"weight_{label}": column for label, column in zip(classes, weights.T, strict=True)}
    return {"weight": np.linalg.norm(weights, axis=1), **by_class}


class LSSVMClassifier(LeastSquaresClassifier):
    """Least-squares support vector machine.

    Minimises `|f|^2 / gamma + sum_i w_i (y_i - f(x_i) - b)^2` for y of -1 and +1, by one linear solve. With more
    than two classes each is set against the rest. Features are used as they are, so put a scaler before it.
    It takes up to 5,000 training samples.

    Parameters
    ----------
    gamma : float, default=1
        Larger values fit the training samples more closely, like the `C` of an `SVC`.
    kernel : {"cosine", "linear", "rbf", "precomputed"}, default="cosine"
        "cosine" is the normalised linear kernel `x.z / (|x| |z|)`, and "rbf" is `exp(-|x - z|^2 / sigma^2)`.
        With "precomputed", `X` holds each sample's kernel values with the training samples.
    sigma : float, optional
        Width of the "rbf" kernel. By default its square is the summed variance of the training features.
    class_weight : "balanced" or dict of label to weight, optional
        A weight of m counts as m copies of a sample. "balanced" gives each class the same total.

    Attributes
    ----------
    dual_coef_ : ndarray of shape (1 or n_classes, n_samples)
        The coefficient of each training sample's kernel value, its sign included.
    intercept_ : ndarray of shape (1 or n_classes,)

    Examples
    --------
    >>> model = LSSVMClassifier(kernel="linear").fit([[0], [1], [4], [5]], ["well", "well", "ill", "ill"])
    >>> model.predict([[2], [3]]).tolist()
    ['well', 'ill']
    >>> model.loo_decision_function_.round(2).tolist()
    [1.28, 0.47, -0.47, -1.28]
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        *,
        gamma: float = 1.0,
        kernel: str = "cosine",
        sigma: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
    ) -> None:
        self.gamma = gamma
        self.kernel = kernel
        self.sigma = sigma
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Solve the linear system. `groups`, the subjects, matter only to `loo_decision_function_`."""
        require_few_samples(X, type(self).__name__)
        require_choice("kernel", self.kernel, ["cosine", "linear", "rbf", "precomputed"])
        gamma = read_positive("gamma", self.gamma)
        values = self._read_training(X)
        require_few_samples(values, type(self).__name__)
        self.classes_, codes = encode_classes(y, len(values))
        self._subject, _ = encode_groups(groups, len(values))
        weights = sample_weights(codes, read_class_weight(self.class_weight, self.classes_))
        targets = class_targets(codes, len(self.classes_))

        steps: list[Operation] = []
        if self.kernel == "precomputed":
            matrix = _checked_kernel(values)
        elif self.kernel == "rbf":
            width = values.var(axis=0).sum() if self.sigma is None else read_positive("sigma", self.sigma) ** 2
            steps = [Kernel(values.copy(), "rbf", float(1 / (width or 1)))]
            matrix = steps[0].apply(values)
        elif self.kernel == "cosine":
            steps, matrix = [UnitNorm(2.0)], _products(values, np.zeros(values.shape[1]))
            lengths = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))[:, None]
            matrix /= lengths
            matrix /= lengths.T
        else:  # centring changes only the intercept, and keeps the digits of data far from zero
            centre = values.mean(axis=0)
            matrix = _products(values, centre)
        self._solution = solve(matrix, targets, weights, gamma)
        self.dual_coef_, self.intercept_ = self._solution.alpha.T, self._solution.intercept

        coefficients = self._solution.alpha
        if self.kernel == "cosine":
            coefficients = ((coefficients / lengths).T @ values).T
        elif self.kernel == "linear":
            coefficients = (coefficients.T @ values).T
            self.intercept_ = self.intercept_ - centre @ coefficients
        self._steps, self._coefficients = steps, coefficients
        return self

    @property
    def loo_decision_function_(self) -> Floats:
        """Each training sample's decision value with its subject left out, in closed form.

        The kernel and the class weights stay as they are. It is optimistic if an earlier step, such as a feature
        selection, has learnt from these samples: use `omicsig.evaluate` then.
        """
        check_is_fitted(self, "dual_coef_")
        if not self._subject.any():
            msg = "All samples come from one subject, so none can be left out."
            raise ValueError(msg)
        return one_or_more_columns(self._solution.left_out(self._subject))

    def prediction_operations(self) -> list[Operation]:
        return [*self._steps, Linear(self._coefficients, self.intercept_)]

    def _panel(self) -> pd.DataFrame:
        if self.kernel in ("rbf", "precomputed"):
            return pd.DataFrame({"weight": np.full(self.n_features_in_ if self.kernel == "rbf" else 0, np.nan)})
        return pd.DataFrame(weight_columns(self._coefficients, self.classes_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


def _products(values: Floats, centre: Floats) -> Floats:
    n, width = values.shape
    features, products = Features(read_only(values), np.arange(width), centre, np.ones(width)), np.zeros((1, n, n))
    features.products(np.arange(n), np.ones(n, dtype=bool), np.array([width]), product_workspace(n), products)
    return products[0]


def _checked_kernel(values: Floats) -> Floats:
    if values.shape[0] != values.shape[1] or np.abs(values - values.T).max() > 1e-6 * np.abs(values).max():
        msg = (
            "A precomputed kernel must be square and symmetric, with the training samples in the same order "
            f"in its rows and its columns. This one, of shape {values.shape}, is not."
        )
        raise ValueError(msg)
    return np.array(values, order="C")
