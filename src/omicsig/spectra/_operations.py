"""A fitted `PeakExtractor` as prediction operations: replicates to one spectrum, and that to a row."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from omicsig._core.arrays import Floats, Values
from omicsig._core.cache import active_cache, reuse
from omicsig._core.operations import Operation
from omicsig._core.text import counted, listed, plain, require_choice
from omicsig._core.warnings import warn
from omicsig.spectra._alignment import MATCHES_NEEDED, apply_warp, warp_alone
from omicsig.spectra._average import average
from omicsig.spectra._baseline import remove_baseline
from omicsig.spectra._binning import heights_at, serving
from omicsig.spectra._intensity import above, between, divide, median_quotient, own_size, smooth, stabilize
from omicsig.spectra._kernels import axes
from omicsig.spectra._peaks import detect_peaks, detect_process_peaks
from omicsig.spectra._samples import Replicates, as_column, samples_of
from omicsig.spectra._screening import sum_and_variance
from omicsig.spectra._spectrum import Spectrum, frozen

MARGIN = 0.005  # share of the m/z range by which the ends of spectra may differ, as calibrations do
UNUSABLE = ("empty", "flat", "out of range")


class SpectrumOperation(Operation):
    """An operation on the one column of spectra, cell by cell."""

    takes_objects = True
    _arrays: ClassVar[tuple[str, ...]] = ()  # fields that kernels walk along

    def __post_init__(self) -> None:
        for name in self._arrays:
            values = np.ascontiguousarray(getattr(self, name), dtype=np.float64)
            if values.ndim != 1 or not np.isfinite(values).all() or (np.diff(values) < 0).any():
                msg = f"{name} of {self.kind} must be a row of rising m/z."
                raise ValueError(msg)
            object.__setattr__(self, name, frozen(values))


@dataclass(frozen=True, eq=False)
class CleanSpectrum(SpectrumOperation, kind="clean_spectrum"):
    """The steps that see one spectrum and learn nothing. None skips a step."""

    stabilize: str | None
    smooth: str | None
    smooth_half_window: int | None
    baseline: str | None
    baseline_half_window: int | None
    cutoff: float
    normalize: str | None

    def __call__(self, spectrum: Spectrum) -> tuple[Spectrum, float]:
        """The clean spectrum, and what it was divided by: 0 if nothing is left of it."""
        if self.stabilize:
            spectrum = stabilize(spectrum, self.stabilize)
        if self.smooth and not spectrum.centroided:
            spectrum = smooth(spectrum, self.smooth, self.smooth_half_window)
        before = spectrum
        if self.baseline and not spectrum.centroided:
            spectrum = remove_baseline(spectrum, self.baseline, half_window=self.baseline_half_window)
        spectrum = above(spectrum, self.cutoff)
        size = own_size(spectrum, self.normalize) if self.normalize else 1.0
        if size <= 0 and self.normalize != "median":
            return before, 0.0
        return divide(spectrum, size), size

    def apply(self, X: Values) -> Values:
        return as_column(tuple(self(spectrum)[0] for spectrum in sample) for sample in samples_of(X)[1])


@dataclass(frozen=True, eq=False)
class FindPeaks(SpectrumOperation, kind="find_peaks"):
    """MALDIquant's detection, or PROcess's if there is an `area_ratio`."""

    noise: str
    snr: float
    half_window: int
    min_height: float = 0.0
    area_ratio: float | None = None

    def __call__(self, spectrum: Spectrum) -> Spectrum:
        if self.area_ratio is None:
            return detect_peaks(spectrum, self.noise, snr=self.snr, half_window=self.half_window)
        return detect_process_peaks(spectrum, snr=self.snr, min_height=self.min_height, area_ratio=self.area_ratio)

    def apply(self, X: Values) -> Values:
        return as_column(tuple(map(self, sample)) for sample in samples_of(X)[1])


@dataclass(slots=True)
class Replicate:
    """One spectrum on its way through, and what was found out about it."""

    raw: Spectrum
    trimmed: Spectrum
    sum: float
    variance: float
    size: float = np.nan
    peaks: Spectrum | None = None
    clean: Spectrum | None = None  # dropped between passes where memory is short
    n_landmarks: int | None = None
    problem: str = ""
    used: bool = False


@dataclass(frozen=True, eq=False)
class MergeReplicates(SpectrumOperation, kind="merge_replicates"):
    """Trim, clean, judge, warp, scale and average a sample's replicates. The defaults are those before `fit`."""

    clean: CleanSpectrum
    find_peaks: FindPeaks
    centroided: bool
    mz_range: Floats  # that a spectrum should cover
    limits: Floats  # at which it is trimmed
    average: str
    tolerance: float
    fences: Floats = field(default_factory=lambda: np.array([[-np.inf, np.inf]] * 2))  # of the sum; of the variance
    warp: str | None = None
    landmarks: Floats = field(default_factory=lambda: np.empty(0))
    median_sum: float = 1.0
    reference_mz: Floats = field(default_factory=lambda: np.empty(0))  # PQN's median spectrum
    reference_intensity: Floats = field(default_factory=lambda: np.empty(0))

    _arrays = ("mz_range", "limits", "landmarks", "reference_mz")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("warp", self.warp, [*MATCHES_NEEDED, None])

    def measure(self, spectrum: Spectrum) -> Replicate:
        if len(spectrum) and spectrum.centroided != self.centroided:
            this, those = ("a list of peaks", "profiles") if spectrum.centroided else ("a profile", "lists of peaks")
            msg = f"{spectrum.label} is {this}, but the model learnt from {those}. Export it as they were."
            raise ValueError(msg)
        trimmed = between(spectrum, *self.limits.tolist())
        return Replicate(spectrum, trimmed, *_reused(spectrum, trimmed, "moments", lambda: _measure(trimmed)))

    def judge(self, replicate: Replicate) -> None:
        """Note what is wrong with it, as far as its raw intensities show."""
        mz, (low, high) = replicate.trimmed.mz, self.mz_range.tolist()
        (least_sum, most_sum), (least_variance, most_variance) = self.fences.tolist()
        margin = MARGIN * (high - low)
        if not len(replicate.raw):
            replicate.problem = "empty"
        elif not len(mz) or (not self.centroided and min(mz[-1], high) - max(mz[0], low) < (high - low) / 2):
            replicate.problem = "out of range"
        elif not (replicate.sum if self.centroided else replicate.variance):
            replicate.problem = "flat"
        elif not self.centroided and (mz[0] > low + margin or mz[-1] < high - margin):
            replicate.problem = "short range"
        elif not (least_sum <= replicate.sum <= most_sum and least_variance <= replicate.variance <= most_variance):
            replicate.problem = "outlier"

    def prepare(self, replicate: Replicate) -> None:
        """Clean it and find its peaks, which is the same in every fold."""
        if replicate.clean is not None or replicate.problem in UNUSABLE:
            return

        def work() -> tuple[Values, float, Spectrum | None]:
            clean, size = self.clean(replicate.trimmed)
            known = replicate.peaks is not None or not self.warp
            return clean.intensity, size, replicate.peaks if known else self.find_peaks(clean)

        settings = (*vars(self.clean).values(), *vars(self.find_peaks).values(), bool(self.warp))
        intensity, replicate.size, replicate.peaks = _reused(replicate.raw, replicate.trimmed, settings, work)
        if replicate.size:
            mz = replicate.trimmed.mz
            replicate.clean = replicate.trimmed._with(intensity, mz[len(mz) - len(intensity) :])
        else:
            replicate.problem = "flat"

    def combine(self, replicates: list[Replicate]) -> Spectrum | None:
        """The average of the sound replicates; if there are none, of all that are usable at all."""
        usable = []
        for replicate in replicates:
            self.prepare(replicate)
            if replicate.clean is not None:
                usable.append((replicate, self._align(replicate, self._rescale(replicate.clean))))
            replicate.clean = None
        chosen = [pair for pair in usable if not pair[0].problem] or usable
        for replicate, _ in chosen:
            replicate.used = True
        return average([one for _, one in chosen], self.average, tolerance=self.tolerance) if chosen else None

    def _rescale(self, clean: Spectrum) -> Spectrum:
        if len(self.reference_mz):
            return divide(clean, median_quotient(clean, Spectrum(self.reference_mz, self.reference_intensity)))
        return clean if self.median_sum == 1 else divide(clean, 1 / self.median_sum)

    def _align(self, replicate: Replicate, clean: Spectrum) -> Spectrum:
        if self.warp is None or replicate.peaks is None:
            return clean
        correction = warp_alone(replicate.peaks, self.landmarks, self.warp, self.tolerance)
        replicate.n_landmarks = len(correction.mz)
        if correction.curve is None:
            replicate.problem = replicate.problem or ("too few landmarks" if len(replicate.peaks) else "no peaks")
        return apply_warp(clean, correction)

    def __call__(self, sample: Replicates) -> tuple[Spectrum | None, list[Replicate]]:
        replicates = [self.measure(spectrum) for spectrum in sample]
        for replicate in replicates:
            self.judge(replicate)
        return self.combine(replicates), replicates

    def apply(self, X: Values) -> Values:
        return as_column(self(sample)[0] for sample in samples_of(X)[1])


