"""All samples at a glance."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.utils.extmath import randomized_svd

from omicsig._core.arrays import Floats, Ints
from omicsig._core.scoring import fitted_steps
from omicsig._core.text import listed
from omicsig._core.warnings import muted
from omicsig.dataset import Dataset
from omicsig.dataset._roles import require_columns
from omicsig.plot._style import (
    BLUE,
    DARK,
    GREY,
    dots,
    grouped,
    key,
    legend,
    marker,
    name_rows,
    new_axes,
    require,
    rows_high,
    say,
    text,
)
from omicsig.validation import Evaluation
from omicsig.validation._association import logged_if_raw, most_variable, unit_columns
from omicsig.validation._panels import _names_out
from omicsig.validation._study import Study
from omicsig.validation._validate import _inputs

_MOST_CLUSTERED = 2000  # samples; the tree takes memory by their square
_MOST_BATCHES = 10


def heatmap(
    result: Evaluation | Dataset,
    features: Sequence[Hashable] | None = None,
    *,
    top: int = 25,
    ax: Axes | None = None,
) -> Axes:
    """The panel's features in every sample, standardised, with both clustered by Ward's method. Gaps are grey.

    The panel was picked on these very samples, so the classes separate better here than new samples would.

    Parameters
    ----------
    result : Evaluation or Dataset
        Of an `Evaluation`, values are shown as they reach the model's last step.
    features : list, optional
        By default the `top` strongest of the panel. A `Dataset` needs them.
    top : int, default=25
    ax : Axes, optional
    """
    require(result, Evaluation | Dataset, "an Evaluation or a Dataset")
    if features is None and isinstance(result, Dataset):
        msg = "A Dataset has no panel. Name the features to show, or pass the result of evaluate."
        raise ValueError(msg)
    data = result if isinstance(result, Dataset) else result.data
    names = pd.Index(result.panel.index[:top] if features is None else features)  # type: ignore[union-attr]
    stages = [_numbers(data), *([] if isinstance(result, Dataset) else _stages(result))][::-1]
    table = max(stages, key=lambda stage: names.isin(stage.columns).sum())
    if features is not None and len(unknown := names.difference(table.columns)):
        msg = f"There are no numeric features {listed(unknown)}."
        raise ValueError(msg)
    names = names[names.isin(table.columns)]
    ax = new_axes(ax, rows_high(len(names) + 3 + len(data.classes)))
    if not len(names):
        return say(ax, "The panel has no numeric features.")

    values = logged_if_raw(table[names].to_numpy(float))
    standard = unit_columns(values) * len(values) ** 0.5
    (rows, _), (columns, tree) = _clustered(standard.T), _clustered(standard)
    shown = np.where(np.isfinite(values), standard, np.nan)[np.ix_(columns, rows)].T
    image = ax.imshow(
        shown, colormaps["RdBu_r"].with_extremes(bad=GREY), vmin=-2.5, vmax=2.5, aspect="auto", interpolation="nearest"
    )
    name_rows(ax, names[rows])
    ax.figure.colorbar(image, ax=ax, ticks=[-2, 0, 2], shrink=0.5, aspect=14, label="SD from the mean")
    top_edge, unit = -0.5, min(len(names) / 8, 1)  # the classes and the tree stand above the first row
    if (labels := _default_labels(data)) is not None:
        codes, classes, colours = grouped(labels, data.classes)
        extent = (-0.5, len(values) - 0.5, top_edge - 0.2 * unit, top_edge := top_edge - unit)
        style: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "extent": extent}
        ax.imshow(to_rgba_array(colours)[codes[None, columns]], **style)
        legend(ax, zip(map(key, colours), classes, strict=True))
    if tree is not None:
        forks = _forks(tree, columns) * [1, -3 * unit / (tree[-1, 2] or 1)] + [0, top_edge]
        ax.add_collection(LineCollection(list(forks), colors=DARK, linewidths=0.6, rasterized=len(values) > 300))
        top_edge -= 3.1 * unit
    ax.set(xticks=[], xlabel=f"{len(values):,} samples", ylim=(len(names) - 0.5, top_edge))
    ax.spines[:].set_visible(False)
    return ax


def _numbers(data: Dataset) -> pd.DataFrame:
    return data.X if set(data.X.dtypes) == {np.dtype(float)} else data.X.select_dtypes("number")


def _stages(result: Evaluation) -> Iterator[pd.DataFrame]:
    """The numbers that each step before the last hands on."""
    *steps, _ = fitted_steps(result.model)
    if not steps:
        return
    X, names = _inputs(result.model, Study.of(result.data))
    for step in steps:
        with muted():
            X = step.transform(X)
        names = _names_out(step, names, X.shape[1])
        values = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
        if values.dtype.kind == "f":
            yield pd.DataFrame(values, columns=names, copy=False)


def _default_labels(data: Dataset) -> pd.Series | None:
    if data.kind == "survival":
        return data.y["event"].map({0: "censored", 1: "event"})
    return data.y if data.classes else None


def _clustered(points: Floats) -> tuple[Ints, Any]:
    """An order in which like rows are neighbours, and their tree if there are not too many for one."""
    if not 2 <= len(points) <= _MOST_CLUSTERED:
        return np.argsort(randomized_svd(points, 1, random_state=0)[0][:, 0]), None
    tree = linkage(points, "ward")
    return leaves_list(tree), tree


def _forks(tree: Floats, order: Ints) -> Floats:
    """The four corners of each join, as places along the leaves and heights."""
    place, height, forks = list(np.argsort(order)), [0.0] * len(order) + list(tree[:, 2]), []
    for (left, right), top in zip(tree[:, :2].astype(int), tree[:, 2], strict=True):
        forks.append([[place[left]] * 2 + [place[right]] * 2, [height[left], top, top, height[right]]])
        place.append((place[left] + place[right]) / 2)
    return np.transpose(forks, (0, 2, 1))


def pca(data: Dataset | Evaluation, *, by: Hashable | None = None, ax: Axes | None = None) -> Axes:
    """The first two principal components, coloured by class and shaped by batch. No label helps to find them.

    They are those of the 2,000 most variable features, standardised, and logged first if they look like counts or
    raw intensities. For raw spectra, pass an `Evaluation`: its peaks are used.

    Parameters
    ----------
    data : Dataset or Evaluation
    by : str, optional
        The sample column to colour by instead, such as the batch or age.
    ax : Axes, optional

    Examples
    --------
    >>> from omicsig.datasets import simulate_study
    >>> pca(simulate_study(loading_sd=3)).get_xlabel()[:3]
    'PC1'
    """
    require(data, Evaluation | Dataset, "a Dataset or an Evaluation")
    study = data if isinstance(data, Dataset) else data.data
    table = _numbers(study)
    table = next(_stages(data), table) if isinstance(data, Evaluation) and not table.shape[1] else table
    require_columns(study.samples, [] if by is None else [by])
    values = unit_columns(most_variable(table.to_numpy(float)))
    ax = new_axes(ax)
    if min(values.shape) < 2:
        return say(ax, "Fewer than two numeric features vary.")
    left, size, _ = randomized_svd(values, 2, n_oversamples=20, n_iter=7, random_state=0)
    x, y = (left * size * len(values) ** 0.5).T
    ax.set_xlabel(f"PC1 ({size[0] ** 2 / values.shape[1]:.0%} of the variance)")
    ax.set_ylabel(f"PC2 ({size[1] ** 2 / values.shape[1]:.0%})")

    labels = study.samples[by] if by is not None else study.y if study.kind == "regression" else _default_labels(study)
    shapes, entries = np.zeros(len(x), np.int64), []
    if study.batches is not None and by != study.roles.batch and study.batches.nunique() <= _MOST_BATCHES:
        shapes, batches, _ = grouped(study.batches)
        entries = [(key(GREY, marker(number)), name) for number, name in enumerate(batches)]
    graded = labels is not None and labels.dtype.kind in "iuf" and labels.nunique() > 7
    if labels is None:
        style: dict[str, Any] = {"c": np.full(len(x), BLUE)}
    elif graded:
        style = {"c": labels.to_numpy(float), "cmap": "viridis", "vmin": labels.min(), "vmax": labels.max()}
    else:
        codes, names, colours = grouped(labels, study.classes if by is None else ())
        style = {"c": np.take(colours, codes)}
        entries[:0] = zip((key(shade, "o") for shade in colours[:14]), names, strict=False)
    for shape in np.unique(shapes):
        own = shapes == shape
        points = dots(ax, x[own], y[own], len(x), marker=marker(shape), **style | {"c": style["c"][own]})
    if labels is not None and graded:
        ax.figure.colorbar(points, ax=ax, shrink=0.7, label=text(labels.name))
    legend(ax, entries)
    return ax
