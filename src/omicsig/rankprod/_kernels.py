"""Loops over pairs of samples. Ranks are doubled, so that the mean rank of a tie is a whole number."""

import numpy as np
from numpy.typing import NDArray

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel

Ranks = NDArray[np.int32]
Shorts = NDArray[np.int16]

_MAGNITUDE = 2**63 - 1
_INFINITY = 0x7FF << 52  # the bits of a float; those of NaN are larger


@kernel
def subtract(X: Floats, first: Ints, second: Ints, differences: Floats) -> None:
    for pair in range(len(first)):
        a, b, out = X[first[pair]], X[second[pair]], differences[pair]
        for j in range(len(out)):
            out[j] = a[j] - b[j]


@kernel
def pack(keys: Ints, shift: int) -> None:
    """Turn the bits of floats into integers that sort as they do, NaN last, with the column in the low bits.

    Rounding away the low bits also ties differences that only rounding error would tell apart.
    """
    for row in keys:
        for j in range(len(row)):
            size = row[j] & _MAGNITUDE
            rounded = (size + (1 << shift - 1)) >> shift
            value = _MAGNITUDE >> shift if size > _INFINITY else -rounded if row[j] < 0 else rounded
            row[j] = value << shift | j


@kernel
def unpack(keys: Ints, shift: int, ranks: Ranks, mirror: Ints) -> None:
    """From sorted keys, each column's doubled rank (0 if NaN), and what it and its reverse add up to."""
    column = (1 << shift) - 1
    for pair in range(len(keys)):
        row, out = keys[pair], ranks[pair]
        count = len(row)
        while count and row[count - 1] >> shift == _MAGNITUDE >> shift:
            count -= 1
            out[row[count] & column] = 0
        mirror[pair] = 2 * count + 2
        start = 0
        for place in range(count):
            out[np.uint64(row[place] & column)] = 2 * place + 2
            if place + 1 == count or (row[place] ^ row[place + 1]) >> shift:
                if start < place:
                    for tied in range(start, place + 1):
                        out[np.uint64(row[tied] & column)] = start + place + 2
                start = place + 1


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
