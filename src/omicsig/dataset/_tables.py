"""Checking a study's tables, and matching them by id."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from omicsig._core.inputs import odd_columns, refuse_text, require_unique
from omicsig._core.text import counted, listed, spelling_key

_SCALARS = ("string", "mixed-integer", "mixed-integer-float", "floating", "integer", "decimal", "boolean", "empty")


def require_table(table: Any, name: str, rows: str) -> None:
    if not isinstance(table, pd.DataFrame):
        msg = f"{name} must be a pandas DataFrame indexed by the ids of its {rows}, not a {type(table).__name__}."
        raise TypeError(msg)
    if table.index.nlevels > 1 or table.columns.nlevels > 1:
        msg = f"{name} has a MultiIndex. Give each row and each column one plain id."
        raise ValueError(msg)
    if table.index.hasnans:
        msg = f"Row {np.argmax(table.index.isna())} of {name} has no id. Give it one, or remove the row."
        raise ValueError(msg)
    require_unique(table.index, f"The ids of the {rows} in {name}")
    require_unique(table.columns, f"The column names of {name}")


def own_table(X: Any, name: str = "X") -> pd.DataFrame:
    """A feature table that nobody else can change: numbers as floats, text as categories, other objects as they are."""
    require_table(X, name, "samples")
    if not len(X):
        msg = f"{name} is empty: it has no samples."
        raise ValueError(msg)
    odd = [X.columns[place] for place in odd_columns(X, "biuf")]
    numbers = X.drop(columns=odd) if odd else X
    values = numbers.to_numpy(np.float64, na_value=np.nan)
    table = sealed(values if _is_sealed(values) else np.array(values, order="C"), X.index, numbers.columns)
    if not odd:
        return table
    others = pd.DataFrame({label: _own_column(X[label]) for label in odd}, index=X.index)
    return reseal(pd.concat([table, others], axis=1)[X.columns])


def _is_sealed(values: np.ndarray) -> bool:
    owner = values if values.base is None else values.base
    is_whole = isinstance(owner, np.ndarray) and owner.flags.owndata and owner.size == values.size
    return is_whole and not owner.flags.writeable and values.flags.c_contiguous


def _own_column(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "mMc" or infer_dtype(column) in ("date", "datetime"):
        msg = f"Column {column.name!r} holds {column.dtype} values, not measurements. Move it to the sample table."
        raise ValueError(msg)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if infer_dtype(column) not in _SCALARS and not any(isinstance(value, str) for value in column):
        return column  # raw spectra
    values = without_blanks(column)
    numbers = pd.to_numeric(values, errors="coerce")
    if values.count() and not numbers.count():
        return values.astype("category")
    refuse_text(values)
    return numbers.astype(np.float64)


def sealed(values: np.ndarray, index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    """A frame that nobody can write through, so that it can be handed out without a copy. It takes over `values`."""
    values = np.ascontiguousarray(values)
    for array in (values, values.base):
        if isinstance(array, np.ndarray):
            array.setflags(write=False)
    return pd.DataFrame(values, index=index, columns=columns, copy=False)


def is_numeric(X: pd.DataFrame) -> bool:
    """Whether a study's own table holds nothing but floats."""
    return not odd_columns(X, "f")


def reseal(X: pd.DataFrame) -> pd.DataFrame:
    """Seal a frame that this package has just made, if it holds only numbers."""
    return sealed(X.to_numpy(), X.index, X.columns) if is_numeric(X) else X


