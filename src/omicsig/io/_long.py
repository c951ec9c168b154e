"""Tables with a row per sample and feature."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from omicsig._core.arrays import Ints, Mask
from omicsig._core.blocks import slices
from omicsig._core.table_source import CATEGORIES
from omicsig._core.tables import Table, cleaned
from omicsig.io._export import Export, blanks_as_nan, left_out

MAX_CELLS_PER_ROW, MAX_SPARSE_CELLS = 1000, 10_000_000
_PIECES_AT_ONCE, _ROWS_AT_ONCE = 64, 2**17


def _categorical(pieces: Sequence[pa.Array]) -> pd.Categorical:
    column = pa.concat_arrays(pieces)
    merged, names = pd.factorize(cleaned(column.dictionary))
    codes = column.indices.to_numpy()
    codes = codes if len(names) == len(merged) else merged[codes]
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype=object), validate=False)


def read_long(table: Table, text: Sequence[str], numbers: Sequence[str], missing: Collection[str] = ()) -> pd.DataFrame:
    """The named columns, read a piece at a time. Text becomes categories, so a row takes a few bytes."""
    if not table.body:
        table.refuse("has a header but no rows")
    text, numbers = list(dict.fromkeys(text)), list(dict.fromkeys(numbers))
    chunks = table.chunks(table.positions(text), table.positions(numbers), missing, text_type=CATEGORIES)
    parts: dict[str, list[Any]] = {name: [] for name in [*text, *numbers]}
    while pieces := list(islice(chunks, _PIECES_AT_ONCE)):  # Arrow's codes are wider, so few are held at a time
        labels, blocks = zip(*pieces, strict=True)
        for name, column in zip(text, zip(*labels, strict=True), strict=True):
            parts[name].append(_categorical(column))
        for j, name in enumerate(numbers):
            parts[name].append(np.concatenate([block[:, j] for block in blocks]))
    columns = {}
    for name in list(parts):
        own = parts.pop(name)
        columns[name] = own[0] if len(own) == 1 else np.concatenate(own) if name in numbers else union_categoricals(own)
    return pd.DataFrame(columns, copy=False)


def fits(column: pd.Series, pattern: str) -> Mask:
    """Which rows of a column of `read_long` start with the pattern."""
    fitting = np.array(list(map(re.compile(pattern).match, column.cat.categories.tolist())), dtype=bool)
    return fitting[column.cat.codes.to_numpy()] if fitting.any() else np.zeros(len(column), dtype=bool)


def is_true(column: pd.Series) -> Mask:
    return fits(column, r"(?i)true$|1(\.0)?$")


def drop_rows(rows: pd.DataFrame, reasons: Mapping[str, Mask], notes: list[str]) -> pd.DataFrame:
    return rows[~dropped] if (dropped := left_out(reasons, "row", notes)).any() else rows


def _axis(rows: pd.DataFrame, ids: str, facts: Sequence[str]) -> pd.DataFrame:
    """The table of one axis, in order of appearance."""
    codes = rows[ids].array.codes
    first = np.full(len(rows[ids].cat.categories), len(codes))
    for part in slices(len(codes), _ROWS_AT_ONCE):
        np.minimum.at(first, codes[part], np.arange(*part.indices(len(codes))))
    first = np.sort(first[first < len(codes)])
    labels = {name: np.asarray(rows[name].array[first], dtype=object) for name in facts if name != ids}
    axis = pd.DataFrame(labels, pd.Index(np.asarray(rows[ids].array[first]), dtype=object, name=ids), dtype=object)
    return blanks_as_nan(axis)


def _cells(down: pd.Series, rows: pd.Index, across: pd.Series, columns: pd.Index) -> Iterator[tuple[slice, Ints]]:
    """Some rows of two columns of `read_long` at a time, and their flat places in a table of `rows` x `columns`.

    A row whose ids the table lacks gets a negative place.
    """
    size = len(rows) * len(columns)
    starts, offsets = rows.get_indexer(down.cat.categories) * len(columns), columns.get_indexer(across.cat.categories)
    offsets[offsets < 0] = -size - 1
    for part in slices(len(down), _ROWS_AT_ONCE):
        yield part, starts.take(down.array.codes[part]) + offsets.take(across.array.codes[part])


def pivot(
    table: Table,
    rows: pd.DataFrame,
    sample: str,
    feature: str,
    value: str,
    *,
    sample_facts: Sequence[str] = (),
    feature_facts: Sequence[str] = (),
    advice: str = "",
) -> Export:
    """One value per sample and feature. A value may repeat over rows, but is never summed and may not differ."""
    notes: list[str] = []
    values = rows[value].to_numpy()
    unnamed = (rows[sample] == "").to_numpy()
    if unnamed.any() and (unnamed & np.isnan(values)).any():
        rows = rows[~(unnamed & np.isnan(values))]
    rows = drop_rows(rows, {f"no {feature}": (rows[feature] == "").to_numpy()}, notes)
    samples, features = _axis(rows, sample, sample_facts), _axis(rows, feature, feature_facts)
    if len(samples) * len(features) > max(MAX_SPARSE_CELLS, MAX_CELLS_PER_ROW * len(rows)):
        table.refuse(
            f"has {len(rows):,} rows for {len(samples):,} samples and {len(features):,} features, so under one cell "
            f"in {MAX_CELLS_PER_ROW:,} would hold a value. Are {sample!r} and {feature!r} the right columns"
        )
    wide, values = np.full((len(samples), len(features)), np.nan), rows[value].to_numpy()
    for part, cell in _cells(rows[sample], samples.index, rows[feature], features.index):
        known = ~np.isnan(values[part])
        cell, given = cell[known], values[part][known]
        earlier, wide.ravel()[cell] = wide.take(cell), given
        others = np.where(np.isnan(earlier), wide.take(cell), earlier)
        if (differs := others != given).any():
            k = differs.argmax()
            row, column = divmod(cell[k], len(features))
            table.refuse(
                f"gives sample {samples.index[row]!r} two values of {value!r} for {features.index[column]!r}: "
                f"{given[k]} and {others[k]}. {advice or 'Each sample needs its own id'}"
            )
    return Export(table, wide, samples, features, notes)


def pairs_seen(down: pd.Series, rows: pd.Index, across: pd.Series, columns: pd.Index, among: Mask) -> Mask:
    """Which cells of a table of `rows` x `columns` have a row `among` those of the two columns."""
    seen = np.zeros((len(rows), len(columns)), dtype=bool)
    for part, cell in _cells(down, rows, across, columns):
        seen.ravel()[cell[among[part] & (cell >= 0)]] = True
    return seen
