"""The prediction operations of the steps for protein tables."""

from dataclasses import dataclass

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.blocks import row_blocks, tiles
from omicsig._core.cellwise import choose, for_each_cell
from omicsig._core.operations import ColumnWise, Impute, Narrowed, Operation
from omicsig.preprocessing._runs import columns_of_runs, summarize_runs
from omicsig.preprocessing._statistics import moments, row_quantiles

LARGEST_LOG = 100  # 2**100 is beyond any instrument


def low_values(X: Floats, shift: float | None) -> Floats:
    """Each column's minimum, or with a `shift` its mean less that many standard deviations. NaN if it has no value."""
    if shift is None:
        return np.fmin.reduce(X, axis=0)
    counts, means, squares = moments(X)
    return np.where(counts > 0, means - shift * np.sqrt(squares / np.maximum(counts - 1, 1)), np.nan)


def positive(X: Values) -> Floats:
    return choose(X > 0, X, np.nan)


def row_sums(X: Floats) -> Floats:
    """Of raw intensities, without NaN."""
    sums = np.zeros(len(X))
    for rows, columns in tiles(X):
        require_raw(tile := X[rows, columns])
        sums[rows] += np.fmax(tile, zeros := np.zeros(tile.shape[1])) @ (zeros + 1)
    return sums


def require_raw(X: Floats) -> None:
    if (lowest := np.fmin.reduce(X, axis=None, initial=0)) < 0:
        msg = f"Negative values in data, such as {lowest:g}: sums are taken of raw intensities, not of logs."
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
        return for_each_cell(positive, X)


@dataclass(frozen=True, eq=False)
class SubtractMedian(Operation, kind="subtract_median"):
    """Subtract from each row the median of its differences from `reference`: one number, or one per column."""

    reference: Floats | float
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        result, medians = np.empty(X.shape), np.empty(len(X))
        for rows, block in row_blocks(X):
            medians[rows] = row_quantiles(block - self.reference)
            np.subtract(block, medians[rows, None], out=result[rows])
        _require_values(np.isnan(medians))
        return result


@dataclass(frozen=True, eq=False)
class ScaleToTotal(Operation, kind="scale_to_total"):
    total: float
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        return self.given_sums(X, row_sums(X))

    def given_sums(self, X: Floats, sums: Floats) -> Floats:
        if not sums.all():
            _require_values(np.isnan(np.fmax.reduce(X, axis=1)))
        return X * (self.total / np.where(sums > 0, sums, self.total))[:, None]


@dataclass(frozen=True, eq=False)
class ImputeFromRow(Operation, kind="impute_from_row"):
    """Put the row's own `low_values` in the place of NaN."""

    shift: float | None
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        fill = low_values(X.T, self.shift)
        _require_values(np.isnan(fill))
        return Impute(fill).apply(X.T).T


@dataclass(frozen=True, eq=False)
class SumRuns(Operation, kind="sum_runs"):
    """Sum consecutive runs of `lengths` columns, skipping NaN. A sum of zero is NaN."""

    lengths: Ints
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        return summarize_runs(X, self.lengths, _sums_of_planes)

    def narrow(self, wanted: Ints | None) -> Narrowed:
        if wanted is None:
            return [self], None
        return [SumRuns(self.lengths[wanted])], columns_of_runs(self.lengths, wanted)


def _sums_of_planes(planes: Floats) -> Floats:
    require_raw(planes)
    return positive(np.fmax(planes, 0, out=planes).sum(axis=0))
