"""The background of a microarray, as RMA estimates it from modes of the intensities."""

import numpy as np

from omicsig._core.arrays import Floats
from omicsig.preprocessing._statistics import sorted_quantiles

DENSITY_POINTS = 2**14
_LARGEST_LOG, _MANY_PROBES = 24, 100  # a scanner has at most 20 bits, and some probe of so many is bright


def require_unlogged(ordered: Floats, whose: str) -> None:
    if len(ordered) >= _MANY_PROBES and ordered[-1] < _LARGEST_LOG:
        msg = f"RMA takes raw intensities, but those of {whose} reach only {ordered[-1]:.3g}, as logs do."
        raise ValueError(msg)


def estimate_background(row: Floats, number: int) -> tuple[float, float, float]:
    """The mean and standard deviation of an array's background, and the rate of its signal, read off modes."""
    require_unlogged(ordered := np.sort(row), f"row {number}")
    mean = _mode(ordered[: np.searchsorted(ordered, _mode(ordered))])
    below, above = ordered[: np.searchsorted(ordered, mean)], ordered[np.searchsorted(ordered, mean, "right") :]
    typical_signal = _mode(above - mean)
    if len(below) < 2 or not abs(typical_signal) > 0:
        msg = (
            f"Row {number} has too few distinct intensities to estimate its background. RMA takes raw, probe-level "
            "arrays, with samples in rows; to leave this step out, pass background=False."
        )
        raise ValueError(msg)
    return mean, float(np.sqrt(2 * np.square(below - mean).sum() / (len(below) - 1))), 1 / typical_signal


def _mode(ordered: Floats) -> float:
    """The peak of an Epanechnikov density with Silverman's bandwidth, on the grids of R's `density`; else NaN."""
    if len(ordered) < 2 or ordered[0] == ordered[-1]:
        return np.nan
    deviation, quartiles = ordered.std(ddof=1), sorted_quantiles(ordered, np.array([0.25, 0.75]))
    bandwidth = 0.9 * (min(deviation, (quartiles[1] - quartiles[0]) / 1.34) or deviation) * len(ordered) ** -0.2
    low, high = ordered[0] - 7 * bandwidth, ordered[-1] + 7 * bandwidth
    step = (high - low) / (DENSITY_POINTS - 1)

    places = (ordered - low) / step
    left = places.astype(np.int64)
    moved = np.bincount(left, places - left, DENSITY_POINTS)
    masses = np.bincount(left, minlength=DENSITY_POINTS) - moved + np.roll(moved, 1)

    lag = 2 * (high - low) / (2 * DENSITY_POINTS - 1) / (np.sqrt(5) * bandwidth)  # in radii of the kernel
    density = _smooth(masses, lag)
    # R reads the density off a second, finer grid. Only its points around the highest values can be the peak.
    top = np.flatnonzero(density >= density.max() - np.abs(np.diff(density)).max())
    first, fine_step = low + 4 * bandwidth, (high - low - 8 * bandwidth) / (DENSITY_POINTS - 1)
    start, stop = (low + step * (top[[0, -1]] + [-2, 3]) - first) / fine_step
    points = first + fine_step * np.arange(max(int(start), 0), min(int(stop), DENSITY_POINTS))
    return float(points[np.argmax(np.interp((points - low) / step, np.arange(DENSITY_POINTS), density))])


def _smooth(masses: Floats, lag: float) -> Floats:
    """The convolution with the parabola 1 - (lag * distance)**2 where that is positive, from running sums."""
    reach, n = int(1 / lag), len(masses)
    places = lag * (np.arange(n) - np.argmax(masses))
    running = np.zeros((3, n + 2 * reach + 1))
    running[:, reach + 1 : reach + 1 + n] = masses, masses * places, masses * places**2
    np.cumsum(running, axis=1, out=running)
    total, first, second = running[:, 2 * reach + 1 :] - running[:, :n]
    return total - (second - 2 * places * first + places**2 * total)
