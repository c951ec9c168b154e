"""Clinical columns as numbers."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from omicsig._core.inputs import refuse_text
from omicsig._core.text import listed, spelling_key
from omicsig.dataset._roles import require_columns
from omicsig.dataset._tables import without_blanks

Names = Hashable | Sequence[Hashable]


def as_names(names: Names | None) -> list[Hashable]:
    """One column name, several, or none, as a list."""
    return list(names) if pd.api.types.is_list_like(names) else [] if names is None else [names]  # type: ignore[arg-type]


def tidy_covariate(samples: pd.DataFrame, name: Hashable) -> pd.Series:
    """A column as floats or as categories, each under its commonest spelling. Blanks become NaN."""
    require_columns(samples, [name])
    column = samples[name]
    if column.dtype.kind in "iuf":
        return column.astype(float)
    if column.dtype.kind == "M":
        return (column - column.min()) / pd.Timedelta(days=1)
    values, is_categorical = without_blanks(column), isinstance(column.dtype, pd.CategoricalDtype)
    if column.dtype.kind != "b" and not is_categorical:
        numbers = pd.to_numeric(values, errors="coerce")
        if numbers.count() == values.count() or numbers.nunique() > 10:  # a measurement, saved as text
            refuse_text(values)
            return numbers.astype(float)
    usual = {spelling_key(label): label for label, _ in reversed(Counter(values.dropna()).most_common())}
    tidy = values.map(lambda label: usual.get(spelling_key(label))).astype("category")
    if is_categorical:
        return tidy.cat.reorder_categories(column.cat.categories.intersection(tidy.cat.categories, sort=False))
    return tidy


def read_covariate(samples: pd.DataFrame, name: Hashable) -> pd.Series:
    """A tidy column that has a value for every sample."""
    column = tidy_covariate(samples, name)
    if (unknown := column.isna() | column.isin([np.inf, -np.inf])).any():
        msg = (
            f"Column {name!r} has no value for samples {listed(samples.index[unknown])}. "
            "Fill it in, or leave those samples out with Dataset.subset."
        )
        raise ValueError(msg)
    return column


def as_numbers(column: pd.Series) -> pd.DataFrame:
    """A tidy column as it is, or as one 0/1 column for each category."""
    return column.to_frame() if column.dtype.kind == "f" else pd.get_dummies(column, dtype=float)
