"""The training views as one matrix of numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.cache import reuse
from omicsig._core.inputs import name_cell, odd_columns, refuse_text, to_matrix
from omicsig._core.kernel import read_only
from omicsig._core.text import listed, plain
from omicsig._core.views import split_views
from omicsig.fusion._operations import Indicators, category_keys
from omicsig.preprocessing._views import require_views

MAX_VIEWS = 32
OVERSAMPLED_SHARE, OVERSAMPLING_NOISE = 0.7, 0.1


@dataclass(frozen=True)
class Table:
    """`values[:, spans[v]]` is view v. Its column j comes from input `sources[j]`; see `Indicators`."""

    values: Floats
    names: tuple[str, ...]
    spans: tuple[slice, ...]
    present: Mask  # samples x views
    sources: Ints
    categories: Values | None  # None if all columns are numbers
    n_inputs: int

    @property
    def widths(self) -> Ints:
        return np.array([span.stop - span.start for span in self.spans])

    def oversampled(self, codes: Ints, train: Ints, rng: np.random.Generator) -> tuple[Self, Ints, Ints]:
        """Add noisy copies of the small classes' training rows; returns the table, codes and training rows."""
        sizes = np.bincount(codes[train])
        lacking = np.ceil(np.round(OVERSAMPLED_SHARE * sizes.max() - sizes, 6)).clip(0).astype(int)
        copies = np.concatenate(
            [np.resize(rng.permutation(train[codes[train] == code]), lacking[code]) for code in np.flatnonzero(sizes)]
        )
        noise = rng.uniform(0, OVERSAMPLING_NOISE, (len(copies), self.values.shape[1]))
        if self.categories is not None:
            noise[:, self.categories != ""] = 0
        values = read_only(np.vstack([self.values, self.values[copies] + noise]))
        table = replace(self, values=values, present=np.vstack([self.present, self.present[copies]]))
        return table, np.append(codes, codes[copies]), np.append(train, len(codes) + np.arange(len(copies)))


def read_table(X: pd.DataFrame | Floats, views: Any) -> Table:
    columns = _view_columns(X, views)
    sources = np.concatenate(list(columns.values()))
    widths = np.array([len(places) for places in columns.values()])
    used = X if np.array_equal(sources, np.arange(X.shape[1])) else X.take(sources, axis=1)
    values, repeats, categories = _encode(used)
    if categories is not None:
        widths = np.add.reduceat(repeats, np.cumsum(widths) - widths)
        sources = np.repeat(sources, repeats)
    spans = tuple(slice(int(end - width), int(end)) for end, width in zip(np.cumsum(widths), widths, strict=True))
    present = np.column_stack(
        [present_rows(values[:, span], name, X, sources[span]) for name, span in zip(columns, spans, strict=True)]
    )
    return Table(read_only(values), tuple(columns), spans, present, sources, categories, X.shape[1])


def present_rows(block: Floats, view: str, X: Any, sources: Ints) -> Mask:
    """Which samples have the view. Each must have all of its values or none."""
    with np.errstate(all="ignore"):
        present = np.isfinite(np.vecdot(block, block))
    for row in np.flatnonzero(~present):
        if not np.isnan(block[row]).all():
            column = int(np.argmax(np.abs(block[row])))  # a NaN if there is one
            what, way_out = (
                ("NaN", f"A sample may lack a whole view; for gaps, put PerView({{{view!r}: imputer}}) first.")
                if np.isnan(block[row, column])
                else ("infinity or a huge value", "If that is the log of zero, make such values NaN and impute them.")
            )
            where = f"View {view!r}" if view else "X"
            msg = f"{where} has {what} in {name_cell(X, int(row), int(sources[column]))}. {way_out}"
            raise ValueError(msg)
    return present


def require_some_view(present: Mask, views: tuple[str, ...], X: Any) -> None:
    if len(empty := np.flatnonzero(~present.any(axis=1))):
        which = f"Samples {listed(X.index[empty])}" if isinstance(X, pd.DataFrame) else f"Rows {listed(empty)}"
        where = "every feature" if views == ("",) else f"every view that the model can use, {listed(views)}"
        msg = f"{which} are NaN in {where}. Leave them out with Dataset.subset."
        raise ValueError(msg)


