"""The one rule for reading a fitted model's output, shared by `evaluate`, `validate` and `Signature`."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from sklearn.pipeline import Pipeline

from omicsig._core.arrays import Floats
from omicsig._core.text import listed, plain

Response = Literal["decision_function", "predict_proba", "predict"]


def fitted_steps(model: Any) -> Iterator[Any]:
    """The steps that data passes through, in order, with pipelines opened and searches replaced by their best."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if step is not None and not isinstance(step, str):
                yield from fitted_steps(step)
    elif hasattr(model, "best_estimator_"):
        yield from fitted_steps(model.best_estimator_)
    else:
        yield model


def response_method(model: Any) -> Response:
    """The method whose output is the score. Probabilities saturate, so two classes prefer the decision value."""
    if not hasattr(model, "classes_"):
        return "predict"
    methods: list[Response] = ["decision_function", "predict_proba"]
    preferred = methods if len(model.classes_) == 2 else methods[::-1]
    return next((method for method in preferred if hasattr(model, method)), "predict")


def positive_label(model: Any, positive: Any = None) -> Any:
    """The label that high scores stand for: as given, as stamped by `evaluate`, or 1 of 0/1 and booleans."""
    labels = [plain(label) for label in model.classes_]
    positive = getattr(model, "positive_", None) if positive is None else positive
    if positive is None and set(labels) == {0, 1}:
        return max(labels)
    if positive not in labels:
        got = "" if positive is None else f"; got {positive!r}"
        msg = f"Say which of the labels {listed(labels)} high scores stand for, with positive={got}."
        raise ValueError(msg)
    return plain(positive)


def orient(response: Floats, method: Response, labels: Sequence[Any], positive: Any) -> Floats:
    """A two-class model's output, of any shape, as one score per sample that is high for `positive`."""
    response, place = np.reshape(response, (len(response), -1)), list(labels).index(positive)
    if response.shape[1] == 2:
        return response[:, place]
    if place == 1:
        return response[:, 0]
    return 1 - response[:, 0] if method == "predict_proba" else -response[:, 0]


def score_to_cut(model: Any, X: Any, positive: Any) -> Floats:
    """A two-class model's score, high for `positive`, on which to set a threshold."""
    if (method := response_method(model)) == "predict":
        msg = f"{type(model).__name__} gives no score to cut: it has neither decision_function nor predict_proba."
        raise ValueError(msg)
    return orient(getattr(model, method)(X), method, model.classes_, positive)
