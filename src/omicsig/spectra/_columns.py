"""Prediction operations that read a row of numbers off each sample's merged spectrum."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Values
from omicsig.spectra._binning import heights_at, serving
from omicsig.spectra._kernels import axes
from omicsig.spectra._merging import FindPeaks, MergeReplicates, Replicate, SpectrumOperation
from omicsig.spectra._samples import Replicates, samples_of
from omicsig.spectra._spectrum import Spectrum
from omicsig.spectra._verdicts import require_usable, warn_of_poor_replicates


class Row(NamedTuple):
    values: Floats
    detected: Values
    replicates: list[Replicate]


@dataclass(frozen=True, eq=False)
class SpectraToColumns(SpectrumOperation):
    """A row of numbers for each sample. Subclasses say how it is read off the merged spectrum."""

    merge: MergeReplicates
    find_peaks: FindPeaks

    @abstractmethod
    def read_off(self, spectrum: Spectrum, peaks: Spectrum) -> tuple[Floats, Values]:
        """The value of each column, and whether a detected peak gave it."""

    def apply(self, X: Values) -> Floats:
        ids, samples = samples_of(X)
        return as_matrix(ids, list(map(self.read_sample, ids, samples)))

    def read_sample(self, name: Any, sample: Replicates) -> Row:
        merged, replicates = self.merge(sample)
        merged = require_usable(name, merged, replicates)
        return self.row(merged, self.merge.peaks_of(merged, replicates, self.find_peaks), replicates)

    def row(self, merged: Spectrum, peaks: Spectrum, replicates: list[Replicate]) -> Row:
        for replicate in () if len(peaks) else replicates:
            replicate.problem = replicate.problem or "no peaks"
        return Row(*self.read_off(merged, peaks), replicates)


@dataclass(frozen=True, eq=False)
class PeakHeights(SpectraToColumns, kind="peak_heights"):
    """Each peak goes to its nearest centre, which takes the tallest; without one it takes the profile there."""

    centres: Floats
    _arrays = ("centres",)

    def read_off(self, spectrum: Spectrum, peaks: Spectrum) -> tuple[Floats, Values]:
        row, chosen = heights_at(spectrum, self.centres), np.full(len(self.centres), -1)
        if len(self.centres):
            axes.tallest_nearest(peaks.mz, peaks.intensity, self.centres, float(self.merge.tolerance), chosen)
        detected = chosen >= 0
        row[detected] = peaks.intensity[chosen[detected]]
        return row, detected


@dataclass(frozen=True, eq=False)
class IntervalHeights(SpectraToColumns, kind="interval_heights"):
    """PROcess's rule: the tallest peak within tolerance of an interval's middle, else the profile's maximum in it."""

    low: Floats
    high: Floats
    _arrays = ("low", "high")

    @property
    def centres(self) -> Floats:
        return (self.low + self.high) / 2

    def read_off(self, spectrum: Spectrum, peaks: Spectrum) -> tuple[Floats, Values]:
        mz, y, centres = spectrum.mz, spectrum.intensity, self.centres
        first, last, detected = serving(peaks, centres, self.merge.tolerance)
        starts, stops = mz.searchsorted(self.low), mz.searchsorted(self.high, "right")
        row = np.empty(len(centres))
        for j, (start, stop) in enumerate(zip(starts, stops, strict=True)):
            if detected[j]:
                row[j] = peaks.intensity[first[j] : last[j]].max()
            elif start < stop:
                row[j] = y[start:stop].max()
            elif 0 < start < len(mz):
                row[j] = y[start - 1 if centres[j] - mz[start - 1] <= mz[start] - centres[j] else start]
            else:
                row[j] = 0
        return row, detected


@dataclass(frozen=True, eq=False)
class BinAreas(SpectraToColumns, kind="bin_areas"):
    """The area under a profile, or the sum of a list of peaks, between each two edges; and which hold a peak."""

    edges: Floats
    _arrays = ("edges",)

    @property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def read_off(self, spectrum: Spectrum, peaks: Spectrum) -> tuple[Floats, Values]:
        mz, y = spectrum.mz, spectrum.intensity
        if spectrum.centroided:
            row = np.histogram(mz, self.edges, weights=y)[0]
        else:
            row = np.diff(np.interp(self.edges, mz, np.append(0, np.cumsum(np.diff(mz) * (y[1:] + y[:-1]) / 2))))
        return row, np.diff(peaks.mz.searchsorted(self.edges)) > 0


def as_matrix(ids: pd.Index, rows: list[Row]) -> Floats:
    warn_of_poor_replicates(ids, [row.replicates for row in rows])
    return np.array([row.values for row in rows])
