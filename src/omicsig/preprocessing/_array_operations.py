"""The prediction operations of the steps for microarrays and immunoassays."""

from dataclasses import dataclass

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.blocks import row_blocks
from omicsig._core.cellwise import choose, for_each_cell
from omicsig._core.operations import ColumnWise, Narrowed, Operation
from omicsig.preprocessing._background import estimate_background
from omicsig.preprocessing._runs import columns_of_runs, summarize_runs
from omicsig.preprocessing._statistics import row_quantiles, sorted_medians, sorted_quantiles


@dataclass(frozen=True, eq=False)
class FillUndetected(ColumnWise, kind="fill_undetected"):
    """Put `fill` in the place of NaN, and of values that are not above zero or are below `lower`."""

    lower: Floats | float
    fill: Floats
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        return for_each_cell(fill_undetected, X, self.lower, self.fill)


def fill_undetected(X: Floats, lower: Floats, fill: Floats | float) -> Floats:
    return choose((X > 0) & (lower <= X), X, fill)


@dataclass(frozen=True, eq=False)
class MatchQuantiles(Operation, kind="match_quantiles"):
    """Give each value the quantile of the ascending `reference` that it has in its row. NaN stays NaN."""

    reference: Floats
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        result = np.empty(X.shape)
        for rows, block in row_blocks(X):
            order, ordered = sort_rows(block)
            result[rows].reshape(-1)[order] = self.for_sorted(ordered)
        return result

    def for_sorted(self, ordered: Floats) -> Floats:
        """The result for rows that are sorted."""
        matched = np.tile(self.reference, (len(ordered), 1))
        for row in np.flatnonzero(has_ties_or_gaps(ordered)):
            n = np.searchsorted(ordered[row], np.nan)
            edges = np.concatenate([[0], np.flatnonzero(np.diff(ordered[row, :n])) + 1, [n]])
            shares = (edges[:-1] + edges[1:] - 1) / (2 * n - 2) if n > 1 else np.array([0.5])
            matched[row, :n] = np.repeat(sorted_quantiles(self.reference, shares), np.diff(edges))
            matched[row, n:] = np.nan
        return matched


def has_ties_or_gaps(ordered: Floats) -> Mask:
    return (ordered[:, 1:] == ordered[:, :-1]).any(axis=1) | np.isnan(ordered[:, -1])


def sort_rows(block: Floats) -> tuple[Ints, Floats]:
    """Each row in ascending order with NaN last: the places of its cells in the flat block, and their values.

    Sorting is three times as fast as `argsort`, so each value carries its place in its last bits. That can swap
    values that are nearly equal, so those are sorted again.
    """
    last_bits = 2 ** block.size.bit_length() - 1
    keys = np.fmin(block, np.finfo(np.float64).max, order="C")
    order = keys.view(np.int64)
    order &= ~last_bits
    order |= np.arange(block.size).reshape(block.shape)
    keys.sort(axis=1)
    order &= last_bits
    ordered = block.take(order)
    for row in np.flatnonzero((ordered[:, 1:] < ordered[:, :-1]).any(axis=1)):
        first_bits = ordered[row].view(np.int64) & ~last_bits
        is_like_next = first_bits[1:] == first_bits[:-1]
        alike = np.flatnonzero(np.append(is_like_next, False) | np.append(False, is_like_next))
        repair = alike[np.argsort(ordered[row, alike])]
        order[row, alike], ordered[row, alike] = order[row, repair], ordered[row, repair]
    return order, ordered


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
        return summarize_runs(X, self.sizes, _medians_of_planes)

    def narrow(self, wanted: Ints | None) -> Narrowed:
        if wanted is None:
            return [self], None
        return [GroupMedians(self.sizes[wanted])], columns_of_runs(self.sizes, wanted)


def _medians_of_planes(planes: Floats) -> Floats:
    """The medians along the first axis, without NaN. The planes are sorted in place."""
    n = len(planes)
    if n > 8:
        planes.sort(axis=0)
    else:  # a few exchanges of whole planes beat a great many tiny sorts
        for low in (low for sweep in range(n) for low in range(sweep % 2, n - 1, 2)):
            smaller = np.fmin(planes[low], planes[low + 1])
            np.maximum(planes[low], planes[low + 1], out=planes[low + 1])  # NaN moves up
            planes[low] = smaller
    medians = sorted_medians(np.moveaxis(planes, 0, -1))
    if (gaps := np.isnan(planes[-1])).any():
        medians[gaps] = row_quantiles(planes[:, gaps].T)
    return medians


@dataclass(frozen=True, eq=False)
class RmaBackground(Operation, kind="rma_background"):
    """Each intensity's expected signal, if its row is exponential signal plus normal background."""

    def apply(self, X: Floats) -> Floats:
        from scipy.special import erfcx  # loading a signature should not wait for SciPy

        result = np.empty(X.shape)
        for number, row in enumerate(row for _, block in row_blocks(X) for row in block):
            mean, spread, rate = estimate_background(row, number)
            z = (row - (mean + rate * spread**2)) / spread
            near = np.flatnonzero(z < 9)  # further out, the normal density is lost in rounding
            z[near] += np.sqrt(2 / np.pi) / erfcx(z[near] * -np.sqrt(0.5))
            np.multiply(z, spread, out=result[number])
        return result
