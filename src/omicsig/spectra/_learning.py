"""What `PeakExtractor` learns from training samples, in three passes over their spectra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Values
from omicsig._core.parallel import count_workers, in_parallel
from omicsig._core.warnings import warn
from omicsig.spectra._alignment import MATCHES_NEEDED, find_landmarks
from omicsig.spectra._average import average
from omicsig.spectra._binning import group_peaks, overlap_intervals
from omicsig.spectra._intensity import common_range
from omicsig.spectra._operations import (
    MARGIN,
    UNUSABLE,
    BinAreas,
    FindPeaks,
    IntervalHeights,
    MergeReplicates,
    PeakHeights,
    Replicate,
    SpectraToColumns,
    require_usable,
)
from omicsig.spectra._samples import Replicates
from omicsig.spectra._screening import fences
from omicsig.spectra._spectrum import Spectrum

Result = TypeVar("Result")
Columns = PeakHeights | IntervalHeights | BinAreas

# Processed spectra are kept between passes in this much memory, and past it are computed again.
ROOM_SHARE, LEAST_ROOM = 0.6, 2**25  # of the raw intensities; bytes
PQN_SPECTRA = 200  # that the median spectrum is taken over, as it needs them all at once
MAX_BINS = 1_000_000


def for_rows(function: Callable[[int], Result], n_rows: int, n_jobs: int | None) -> list[Result]:
    """One task for each worker: a row is too little work to be sent on its own."""
    workers = min(count_workers(n_jobs), 1 + n_rows // 16)
    shares = [range(n_rows * k // workers, n_rows * (k + 1) // workers) for k in range(workers)]
    return [
        result for share in in_parallel(lambda rows: list(map(function, rows)), shares, workers) for result in share
    ]


def learn_range(samples: list[Replicates], wanted: Any, cutoff: float, centroided: bool) -> tuple[Floats, Floats]:
    """The m/z range that every sample has a replicate for, and the limits at which spectra are trimmed."""
    filled = [[one for one in sample if len(one)] for sample in samples]
    widest = [max(sample, key=lambda one: one.mz[-1] - one.mz[0]) for sample in filled if sample]
    low, high = (0.0, np.finfo(float).max) if centroided or not widest else common_range(widest)
    margin = 0 if centroided else MARGIN * (high - low)
    start, end = (0, np.inf) if wanted is None else wanted
    limits = np.array([max(low - margin, start, np.nextafter(0, 1)), min(high + margin, end)])
    if max(low, start, cutoff) >= min(high, end):
        msg = (
            f"The spectra share m/z {low:g} to {high:g}, of which nothing is left within mz_range={wanted} "
            f"and above cutoff={cutoff:g}. Widen those."
        )
        raise ValueError(msg)
    if widest and not centroided:
        spans = [min(one.mz[-1], end) - max(one.mz[0], start) for one in widest]
        if min(high, end) - max(low, start) < 0.8 * np.median(spans):
            warn(
                f"Only m/z {low:g} to {high:g} is used, as that is all that the samples share. "
                f"{widest[np.argmin(spans)].label} is the shortest. Set mz_range to accept this, or leave it out."
            )
    return np.array([max(low, start, cutoff), min(high, end)]), limits


@dataclass
class Training:
    """The training samples, and the work on them that later passes can use."""

    ids: pd.Index
    samples: list[Replicates]
    merge: MergeReplicates
    n_jobs: int | None

    def __post_init__(self) -> None:
        self.replicates = self._each(lambda row: [self.merge.measure(one) for one in self.samples[row]])
        self.merged: list[Spectrum | None] = [None] * len(self.samples)
        self.peaks: Sequence[Spectrum | None] = list(self.merged)
        room = max(ROOM_SHARE * sum(one.nbytes for sample in self.samples for one in sample), LEAST_ROOM)
        sizes = np.array(
            [(8 * sum(map(len, sample)), 16 * max(map(len, sample), default=0)) for sample in self.samples]
        )
        self._keeps_clean, self._keeps_merged = sizes.max(1).cumsum() <= room, sizes[:, 1].cumsum() <= room

    def _each(self, function: Callable[[int], Result]) -> list[Result]:
        return for_rows(function, len(self.samples), self.n_jobs)

    def _teachers(self) -> list[Replicate]:
        """The sound replicates; if there are none, all that are usable at all."""
        usable = [one for sample in self.replicates for one in sample if one.problem not in UNUSABLE]
        if not usable:
            require_usable(self.ids[0], None, self.replicates[0])
        return [one for one in usable if not one.problem] or usable

    def _judge(self) -> None:
        for sample in self.replicates:
            for replicate in sample:
                self.merge.judge(replicate)

    def learn_fences(self, rule: str | None) -> None:
        self._judge()
        measures = np.array([(one.sum, one.variance) for one in self._teachers()])
        self.merge = replace(self.merge, fences=np.array([fences(values, rule) for values in measures.T]))
        self._judge()

    def learn_references(self, landmark_frequency: float) -> None:
        """The first pass: what spectra are scaled and warped to."""

        def prepare(row: int) -> None:
            for replicate in self.replicates[row]:
                self.merge.prepare(replicate)
                if not self._keeps_clean[row]:
                    replicate.clean = None

        self._each(prepare)
        merge, teachers = self.merge, self._teachers()
        if merge.clean.normalize == "median_sum":
            merge = replace(merge, median_sum=float(np.median([one.size for one in teachers])))
        elif merge.clean.normalize == "pqn":
            chosen = teachers[:: -(-len(teachers) // PQN_SPECTRA)]
            reference = average([one.clean or merge.clean(one.trimmed)[0] for one in chosen], "median")
            merge = replace(merge, reference_mz=reference.mz, reference_intensity=reference.intensity)
        if merge.warp:
            peaks = [one.peaks for one in teachers if one.peaks is not None]
            landmarks = find_landmarks(peaks, min_frequency=landmark_frequency, tolerance=merge.tolerance).mz
            if len(landmarks) >= MATCHES_NEEDED[merge.warp]:
                merge = replace(merge, landmarks=landmarks)
            else:
                merge = replace(merge, warp=None)
                warn(
                    f"Mass drift is not corrected, as too few peaks ({len(landmarks)}) are in {landmark_frequency:.0%} "
                    "of the spectra. Lower landmark_frequency, raise tolerance, or pass warp=None."
                )
        self.merge = merge

    def _merged(self, row: int) -> Spectrum:
        merged = self.merged[row] or self.merge.combine(self.replicates[row])
        return require_usable(self.ids[row], merged, self.replicates[row])

    def find_peaks(self, find: FindPeaks) -> list[Spectrum]:
        """The second pass: the peaks of each sample's average."""

        def peaks_of(row: int) -> Spectrum:
            merged = self._merged(row)
            if self._keeps_merged[row]:
                self.merged[row] = merged
            return find(merged)

        self.peaks = peaks = self._each(peaks_of)
        return peaks

    def learn_centres(self, find: FindPeaks, binning: str, min_frequency: float) -> PeakHeights:
        groups = group_peaks(self.find_peaks(find), binning, self.merge.tolerance)
        return PeakHeights(self.merge, find, np.unique(groups.centres[groups.frequency >= min_frequency]))

    def learn_intervals(self, find: FindPeaks, min_frequency: float) -> IntervalHeights:
        low, high, frequency = overlap_intervals(self.find_peaks(find), self.merge.tolerance)
        return IntervalHeights(self.merge, find, low[frequency >= min_frequency], high[frequency >= min_frequency])

    def learn_bins(self, find: FindPeaks, width: float) -> BinAreas:
        """Edges are multiples of the width, so that every fold has the same bins."""
        low, high = self.merge.mz_range / width
        if self.merge.centroided:
            mz = np.concatenate([one.trimmed.mz for one in self._teachers()]) / width
            low, high = np.floor(mz.min()), np.floor(mz.max()) + 1
        if not 1 <= np.floor(high) - np.ceil(low) <= MAX_BINS:
            msg = f"bin_width={width:g} must cut m/z {low * width:g} to {high * width:g} into 1 to {MAX_BINS:,} bins."
            raise ValueError(msg)
        return BinAreas(self.merge, find, width * np.arange(np.ceil(low), np.floor(high) + 1))

    def read_off(self, columns: SpectraToColumns) -> list[tuple[Floats, Values]]:
        """The third pass: the training samples' rows, exactly as new samples would get them."""

        def row_of(row: int) -> tuple[Floats, Values]:
            merged, self.merged[row] = self._merged(row), None
            return columns.read_off(merged, self.peaks[row])

        return self._each(row_of)
