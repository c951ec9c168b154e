"""Ranks within rows, by one plain sort of integers: NumPy vectorises that, and it beats an argsort severalfold."""

import numpy as np
from numpy.typing import NDArray

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel

Ranks = NDArray[np.int32]

_MAGNITUDE = 2**63 - 1
_INFINITY = 0x7FF << 52  # the bits of a float; those of NaN are larger


def doubled_ranks(rows: Floats, noise_bits: int = 0) -> tuple[Ranks, Ints]:
    """Twice the ranks within each row, so that a tie's mean rank is whole; and what a rank and its reverse add to.

    NaN gets 0. `rows` must be in C order, and is overwritten. Values tie if they agree but for their last
    `noise_bits`, or for as many bits as a column's number takes: to 11 digits, among 50,000.
    """
    keys, shift = rows.view(np.int64), max(noise_bits, rows.shape[1].bit_length())
    ranks, mirror = np.empty(rows.shape, np.int32), np.empty(len(rows), np.int64)
    _pack(keys, shift)
    keys.sort(axis=1)
    _unpack(keys, shift, ranks, mirror)
    return ranks, mirror


@kernel
def _pack(keys: Ints, shift: int) -> None:
    """Turn the bits of floats into integers that sort as they do, NaN last, with the column in the low bits."""
    for row in keys:
        for j in range(len(row)):
            size = row[j] & _MAGNITUDE
            rounded = (size + (1 << shift - 1)) >> shift
            value = _MAGNITUDE >> shift if size > _INFINITY else -rounded if row[j] < 0 else rounded
            row[j] = value << shift | j


@kernel
def _unpack(keys: Ints, shift: int, ranks: Ranks, mirror: Ints) -> None:
    column = (1 << shift) - 1
    for i in range(len(keys)):
        row, out = keys[i], ranks[i]
        count = len(row)
        while count and row[count - 1] >> shift == _MAGNITUDE >> shift:
            count -= 1
            out[row[count] & column] = 0
        mirror[i] = 2 * count + 2
        start = 0
        for place in range(count):
            out[np.uint64(row[place] & column)] = 2 * place + 2
            if place + 1 == count or (row[place] ^ row[place + 1]) >> shift:
                if start < place:
                    for tied in range(start, place + 1):
                        out[np.uint64(row[tied] & column)] = start + place + 2
                start = place + 1
