"""Calibration and decision curves."""

import pandas as pd
from matplotlib.axes import Axes

from omicsig import validation
from omicsig.plot._style import BLUE, DARK, GREY, RED, legend, new_axes
from omicsig.validation import Calibration, Evaluation


def calibration(result: Evaluation | Calibration, *, ax: Axes | None = None) -> Axes:
    """The observed share of cases against the predicted risk, by band of risk, with 95% intervals."""
    found = result if isinstance(result, Calibration) else validation.calibration(result)
    ax, table = new_axes(ax), found.table
    (ideal,) = ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    ax.vlines(table["predicted"], table["low"], table["high"], color=BLUE, linewidth=1)
    (bands,) = ax.plot(table["predicted"], table["observed"], "o-", color=BLUE)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Predicted risk", ylabel="Observed share of cases")
    legend(ax, [(bands, "model" if pd.isna(found.slope) else f"slope {found.slope:.2f}"), (ideal, "ideal")])
    return ax


def net_benefit(result: Evaluation, prevalence: float, *, ax: Axes | None = None) -> Axes:
    """The decision curve of `validation.net_benefit`, among patients of whom `prevalence` are cases."""
    table = validation.net_benefit(result, prevalence)
    ax, entries = new_axes(ax), []
    for column, name, shade, style in (
        ("risk", "by risk", BLUE, "-"),
        ("calls", "by call", RED, "--"),
        ("treat_all", "treat all", GREY, "-."),
        ("treat_none", "treat none", DARK, ":"),
    ):
        if table[column].notna().any():
            entries.append((ax.plot(table[column], color=shade, linestyle=style)[0], name))
    reach = min(max(4 * prevalence, 0.2), 1)
    ax.set(xlim=(0, reach), ylim=(-0.25 * prevalence, 1.05 * prevalence))
    ax.set(xlabel="Risk at which one would act", ylabel="Net benefit per patient")
    legend(ax, entries)
    return ax
