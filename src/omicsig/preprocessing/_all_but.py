"""Letting some columns pass by a transformer."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_array, check_is_fitted

from omicsig._core.arrays import Ints, Values
from omicsig._core.estimator import Estimator
from omicsig._core.inputs import columns_by_name
from omicsig._core.operations import Branches, Operation, Select
from omicsig._core.scoring import fitted_steps
from omicsig._core.text import listed
from omicsig.preprocessing._intensity import TakesGaps


def column_places(X: Any, columns: Sequence[Hashable]) -> Ints:
    """Where the columns are. They are names; or positions, if `X` is an array or its names are all text."""
    names = X.columns if isinstance(X, pd.DataFrame) else pd.RangeIndex(X.shape[1])
    if not isinstance(X, pd.DataFrame) or names.inferred_type == "string":
        columns = [
            names[column] if isinstance(column, int) and -len(names) <= column < len(names) else column
            for column in columns
        ]
    if lacking := [column for column in columns if column not in names]:
        way_out = (
            f"Add it from the sample table with data.with_clinical({lacking}); with views it is 'clinical:<name>'."
            if isinstance(X, pd.DataFrame)
            else "It came as an array, with no names: put the earlier steps in AllBut, which keeps them."
        )
        msg = f"X has no column {listed(lacking)}. {way_out}"
        raise ValueError(msg)
    return np.array([names.get_loc(column) for column in columns], dtype=np.int64)


def without_columns(table: pd.DataFrame, places: ArrayLike) -> pd.DataFrame:
    """The other columns; not copied if the places come last, as `Dataset.with_clinical` puts them."""
    others = np.delete(np.arange(table.shape[1]), np.asarray(places, dtype=np.int64))
    if not len(others):
        msg = f"X has {table.shape[1]} feature(s), {listed(table.columns)}, and so no measurements beside those."
        raise ValueError(msg)
    return table.iloc[:, : len(others)] if others[-1] < len(others) else table.take(others, axis=1)


def as_fitted_on(step: Estimator, X: Any) -> pd.DataFrame:
    """A table that may hold text, with the columns that the step was fitted on."""
    if isinstance(X, pd.DataFrame) and step.input_features_ is not None:
        return columns_by_name(X, step.input_features_)
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
    if table.shape[1] != step.n_features_in_:
        msg = (
            f"X has {table.shape[1]} features, but {type(step).__name__} is expecting {step.n_features_in_} features "
            "as input. To match them by name, fit and transform DataFrames."
        )
        raise ValueError(msg)
    return table


class AllBut(TakesGaps):
    """Apply a transformer to all columns but some, such as the batch or clinical ones, which follow unchanged.

    Unlike scikit-learn's `ColumnTransformer` it keeps every name, and is quick on wide tables.

    Parameters
    ----------
    columns : list
        Names or positions.
    transformer : transformer or Pipeline
        It needs `get_feature_names_out`, and its `fit` gets `X` and `y` alone.

    Attributes
    ----------
    transformer_ : the fitted clone

    Examples
    --------
    >>> from omicsig.preprocessing import LogIntensity
    >>> X = pd.DataFrame({"site": ["north", "south"], "CRP": [256, 1024]})
    >>> AllBut(["site"], LogIntensity()).fit_transform(X)
        CRP   site
    0   8.0  north
    1  10.0  south
    """

    needs_feature_names = True

    def __init__(self, columns: Sequence[Hashable], transformer: Any) -> None:
        self.columns = columns
        self.transformer = transformer

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the transformer on the other columns."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Any:
        """Fit, and transform the training samples."""
        table = X if isinstance(X, pd.DataFrame) else check_array(X, dtype=None, ensure_all_finite=False)
        self._note_features(table, table.shape[1])
        self.passed_ = column_places(table, [self.columns] if isinstance(self.columns, str) else self.columns)
        self.transformer_ = clone(self.transformer)
        return self._around(X, lambda others: self.transformer_.fit_transform(others, y))

    def transform(self, X: ArrayLike) -> Any:
        """The transformer's output and then the other columns; a frame if it was fitted on one."""
        check_is_fitted(self, "transformer_")
        return self._around(X, self.transformer_.transform)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Values:
        """The transformer's names, and then those of the columns that pass it by."""
        names = self._input_names(input_features)
        return np.append(self.transformer_.get_feature_names_out(np.delete(names, self.passed_)), names[self.passed_])

    def align_feature_names(self, names: ArrayLike) -> Values:
        """Another fit's names as the transformer's steps align them, such as peaks whose m/z shifts between folds."""
        for step in fitted_steps(self.transformer_):
            if hasattr(step, "align_feature_names"):
                names = step.align_feature_names(names)
        return np.asarray(names, dtype=object)

    def operations_with(self, adapt: Callable[[Any], list[Operation]]) -> list[Operation]:
        """The operations, given a function that finds those of the inner transformer."""
        others = np.delete(np.arange(self.n_features_in_), self.passed_)
        widths = (len(self.get_feature_names_out()) - len(self.passed_), len(self.passed_))
        return [Branches(((Select(others), *adapt(self.transformer_)), (Select(self.passed_),)), widths)]

    def _around(self, X: Any, transform: Callable[[Any], Any]) -> Any:
        table = as_fitted_on(self, X)
        others, passed = without_columns(table, self.passed_), table.iloc[:, self.passed_]
        if self.input_features_ is None:
            return np.hstack([transform(others.to_numpy()), passed.to_numpy()])
        values, names = np.asarray(transform(others)), self.get_feature_names_out()
        joined = pd.concat([pd.DataFrame(values, table.index, copy=False), passed], axis=1, ignore_index=True)
        joined.columns = pd.Index(names.tolist())
        return joined
