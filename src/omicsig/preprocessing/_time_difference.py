"""The change between two time points, as a view."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from omicsig._core.arrays import Ints, Values
from omicsig._core.estimator import Transformer
from omicsig._core.inputs import columns_by_name, require_finite, to_matrix
from omicsig._core.operations import Branches, Operation, Select
from omicsig._core.text import listed
from omicsig._core.views import split_views
from omicsig.preprocessing._view_operations import Subtract
from omicsig.preprocessing._views import add_absent_views, require_views


class TimeDifference(Transformer):
    """Add views that hold a later view less an earlier one, for the features that both have.

    On logs, these are log ratios. A sample that lacks either view lacks the difference.

    Parameters
    ----------
    differences : dict
        Maps the name of each new view to the pair `(earlier, later)`.
    keep : bool, default=True
        Whether the two views stay beside their difference.

    Examples
    --------
    >>> X = pd.DataFrame({"day0:CRP": [1, 2], "day7:CRP": [4, None]})
    >>> TimeDifference({"change": ("day0", "day7")}, keep=False).fit_transform(X)
       change:CRP
    0         3.0
    1         NaN
    """

    needs_feature_names = True
    takes_absent_views = True

    def __init__(self, differences: Mapping[str, tuple[str, str]], *, keep: bool = True) -> None:
        self.differences = differences
        self.keep = keep

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Pair the features by name; nothing is learnt from the values."""
        columns = X.columns if isinstance(X, pd.DataFrame) else pd.RangeIndex(to_matrix(X).shape[1])
        views, kept = split_views(columns), np.ones(len(columns), dtype=bool)
        self._note_features(X, len(columns))
        if not isinstance(self.differences, Mapping) or not self.differences:
            msg = f"differences must be a dict such as {{'change': ('day0', 'day7')}}; got {self.differences!r}."
            raise ValueError(msg)
        pairs, names = [], []
        for name, pair in self.differences.items():
            if not name or name in views or ":" in name or isinstance(pair, str) or len(set(pair)) != 2:
                msg = f"The difference {name!r} needs a new name without a colon, and two views; got {pair!r}."
                raise ValueError(msg)
            require_views(pair, views, f"The difference {name!r}")
            earlier, later = (pd.Series(views[v], columns[views[v]].str.removeprefix(f"{v}:")) for v in pair)
            if not len(shared := later.index[later.index.isin(earlier.index)]):
                msg = (
                    f"The views {listed(pair)} share no feature: {listed(earlier.index, 3)}, {listed(later.index, 3)}."
                )
                raise ValueError(msg)
            pairs.append(np.array([later[shared], earlier[shared]]))
            names.append(f"{name}:" + shared)
            kept[earlier] = kept[later] = self.keep
        self._kept: Ints = np.flatnonzero(kept)
        self._pairs = np.hstack(pairs)
        self._new_names = names[0].append(names[1:])
        return self

    def transform(self, X: ArrayLike) -> Any:
        """The views that stay, and then the differences, as a DataFrame."""
        check_is_fitted(self, "_pairs")
        names: Any = self.input_features_
        table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(self._read_new(X), columns=names)
        table = columns_by_name(add_absent_views(table, names), names)
        paired = table.take(self._pairs.ravel(), axis=1)
        require_finite(values := to_matrix(paired), paired, type(self).__name__, allow_nan=True)
        changes = pd.DataFrame(Subtract(len(self._new_names)).apply(values), table.index, self._new_names)
        return pd.concat([table.take(self._kept, axis=1), changes], axis=1)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Values:
        """The output columns, as "view:feature"."""
        return np.concatenate([self._input_names(input_features)[self._kept], self._new_names])

    def prediction_operations(self) -> list[Operation]:
        width = len(self._new_names)
        chains = (Select(self._kept),), (Select(self._pairs.ravel()), Subtract(width))
        return [Branches(chains, (len(self._kept), width))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