def side_by_side(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Join a study's own tables by sample id."""
    first, *others = tables
    if all(is_numeric(table) and table.index.equals(first.index) for table in tables):
        columns = first.columns.append([table.columns for table in others])
        return sealed(np.hstack([table.to_numpy() for table in tables]), first.index, columns)
    return reseal(pd.concat(tables, axis=1, sort=False))


def without_blanks(column: pd.Series) -> pd.Series:
    """The column as objects, with NaN for empty text."""
    values = column.to_numpy(dtype=object, na_value=np.nan, copy=True)
    values[[isinstance(value, str) and not value.strip() for value in values]] = np.nan
    return pd.Series(values, index=column.index, name=column.name, dtype=object)


def join_views(views: Mapping[str, Any]) -> pd.DataFrame:
    """One table of every sample, with columns named "view:feature" and NaN where a sample lacks a view."""
    if not views:
        msg = "X is an empty dict. Give at least one view."
        raise ValueError(msg)
    tables = []
    for name, view in views.items():
        if not isinstance(name, str) or not name or ":" in name:
            msg = f"A view's name must be text without a colon; got {name!r}."
            raise ValueError(msg)
        tables.append(own_table(view, f"view {name!r}").add_prefix(f"{name}:"))
    for name, table in zip(views, tables, strict=True):
        others = [other.index for other in tables if other is not table]
        if others and not any(table.index.isin(index).any() for index in others):
            msg = (
                f"View {name!r} shares no sample with the other views: its ids are {listed(table.index, 3)}, and "
                f"theirs {listed(others[0], 3)}. {_likely_cause(views[name], others[0])}"
            )
            raise ValueError(msg)
    joined = side_by_side(tables)
    keys = pd.Index([spelling_key(str(label)) for label in joined.index])
    if len(keys) > keys.nunique() and all(table.index.astype(str).map(spelling_key).is_unique for table in tables):
        msg = f"The views spell some sample ids in two ways: {listed(joined.index[keys.duplicated(keep=False)])}."
        raise ValueError(msg)
    return joined


def match_samples(X: pd.DataFrame, samples: Any) -> pd.DataFrame:
    """A copy of the sample table in the order of `X`. Each must have all the ids of the other."""
    require_table(samples, "the sample table", "samples")
    if samples.index.equals(X.index):
        return samples.copy().set_axis(X.index)
    only_X, only_samples = X.index[~X.index.isin(samples.index)], samples.index[~samples.index.isin(X.index)]
    if len(only_X) or len(only_samples):
        parts = [
            f"{counted(len(ids), 'id')} only in {where} ({listed(ids)})"
            for ids, where in ((only_X, "X"), (only_samples, "the sample table"))
            if len(ids)
        ]
        way_out = (
            _likely_cause(X, samples.index, samples)
            if len(only_X)
            else "If those samples were not measured, pass samples.loc[X.index]."
        )
        msg = f"The sample ids do not match: {' and '.join(parts)}. {way_out}"
        raise ValueError(msg)
    return samples.reindex(X.index).copy()


def _likely_cause(X: pd.DataFrame, ids: pd.Index, samples: pd.DataFrame | None = None) -> str:
    if X.columns.isin(ids).sum() > X.index.isin(ids).sum():
        return "The table seems to have features in rows: pass its transpose (.T)."
    for name, column in () if samples is None else samples.items():
        if X.index.isin(column).mean() > max(0.5, X.index.isin(ids).mean()):
            return f"The ids seem to be in column {name!r}: pass samples.set_index({name!r})."
    if X.index.astype(str).map(spelling_key).isin(ids.astype(str).map(spelling_key)).sum() > X.index.isin(ids).sum():
        return "Some differ only in letter case, spaces or type (text against numbers): make them the same."
    return "Tables are matched by their index, never by position: correct the ids, or remove those rows."


def match_features(X: pd.DataFrame, features: Any) -> pd.DataFrame:
    """A copy of the feature table in the order of the columns. It may describe more features than X has."""
    if isinstance(features, Mapping):
        tables = [table.add_prefix(f"{view}:", axis=0) for view, table in features.items()]
        rest = X.columns[~X.columns.astype(str).str.startswith(tuple(f"{view}:" for view in features))]
        features = pd.concat([*tables, pd.DataFrame(index=rest)])
    require_table(features, "the feature table", "features")
    if not features.index.equals(X.columns) and len(absent := X.columns[~X.columns.isin(features.index)]):
        msg = (
            f"The feature table lacks {counted(len(absent), 'feature')} of X: {listed(absent)}. It is matched by its "
            "index, and with views is a dict of tables or has ids of the form 'view:feature'."
        )
        raise ValueError(msg)
    return features.reindex(X.columns).copy()
