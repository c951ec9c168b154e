"""Taking DataFrames apart and putting them together, with as few copies as can be. Columns may hold text."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_array

from omicsig._core.arrays import Ints
from omicsig._core.estimator import Estimator
from omicsig._core.inputs import columns_by_name, odd_columns
from omicsig._core.scoring import fitted_steps
from omicsig._core.text import listed

WIDE = 100  # features


def as_table(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)


def column_places(X: Any, names: pd.Index, columns: Sequence[Hashable]) -> Ints:
    """Where the columns are among the `names` of `X`. Numbers are positions, unless some names are not text."""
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


def without_columns(table: pd.DataFrame, places: Ints | list[int]) -> pd.DataFrame:
    others = np.delete(np.arange(table.shape[1]), places)
    if not len(others):
        msg = f"X has {table.shape[1]} feature(s), {listed(table.columns)}, and so no measurements beside those."
        raise ValueError(msg)
    if table.iloc[:, others[0]].dtype in [table.iloc[:, place].dtype for place in places]:
        return columns_at(table, others)
    rest = table.copy(deep=False)
    for name in set(table.columns[places]):
        del rest[name]  # columns of another type are stored apart, and indexing would copy all the rest
    return rest


def as_fitted_on(step: Estimator, X: Any) -> pd.DataFrame:
    """A table that may hold text, with the columns that the step was fitted on."""
    if isinstance(X, pd.DataFrame) and step.input_features_ is not None:
        return columns_by_name(X, step.input_features_)
    table = as_table(X)
    if table.shape[1] != step.n_features_in_:
        msg = (
            f"X has {table.shape[1]} features, but {type(step).__name__} is expecting {step.n_features_in_} features "
            "as input. To match them by name, fit and transform DataFrames."
        )
        raise ValueError(msg)
    return table


def columns_at(table: pd.DataFrame, places: Ints) -> pd.DataFrame:
    """The columns at these places. They share the table's memory if they are one run."""
    is_run = len(places) and (np.diff(places) == 1).all()
    return table.iloc[:, places[0] : places[-1] + 1] if is_run else table.take(places, axis=1)


def needs_names(step: Any) -> bool:
    return any(getattr(part, "needs_feature_names", False) for part in fitted_steps(step))


def input_for(step: Any, table: pd.DataFrame) -> Any:
    """The table, or its values for scikit-learn's column-wise steps, which are far faster on those."""
    first = next(fitted_steps(step), None)
    is_plain = hasattr(first, "get_feature_names_out") and not isinstance(first, Estimator)
    may_read_names = hasattr(first, "transformers") or hasattr(first, "func") or needs_names(step)
    if table.shape[1] > WIDE and is_plain and not may_read_names and not _gives_frames(step):
        return table.to_numpy()
    return table


def _gives_frames(step: Any) -> bool:
    is_set = any(getattr(part, "_sklearn_output_config", None) for part in fitted_steps(step))
    return is_set or get_config()["transform_output"] != "default"


def as_frame(result: Any, index: pd.Index) -> pd.DataFrame:
    """A step's output, whether that is a frame, an array or a sparse matrix."""
    frame = pd.DataFrame(result.toarray() if sparse.issparse(result) else result, copy=False)
    frame.index = index
    return frame.infer_objects() if frame.size and frame.iloc[:, 0].dtype == object else frame


def side_by_side(parts: Sequence[pd.DataFrame], names: pd.Index) -> pd.DataFrame:
    """A new table of parts that have the same rows. Floats become one array, which later steps need not copy."""
    if not any(odd_columns(part, "f") for part in parts):
        values = np.concatenate([part.to_numpy(np.float64, na_value=np.nan) for part in parts], axis=1)
        return pd.DataFrame(values, parts[0].index, names, copy=False)
    joined = pd.concat(parts, axis=1, ignore_index=True)
    joined.columns = names
    return joined
