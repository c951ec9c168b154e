"""A step of its own for each view."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.blocks import take_rows
from omicsig._core.inputs import columns_by_name, to_matrix
from omicsig._core.operations import Branches, Operation, Select
from omicsig._core.scoring import fitted_steps
from omicsig._core.views import split_views
from omicsig.preprocessing._frames import as_frame, columns_at, input_for, needs_names, side_by_side
from omicsig.preprocessing._step import BaseStep
from omicsig.preprocessing._view_operations import SkipAbsent
from omicsig.preprocessing._views import add_absent_views, require_views, without_prefix


class PerView(BaseStep):
    """Apply a step to each view on its own, and keep the "view:feature" names.

    A sample that is NaN all across a view lacks it. That view's step neither learns from the sample nor fills it
    in, and it stays NaN. Steps that need column names get them. A DataFrame gives a DataFrame, so that later
    steps see the views.

    Parameters
    ----------
    transformers : dict, or one transformer for every view
        Maps a view, or a tuple of views, to a transformer, a Pipeline or "drop". Each view gets its own clone, which
        sees the features without their prefix. Other views pass unchanged. A search reaches a step's parameters as
        `genes__fraction`, and a tuple's as `genes0+genes1__fraction`.

    Attributes
    ----------
    transformers_ : dict
        The fitted step of each view that has one.
    view_columns_ : dict
        The input positions of each view that is not dropped.

    Examples
    --------
    >>> from omicsig.preprocessing import DetectionLimits, VarianceFilter
    >>> X = pd.DataFrame({"rna:A": [1, 2, 3], "rna:B": [0, 5, 9], "blood:CRP": [4, 0, None]})
    >>> PerView({"rna": VarianceFilter(fraction=0.5), "blood": DetectionLimits()}).fit_transform(X)
       rna:B  blood:CRP
    0    0.0        4.0
    1    5.0        2.0
    2    9.0        NaN
    """

    needs_feature_names = True
    takes_absent_views = True

    def __init__(self, transformers: Any) -> None:
        self.transformers = transformers

    def _named_steps(self) -> dict[str, Any]:
        if not isinstance(self.transformers, Mapping):
            return {"transformers": self.transformers}
        return {"+".join(map(str, _as_tuple(key))): step for key, step in self.transformers.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and with `deep` those of each step under its view's name."""
        parameters = {"transformers": self.transformers}
        for name, step in self._named_steps().items() if deep else ():
            inner = step.get_params() if hasattr(step, "get_params") else {}
            parameters |= {name: step, **{f"{name}__{key}": value for key, value in inner.items()}}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters by the names that `get_params` gives."""
        self.transformers = parameters.pop("transformers", self.transformers)
        if isinstance(self.transformers, Mapping) and parameters.keys() & (steps := self._named_steps()).keys():
            pairs = zip(self.transformers, steps.items(), strict=True)
            self.transformers = {key: parameters.pop(name, step) for key, (name, step) in pairs}
        return super().set_params(**parameters)

    def get_metadata_routing(self) -> MetadataRouter:
        """Pass on what the steps ask for, such as `groups`."""
        router, mapping = MetadataRouter(owner=self), MethodMapping().add(caller="fit", callee="fit")
        steps = {name: step for name, step in self._named_steps().items() if hasattr(step, "fit")}
        return router.add(method_mapping=mapping.add(caller="fit_transform", callee="fit"), **steps)

    def fit(self, X: ArrayLike, y: Any = None, **metadata: Any) -> Self:
        """Fit each step on the samples that have its view."""
        self.fit_transform(X, y, **metadata)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None, **metadata: Any) -> Any:
        """Fit, and return the transformed training samples."""
        table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(to_matrix(X), copy=False)
        self._note_features(X, table.shape[1])
        views, steps = split_views(table.columns), self._named_steps()
        step_names = self._step_of_each_view(views)
        routed = process_routing(self, "fit", **metadata)
        self.view_columns_ = {view: at for view, at in views.items() if steps.get(step_names.get(view, "")) != "drop"}
        if not self.view_columns_:
            msg = "PerView drops every view."
            raise ValueError(msg)
        self._features = {view: without_prefix(table.columns[at], view) for view, at in self.view_columns_.items()}
        self.transformers_: dict[str, Any] = {}
        parts: list[pd.DataFrame] = []
        names: list[Any] = []
        for view, block, present in self._blocks(table):
            outputs = block.columns
            if view in step_names and steps[step_names[view]] != "passthrough":
                if not present.any():
                    msg = f"None of the {len(table)} training samples has the view {view!r}. Map it to 'drop'."
                    raise ValueError(msg)
                step = self.transformers_[view] = _prepared(steps[step_names[view]], view)
                given = {
                    name: value if name == "classes" else _rows(value, present)
                    for name, value in routed[step_names[view]].fit.items()
                }
                result = _in_view(view, step.fit_transform, _input(step, block, present), _rows(y, present), **given)
                outputs = _output_names(step, block.columns, result, view)
                block = _spread(result, present, table.index)
            parts.append(block)
            names += [f"{view}:{name}" for name in outputs.tolist()] if view else outputs.tolist()
        self._widths = {view: part.shape[1] for view, part in zip(self.view_columns_, parts, strict=True)}
        self._names = pd.Index(names)
        return self._join(parts, X)

    def transform(self, X: ArrayLike) -> Any:
        """Transform each view. A table may lack all the columns of a view."""
        check_is_fitted(self, "transformers_")
        if isinstance(X, pd.DataFrame) and self.input_features_ is not None:
            table = columns_by_name(add_absent_views(X, self.input_features_), self.input_features_)
        else:
            table = pd.DataFrame(self._read_new(X), copy=False)
        parts = []
        for view, block, present in self._blocks(table):
            if (step := self.transformers_.get(view)) is not None:
                absent = np.empty((0, self._widths[view]))
                result = _in_view(view, step.transform, _input(step, block, present)) if present.any() else absent
                block = _spread(result, present, table.index)
            parts.append(block)
        return self._join(parts, X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Values:
        """The output columns, as "view:feature"."""
        self._input_names(input_features)
        return np.array(self._names, dtype=object)

    def prediction_operations(self) -> list[Operation]:
        return self.operations_with(_own_operations)

    def operations_with(self, adapt: Callable[[Any], list[Operation]]) -> list[Operation]:
        """The prediction operations, given a function that turns a view's fitted step into operations."""
        chains: list[tuple[Operation, ...]] = []
        for view, columns in self.view_columns_.items():
            step, width = self.transformers_.get(view), self._widths[view]
            chains.append((Select(columns), *([] if step is None else [SkipAbsent(tuple(adapt(step)), width)])))
        return [Branches(tuple(chains), tuple(self._widths.values()))]

    def _step_of_each_view(self, views: dict[str, Ints]) -> dict[str, str]:
        if not isinstance(self.transformers, Mapping):
            return dict.fromkeys(views, "transformers")
        names: dict[str, str] = {}
        for key, name in zip(self.transformers, self._named_steps(), strict=True):
            for view in _as_tuple(key):
                if names.setdefault(view, name) != name:
                    msg = f"The view {view!r} has two steps. Put them in one Pipeline."
                    raise ValueError(msg)
        require_views(names, views, "PerView")
        return names

    def _blocks(self, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Mask]]:
        """Each view's columns without their prefix, and which samples have it."""
        for view, places in self.view_columns_.items():
            block = columns_at(table, places)
            block.columns = self._features[view]
            present = block.iloc[:, :16].notna().to_numpy().any(axis=1)  # which settles it for nearly all samples
            if not present.all():
                present[~present] = block.loc[~present].notna().to_numpy().any(axis=1)
            yield view, block, present

    def _join(self, parts: list[pd.DataFrame], X: Any) -> Any:
        joined = side_by_side(parts, self._names)
        return joined if isinstance(X, pd.DataFrame) else joined.to_numpy()

    def _check_values(self, values: Floats, X: Any) -> None:
        """That is for each view's step to do."""


