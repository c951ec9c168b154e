"""The `n_features` setting: how many features each view keeps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from omicsig._core.arrays import Ints
from omicsig._core.text import listed, plain
from omicsig.fusion._table import Table
from omicsig.preprocessing._views import require_views

MAX_CELLS = 20_000


@dataclass(frozen=True)
class CountGrid:
    """Cell c keeps `counts[v][cells[c, v]]` features of view v. Small panels come first."""

    counts: list[Ints]
    cells: Ints

    @property
    def kept(self) -> Ints:
        """The feature counts, as cells x views."""
        return np.column_stack([counts[places] for counts, places in zip(self.counts, self.cells.T, strict=True)])


def read_counts(n_features: Any, max_panel_size: int | None, table: Table) -> CountGrid:
    """Every combination of the counts in `n_features`, cut to the views' widths and to `max_panel_size`."""
    by_views = n_features if isinstance(n_features, Mapping) else {table.names: n_features}
    groups = [key if isinstance(key, tuple) else (key,) for key in by_views]
    named = [view for group in groups for view in group]
    require_views(named, table.names, "n_features")
    if twice := {view for view in named if named.count(view) > 1}:
        msg = f"n_features gives the view {listed(sorted(twice))} more than one entry."
        raise ValueError(msg)
    options = [_read_options(key, value, int(table.widths.max())) for key, value in by_views.items()]
    if (n_cells := prod(map(len, options))) > MAX_CELLS:
        msg = (
            f"n_features makes {n_cells:,} combinations of counts, and the limit is {MAX_CELLS:,}. "
            "List fewer counts, or let views share one: {('a', 'b'): [10, 100]}."
        )
        raise ValueError(msg)
    kept = np.tile(table.widths, (n_cells, 1))
    for group, counts in zip(groups, np.array(list(product(*options))).T, strict=True):
        kept[:, [table.names.index(view) for view in group]] = counts[:, None]
    kept = np.minimum(kept, table.widths)
    if max_panel_size is not None:
        if not isinstance(max_panel_size, Integral) or int(max_panel_size) < len(table.names):
            msg = (
                f"max_panel_size must be a whole number that leaves a feature for each of the {len(table.names)} "
                f"view(s); got {max_panel_size!r}."
            )
            raise ValueError(msg)
        kept = np.array([_share(counts, max_panel_size) for counts in kept])
    kept = np.array(sorted(set(map(tuple, kept.tolist())), key=lambda counts: (sum(counts), counts)))
    counts, places = zip(*(np.unique(column, return_inverse=True) for column in kept.T), strict=True)
    return CountGrid(list(counts), np.column_stack(places))


def is_one_count(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable)


def _read_options(views: Any, value: Any, widest: int) -> list[int]:
    options = [value] if is_one_count(value) else list(value)
    if not options or not all(count == "all" or (isinstance(count, Integral) and int(count) > 0) for count in options):
        which = "" if views == ("",) else f" for {views!r}"
        msg = f"n_features{which} takes whole numbers above 0, or 'all'; got {plain(value)!r}."
        raise ValueError(msg)
    return sorted({widest if count == "all" else min(int(count), widest) for count in options})


def _share(counts: Ints, total: int) -> Ints:
    """Cut the largest counts until all add up to at most `total`."""
    shares = counts.copy()
    for served, view in enumerate(np.argsort(counts, kind="stable")):
        shares[view] = min(counts[view], total // (len(counts) - served))
        total -= shares[view]
    return shares
