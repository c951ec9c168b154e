"""Feature tables as numbers, with errors that name the cell at fault."""

from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats
from omicsig._core.blocks import is_row_major, tiles
from omicsig._core.text import counted, listed, plain

WIDEST_LOG_RANGE = 200  # no instrument spans 60 orders of magnitude, and raw intensities differ by far more


def to_matrix(X: Any) -> Floats:
    """A table or array as a float matrix, which may share the caller's memory."""
    if isinstance(X, pd.DataFrame):
        try:
            X = X.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError):
            for _, column in X.select_dtypes(exclude=["number", "bool"]).items():
                refuse_text(column)
            X = X.apply(pd.to_numeric).to_numpy(dtype=np.float64, na_value=np.nan)  # pd.NA among objects
    if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
        return X
    from sklearn.utils.validation import check_array  # slow to import, and a saved signature does without

    return check_array(X, dtype=np.float64, ensure_all_finite=False)


def odd_columns(X: pd.DataFrame, kinds: str) -> list[int]:
    """The places of the columns whose type is of none of these kinds, of which "f" must be one."""
    first = X.iloc[:1]
    if X.shape[1] > 1 and (cells := first.values).dtype.kind == "f" and np.may_share_memory(cells, first.values):
        return []  # one array holds them all, so there is no need to look at each
    dtypes = X.dtypes
    others = [dtype for dtype in dtypes.unique() if dtype.kind not in kinds]
    return np.flatnonzero(dtypes.isin(others)).tolist() if others else []


def refuse_text(column: pd.Series) -> None:
    """Raise if the column holds anything but numbers and gaps."""
    values = column.astype(object)
    if any(isinstance(value, tuple | list) for value in values):
        msg = f"Column {plain(column.name)!r} holds raw spectra. Put spectra.PeakExtractor first in a Pipeline."
        raise ValueError(msg)
    text = values[pd.to_numeric(values, errors="coerce").isna() & values.notna()]
    if len(text):
        way_out = (
            "Encode it as numbers, or move it to the sample table."
            if len(text) == values.count()
            else "Correct the cell, or leave it empty if the value is missing."
        )
        msg = (
            f"Column {plain(column.name)!r} holds text where a number is needed: "
            f"{text.iloc[0]!r:.60} for sample {plain(text.index[0])!r}. {way_out}"
        )
        raise ValueError(msg)


def name_cell(X: Any, row: int, column: int) -> str:
    if isinstance(X, pd.DataFrame):
        return f"feature {plain(X.columns[column])!r} of sample {plain(X.index[row])!r}"
    return f"column {column} of row {row}"


def require_finite(values: Floats, X: Any, owner: str, *, allow_nan: bool = False) -> None:
    """Refuse infinity, and NaN unless allowed. `values` is `X` as a matrix."""
    lines = values if is_row_major(values) else values.T
    with np.errstate(all="ignore"):
        if not np.isnan(lines[:1]).any() and np.isfinite(np.vecdot(lines, lines)).all():  # the quickest pass there is
            return
    if allow_nan and not any(np.isinf(values[tile]).any() for tile in tiles(values)):
        return
    bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if bad.any():
        row, column = np.unravel_index(np.argmax(bad), bad.shape)
        what, way_out = (
            ("NaN", "Put an imputer before it in a Pipeline, so that it learns from training samples only.")
            if np.isnan(values[row, column])
            else ("infinity", "If that is the log of zero, make such values NaN and impute them.")
        )
        msg = (
            f"{owner} cannot take {what}, found in {name_cell(X, int(row), int(column))} "
            f"({counted(int(bad.sum()), 'such value')} in all). {way_out}"
        )
        raise ValueError(msg)


def require_unique(ids: pd.Index, what: str) -> None:
    if not ids.is_unique:
        msg = f"{what} repeat: {listed(ids[ids.duplicated()].unique())}. Rename, merge or remove the copies."
        raise ValueError(msg)


def columns_by_name(X: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """The named columns in their order. Others are ignored; numbers as names match their text."""
    if X.columns.equals(names):
        return X
    columns = X.columns
    if names.inferred_type != columns.inferred_type:
        columns, names = columns.astype(str), names.astype(str)
    if not columns.is_unique:
        used = columns.isin(names)
        X, columns = X.loc[:, used], columns[used]
        require_unique(columns, "Feature names")
    places = columns.get_indexer(names)
    if (places < 0).any():
        absent = names[places < 0]
        way_out = (
            "The table seems to have features in rows: pass its transpose."
            if absent.isin(X.index).all()
            else "Measure them, or fit a model without them."
        )
        msg = f"The samples lack {counted(len(absent), 'feature')} that the model uses: {listed(absent)}. {way_out}"
        raise ValueError(msg)
    return X.iloc[:, places]


def require_log_scale(values: Floats, samples: Any) -> None:
    """Refuse new samples that are plainly raw intensities, for a model that takes their logs."""
    spread = np.fmax.reduce(values, axis=1, initial=-np.inf) - np.fmin.reduce(values, axis=1, initial=np.inf)
    if len(wide := np.flatnonzero(spread > WIDEST_LOG_RANGE)):
        msg = (
            f"This model takes log intensities, but those of sample {plain(samples[wide[0]])!r} differ by "
            f"{spread[wide[0]]:,.0f}. Take logs first, in the base that it was trained on."
        )
        raise ValueError(msg)
