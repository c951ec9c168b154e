"""Simulated MALDI-TOF spectra."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Values
from omicsig._core.estimator import generator
from omicsig._core.inputs import require_finite, to_matrix
from omicsig.dataset import Dataset
from omicsig.spectra._samples import by_sample
from omicsig.spectra._spectrum import Spectrum, require_between, require_count

TYPICAL_HEIGHT = 1500.0  # counts
PEAK_WIDTH = 3.5  # standard deviation in points, which on a flight-time axis grows with the root of the m/z
SPOT_SPREAD, PEAK_SPREAD = 0.15, 0.05  # between replicates, on the log scale: of a whole spot; of one peak
N_STANDARDS = 12


def simulate_spectra(
    heights: Dataset | None = None,
    *,
    n_samples: int = 60,
    n_peaks: int = 60,
    n_markers: int = 4,
    effect: float = 1.5,
    n_replicates: int = 3,
    n_points: int = 6000,
    mz_range: tuple[float, float] = (2000, 12000),
    drift: float = 0.0005,
    n_failed: int = 0,
    return_peaks: bool = False,
    random_state: Any = 0,
) -> Any:
    """Simulate raw spectra with replicates, a falling baseline, counting noise and mass drift.

    Parameters
    ----------
    heights : Dataset, optional
        A study whose features are the log2 heights of peaks, to be rendered as spectra. Its sample table and
        roles are kept. The heights are scaled so that the median is 1,500 counts, NaN is an absent peak, and 12
        constant peaks are added, as every real spectrum has some to be aligned by. A peak lies at its feature's
        `mz`, or else at its name if that is an m/z within `mz_range`, or else at a random place.
    n_samples, n_peaks, n_markers : int
        Without `heights`: the size of a study of "case" and "control" (column `group`) in equal numbers.
    effect : float, default=1.5
        Without `heights`: how much markers differ in cases, in standard deviations between samples. Every
        second marker is lower.
    n_replicates : int, default=3
        Spectra of each sample.
    n_points : int, default=6000
        Of the axis, which is even in flight time. Allow 25 or more for each peak.
    mz_range : (float, float), default=(2000, 12000)
    drift : float, default=0.0005
        The standard deviation of a spectrum's calibration error, as a share of the m/z.
    n_failed : int, default=0
        The number of samples whose last replicate is a failed spot, with a trace of baseline and no peaks.
    return_peaks : bool, default=False
        Also return the truth.
    random_state : int, default=0

    Returns
    -------
    data : Dataset
        With the one column "spectra". A spectrum is named by its sample and its number, as in "S01_1".
    peaks : DataFrame
        Only with `return_peaks`. A row for each peak: its `mz`, and either `marker` and `effect` or the
        feature table of `heights`.

    Examples
    --------
    >>> data, peaks = simulate_spectra(n_samples=4, return_peaks=True)
    >>> data.X["spectra"].iloc[0][0]
    <Spectrum 'S1_1': 6,000 points, m/z 2000 to 12000>
    >>> int(peaks["marker"].sum())
    4
    """
    require_count("n_replicates", n_replicates)
    require_count("n_points", n_points, 100)
    require_between("drift", drift, 0, 0.1, "a share of the m/z")
    require_between("The start of mz_range", mz_range[0], 1, mz_range[1] - 1)
    rng = generator(random_state)
    study = _two_groups(n_samples, n_peaks, n_markers, effect, rng) if heights is None else heights
    require_between("n_failed", n_failed, 0, len(study))
    log_heights = to_matrix(study.X)
    require_finite(log_heights, study.X, "simulate_spectra", allow_nan=True)
    counts = TYPICAL_HEIGHT * np.nan_to_num(2 ** np.minimum(log_heights - np.nanmedian(log_heights), 16))
    n_standards = 0 if heights is None else N_STANDARDS
    counts = np.pad(counts, [(0, 0), (0, n_standards)], constant_values=2 * TYPICAL_HEIGHT)
    places = _places(study, n_standards, mz_range, rng)

    roots = np.linspace(mz_range[0] ** 0.5, mz_range[1] ** 0.5, n_points)
    mz = roots**2
    mz[[0, -1]] = mz_range
    baseline = 150 + 1200 * np.exp(-6 * np.linspace(0, 1, n_points))
    failed = set(rng.choice(len(study), n_failed, replace=False))
    spectra = []
    for row, sample in enumerate(study.X.index):
        for replicate in range(1, n_replicates + 1):
            error = drift * (rng.normal() + 0.3 * rng.normal() * np.interp(places, mz_range, (-1, 1)))
            centres = (np.sqrt(places * (1 + error)) - roots[0]) / (roots[1] - roots[0])
            peaks = _render(centres, counts[row] * rng.lognormal(0, PEAK_SPREAD, len(places)), n_points)
            is_failed = row in failed and replicate == n_replicates
            expected = baseline / 50 if is_failed else (baseline + peaks) * rng.lognormal(0, SPOT_SPREAD)
            spectra.append(Spectrum(mz, rng.poisson(expected).astype(np.int32), f"{sample}_{replicate}"))

    X = by_sample(spectra, np.arange(len(study)).repeat(n_replicates)).set_axis(study.X.index)
    data = Dataset(X, study.samples, notes=[*study.notes, "The spectra are simulated."], **asdict(study.roles))
    return (data, study.features.assign(mz=places[: study.X.shape[1]])) if return_peaks else data


def _two_groups(n_samples: int, n_peaks: int, n_markers: int, effect: float, rng: np.random.Generator) -> Dataset:
    require_count("n_samples", n_samples, 2)
    require_count("n_peaks", n_peaks)
    require_between("n_markers", n_markers, 0, n_peaks)
    effects = np.zeros(n_peaks)
    effects[rng.choice(n_peaks, n_markers, replace=False)] = effect * (-1.0) ** np.arange(n_markers)
    is_case = np.arange(n_samples) % 2 == 1
    log_heights = rng.normal(0, 0.8, n_peaks) + 0.5 * (
        rng.normal(size=(n_samples, n_peaks)) + np.outer(is_case, effects)
    )
    ids = pd.Index([f"S{i + 1:0{len(str(n_samples))}}" for i in range(n_samples)], name="sample")
    names = pd.Index([f"peak{j + 1}" for j in range(n_peaks)], name="peak")
    return Dataset(
        pd.DataFrame(log_heights, ids, names),
        pd.DataFrame({"group": np.where(is_case, "case", "control")}, ids),
        features=pd.DataFrame({"marker": effects != 0, "effect": effects}, names),
        target="group",
        positive="case",
    )


def _places(study: Dataset, n_standards: int, mz_range: tuple[float, float], rng: np.random.Generator) -> Floats:
    """The m/z of the study's peaks and then of the standards, which are spread out so that they do not overlap."""
    features = study.features
    given = pd.to_numeric(features.get("mz", features.index), errors="coerce").to_numpy(np.float64)
    inside = (mz_range[0] < given) & (given < mz_range[1])
    if "mz" in features and not inside.all():
        msg = f"Feature {features.index[~inside][0]!r} has mz {given[~inside][0]:g}. Widen mz_range={mz_range}."
        raise ValueError(msg)
    count = len(given) + n_standards
    slots = (np.arange(count) + rng.uniform(0.35, 0.65, count)) / count
    spread = np.interp(0.02 + 0.96 * slots, (0, 1), np.sqrt(mz_range)) ** 2
    if inside.all():  # each standard takes the loneliest slot in its own stretch of the range
        room = np.abs(np.sqrt(spread)[:, None] - np.sqrt(given)).min(axis=1)
        parts = np.array_split(np.arange(count), n_standards)
        return np.append(given, [spread[part[room[part].argmax()]] for part in parts])
    standards = np.linspace(0, count - 1, n_standards).round().astype(int)
    return np.append(np.delete(spread, standards), spread[standards])


def _render(centres: Floats, heights: Floats, n_points: int) -> Values:
    points = centres.round().astype(int)[:, None] + np.arange(-18, 19)
    values = heights[:, None] * np.exp(-0.5 * ((points - centres[:, None]) / PEAK_WIDTH) ** 2)
    inside = (points >= 0) & (points < n_points)
    return np.bincount(points[inside], values[inside], n_points)
