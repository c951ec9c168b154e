"""The best cut of one feature in one node, found without sorting.

A feature's values are given as levels: whole numbers below the number of samples, in the values' order. A node's
samples are tallied by level and set a bit each, and walking the set bits visits them in order.
"""

from typing import Any

import numpy as np
from numba import boolean
from numba.extending import intrinsic
from numpy.typing import NDArray

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import subkernel

Levels = NDArray[np.uint32]
Words = NDArray[np.uint64]

_ONE, _SIX, _LAST_BIT = np.uint64(1), np.uint64(6), np.uint64(63)


def _count_trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, True))

    return word(word), generate


_lowest_bit: Any = intrinsic(_count_trailing_zeros)  # one instruction, for which numba has no name


@subkernel
def best_cut_of_two(
    levels: Levels, samples: Words, codes: Ints, ones: int, inverse: Floats, tally: Ints, bits: Words
) -> tuple[float, np.int64]:
    """The highest purity, which is the sum over both sides of (samples of class 1)^2 / samples, and its level.

    `tally` and `bits` are zero before and after. The purity is negative if the feature does not vary.
    """
    for i in samples:
        level = np.uint64(levels[i])
        tally[level] += 1 + (codes[i] << 32)  # both counts in one addition
        bits[level >> _SIX] |= _ONE << (level & _LAST_BIT)
    best, cut, left = -1.0, np.uint64(0), 0
    for place in range(len(bits)):
        word, bits[place] = bits[place], 0
        while word:
            level = np.uint64(64 * place) + _lowest_bit(word)
            word &= word - _ONE
            left += tally[level]
            tally[level] = 0
            size, a = left & 0xFFFFFFFF, left >> 32
            purity = a * a * inverse[np.uint64(size)] + (ones - a) ** 2 * inverse[np.uint64(len(samples) - size)]
            cut = level if purity > best else cut
            best = purity if purity > best else best
    return best, np.int64(cut)


@subkernel
def best_cut_of_many(
    levels: Levels, samples: Words, codes: Ints, counts: Ints, inverse: Floats, tally: Ints, bits: Words
) -> tuple[float, np.int64]:
    """As above with the sum over all classes. `tally` has a count per level and class, then one per class."""
    n_classes = len(counts)
    left = tally[len(tally) - n_classes :]
    for i in samples:
        level = np.uint64(levels[i])
        tally[np.int64(level) * n_classes + codes[i]] += 1
        bits[level >> _SIX] |= _ONE << (level & _LAST_BIT)
    best, cut = -1.0, np.int64(0)
    for place in range(len(bits)):
        word, bits[place] = bits[place], 0
        while word:
            at = 64 * place + np.int64(_lowest_bit(word))
            word &= word - _ONE
            size = left_squares = right_squares = 0
            for k in range(n_classes):
                left[k] += tally[at * n_classes + k]
                tally[at * n_classes + k] = 0
                size += left[k]
                left_squares += left[k] ** 2
                right_squares += (counts[k] - left[k]) ** 2
            purity = left_squares * inverse[size] + right_squares * inverse[len(samples) - size]
            if purity > best:
                best, cut = purity, at
    for k in range(n_classes):
        left[k] = 0
    return best, cut