def _reused(raw: Spectrum, trimmed: Spectrum, settings: Any, work: Any) -> Any:
    if active_cache.get() is None or not len(trimmed):  # spare the hashing
        return work()
    return reuse(("spectrum", raw._fingerprint, trimmed.mz[0], len(trimmed), settings), work)


def _measure(spectrum: Spectrum) -> tuple[float, float]:
    if not spectrum.centroided and len(spectrum) > 30:
        steps = np.diff(spectrum.mz[len(spectrum) // 2 - 15 :][:300])
        if 2 * np.count_nonzero((steps[1:] > 1.6 * steps[:-1]) | (steps[:-1] > 1.6 * steps[1:])) > len(steps):
            msg = (
                f"{spectrum.label} is too unevenly spaced to be a profile. If it is a list of peaks, read it with "
                "centroided=True; else export it with all its points and more decimals."
            )
            raise ValueError(msg)
    return sum_and_variance(spectrum)


@dataclass(frozen=True, eq=False)
class SpectraToColumns(SpectrumOperation):
    """A row of numbers for each sample. Subclasses say how it is read off the merged spectrum."""

    merge: MergeReplicates
    find_peaks: FindPeaks

    @abstractmethod
    def read_off(self, spectrum: Spectrum, peaks: Spectrum | None = None) -> tuple[Floats, Values]:
        """The value of each column, and whether a detected peak gave it. `peaks` are the spectrum's, if known."""

    def apply(self, X: Values) -> Floats:
        ids, samples = samples_of(X)
        rows, _, replicates = zip(*map(self.read_sample, ids, samples), strict=True)
        warn_of_poor(ids, replicates)
        return np.array(rows)

    def read_sample(self, name: Any, sample: Replicates) -> tuple[Floats, Values, list[Replicate]]:
        merged, replicates = self.merge(sample)
        return *self.read_off(require_usable(name, merged, replicates)), replicates


@dataclass(frozen=True, eq=False)
class PeakHeights(SpectraToColumns, kind="peak_heights"):
    """Each peak goes to its nearest centre, which takes the tallest; without one it takes the profile there."""

    centres: Floats
    _arrays = ("centres",)

    def read_off(self, spectrum: Spectrum, peaks: Spectrum | None = None) -> tuple[Floats, Values]:
        peaks = self.find_peaks(spectrum) if peaks is None else peaks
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

    def read_off(self, spectrum: Spectrum, peaks: Spectrum | None = None) -> tuple[Floats, Values]:
        peaks = self.find_peaks(spectrum) if peaks is None else peaks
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
    """The area under a profile, or the sum of a list of peaks, between each two edges."""

    edges: Floats
    _arrays = ("edges",)

    @property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def read_off(self, spectrum: Spectrum, peaks: Spectrum | None = None) -> tuple[Floats, Values]:
        mz, y = spectrum.mz, spectrum.intensity
        if spectrum.centroided:
            row = np.histogram(mz, self.edges, weights=y)[0]
        else:
            row = np.diff(np.interp(self.edges, mz, np.append(0, np.cumsum(np.diff(mz) * (y[1:] + y[:-1]) / 2))))
        return row, row > 0


def require_usable(name: Any, merged: Spectrum | None, replicates: list[Replicate]) -> Spectrum:
    if merged is None:
        causes = " ".join(f"{one.raw.label} is {one.problem}{_extent(one)}." for one in replicates[:5])
        msg = (
            f"Sample {plain(name)!r} has no usable replicate. {causes or 'It has no spectra.'} "
            "Measure it again, or leave it out."
        )
        raise ValueError(msg)
    return merged


def _extent(replicate: Replicate) -> str:
    if replicate.problem != "out of range":
        return ""
    return f": m/z {replicate.raw.mz[0]:g} to {replicate.raw.mz[-1]:g} overlaps too little with the model's range"


def warn_of_poor(ids: Any, samples: Any) -> None:
    """Name the replicates that were left out, and the samples that had only poor ones to go by."""
    left_out, doubtful = [], []
    for name, replicates in zip(ids, samples, strict=True):
        for one in replicates:
            if one.problem:
                owner = one.raw.name or f"sample {plain(name)}"
                (doubtful if one.used else left_out).append(f"{owner}: {one.problem}")
    if left_out:
        warn(f"Left out {counted(len(left_out), 'poor replicate')}: {listed(left_out)}.")
    if doubtful:
        warn(
            f"Used {counted(len(doubtful), 'poor spectrum', 'poor spectra')}, for lack of a better replicate: "
            f"{listed(doubtful)}. Treat the results of those samples with care."
        )