def _view_columns(X: Any, views: Any) -> dict[str, Ints]:
    if X.shape[1] == 0 or (views is not None and not len(views)):
        msg = "There is no view to fit: X has no columns, or `views` is empty."
        raise ValueError(msg)
    if isinstance(views, Mapping):
        columns = {str(name): _positions(X, name, chosen) for name, chosen in views.items()}
        if np.bincount(np.concatenate(list(columns.values()))).max() > 1:
            msg = f"A column is listed twice among the views {listed(columns)}. Each may be in one view only."
            raise ValueError(msg)
    else:
        columns = _split_once(X.columns) if isinstance(X, pd.DataFrame) else {"": np.arange(X.shape[1])}
        if views is not None:
            names = [views] if isinstance(views, str) else list(views)
            require_views(names, columns, "views")
            columns = {name: columns[name] for name in names}
    if len(columns) > MAX_VIEWS:
        msg = (
            f"X has {len(columns):,} views ({listed(columns, 3)}), and the limit is {MAX_VIEWS}. What comes before a "
            "colon in a column's name is taken as its view: for one plain table, pass views={'all': slice(None)}."
        )
        raise ValueError(msg)
    return columns


def _split_once(names: pd.Index) -> dict[str, Ints]:
    """The folds of an engine call mostly share their names, and to compare them is quicker than to hash them."""
    seen, views = reuse(("views", len(names), names[0], names[-1]), lambda: (names, split_views(names)))
    return views if seen.equals(names) else split_views(names)


def short_names(names: pd.Index, views: tuple[str, ...]) -> Values:
    """The column names without the prefix of their view."""

    def shorten() -> Values:
        parts = (str(name).partition(":") for name in labels)
        return np.array(
            [rest if colon and view in views else view + colon + rest for view, colon, rest in parts], object
        )

    labels = names.tolist()
    return reuse(("short names", views, *labels), shorten)


def _positions(X: Any, view: Any, chosen: Any) -> Ints:
    """A view's columns, given as a slice, a mask, positions or names."""
    if not isinstance(chosen, slice):
        chosen = np.atleast_1d(chosen)
        if chosen.dtype.kind in "OU" and isinstance(X, pd.DataFrame):
            if len(unknown := chosen[~pd.Index(chosen).isin(X.columns)]):
                msg = f"View {view!r} lists columns that X lacks: {listed(unknown)}."
                raise ValueError(msg)
            chosen = X.columns.get_indexer_for(chosen)
    try:
        places = np.arange(X.shape[1])[chosen]
    except (IndexError, TypeError):
        places = np.arange(0)
    if not len(places):
        msg = f"View {view!r} needs some of the {X.shape[1]} columns of X, by position or as a slice; got {chosen!r}."
        raise ValueError(msg)
    return places


def _encode(X: Any) -> tuple[Floats, Ints, Values | None]:
    """`X` with a 0/1 column per category; how many columns each input became; each output's category."""
    repeats = np.ones(X.shape[1], dtype=np.int64)
    categorical = _categorical_columns(X) if isinstance(X, pd.DataFrame) else []
    if not categorical:
        return to_matrix(X), repeats, None
    blocks, names, start = [], [], 0
    for place in [*categorical, X.shape[1]]:
        if start < place:
            blocks.append(to_matrix(X.iloc[:, start:place]))
            names += [""] * (place - start)
        if place < X.shape[1]:
            column = X.iloc[:, [place]].to_numpy(dtype=object)
            found = tuple(sorted(set(category_keys(column[:, 0]).tolist()) - {""})) or ("none",)
            if len(found) > max(20, len(X) // 2):
                msg = (
                    f"Column {plain(X.columns[place])!r} has {len(found)} different values in {len(X)} samples: "
                    "it seems to hold ids or free text, not categories. Leave it out."
                )
                raise ValueError(msg)
            blocks.append(Indicators(np.zeros(len(found), dtype=np.int64), found).apply(column))
            names += found
            repeats[place] = len(found)
        start = place + 1
    return np.hstack(blocks), repeats, np.array(names, dtype=object)


def _categorical_columns(X: pd.DataFrame) -> list[int]:
    """Columns of categories or of text. Text among numbers is a faulty cell, and is refused."""
    places = []
    for place in odd_columns(X, "biuf"):
        column = X.iloc[:, place]
        if column.dtype.kind in "mM":
            msg = f"Column {column.name!r} holds dates or times. Turn it into a number, such as an age."
            raise ValueError(msg)
        if column.dtype != "category" and pd.to_numeric(column, errors="coerce").count():
            refuse_text(column)
        elif column.count() or column.dtype == "category":
            places.append(int(place))
    return places
