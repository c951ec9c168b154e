"""A fitted model, with all that is inside it, as a chain of operations and a readout."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from omicsig._core.estimator import Estimator, Model
from omicsig._core.operations import Affine, Branches, Linear, Logistic, Operation, Select, walk
from omicsig._core.scoring import orient, positive_label, response_method
from omicsig._core.text import plain
from omicsig.signature._readout import Readout
from omicsig.signature._sklearn_models import MODELS
from omicsig.signature._sklearn_steps import TRANSFORMERS, UnsupportedSetting

_PREDICTING = (
    "predict", "predict_proba", "decision_function", "transform",
    "_decision_function", "_predict_proba_lr", "_raw_predict", "_transform", "_validate_X_predict", "_respond",
)  # fmt: skip
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
_LOGISTIC = (  # whose probability is the logistic function of their decision value
    "LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis",
    "ZeroSumClassifier", "ZeroSumClassifierCV",
)  # fmt: skip
_WAY_OUT = "The guide to signatures lists the steps that can be saved."


def adapt(model: Any, positive: Any) -> tuple[list[Operation], Readout]:
    """Operations from the model's input to its scores, and the rule from scores to labels."""
    name, last = open_steps(model)[-1]
    chain = response_operations(model)
    if _known_as(last) == "ThreeZoneClassifier":
        labels, cuts = tuple(map(plain, last.labels_)), tuple(map(float, last.thresholds_))
        return chain, Readout("cuts", labels, cuts, ("up", "down"))
    labels = tuple(map(plain, getattr(last, "classes_", ())))
    if positive is not None and len(labels) != 2:
        msg = f"positive= is for a model of two classes, and this one has {len(labels) or 'none'}. Leave it out."
        raise ValueError(msg)
    if not labels:
        return chain, Readout()
    if len(labels) > 2:
        votes = _known_as(last) in ("SVC", "NuSVC") and not last.break_ties
        return chain, Readout("votes" if votes else "highest", labels)
    positive, method = positive_label(model, positive), response_method(last)
    with _naming(name, last):
        cut, at_cut = _cut(last, positive)
    negative = next(label for label in labels if label != positive)
    oriented = _as_linear(lambda response: orient(response, method, labels, positive), method)
    return [*chain, oriented], Readout("cuts", (negative, positive), (cut,), ("up" if at_cut == positive else "down",))


def open_steps(step: Any, name: str = "") -> list[tuple[str, Any]]:
    """The fitted steps and their names, with pipelines opened and searches replaced by their best model."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return []
    with _naming(name, step):
        _refuse_overrides(step)
        if isinstance(step, Pipeline):
            prefix = f"{name}__" if name else ""
            return [found for key, inner in step.steps for found in open_steps(inner, prefix + key)]
        if not (isinstance(step, Estimator | SelectorMixin) or _is_sklearn(step)):
            raise UnsupportedSetting(f"a file holds no code, and omicsig does not know this class. {_WAY_OUT}")
        check_is_fitted(step)
        if _known_as(step) == "FrozenEstimator":
            return open_steps(step.estimator, name)
        if _known_as(step) in _SEARCHES:
            if not step.refit:
                raise UnsupportedSetting("with refit=False it has no model")
            return open_steps(step.best_estimator_, name)
    return [(name, step)]


def transform_operations(transformer: Any, name: str = "") -> list[Operation]:
    return [operation for found in open_steps(transformer, name) for operation in _transformer(*found)]


def response_operations(model: Any, name: str = "") -> list[Operation]:
    """Operations that give the output of the model's `response_method`, or a three-zone model's score."""
    *steps, (name, last) = open_steps(model, name)
    return [*(operation for found in steps for operation in _transformer(*found)), *_model(name, last)]


def _transformer(name: str, step: Any) -> list[Operation]:
    with _naming(name, step):
        if hasattr(step, "operations_with"):
            return step.operations_with(partial(transform_operations, name=name))
        if isinstance(step, Estimator) and not isinstance(step, Model):
            return _own_operations(step)
        if isinstance(step, SelectorMixin):
            return [Select(np.flatnonzero(step.get_support()))]
        if _known_as(step) == "ColumnTransformer":
            return [_by_column(name, step)]
        return _look_up(TRANSFORMERS, step)


def _model(name: str, model: Any) -> list[Operation]:
    known_as = _known_as(model)
    with _naming(name, model):
        if known_as == "ThreeZoneClassifier":
            inner, sign = model.estimator_, float(model.sign_)
            return [*response_operations(inner, name), _as_linear(lambda y: sign * y[:, -1], response_method(inner))]
        if hasattr(model, "operations_with"):
            return model.operations_with(partial(response_operations, name=name))
        if isinstance(model, Model):
            return _own_operations(model)
        if known_as in _THRESHOLDS:
            return response_operations(_wrapped(model), name)
        if known_as in ("RFE", "RFECV"):
            return [Select(np.flatnonzero(model.support_)), *response_operations(model.estimator_, name)]
        if known_as == "CalibratedClassifierCV":
            return _calibrated(name, model)
        if not hasattr(model, "predict"):
            raise UnsupportedSetting("it predicts nothing, and the last step must be a model")
        return _look_up(MODELS, model)


def _own_operations(step: Estimator) -> list[Operation]:
    chain = step.prediction_operations()
    if foreign := [operation.kind for operation in walk(chain) if not _is_library(type(operation), "omicsig")]:
        raise UnsupportedSetting(f"its operation {foreign[0]!r} is not omicsig's own, and a file holds no code")
    return chain


def _by_column(name: str, step: Any) -> Operation:
    chains, widths = [], []
    names = getattr(step, "feature_names_in_", range(step.n_features_in_))
    positions = pd.Series(np.arange(step.n_features_in_), index=names)
    for key, inner, columns in step.transformers_:
        if width := step.output_indices_[key].stop - step.output_indices_[key].start:
            ends = [columns.start, columns.stop] if isinstance(columns, slice) else np.atleast_1d(columns)
            by_name = any(isinstance(end, str) for end in ends)
            chosen = np.atleast_1d((positions.loc if by_name else positions.iloc)[columns])
            weight = (step.transformer_weights or {}).get(key)
            weighing = [] if weight is None else [Affine(scale=float(weight))]
            chains.append((Select(chosen), *transform_operations(inner, f"{name}__{key}"), *weighing))
            widths.append(width)
    return Branches(tuple(chains), tuple(widths))


def _calibrated(name: str, model: Any) -> list[Operation]:
    # What is done to probabilities before the curve differs between versions of scikit-learn.
    if model.method != "sigmoid" or len(model.classes_) > 2 or hasattr(model.estimator, "predict_proba"):
        raise UnsupportedSetting("it takes method='sigmoid', two classes, and a model with no probabilities of its own")
    chains = []
    for member in model.calibrated_classifiers_:
        line = Affine(0.0, -float(member.calibrators[0].a_), -float(member.calibrators[0].b_))
        chains.append((*response_operations(member.estimator, name), line, Logistic()))
    mean = np.full((len(chains), 1), 1 / len(chains))
    return [Branches(tuple(chains), (1,) * len(chains)), Linear(mean * [-1, 1], np.array([1.0, 0.0]))]


def _as_linear(function: Callable[[Any], Any], method: str) -> Linear:
    """A linear function of a two-class or regression model's response, read off from its values."""
    width = 2 if method == "predict_proba" else 1
    intercept = function(np.zeros((1, width))) + 0.0
    return Linear((function(np.eye(width)) - intercept)[:, None], intercept)


