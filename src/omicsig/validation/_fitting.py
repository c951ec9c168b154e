"""Fitting a clone of any scikit-learn estimator so that subjects and seeds reach every level of it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sklearn
from sklearn import compose, ensemble, feature_selection, model_selection, multiclass, pipeline
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from omicsig._core.arrays import Ints
from omicsig._core.blocks import take_rows
from omicsig._core.estimator import Estimator
from omicsig._core.subjects import subjects_repeat
from omicsig.validation._splits import LeaveOneBatchOut, inner_splits, subject_twin

METADATA = ("groups", "times", "samples", "classes")
# These hand their parts the very rows that they were given, so index pairs stay right inside them.
_SAME_ROWS = (
    pipeline.Pipeline,
    pipeline.FeatureUnion,
    compose.ColumnTransformer,
    compose.TransformedTargetRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    feature_selection.RFE,
    feature_selection.SelectFromModel,
    model_selection.FixedThresholdClassifier,
    multiclass.OneVsRestClassifier,
)


def parts(model: Any, outermost: bool = True) -> Iterator[tuple[Any, dict[str, Any], bool]]:
    """Each estimator within `model`, those in parameter grids too, with its parameters.

    The flag says whether it is fitted on the same rows as `model`.
    """
    if isinstance(model, FrozenEstimator):
        yield model, {}, outermost
    elif hasattr(model, "get_params") and not isinstance(model, type):
        parameters = model.get_params(deep=False)
        yield model, parameters, outermost
        inside = outermost and isinstance(model, _SAME_ROWS) and "cv" not in parameters
        yield from parts([value for name, value in parameters.items() if name != "cv"], inside)
    elif isinstance(model, list | tuple | dict):
        for value in model.values() if isinstance(model, dict) else model:
            yield from parts(value, outermost)


class Fitter:
    """Fits fresh clones of one model, and knows what they ask of the engine."""

    def __init__(self, model: Any) -> None:
        if isinstance(model, type) or not hasattr(model, "fit"):
            msg = f"model must be an estimator object, such as ZeroSumClassifierCV(), with the brackets; got {model!r}."
            raise TypeError(msg)
        self.model = clone(model)
        found = list(parts(self.model))
        for part, parameters, _ in found:
            if np.iterable(cv := parameters.get("cv")) and not isinstance(cv, str):
                msg = (
                    f"{type(part).__name__} has a list of folds as cv, but each training set has other rows. "
                    "Give it a number of folds, or a splitter."
                )
                raise ValueError(msg)
            if isinstance(cv, LeaveOneBatchOut):
                msg = f"LeaveOneBatchOut is for evaluate's own cv: batches do not reach {type(part).__name__}."
                raise ValueError(msg)
            if parameters.get("refit") is False and "error_score" in parameters:
                msg = f"{type(part).__name__} needs refit=True, or it has no model to score new samples with."
                raise ValueError(msg)
        self.frozen = [part.estimator for part, _, _ in found if isinstance(part, FrozenEstimator)]
        self.parts = [part for part, _, _ in found]
        self.uses_auxiliary_samples = any(getattr(part, "uses_auxiliary_samples", False) for part in self.parts)
        self.outcome_columns = tuple(name for part in self.parts for name in getattr(part, "outcome_columns", ()))
        self._requests: dict[bool, set[str]] = {}

    def fit(self, X: Any, y: Any, metadata: Callable[[str], Any], seed: int) -> Any:
        """Fit a clone. `metadata(name)` gives one of `METADATA` for these rows, or None."""
        model, groups = clone(self.model), metadata("groups")
        repeated = groups is not None and len(set(groups.tolist())) < len(groups)
        token = subjects_repeat.set(repeated)
        try:
            with sklearn.config_context(enable_metadata_routing=True):
                swapped = _prepare(model, y, groups, repeated, seed)
                if repeated not in self._requests:
                    self._requests[repeated] = _requests(model)
            given = {name: value for name in self._requests[repeated] if (value := metadata(name)) is not None}
            with sklearn.config_context(enable_metadata_routing=bool(given) or None):
                model.fit(X, y, **given)
        finally:
            subjects_repeat.reset(token)
        for part, name, value in swapped:  # index pairs would be wrong for whatever the user fits this model on next
            setattr(part, name, value)
        return model

    def fit_rows(self, X: Any, y: Any, metadata: dict[str, Any], rows: Ints, seed: int) -> Any:
        """Fit a clone on some rows. All `metadata` but `classes` is aligned with the rows of `X`."""

        def for_rows(name: str) -> Any:
            value = metadata.get(name)
            return value if value is None or name == "classes" else take_rows(value, rows)

        return self.fit(take_rows(X, rows), y[rows], for_rows, seed)


def _prepare(model: Any, y: Any, groups: Any, repeated: bool, seed: int) -> list[tuple[Any, str, Any]]:
    """Seed the clone and put its inner folds by subject. Returns the settings to put back afterwards."""
    swapped = []
    for part, parameters, outermost in list(parts(model)):
        if isinstance(part, FrozenEstimator):  # which clones share with the user's own
            continue
        cv: Any = parameters.get("cv")
        for holder in (part, cv):
            if getattr(holder, "random_state", 0) is None and getattr(holder, "shuffle", True) | (holder is part):
                holder.random_state = seed
        if "error_score" in parameters:
            part.error_score = "raise"
        if "decision_function_shape" in parameters:
            part.decision_function_shape = "ovr"
        if isinstance(part, Estimator) or isinstance(cv, str):
            continue
        if "cv" not in parameters:
            if repeated and has_fit_parameter(part, "groups") and hasattr(part, "set_fit_request"):
                part.set_fit_request(groups=True)
            continue
        if repeated and parameters.get("n_jobs") is not None:  # its workers would not know that subjects repeat
            swapped.append((part, "n_jobs", part.n_jobs))
            part.n_jobs = None
        twin = subject_twin(None if isinstance(cv, float) else cv, seed)
        if outermost and (repeated or twin is cv or _has_small_class(y, twin)):
            swapped.append((part, "cv", cv))
            part.cv = inner_splits(y, groups, twin, random_state=seed)
        elif repeated:
            part.cv = _deep_splitter(part, twin)
    return swapped


def _has_small_class(y: Any, cv: Any) -> bool:
    """Whether scikit-learn's own folds would lack a class, which makes every score of a search NaN."""
    y = np.asarray(y)
    return y.dtype.kind != "f" and 1 < np.unique(y, return_counts=True)[1].min() < getattr(cv, "n_splits", 0)


def _deep_splitter(part: Any, cv: Any) -> Any:
    if not get_routing_for_object(cv).consumes("split", ["groups"]):
        msg = (
            f"{type(part).__name__} splits with {type(cv).__name__}, which would split a subject between training "
            "and test. Give it a number of folds, or omicsig.validation.SubjectKFold."
        )
        raise ValueError(msg)
    return cv


def _requests(model: Any) -> set[str]:
    try:
        return set(get_routing_for_object(model).consumes("fit", METADATA))
    except NotImplementedError:  # an ensemble that cannot route
        return set()
