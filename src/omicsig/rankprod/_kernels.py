"""Loops over pairs of samples. Ranks are doubled, so that the mean rank of a tie is a whole number."""

import numpy as np
from numpy.typing import NDArray

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel
from omicsig.differential._sorting import Ranks

Shorts = NDArray[np.int16]


@kernel
def subtract(X: Floats, first: Ints, second: Ints, differences: Floats) -> None:
    for pair in range(len(first)):
        a, b, out = X[first[pair]], X[second[pair]], differences[pair]
        for j in range(len(out)):
            out[j] = a[j] - b[j]


@kernel
def score_ranks(ranks: Ranks, mirror: Ints, scale: Ranks, scores: Shorts) -> None:
    """`scale` of each rank less that of its reverse, or 0 if it is missing."""
    for pair in range(len(ranks)):
        row, out, both = ranks[pair], scores[pair], mirror[pair]
        for j in range(len(row)):
            score = scale[np.uint64(row[j])] - scale[np.uint64(both - row[j])]
            out[j] = score if row[j] else 0


@kernel
def add_scores(scores: Shorts, rows: Ints, first: Ints, second: Ints, sums: Ranks) -> None:
    """Credit each pair's row of `scores` to its first sample, and debit it to its second."""
    for pair in range(len(rows)):
        row, gains, loses = scores[rows[pair]], sums[first[pair]], sums[second[pair]]
        for j in range(len(row)):
            gains[j] += row[j]
            loses[j] -= row[j]


@kernel
def add_ranks(ranks: Ranks, mirror: Ints, scale: Floats, sums: Floats) -> None:
    """Add to the rows of `sums`: `scale` of the ranks from the top, that of those from the bottom, their count."""
    for pair in range(len(ranks)):
        row, both = ranks[pair], mirror[pair]
        for j in range(len(row)):
            if row[j]:
                sums[0, j] += scale[np.uint64(both - row[j])]
                sums[1, j] += scale[np.uint64(row[j])]
                sums[2, j] += 1
