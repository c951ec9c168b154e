"""The steps for spectra beside MALDIquant, and beside NumPy and SciPy on each spectrum's array.

A size is spectra x points here. The spectra are simulated, two to a sample.
"""

from operator import itemgetter

import numpy as np
import pandas as pd
from scipy import signal
from scipy.cluster import hierarchy
from scipy.stats import median_abs_deviation
from sweep import SIZES, Call, R

from omicsig import spectra
from omicsig.datasets import simulate_spectra

first = itemgetter(0)
SNR = 5  # of the lists of peaks that the later steps start from
IN_R = """
stored <- function(stage) {
  path <- file.path(arguments[1], sprintf('%s_%d_%d', stage, n, p))
  readBin(path, 'double', file.size(path) / 8)
}
rm(X)
blank <- createMassSpectrum(seq(sqrt(2000), sqrt(20000), length.out = p)^2, numeric(p))
profiles <- function(stage) {
  values <- stored(stage)
  dim(values) <- c(p, n)
  lapply(seq_len(n), function(i) {blank@intensity <- values[, i]; blank})
}
peak_lists <- function(values = matrix(stored('peaks'), 3), one = createMassPeaks(1, 1)) {
  unname(lapply(split(seq_len(ncol(values)), as.integer(values[1, ])), function(i) {
    one@mass <- values[2, i]; one@intensity <- one@snr <- values[3, i]; one
  }))
}
"""


def axis(study):
    return np.linspace(2000**0.5, 20000**0.5, study.X.shape[1]) ** 2


def stored(study, stage):
    """A matrix of "raw" or "clean" intensities, or "peaks" as rows of spectrum, m/z and height. R reads it too."""
    n, p = study.X.shape
    path = study.folder / f"{stage}_{n}_{p}"
    if not path.exists():
        for other in study.folder.glob(f"{stage}_*"):
            other.unlink()
        with path.open("wb") as file:
            for part in _make(study, stage):
                file.write(part)
    return np.fromfile(path).reshape(-1, 3 if stage == "peaks" else p)


