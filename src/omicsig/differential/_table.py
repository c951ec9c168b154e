"""The result of a per-feature test, and the table that shows it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig.stats import q_values


def result_table(
    features: pd.Index,
    classes: Sequence[Any],
    *,
    higher: Ints,
    p_value: Floats,
    constant: Mask | None = None,
    **columns: Floats,
) -> pd.DataFrame:
    """A row per feature, in input order: `higher_in`, the given columns, `p_value` and `q_value`.

    `higher` is a place in `classes`, or -1 for none. A `constant` feature is no test: it gets p = q = 1, and
    does not count in the others' q-values.
    """
    skipped = False if constant is None else constant
    table = {
        "higher_in": np.array([*classes, None], dtype=object)[np.where(skipped, -1, higher)],
        **columns,
        "p_value": np.where(skipped, 1.0, p_value),
        "q_value": np.where(skipped, 1.0, q_values(np.where(skipped, np.nan, p_value))),
    }
    return pd.DataFrame(table, index=features.rename("feature"))


def higher_class(signed: Floats) -> Ints:
    """Of two classes, the place of the higher one: 1 where `signed` is positive, 0 where negative, else -1."""
    return np.where(signed > 0, 1, np.where(signed < 0, 0, -1))