def _cut(model: Any, positive: Any) -> tuple[float, Any]:
    """The oriented score at which a two-class model changes its prediction, and the label of that very score."""
    method, labels = response_method(model), list(model.classes_)
    if _known_as(model) not in _THRESHOLDS:
        return 0.5 if method == "predict_proba" else 0.0, labels[0]
    cut_method = model.response_method
    if cut_method == "auto":
        cut_method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    if hasattr(model, "best_threshold_"):
        cut, label = model.best_threshold_, model._curve_scorer._get_pos_label()  # stored nowhere else
    else:
        cut, label = model.threshold, model.pos_label
        cut = (0.5 if cut_method == "predict_proba" else 0.0) if cut == "auto" else cut
    if cut_method != method:
        if _known_as(open_steps(_wrapped(model))[-1][1]) not in _LOGISTIC:
            raise UnsupportedSetting("its score is the decision value, so pass response_method='decision_function'")
        cut = logit(cut)
    label = labels[1] if label is None else label
    return float(cut if label == positive else 1 - cut if method == "predict_proba" else -cut), label


def _wrapped(model: Any) -> Any:
    return getattr(model, "estimator_", model.estimator)


def _is_library(cls: type, *libraries: str) -> bool:
    return cls.__module__.partition(".")[0] in libraries


def _known_as(step: Any) -> str:
    """The name of the nearest class of ours or of scikit-learn's that the step is."""
    return next((cls.__name__ for cls in type(step).__mro__ if _is_library(cls, "omicsig", "sklearn")), "")


def _is_sklearn(step: Any) -> bool:
    return any(_is_library(cls, "sklearn") for cls in type(step).__mro__)


def _look_up(adapters: Mapping[str, Callable[[Any], list[Operation]]], step: Any) -> list[Operation]:
    if _known_as(step) not in adapters:
        raise UnsupportedSetting(f"a file holds no code, and omicsig cannot express this step as numbers. {_WAY_OUT}")
    return adapters[_known_as(step)](step)


def _refuse_overrides(step: Any) -> None:
    """A subclass that predicts in its own way would be saved as its parent, and score differently."""
    own = [cls for cls in type(step).__mro__ if not _is_library(cls, "omicsig", "sklearn")]
    inherited = {name for cls in type(step).__mro__ if cls not in own for name in vars(cls)}
    # A model built on our bases adds such methods, and answers for them with its operations.
    watched = [name for name in _PREDICTING if name in inherited or not isinstance(step, Model)]
    for owner in [*own, step] if hasattr(step, "__dict__") else own:
        if methods := [name for name in watched if name in vars(owner)]:
            raise UnsupportedSetting(f"its {methods[0]} is code of its own, and a file holds no code. {_WAY_OUT}")


@contextmanager
def _naming(name: str, step: Any) -> Iterator[None]:
    try:
        yield
    except (UnsupportedSetting, NotImplementedError) as reason:
        what = f"the step {name!r} ({type(step).__name__})" if name else type(step).__name__
        msg = f"Cannot make a signature of {what}: {str(reason).rstrip('.') or 'it has no prediction operations'}."
        raise ValueError(msg) from None