def _make(study, stage):
    n, p = study.X.shape
    if stage == "raw":  # fresh noise on 40 simulated spectra
        shape = {"n_peaks": min(p // 100, 150), "n_points": p, "mz_range": (2000, 20000)}
        samples, rng = simulate_spectra(n_samples=20, n_replicates=2, **shape).X["spectra"], np.random.default_rng(0)
        models = [one.intensity for sample in samples for one in sample]
        return (models[row % 40] + rng.integers(16, size=p) for row in range(n))
    if stage == "clean":
        return (
            spectra.remove_baseline(spectra.smooth(spectra.stabilize(one))).intensity for one in given(study, "raw")
        )
    found = spectra.detect_peaks(given(study, "clean"), snr=SNR)
    return (np.column_stack([np.full(len(one), row), one.mz, one.intensity]) for row, one in enumerate(found))


def given(study, stage):
    values = stored(study, stage)
    if stage != "peaks":
        return spectra.from_arrays(axis(study), values)
    lists = np.split(values[:, 1:], np.flatnonzero(np.diff(values[:, 0])) + 1)
    return [spectra.Spectrum(*one.T, f"row {row}", centroided=True) for row, one in enumerate(lists)]


def ours(step, *stages):
    def prepare(study):
        inputs = [given(study, stage) for stage in stages]
        return lambda: float(step(*inputs))

    return prepare


def by_hand(step, stage):
    """`step(mz, intensity)` gives an array for each spectrum."""

    def prepare(study):
        mz, rows = axis(study), list(stored(study, stage))
        return lambda: first([step(mz, row) for row in rows]).sum()

    return prepare


def maldiquant(run, **inputs):
    setup = IN_R + "\n".join(f"{name} <- {value}" for name, value in inputs.items())
    return {"MALDIquant": R("MALDIquant", run, setup)}


def each(name, step, stage, peers):
    """A step from spectra to spectra. The figure is the sum of the first."""
    return Call(name, ours(lambda given: step(given)[0].intensity.sum(), stage), peers)


def extract(study):
    X = spectra.by_sample(given(study, "raw"), np.arange(len(study.y)) // 2)
    return lambda: spectra.PeakExtractor().fit_transform(X).shape[1]


def reading(function):
    """A file of two columns for each spectrum."""

    def prepare(study):
        folder = study.folder / "text_{}_{}".format(*study.X.shape)
        if not folder.exists():
            folder.mkdir()
            masses = [f"{mz:.4f}," for mz in axis(study)]
            for row, counts in enumerate(stored(study, "raw").astype(int)):
                lines = map(str.__add__, masses, map(str, counts.tolist()))
                (folder / f"{row}.csv").write_text("\n".join(["mz,intensity", *lines]))
        return lambda: len(function(folder))

    return prepare


def converting(function):
    def prepare(study):
        table = pd.DataFrame(stored(study, "raw"), study.samples.index, axis(study), copy=False)
        return lambda: len(function(table))

    return prepare


def aligned(peaks, profiles):
    return spectra.warp(profiles, spectra.estimate_warps(peaks, spectra.find_landmarks(peaks)))[0].mz.mean()


def scipy_peaks(_, y):
    return y[signal.find_peaks(y, height=2 * median_abs_deviation(y, scale="normal"), distance=21)[0]]


def averaged(profiles):
    return first([spectra.average(profiles[row : row + 2]) for row in range(0, len(profiles), 2)]).intensity.sum()


def numpy_averaged(study):
    mz, rows = axis(study), stored(study, "clean")
    return lambda: first([(a + np.interp(mz, mz, b)) / 2 for a, b in zip(rows[::2], rows[1::2], strict=True)]).sum()


def heights(study):
    return study.frame.iloc[:, :500].set_axis(np.linspace(2000, 20000, 500), axis=1)


def clusters(study):
    table = heights(study)
    return lambda: spectra.cluster_peaks(table).table["cluster"].max()


def scipy_clusters(study):
    table = heights(study)
    return lambda: hierarchy.fcluster(hierarchy.linkage(table.T, "average", "correlation"), 0.2, "distance").max()


def matches(function):
    """500 peaks against as many candidates as the study has features."""

    def prepare(study):
        masses = pd.Series(np.random.default_rng(0).uniform(2000, 200_000, len(study.names)), study.names)
        return lambda: len(function(np.linspace(2000, 20000, 500), masses))

    return prepare


def numpy_matches(peaks, masses):
    ions = np.concatenate([masses, masses / 2]) + 1.007276
    found = [np.flatnonzero(np.abs(peak - ions) <= 0.005 * ions) for peak in peaks]
    peak, ion = np.repeat(peaks, list(map(len, found))), np.concatenate(found)
    return pd.DataFrame({"peak": peak, "candidate": masses.index[ion % len(masses)], "error": peak / ions[ion] - 1})


RAW, CLEAN, MATRIX = "profiles('raw')", "profiles('clean')", "matrix(stored('raw'), p)"
CALLS = [
    Call(
        "`spectra.read`, text files",
        reading(spectra.read),
        {
            "pandas": reading(lambda folder: [pd.read_csv(path) for path in folder.iterdir()]),
            "NumPy": reading(lambda folder: [np.loadtxt(path, delimiter=",", skiprows=1) for path in folder.iterdir()]),
        },
    ),
    Call(
        "`from_arrays`",
        converting(lambda table: spectra.from_arrays(table.columns, table.to_numpy())),
        maldiquant("length(lapply(seq_len(n), function(i) createMassSpectrum(blank@mass, raw[, i])))", raw=MATRIX),
    ),
    Call(
        "`from_table`",
        converting(spectra.from_table),
        maldiquant("length(lapply(seq_len(n), function(i) createMassSpectrum(blank@mass, raw[, i])))", raw=MATRIX),
    ),
    Call(
        "`PeakExtractor`",
        extract,
        maldiquant(
            "s <- smoothIntensity(transformIntensity(raw, 'sqrt'), 'SavitzkyGolay', halfWindowSize = 10); "
            "s <- calibrateIntensity(removeBaseline(s, 'SNIP', iterations = 25), 'TIC'); "
            "s <- averageMassSpectra(alignSpectra(s, allowNoMatches = TRUE), (seq_len(n) - 1) %/% 2); "
            "found <- binPeaks(detectPeaks(s, halfWindowSize = 10), tolerance = 0.002); "
            "ncol(intensityMatrix(filterPeaks(found, minFrequency = 0.25), s))",
            raw=RAW,
        ),
    ),
    Call("`quality`", ours(lambda raw: spectra.quality(raw)["poor"].sum(), "raw")),
    each(
        "`trim`",
        lambda raw: spectra.trim(raw, 3000, 15000),
        "raw",
        {"NumPy": by_hand(lambda mz, y: y[(mz >= 3000) & (mz <= 15000)], "raw")},
    ),
    each("`stabilize`", spectra.stabilize, "raw", {"NumPy": by_hand(lambda _, y: np.sqrt(y.clip(0)), "raw")}),
    each("`smooth`", spectra.smooth, "raw", {"SciPy": by_hand(lambda _, y: signal.savgol_filter(y, 21, 3), "raw")}),
    each(
        "`remove_baseline`, `estimate_baseline`",
        spectra.remove_baseline,
        "raw",
        maldiquant("sum(intensity(removeBaseline(raw, 'SNIP', iterations = 25)[[1]]))", raw=RAW),
    ),
    each("`normalize`", spectra.normalize, "clean", {"NumPy": by_hand(lambda mz, y: y / np.trapezoid(y, mz), "clean")}),
    each("`detect_peaks`, `estimate_noise`", spectra.detect_peaks, "clean", {"SciPy": by_hand(scipy_peaks, "clean")}),
    each("`detect_process_peaks`", spectra.detect_process_peaks, "clean", {}),
    Call(
        "`find_landmarks`, `estimate_warps` and `warp`",
        ours(aligned, "peaks", "clean"),
        maldiquant(
            "mean(mass(warpMassSpectra(clean, determineWarpingFunctions(peaks, allowNoMatches = TRUE))[[1]]))",
            clean=CLEAN,
            peaks="peak_lists()",
        ),
    ),
    Call("`average`", ours(averaged, "clean"), {"NumPy": numpy_averaged}),
    Call(
        "`bin_peaks` and `peak_table`",
        ours(lambda peaks: spectra.peak_table(spectra.bin_peaks(peaks)).shape[1], "peaks"),
        maldiquant("ncol(intensityMatrix(filterPeaks(binPeaks(peaks), minFrequency = 0.25)))", peaks="peak_lists()"),
    ),
    Call("`cluster_peaks`, 500 peaks", clusters, {"SciPy": scipy_clusters}, sizes=(SIZES[0], *SIZES[2:4])),
    Call(
        "`match_masses`, 500 peaks",
        matches(spectra.match_masses),
        {"NumPy": matches(numpy_matches)},
        sizes=(*SIZES[:2], SIZES[4]),
    ),
]
