"""The prediction operations of the steps for protein tables."""

from dataclasses import dataclass

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.operations import ColumnWise, Narrowed, Operation, Select

LARGEST_LOG = 100  # 2**100 is beyond any instrument


def row_medians(X: Floats) -> Floats:
    """The median of each row's values that are not NaN. Many times faster than `np.nanmedian`."""
    ordered, rows = np.sort(X, axis=1), np.arange(len(X))
    counts = X.shape[1] - np.count_nonzero(np.isnan(ordered), axis=1)
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2


def moments(X: Floats, axis: int | None) -> tuple[Ints, Floats, Floats]:
    """The count, mean and sum of squared deviations of the values that are not NaN; all 0 where there are none."""
    counts, means = np.array(X.size if axis is None else X.shape[axis]), X.mean(axis=axis, keepdims=True)
    if np.isnan(means).any():
        present = ~np.isnan(X)
        counts, deviations = present.sum(axis=axis, keepdims=True), np.where(present, X, 0.0)
        means = deviations.sum(axis=axis, keepdims=True) / np.maximum(counts, 1)
        deviations -= means
        deviations *= present
    else:
        counts, deviations = np.full(means.shape, counts), X - means
    return counts.ravel(), means.ravel(), np.square(deviations, out=deviations).sum(axis=axis).ravel()


def low_values(X: Floats, axis: int | None, shift: float | None) -> Floats:
    """The minimum, or with a `shift` the mean less that many standard deviations. NaN where there are no values."""
    if shift is None:
        return np.ravel(np.fmin.reduce(X, axis=axis))
    counts, means, squares = moments(X, axis)
    return np.where(counts > 0, means - shift * np.sqrt(squares / np.maximum(counts - 1, 1)), np.nan)


def require_raw(X: Floats) -> None:
    if (negative := X < 0).any():
        msg = f"Negative values in data, such as {X[negative][0]:g}: sums are taken of raw intensities, not of logs."
        raise ValueError(msg)


def _require_values(empty: Mask) -> None:
    if empty.any():
        msg = (
            f"The sample in row {np.argmax(empty)} of {len(empty)} has no value for any feature in use, as after a "
            "failed run. Leave it out."
        )
        raise ValueError(msg)


@dataclass(frozen=True, eq=False)
class PositiveOnly(ColumnWise, kind="positive_only"):
    """Make NaN of what is not above zero. If all training values were `large`, a row that could be logs is refused."""

    large: bool = False
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        top = np.fmax.reduce(X, axis=1, initial=0)
        if self.large and len(small := np.flatnonzero((top > 0) & (top <= LARGEST_LOG))):
            msg = (
                f"The model was trained on raw intensities, but the sample in row {small[0]} of {len(X)} has none "
                f"above {top[small[0]]:.3g}. If these are logs, give the raw values."
            )
            raise ValueError(msg)
        return np.where(X > 0, X, np.nan)


@dataclass(frozen=True, eq=False)
class SubtractMedian(Operation, kind="subtract_median"):
    """Subtract from each row the median of its differences from `reference`: one number, or one per column."""

    reference: Floats | float
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        medians = row_medians(X - self.reference)
        _require_values(np.isnan(medians))
        return X - medians[:, None]


@dataclass(frozen=True, eq=False)
class ScaleToTotal(Operation, kind="scale_to_total"):
    total: float
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        require_raw(X)
        sums = np.nansum(X, axis=1)
        _require_values(np.count_nonzero(~np.isnan(X), axis=1) == 0)
        return X * (self.total / np.where(sums > 0, sums, self.total))[:, None]


@dataclass(frozen=True, eq=False)
class ImputeFromRow(Operation, kind="impute_from_row"):
    """Put the row's own `low_values` in the place of NaN."""

    shift: float | None
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        fill = low_values(X, 1, self.shift)
        _require_values(np.isnan(fill))
        return np.where(np.isnan(X), fill[:, None], X)


@dataclass(frozen=True, eq=False)
class SumRuns(Operation, kind="sum_runs"):
    """Sum consecutive runs of `lengths` columns, skipping NaN. A sum of zero is NaN."""

    lengths: Ints
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        require_raw(X)
        sums = np.add.reduceat(np.fmax(X, 0), np.cumsum(self.lengths) - self.lengths, axis=1)
        return np.where(sums > 0, sums, np.nan)

    def narrow(self, wanted: Ints | None) -> Narrowed:
        if wanted is None:
            return [self], None
        runs, order = np.unique(wanted, return_inverse=True)
        is_read = np.repeat(np.isin(np.arange(len(self.lengths)), runs), self.lengths)
        reorder = [] if np.array_equal(runs, wanted) else [Select(order)]
        return [SumRuns(self.lengths[runs]), *reorder], np.flatnonzero(is_read)
