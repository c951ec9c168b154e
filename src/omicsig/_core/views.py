"""Columns named "view:feature"."""

import numpy as np
import pandas as pd

from omicsig._core.arrays import Ints


def split_views(names: pd.Index) -> dict[str, Ints]:
    """The positions of each view's columns, in order of appearance. A name with no colon is in view ""."""
    prefixes = [name.partition(":")[0] if ":" in name else "" for name in map(str, names.tolist())]
    codes, views = pd.factorize(np.array(prefixes, dtype=object))
    return {view: np.flatnonzero(codes == code) for code, view in enumerate(views)}


def view_tables(X: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A copy of each view's columns, without the prefix."""
    return {
        view: X.take(places, axis=1).set_axis(X.columns[places].str.removeprefix(f"{view}:"), axis=1)
        for view, places in split_views(X.columns).items()
    }
