"""The prediction operations of the steps for microarrays and immunoassays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from omicsig._core.arrays import Floats, Ints
from omicsig._core.operations import ColumnWise, Narrowed, Operation

DENSITY_POINTS = 2**14


@dataclass(frozen=True, eq=False)
class FillUndetected(ColumnWise, kind="fill_undetected"):
    """Put `fill` in the place of NaN, and of values that are not above zero or are below `lower`."""

    lower: Floats | float
    fill: Floats
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        return np.where((X > 0) & (self.lower <= X), X, self.fill)


@dataclass(frozen=True, eq=False)
class MatchQuantiles(Operation, kind="match_quantiles"):
    """Give each value the quantile of the ascending `reference` that it has in its row. NaN stays NaN."""

    reference: Floats
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        result = np.full(X.shape, np.nan)
        for row, out in zip(X, result, strict=True):
            n = len(row) - np.count_nonzero(np.isnan(row))
            order = np.argsort(row if n == len(row) else np.fmin(row, np.inf))[:n]  # NaN would slow the sort
            ordered = row[order]
            is_first = ordered[1:] != ordered[:-1]
            if n == len(self.reference) and is_first.all():
                out[order] = self.reference
            elif n:
                edges = np.concatenate([[0], np.flatnonzero(is_first) + 1, [n]])
                shares = (edges[:-1] + edges[1:] - 1) / (2 * n - 2) if n > 1 else np.array([0.5])
                out[order] = np.repeat(quantiles(self.reference, shares), np.diff(edges))
        return result


def quantiles(ordered: Floats, shares: Floats) -> Floats:
    places = shares * (len(ordered) - 1)
    below = places.astype(np.int64)
    low, high = ordered[below], ordered[np.minimum(below + 1, len(ordered) - 1)]
    return low + (places - below) * (high - low)


@dataclass(frozen=True, eq=False)
class GroupMedians(Operation, kind="group_medians"):
    """The median, without NaN, of each run of columns. The runs have the given `sizes`."""

    sizes: Ints
    takes_nan = True

    def __post_init__(self) -> None:
        if self.sizes.min(initial=1) < 1:
            msg = "Each group needs a column."
            raise ValueError(msg)

    def apply(self, X: Floats) -> Floats:
        if self.sizes.sum() != X.shape[1]:
            msg = f"The groups cover {self.sizes.sum()} columns, but there are {X.shape[1]}."
            raise ValueError(msg)
        result = np.empty((len(X), len(self.sizes)))
        for groups, columns in runs_of_equal_size(self.sizes, len(X)):
            ordered = np.sort(X.take(columns, axis=1), axis=2)
            medians = middle(ordered)
            if (gaps := np.isnan(ordered[:, :, -1])).any():
                partial = ordered[gaps]
                rows, counts = np.arange(len(partial)), np.count_nonzero(~np.isnan(partial), axis=1)
                medians[gaps] = (partial[rows, (counts - 1) // 2] + partial[rows, counts // 2]) / 2
            result[:, groups] = medians
        return result

    def narrow(self, wanted: Ints | None) -> Narrowed:
        if wanted is None:
            return [self], None
        sizes = self.sizes[wanted]
        shifts = np.cumsum(self.sizes)[wanted] - np.cumsum(sizes)
        return [GroupMedians(sizes)], np.arange(sizes.sum()) + np.repeat(shifts, sizes)


def runs_of_equal_size(sizes: Ints, n_samples: int) -> Iterator[tuple[Ints, Ints]]:
    """Groups of one size with their columns (groups x size), in batches that fit the processor's cache."""
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        groups, step = np.flatnonzero(sizes == size), 1 + 2**16 // (size * n_samples)
        for first in range(0, len(groups), step):
            batch = groups[first : first + step]
            yield batch, starts[batch, None] + np.arange(size)


def middle(ordered: Floats) -> Floats:
    """The median of values that are sorted along the last axis."""
    n = ordered.shape[-1]
    return (ordered[..., (n - 1) // 2] + ordered[..., n // 2]) / 2


@dataclass(frozen=True, eq=False)
class RmaBackground(Operation, kind="rma_background"):
    """Each intensity's expected signal, if its row is exponential signal plus normal background."""

    def apply(self, X: Floats) -> Floats:
        from scipy.special import erfcx  # loading a signature should not wait for SciPy

        result = np.empty(X.shape)
        for number, row in enumerate(X):
            mean, spread, rate = _background(row, number)
            z = (row - (mean + rate * spread**2)) / spread
            near = np.flatnonzero(z < 9)  # further out, the normal density is lost in rounding
            z[near] += np.sqrt(2 / np.pi) / erfcx(z[near] * -np.sqrt(0.5))
            np.multiply(z, spread, out=result[number])
        return result


def _background(row: Floats, number: int) -> tuple[float, float, float]:
    """The mean and standard deviation of an array's background, and the rate of its signal, read off modes."""
    ordered = np.sort(row)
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
    deviation, quartiles = ordered.std(ddof=1), quantiles(ordered, np.array([0.25, 0.75]))
    bandwidth = 0.9 * (min(deviation, (quartiles[1] - quartiles[0]) / 1.34) or deviation) * len(ordered) ** -0.2
    low, high = ordered[0] - 7 * bandwidth, ordered[-1] + 7 * bandwidth
    grid, step = np.linspace(low, high, DENSITY_POINTS, retstep=True)

    places = (ordered - low) / step
    left = places.astype(np.int64)
    moved = np.bincount(left, places - left, DENSITY_POINTS)
    masses = np.bincount(left, minlength=DENSITY_POINTS) - moved + np.roll(moved, 1)

    lag = 2 * (high - low) / (2 * DENSITY_POINTS - 1) / (np.sqrt(5) * bandwidth)  # in radii of the kernel
    weights = 1 - (lag * np.arange(-int(1 / lag), int(1 / lag) + 1)) ** 2
    points = np.linspace(low + 4 * bandwidth, high - 4 * bandwidth, DENSITY_POINTS)
    return float(points[np.argmax(np.interp(points, grid, np.convolve(masses, weights, "same")))])
