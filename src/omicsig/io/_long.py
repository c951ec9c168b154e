"""Tables with a row per sample and feature."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from omicsig._core.arrays import Ints, Mask
from omicsig._core.tables import Table, cleaned
from omicsig.io._export import Export, left_out

MAX_CELLS_PER_ROW, MAX_SPARSE_CELLS = 1000, 10_000_000


def read_long(table: Table, text: Sequence[str], numbers: Sequence[str], missing: Collection[str] = ()) -> pd.DataFrame:
    """The named columns, read a piece at a time. Text becomes categories, so a row takes a few bytes."""
    text, numbers = list(dict.fromkeys(text)), list(dict.fromkeys(numbers))
    at_text, at_numbers = table.positions(text), table.positions(numbers)
    labels: list[list[pd.Categorical]] = [[] for _ in text]
    blocks = []
    for chunk in table.chunks(at_text, at_numbers, missing=missing):
        for pieces, j in zip(labels, at_text, strict=True):
            pieces.append(pd.Categorical(chunk[j]))
        blocks.append(table.to_floats(chunk[at_numbers].set_axis(chunk.index + table.start + 1), missing))
    if not sum(map(len, blocks)):
        table.refuse("has a header but no rows")
    columns = {name: _joined(pieces) for name, pieces in zip(text, labels, strict=True)}
    return pd.DataFrame(columns | dict(zip(numbers, np.concatenate(blocks).T, strict=True)), copy=False)


def _joined(pieces: list[pd.Categorical]) -> pd.Categorical:
    whole = union_categoricals([piece.set_categories(piece.categories.astype(object)) for piece in pieces])
    codes, names = pd.factorize(np.append(cleaned(whole.categories), ""))
    return pd.Categorical.from_codes(codes.astype(np.int32)[whole.codes], pd.Index(names, dtype=object))


def is_true(column: pd.Series) -> Mask:
    return column.isin([name for name in column.cat.categories if name.lower() in ("true", "1", "1.0")]).to_numpy()


def drop_rows(rows: pd.DataFrame, reasons: Mapping[str, Mask], notes: list[str]) -> pd.DataFrame:
    return rows[~dropped] if (dropped := left_out(reasons, "row", notes)).any() else rows


def _axis(rows: pd.DataFrame, ids: str, facts: Sequence[str]) -> tuple[Ints, pd.DataFrame]:
    """Each row's place on one axis, in order of appearance, and that axis's table."""
    place, _ = pd.factorize(rows[ids].cat.codes.to_numpy())
    is_new = np.diff(np.maximum.accumulate(place), prepend=-1) > 0
    first = rows.loc[is_new, list(dict.fromkeys([ids, *facts]))].astype(object).set_index(ids)
    return place, first.mask(first == "")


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
