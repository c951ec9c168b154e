"""Models, views, panel sizes and training sizes side by side."""

import numpy as np
from matplotlib.axes import Axes

from omicsig._core.text import counted
from omicsig.plot._style import BLUE, GREY, RED, legend, metric_label, name_rows, new_axes, require, rows_high
from omicsig.validation import Comparison, LearningCurve, PanelSizes
from omicsig.validation._results import CHANCE


def comparison(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Each model of `compare`, or each set of views of `compare_views`, with its 95% interval.

    The best also has its figure corrected for having been picked.
    """
    require(result, Comparison, "what compare or compare_views returned")
    table = result.table
    ax, rows = new_axes(ax, rows_high(len(table) + 3)), np.arange(len(table))
    chance = ax.axvline(CHANCE[result.headline], color=GREY, linestyle=":", linewidth=1)
    ax.hlines(rows, table["low"], table["high"], color=BLUE)
    (estimates,) = ax.plot(table["estimate"], rows, "o", color=BLUE)
    (corrected,) = ax.plot(result.corrected.estimate, list(table.index).index(result.best), "D", color=RED, mfc="none")
    name_rows(ax, table.index)
    ax.set_xlabel(f"{metric_label(result.headline)} with 95% interval")
    legend(ax, [(estimates, "estimate"), (corrected, "best, corrected"), (chance, "chance")])
    return ax


def panel_size(curve: PanelSizes, *, ax: Axes | None = None) -> Axes:
    """Held-out performance against the limit on the number of features, from `validation.panel_size_curve`."""
    require(curve, PanelSizes, "what validation.panel_size_curve returned")
    ax, limited, given = new_axes(ax), curve.table.iloc[:-1], curve.table.iloc[-1]
    limits = limited.index.to_numpy(int)
    ax.vlines(limits, limited["low"], limited["high"], color=BLUE, linewidth=1)
    entries = [
        (ax.plot(limits, limited["estimate"], "o-", color=BLUE)[0], "limited, with 95% interval"),
        (
            ax.axhline(given["estimate"], color=GREY, linestyle="--"),
            f"as given ({counted(round(given['panel_size']), 'feature')})",
        ),
    ]
    if curve.smallest is not None:
        (ring,) = ax.plot(curve.smallest, limited.at[curve.smallest, "estimate"], "o", color=RED, mfc="none", ms=13)
        entries.append((ring, f"smallest within {curve.tolerance:g} of the best"))
    ax.set(xscale="log", xlabel="Most features allowed", ylabel=metric_label(curve.headline))
    ax.set_xticks(shown := limits[:: len(limits) // 11 + 1], map(str, shown))
    ax.minorticks_off()
    legend(ax, entries)
    return ax


def learning_curve(curve: LearningCurve, *, ax: Axes | None = None) -> Axes:
    """Held-out performance against the number of training subjects, from `validation.learning_curve`."""
    require(curve, LearningCurve, "what validation.learning_curve returned")
    ax, table = new_axes(ax), curve.table
    band = ax.fill_between(table["subjects"], table["low"], table["high"], color=BLUE, alpha=0.15, linewidth=0)
    (line,) = ax.plot(table["subjects"], table["estimate"], "o-", color=BLUE)
    chance = ax.axhline(CHANCE[curve.headline], color=GREY, linestyle=":", linewidth=1)
    ax.set(xlabel="Training subjects", ylabel=metric_label(curve.headline), xlim=(0, None))
    legend(ax, [(line, "estimate"), (band, "95% band"), (chance, "chance")])
    return ax
