"""Random numbers inside kernels: SplitMix64, whose whole state is one integer."""

import numpy as np
from numpy.typing import NDArray

from omicsig._core.arrays import Ints
from omicsig._core.kernel import subkernel

State = NDArray[np.uint64]


@subkernel
def draw(state: State, count: int) -> int:
    """A whole number from 0 up to, but not including, `count`."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits >> np.uint64(32)) * np.uint64(count) >> np.uint64(32))  # type: ignore[return-value]


@subkernel
def draw_next(state: State, items: Ints, place: int) -> int:
    """Swap a random one of the items from `place` on into that place, and return it."""
    other = place + draw(state, len(items) - place)
    items[place], items[other] = items[other], items[place]
    return items[place]
