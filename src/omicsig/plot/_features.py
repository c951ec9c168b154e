"""Features: their weights, how often they are picked, and how they differ."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from omicsig.dataset._roles import require_columns
from omicsig.plot._style import BLUE, GREY, RED, dots, key, legend, name_rows, new_axes, require, rows_high, say, text
from omicsig.validation import Evaluation
from omicsig.validation._panels import strongest_first
from omicsig.validation._results import has_two_classes, require_result


def panel(result: Any, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The `top` strongest weights, each with the share of folds that picked its feature.

    `result` is an `Evaluation`, a `Signature`, a fitted omicsig model, or a table with a column `weight`. A model
    without weights shows its `frequencies`.

    Examples
    --------
    >>> ax = panel(pd.DataFrame({"weight": [0.5, -2.0]}, index=["CRP", "ALB"]))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['ALB', 'CRP']
    """
    table = result if isinstance(result, pd.DataFrame) else getattr(result, "panel_", getattr(result, "panel", result))
    require(table, pd.DataFrame, "an Evaluation, a Signature or a fitted omicsig model")
    require_columns(table, ["weight"])
    if len(table) and table["weight"].isna().all() and getattr(result, "folds", None):
        return frequencies(result, top=top, ax=ax)
    shown = strongest_first(table).dropna(subset="weight").head(top)
    ax = new_axes(ax, rows_high(len(shown)))
    if not len(shown):
        return say(ax, "This model has no weights." if len(table) else "The panel is empty.")
    ax.barh(range(len(shown)), shown["weight"], 0.7, color=np.where(shown["weight"] > 0, RED, BLUE))
    ax.axvline(0, color=GREY, linewidth=1)
    name_rows(ax, shown.index)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel("Weight" + (f" ({top} of {len(table):,} features)" if len(table) > top else ""))
    if "frequency" in shown and shown["frequency"].notna().all():
        style: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "fontsize": "small", "va": "center"}
        for row, share in [(-1, "folds"), *enumerate(f"{share:.0%}" for share in shown["frequency"])]:
            ax.text(1.02, row, share, **style)
    if isinstance(result, Evaluation) and has_two_classes(result) and (table["weight"] < 0).any():
        sides = zip((BLUE, RED), result.labels, strict=True)
        legend(ax, [(key(shade), f"for {text(label, 20)}") for shade, label in sides])
    return ax


def frequencies(result: Evaluation, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The `top` features that the folds picked most often, and whether the final model has them."""
    require_result(result, "plot.frequencies", folds=True)
    shown = result.selection.head(top)
    ax = new_axes(ax, rows_high(len(shown)))
    if not len(shown):
        return say(ax, "No fold picked a feature.")
    in_panel = shown.index.isin(result.panel.index)
    ax.barh(range(len(shown)), shown["frequency"], 0.7, color=np.where(in_panel, BLUE, GREY))
    name_rows(ax, shown.index)
    among = f" ({top} of {len(result.selection):,} features)" if len(result.selection) > top else ""
    ax.set(xlim=(0, 1), xlabel=f"Share of folds{among}")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, [] if in_panel.all() else [(key(BLUE), "in the panel"), (key(GREY), "not in it")])
    return ax


def volcano(table: pd.DataFrame, *, fdr: float = 0.05, top: int = 8, ax: Axes | None = None) -> Axes:
    """Effect against p-value, from `moderated_t`, `rank_sum`, `count_test`, `rank_product` or `cox_screen`.

    Features with a q-value up to `fdr` are coloured, and the `top` of them are named.

    Examples
    --------
    >>> from omicsig import datasets, differential
    >>> ax = volcano(differential.moderated_t(datasets.simulate_study(n_markers=2, effect=2)), fdr=0.001)
    >>> sorted(label.get_text() for label in ax.texts)
    ['F0001', 'F0002']
    """
    require(table, pd.DataFrame, "the table of a test such as moderated_t")
    column = "coef" if "effect" not in table and "coef" in table else "effect"
    require_columns(table, [column, "p_value", "q_value"])
    effect, p_value, q_value = (table[name].to_numpy(float) for name in (column, "p_value", "q_value"))
    rows = np.flatnonzero(np.isfinite(effect + p_value))
    effect, p_value, found = effect[rows], p_value[rows], q_value[rows] <= fdr
    height = -np.log10(np.maximum(p_value, p_value[p_value > 0].min(initial=1) / 10))
    ax, entries = new_axes(ax), []
    dots(ax, effect[~found], height[~found], len(table), color=GREY)
    for name, side, shade in (("lower", found & (effect < 0), BLUE), ("higher", found & (effect >= 0), RED)):
        dots(ax, effect[side], height[side], min(len(table), 200 + side.sum()), color=shade)
        entries.append((key(shade, "o"), f"{side.sum():,} {name}"))
    reach, ceiling = 1.1 * np.abs(effect).max(initial=1e-9), 1.08 * height.max(initial=1)
    free = {-1: ceiling, 1: ceiling}  # on each side, the highest place that no name has taken
    leaders = []
    for row in np.flatnonzero(found)[np.argsort(p_value[found], kind="stable")[:top]]:
        side = 1 if effect[row] >= 0 else -1
        free[side] = min(height[row], free[side] - 0.055 * ceiling)
        leaders.append([(effect[row], height[row]), (0.98 * side * reach, free[side])])
        style: dict[str, Any] = {"ha": "left" if side > 0 else "right", "va": "center", "fontsize": "x-small"}
        ax.text(side * reach, free[side], text(table.index[rows[row]], 14), **style)
    ax.add_collection(LineCollection(leaders, colors=GREY, linewidths=0.5, zorder=0), autolim=False)
    reach *= 1.8 if top and found.any() else 1
    ax.set(xlim=(-reach, reach), ylim=(0, ceiling), ylabel="\N{MINUS SIGN}log10 p-value")
    ax.set_xlabel("Effect" if column == "effect" else "Log hazard ratio")
    legend(ax, [*entries, (key("none"), f"at q ≤ {fdr:g}")])
    return ax
