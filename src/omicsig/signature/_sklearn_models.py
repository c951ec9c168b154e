"""scikit-learn's fitted models as operations that give the output of their `response_method`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats
from omicsig._core.kernel_machine import Kernel, PairVotes
from omicsig._core.operations import Affine, Branches, Impute, Linear, Logistic, Operation, Softmax, UnitNorm
from omicsig._core.scoring import response_method
from omicsig.signature._sklearn_steps import UnsupportedSetting, floats

_LARGEST = float(np.finfo(np.float64).max)


def _weighted_sum(model: Any) -> Linear:
    weights = np.atleast_2d(floats(model.coef_)).T
    return Linear(weights, np.zeros(weights.shape[1]) + model.intercept_)


def _linear_regressor(model: Any) -> list[Operation]:
    linear = _weighted_sum(model)
    _require_one_outcome(len(linear.intercept))
    return [linear]


def _pls(model: Any) -> list[Operation]:
    _require_one_outcome(len(model.coef_))
    at_origin = model.predict(_origin(model))  # the mean that it subtracts is private
    return [Linear(floats(model.coef_.T), floats(at_origin).ravel())]


def _softmax_classifier(model: Any) -> list[Operation]:
    return [_weighted_sum(model), *([Softmax()] if len(model.classes_) > 2 else [])]


def _margin_classifier(model: Any) -> list[Operation]:
    if response_method(model) == "decision_function":
        return [_weighted_sum(model)]
    if model.loss != "log_loss":
        raise UnsupportedSetting(f"the probabilities of loss={model.loss!r} cannot be saved")
    return [_weighted_sum(model), Logistic(), UnitNorm(1.0)]


def _kernel_machine(model: Any, dual: Floats) -> list[Operation]:
    """`dual` holds the weight of each support vector in each decision."""
    if model.kernel not in ("linear", "rbf", "poly", "sigmoid"):
        raise UnsupportedSetting("its kernel must be 'linear', 'rbf', 'poly' or 'sigmoid'")
    support, intercept = floats(model.support_vectors_), floats(model.intercept_)
    if model.kernel == "linear":
        return [Linear(support.T @ dual, intercept)]
    gamma = float(model._gamma)  # what "scale" and "auto" came to is stored nowhere else
    return [Kernel(support, model.kernel, gamma, float(model.coef0), int(model.degree)), Linear(dual, intercept)]


def _svr(model: Any) -> list[Operation]:
    return _kernel_machine(model, floats(model.dual_coef_).T)


def _svc(model: Any) -> list[Operation]:
    n_classes, coefficients = len(model.classes_), floats(model.dual_coef_)
    if n_classes == 2:
        return _kernel_machine(model, coefficients.T)
    if response_method(model) == "predict_proba":
        raise UnsupportedSetting("probability=True cannot be saved for more than two classes")
    owner = np.repeat(np.arange(n_classes), model.n_support_)
    pairs = zip(*np.triu_indices(n_classes, 1), strict=True)
    dual = [(owner == a) * coefficients[b - 1] + (owner == b) * coefficients[a] for a, b in pairs]
    return [*_kernel_machine(model, np.transpose(dual)), PairVotes(n_classes)]


def _trees(estimators: Sequence[Any]) -> list[Operation]:
    from omicsig._core.trees import Trees  # imports numba

    trees, n_features = [estimator.tree_ for estimator in estimators], estimators[0].n_features_in_
    _require_one_outcome(trees[0].n_outputs)
    sizes = np.array([tree.node_count for tree in trees], dtype=np.int64)
    roots = np.cumsum(sizes) - sizes

    def joined(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    is_leaf, start = joined("children_left") < 0, np.repeat(roots, sizes)
    left, right, feature = joined("children_left") + start, joined("children_right") + start, joined("feature")
    threshold, gaps_go_left, counts = joined("threshold"), joined("missing_go_to_left"), joined("n_node_samples")
    # Trees that never met a gap send it the way of the majority. That is a guess, so their signature refuses NaN.
    learnt_gaps = ((gaps_go_left != (counts[left] > counts[right])) | np.isinf(threshold))[~is_leaf].any()
    before: list[Operation] = []
    if learnt_gaps:  # each split reads whichever of two copies of its feature has the gaps on its side
        before = [Branches(((Impute(-_LARGEST),), (Impute(_LARGEST),)), (n_features, n_features))]
        feature = feature + n_features * (gaps_go_left == 0)
    forest = Trees(
        roots=roots,
        feature=np.where(is_leaf, -1, feature).astype(np.int64),
        threshold=np.where(is_leaf, 0, _double_thresholds(threshold)),
        left=np.where(is_leaf, np.cumsum(is_leaf) - 1, left),
        right=np.where(is_leaf, 0, right),
        values=joined("value")[is_leaf, 0],
    )
    return [*before, forest]


def _double_thresholds(threshold: Floats) -> Floats:
    """The largest numbers that are still at most `threshold` once rounded to 32 bits, as scikit-learn does."""
    threshold = np.minimum(threshold, np.finfo(np.float32).max / 2)
    nearest = threshold.astype(np.float32)
    below = np.where(nearest > threshold, np.nextafter(nearest, -np.inf), nearest)
    halfway = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
    return np.where(halfway.astype(np.float32) > below, np.nextafter(halfway, -np.inf), halfway)


def _boosting(model: Any) -> list[Operation]:
    n_stages, n_scores = model.estimators_.shape
    if model.init not in (None, "zero"):
        raise UnsupportedSetting("a model given as init cannot be saved")
    respond, zeros = getattr(model, "decision_function", model.predict), np.zeros((1, model.n_features_in_))
    total = np.sum([[tree.predict(zeros)[0] for tree in stage] for stage in model.estimators_], axis=0)
    start = respond(_origin(model)).ravel() - model.learning_rate * total
    sums = Branches(tuple((_trees(stages)[-1],) for stages in model.estimators_.T), (1,) * n_scores)
    return [sums, Affine(0.0, model.learning_rate * n_stages, start), *([Softmax()] if n_scores > 1 else [])]


def _origin(model: Any) -> Any:
    """A sample of zeros, named as the model expects."""
    zeros = np.zeros((1, model.n_features_in_))
    return pd.DataFrame(zeros, columns=model.feature_names_in_) if hasattr(model, "feature_names_in_") else zeros


def _require_one_outcome(count: int) -> None:
    if count != 1:
        raise UnsupportedSetting(f"it predicts {count} outcomes, and a signature has one")


_FAMILIES: dict[Callable[[Any], list[Operation]], str] = {
    _linear_regressor: "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV Lars LarsCV LassoLars "
    "LassoLarsCV LassoLarsIC OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV BayesianRidge ARDRegression "
    "HuberRegressor QuantileRegressor SGDRegressor LinearSVR",
    _pls: "PLSRegression",
    _softmax_classifier: "LogisticRegression LogisticRegressionCV LinearDiscriminantAnalysis",
    _margin_classifier: "RidgeClassifier RidgeClassifierCV LinearSVC SGDClassifier Perceptron",
    _svc: "SVC NuSVC",
    _svr: "SVR NuSVR",
    lambda model: _trees([model]): "DecisionTreeClassifier DecisionTreeRegressor",
    lambda model: _trees(model.estimators_): "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier "
    "ExtraTreesRegressor",
    _boosting: "GradientBoostingClassifier GradientBoostingRegressor",
}
MODELS = {name: adapter for adapter, names in _FAMILIES.items() for name in names.split()}
