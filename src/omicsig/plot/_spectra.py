"""Mass spectra."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omicsig import spectra
from omicsig.plot._style import BLUE, DARK, GREY, RED, colour, dots, legend, marker, new_axes, require, text
from omicsig.spectra import Spectrum


def spectrum(
    raw: Spectrum,
    *,
    baseline: Spectrum | bool = True,
    peaks: Spectrum | bool = True,
    top: int = 8,
    ax: Axes | None = None,
) -> Axes:
    """A spectrum with its baseline and peaks, of which up to `top` are labelled with their m/z.

    Parameters
    ----------
    raw : Spectrum
        A list of peaks is drawn as sticks.
    baseline, peaks : Spectrum or bool, default=True
        The results of your own `estimate_baseline` and `detect_peaks`. True finds them by the default steps, on
        the square roots; False leaves them out.
    top : int, default=8
    ax : Axes, optional
    """
    require(raw, Spectrum, "one Spectrum")
    ax, entries, found = new_axes(ax, (7.5, 3.6)), [], raw if raw.centroided else peaks
    if raw.centroided:
        ax.vlines(raw.mz, 0, raw.intensity, color=DARK, linewidth=0.8)
    else:
        entries.append((ax.plot(raw.mz, raw.intensity, color=DARK, linewidth=0.5)[0], text(raw.name or "spectrum")))
        smooth = spectra.smooth(spectra.stabilize(raw)) if baseline is True or peaks is True else raw
        if baseline is True:
            root = spectra.estimate_baseline(smooth)
            baseline = Spectrum(root.mz, root.intensity**2)
        if baseline is not False:
            entries.append((ax.plot(baseline.mz, baseline.intensity, color=BLUE)[0], "baseline"))
        found = spectra.detect_peaks(spectra.remove_baseline(smooth)) if peaks is True else peaks
    if isinstance(found, Spectrum) and len(found):
        heights = np.interp(found.mz, raw.mz, raw.intensity)
        entries.append((dots(ax, found.mz, heights, 150, color=RED, zorder=3), f"{len(found):,} peaks"))
        named: list[float] = []
        for place in np.argsort(-found.intensity):
            if len(named) < top and all(abs(found.mz[place] - mz) > 0.07 * np.ptp(raw.mz) for mz in named):
                named.append(mz := found.mz[place])
                style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "fontsize": "x-small"}
                ax.annotate(f"{mz:.1f}", (mz, heights[place]), (0, 4), **style)
    ax.margins(x=0.02, y=0.08)
    ax.set(xlabel="m/z", ylabel="Intensity")
    legend(ax, entries)
    return ax


def spectra_quality(table: Any, *, top: int = 6, ax: Axes | None = None) -> Axes:
    """Each spectrum's total intensity against its number of peaks, with the poor ones marked and `top` of them named.

    `table` is what `spectra.quality` returned, or the spectra to run it on.
    """
    if not (isinstance(table, pd.DataFrame) and "problem" in table):
        table = spectra.quality(table)
    ax, entries = new_axes(ax), []
    table = table.assign(n_peaks=table["n_peaks"].fillna(0).astype(float))
    for number, (problem, rows) in enumerate(table.groupby("problem")):
        style: dict[str, Any] = (
            {"color": colour(number), "marker": marker(number), "s": 30} if problem else {"color": GREY}
        )
        points = dots(ax, rows["sum"], rows["n_peaks"], len(table), **style)
        entries.append((points, f"{problem or 'good'} ({len(rows):,})"))
    places = (table[["sum", "n_peaks"]] - table[["sum", "n_peaks"]].min()) / table[["sum", "n_peaks"]].apply(np.ptp)
    named: list[Any] = []
    for row in np.flatnonzero(table["poor"]):
        place = places.iloc[row].fillna(0).to_numpy()
        if len(named) < top and all((np.abs(place - other) > (0.3, 0.05)).any() for other in named):
            named.append(place)
            style = {"textcoords": "offset points", "ha": "left" if place[0] < 0.5 else "right", "fontsize": "x-small"}
            ax.annotate(text(table.index[row], 18), table[["sum", "n_peaks"]].iloc[row], (0, 5), **style)
    ax.set(xlabel="Total intensity", ylabel="Peaks")
    ax.margins(y=0.08)
    ax.locator_params(axis="x", nbins=5)
    legend(ax, entries)
    return ax
