"""Tables with a row per sample and feature."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count

import numpy as np
import pandas as pd

from omicsig._core.arrays import Ints, Mask
from omicsig._core.tables import Table, cleaned
from omicsig.io._export import Export, blanks_as_nan, left_out

MAX_CELLS_PER_ROW, MAX_SPARSE_CELLS = 1000, 10_000_000


class _Labels:
    """A column of text that arrives in pieces, and keeps each distinct cell once."""

    def __init__(self) -> None:
        self._codes: defaultdict[object, int] = defaultdict(count().__next__)
        self._pieces: list[Ints] = []

    def extend(self, cells: pd.Series) -> None:
        places, distinct = (cells.cat.codes, cells.cat.categories) if cells.dtype == "category" else cells.factorize()
        spellings = [*distinct.tolist(), ""]  # an empty cell has the place -1
        self._pieces.append(np.fromiter(map(self._codes.__getitem__, spellings), np.int32, len(spellings))[places])

    def categorical(self) -> pd.Categorical:
        merged, names = pd.factorize(cleaned(pd.Index(list(self._codes), dtype=object)))
        codes = merged.astype(np.int32)[np.concatenate(self._pieces)]
        return pd.Categorical.from_codes(codes, pd.Index(names, dtype=object), validate=False)


def read_long(table: Table, text: Sequence[str], numbers: Sequence[str], missing: Collection[str] = ()) -> pd.DataFrame:
    """The named columns, read a piece at a time. Text becomes categories, so a row takes a few bytes."""
    if not table.body:
        table.refuse("has a header but no rows")
    text, numbers = list(dict.fromkeys(text)), list(dict.fromkeys(numbers))
    at_text, at_numbers = table.positions(text), table.positions(numbers)
    labels, blocks = [_Labels() for _ in text], []
    for chunk in table.chunks(at_text, at_numbers, missing=missing, repetitive=True):
        for column, j in zip(labels, at_text, strict=True):
            column.extend(chunk[j])
        chunk.index += table.start + 1
        blocks.append(table.to_floats(chunk[at_numbers], missing))
    columns = {name: column.categorical() for name, column in zip(text, labels, strict=True)}
    return pd.DataFrame(columns | dict(zip(numbers, np.concatenate(blocks).T, strict=True)), copy=False)


def fits(column: pd.Series, pattern: str) -> Mask:
    """Which rows of a column of `read_long` start with the pattern."""
    return np.asarray(column.cat.categories.str.match(pattern), dtype=bool)[column.cat.codes.to_numpy()]


def is_true(column: pd.Series) -> Mask:
    return fits(column, r"(?i)true$|1(\.0)?$")


def drop_rows(rows: pd.DataFrame, reasons: Mapping[str, Mask], notes: list[str]) -> pd.DataFrame:
    return rows[~dropped] if (dropped := left_out(reasons, "row", notes)).any() else rows


def _axis(rows: pd.DataFrame, ids: str, facts: Sequence[str]) -> tuple[Ints, pd.DataFrame]:
    """Each row's place on one axis, in order of appearance, and that axis's table."""
    place, _ = pd.factorize(rows[ids].cat.codes.to_numpy())
    is_new = np.diff(np.maximum.accumulate(place), prepend=-1) > 0
    first = rows.loc[is_new, list(dict.fromkeys([ids, *facts]))].astype(object).set_index(ids)
    return place, blanks_as_nan(first)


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
    if (unnamed & np.isnan(values)).any():
        rows = rows[~(unnamed & np.isnan(values))]
    rows = drop_rows(rows, {f"no {feature}": (rows[feature] == "").to_numpy()}, notes)
    (i, samples), (j, features) = _axis(rows, sample, sample_facts), _axis(rows, feature, feature_facts)
    if len(samples) * len(features) > max(MAX_SPARSE_CELLS, MAX_CELLS_PER_ROW * len(rows)):
        table.refuse(
            f"has {len(rows):,} rows for {len(samples):,} samples and {len(features):,} features, so under one cell "
            f"in {MAX_CELLS_PER_ROW:,} would hold a value. Are {sample!r} and {feature!r} the right columns"
        )
    values = rows[value].to_numpy()
    known = ~np.isnan(values)
    cell, values = (i * len(features) + j)[known], values[known]
    wide = np.full((len(samples), len(features)), np.nan)
    wide.ravel()[cell] = values
    if (differs := wide.ravel()[cell] != values).any():
        k = differs.argmax()
        row, column = divmod(cell[k], len(features))
        table.refuse(
            f"gives sample {samples.index[row]!r} two values of {value!r} for {features.index[column]!r}: "
            f"{values[k]} and {wide[row, column]}. {advice or 'Each sample needs its own id'}"
        )
    return Export(table, wide, samples, features, notes)
