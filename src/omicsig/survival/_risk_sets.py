"""Sums over risk sets, from which the Cox likelihood, its derivatives and its residuals all follow."""

from typing import Literal

import numpy as np

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel, subkernel
from omicsig._core.text import require_choice
from omicsig.stats._concordance import distinct_times

Ties = Literal["efron", "breslow"]


class RiskSets:
    """Who is at risk at each event, as a linear map from rows to events and its transpose.

    Rows must be in `order`: by stratum, latest time first, and the censored before the events of their time.
    Trailing axes of the values are carried along, so that many models share one pass.
    """

    def __init__(self, duration: Floats, event: Floats, strata: Ints | None = None, ties: Ties = "efron") -> None:
        require_choice("ties", ties, ("efron", "breslow"))
        times, place = distinct_times(duration)
        stratum = np.zeros_like(place) if strata is None else strata
        key = 2 * (stratum * len(times) - place) + (event != 0)
        self.order = np.argsort(key)
        self.events = np.flatnonzero(event[self.order])
        stratum = stratum[self.order]
        _, self._first, self._n_tied = np.unique(key[self.order[self.events]], return_index=True, return_counts=True)
        start = self.events[self._first]
        self._blocks = np.column_stack([np.searchsorted(stratum, stratum[start]), start, start + self._n_tied])
        # Efron: the events of one time leave the risk set together, a d-th of each at every step.
        steps = np.arange(len(self.events)) - self._first.repeat(self._n_tied)
        self._share = 1 - (ties == "efron") * steps / self._n_tied.repeat(self._n_tied)

    def over_rows(self, values: Floats) -> Floats:
        """For each event, the sum of `values` over the rows at risk."""
        out = np.empty((len(self.events), *values.shape[1:]))
        _sum_rows(_flat(values), self._blocks, self._share, _flat(out), np.empty((2, out[0].size)))
        return out

    def over_events(self, values: Floats) -> Floats:
        """For each row, the sum of `values` over the events at which it is at risk."""
        out = np.zeros((len(self.order), *values.shape[1:]))
        _sum_events(_flat(values), self._blocks, self._share, _flat(out), np.empty((2, out[0].size)))
        return out

    def tie_means(self, values: Floats) -> Floats:
        """For each event, the mean of `values` over the events of its time."""
        means = np.add.reduceat(_flat(values), self._first) / self._n_tied[:, None]
        return means.repeat(self._n_tied, axis=0).reshape(values.shape)


def _flat(values: Floats) -> Floats:
    return np.ascontiguousarray(values).reshape(len(values), -1)


@subkernel
def _add(total: Floats, values: Floats, factor: float) -> None:
    for j in range(len(total)):
        total[j] += factor * values[j]


@subkernel
def _put(out: Floats, base: Floats, values: Floats, factor: float) -> None:
    for j in range(len(out)):
        out[j] = base[j] + factor * values[j]


@subkernel
def _clear(total: Floats) -> None:
    for j in range(len(total)):
        total[j] = 0.0


@kernel
def _sum_rows(values: Floats, blocks: Ints, share: Floats, out: Floats, scratch: Floats) -> None:
    """A block is one time's events: the first row of its stratum, its own first row, and the row after it."""
    running, tied = scratch[0], scratch[1]
    done = term = 0
    for k in range(len(blocks)):
        origin, start, stop = blocks[k, 0], blocks[k, 1], blocks[k, 2]
        if origin >= done:
            _clear(running)
        for row in range(max(origin, done), start):
            _add(running, values[row], 1.0)
        _clear(tied)
        for row in range(start, stop):
            _add(tied, values[row], 1.0)
        for _ in range(start, stop):
            _put(out[term], running, tied, share[term])
            term += 1
        _add(running, tied, 1.0)
        done = stop


@kernel
def _sum_events(values: Floats, blocks: Ints, share: Floats, out: Floats, scratch: Floats) -> None:
    """The transpose of `_sum_rows`, into zeros."""
    running, tied = scratch[0], scratch[1]
    term = len(values)
    for k in range(len(blocks) - 1, -1, -1):
        origin, start, stop = blocks[k, 0], blocks[k, 1], blocks[k, 2]
        if k == len(blocks) - 1 or blocks[k + 1, 0] != origin:
            _clear(running)
        _put(tied, running, running, 0.0)
        for _ in range(start, stop):
            term -= 1
            _add(tied, values[term], share[term])
            _add(running, values[term], 1.0)
        for row in range(max(origin, blocks[k - 1, 2]) if k else origin, stop):
            _add(out[row], running if row < start else tied, 1.0)
