"""Harrell's concordance between a risk score and censored times."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel

_ROUNDING = float(np.sqrt(np.finfo(float).eps))


def distinct_times(duration: Floats) -> tuple[Floats, Ints]:
    """The sorted distinct times, and each sample's place among them. Times equal but for rounding are one."""
    place, times = pd.factorize(duration, sort=True)  # hashing beats sorting when times are whole days
    is_new = np.ones(len(times), dtype=bool)
    if len(times):
        is_new[1:] = np.diff(times) > _ROUNDING * np.abs(times).mean()
    return times[is_new], (np.cumsum(is_new) - 1)[place]


@kernel
def _count_lower_before(stage: Ints, rank: Ints, weight: Floats, tree: Floats, out: Floats) -> None:
    """Add up the weight of the rows in earlier runs of `stage` with a lower rank; equal ranks count half.

    `tree` is a Fenwick tree of zeros, longer than the highest rank. Ranks start at 1.
    """
    added = 0
    for i in range(len(stage)):
        while stage[added] != stage[i]:
            node = rank[added]
            while node < len(tree):
                tree[node] += weight[added]
                node += node & -node
            added += 1
        total = 0.0
        for node in (rank[i] - 1, rank[i]):
            while node > 0:
                total += tree[node]
                node &= node - 1
        out[i] = total / 2


def _lower_before(stage: Ints, rank: Ints, weight: Floats) -> Floats:
    out = np.empty(len(stage))
    _count_lower_before(stage.copy(), rank.copy(), weight.copy(), np.zeros(len(stage) + 1), out)
    return out


def pair_counts(duration: Floats, event: Floats, score: Floats) -> tuple[Floats, Floats]:
    """For each sample, how many of its comparable pairs are concordant, and how many it is in.

    Each pair is counted for both of its samples. Nothing is checked: values are finite, and events 0 or 1.
    """
    # Censoring comes just after the events of the same time, so an event is compared with every later stage.
    stage = 2 * distinct_times(duration)[1] + (event == 0)
    order = np.argsort(stage)
    stage, seen = stage[order], (event[order] != 0).astype(float)
    rank = np.unique(score[order], return_inverse=True)[1] + 1
    n_later = len(stage) - np.cumsum(np.bincount(stage))[stage]
    events_at = np.bincount(stage, seen)
    n_earlier = (np.cumsum(events_at) - events_at)[stage]
    lower_later = _lower_before(stage[::-1], rank[::-1], np.ones(len(stage)))[::-1]
    concordant, comparable = np.empty((2, len(stage)))
    concordant[order] = seen * lower_later + n_earlier - _lower_before(stage, rank, seen)
    comparable[order] = seen * n_later + n_earlier
    return concordant, comparable


def concordance(duration: ArrayLike, event: ArrayLike, score: ArrayLike) -> float:
    """Harrell's C: the share of comparable pairs in which the sample with the earlier event scores higher.

    A pair is comparable if its earlier time is an event. An event precedes a censoring at the same time, and
    two events at the same time are not compared. Equal scores count half.

    Parameters
    ----------
    duration : array-like of shape (n_samples,)
        Time to the event, or to the end of follow-up.
    event : array-like of shape (n_samples,)
        1 or True if the event was seen, 0 or False if the sample is censored.
    score : array-like of shape (n_samples,)
        Risk: higher means an earlier event.

    Returns
    -------
    float
        0.5 for no skill and 1 for a perfect order; NaN if no pair is comparable.

    Examples
    --------
    >>> concordance([1, 2, 3, 4], [1, 0, 1, 0], [0.9, 0.2, 0.3, 0.4])
    0.75
    """
    given = {"duration": duration, "event": event, "score": score}
    columns = {name: np.asarray(values, dtype=float) for name, values in given.items()}
    shapes = [values.shape for values in columns.values()]
    if len(set(shapes)) > 1 or len(shapes[0]) != 1:
        msg = f"duration, event and score need one value per sample; their shapes are {shapes}."
        raise ValueError(msg)
    for name, values in columns.items():
        if not (finite := np.isfinite(values)).all():
            msg = f"{name} is NaN or infinite in row {np.argmin(finite)}. Leave such samples out."
            raise ValueError(msg)
    if (wrong := (columns["event"] != 0) & (columns["event"] != 1)).any():
        msg = f"event must be 1 for an event and 0 if censored; found {columns['event'][wrong][0]:g}."
        raise ValueError(msg)
    concordant, comparable = pair_counts(**columns)
    return float(concordant.sum() / comparable.sum()) if comparable.any() else np.nan