def _as_tuple(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _rows(values: Any, present: Mask) -> Any:
    return values if values is None or present.all() else take_rows(values, np.flatnonzero(present))


def _prepared(step: Any, view: str) -> Any:
    """A clone, which hands feature names from step to step if one of them needs those."""
    if not (hasattr(step, "fit_transform") and hasattr(step, "transform")) or isinstance(step, type):
        msg = f"The step for view {view!r} must be a transformer object, a Pipeline or 'drop'; got {step!r}."
        raise TypeError(msg)
    step = clone(step)
    if isinstance(step, Pipeline) and needs_names(step[1:]):
        step.set_output(transform="pandas")
    return step


def _input(step: Any, block: pd.DataFrame, present: Mask) -> Any:
    return input_for(step, block if present.all() else block.loc[present])


def _in_view(view: str, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return method(*arguments, **options)
    except ValueError as error:
        if not view:
            raise
        msg = f"In view {view!r}: {error}"
        raise ValueError(msg) from error


def _output_names(step: Any, names: pd.Index, result: Any, view: str) -> Any:
    if isinstance(result, pd.DataFrame):
        return result.columns
    for part in fitted_steps(step):
        if hasattr(part, "get_feature_names_out"):
            names = part.get_feature_names_out(np.asarray(names, dtype=object))
    if len(names) != result.shape[1]:
        msg = f"The step for view {view!r} changes the number of columns, but has no get_feature_names_out."
        raise ValueError(msg)
    return np.asarray(names, dtype=object)


def _spread(result: Any, present: Mask, index: pd.Index) -> pd.DataFrame:
    """A step's output with a row of NaN for each sample that lacks the view."""
    if present.all():
        return as_frame(result, index)
    frame = as_frame(result, pd.Index(np.flatnonzero(present))).reindex(np.arange(len(present)))
    frame.index = index
    return frame


def _own_operations(step: Any) -> list[Operation]:
    return [operation for part in fitted_steps(step) for operation in part.prediction_operations()]
