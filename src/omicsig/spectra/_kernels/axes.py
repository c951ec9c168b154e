"""Walks along two rising m/z axes at once."""

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel, subkernel

RUN = 128  # points tried at once
LEAP = 8  # points passed over at once, between places that are far apart


@subkernel
def count_below(x: Floats, value: float) -> int:
    """Bisection by arithmetic, as a processor cannot guess its branches."""
    low, size = 0, len(x)
    while size:
        low += (size - size // 2) * (x[low + size // 2] < value)
        size //= 2
    return low


@kernel
def broken_line(x: Floats, knots: Floats, heights: Floats, x_weight: float, out: Floats) -> None:
    """The straight lines that join (knots, heights), level beyond the ends, plus `x_weight` times x."""
    start = 0
    for k in range(len(knots) + 1):
        stop = count_below(x, knots[k]) if k < len(knots) else len(x)
        knot, height = knots[max(k - 1, 0)], heights[max(k - 1, 0)]
        slope = (heights[k] - height) / (knots[k] - knot) if 0 < k < len(knots) else 0.0
        old, new = x[start:stop], out[start:stop]
        for i in range(len(old)):
            new[i] = x_weight * old[i] + (height + slope * (old[i] - knot))
        start = stop


@subkernel
def _add_in_step(x: Floats, y: Floats, at: Floats, total: Floats) -> bool:
    """Interpolate at each at[i], if every one of them lies between x[i] and x[i + 1]."""
    next_x, next_y = x[1:], y[1:]
    strays = 0
    for i in range(len(at)):
        strays += (at[i] < x[i]) | (at[i] >= next_x[i])
    if strays:
        return False
    for i in range(len(at)):
        total[i] += y[i] + (next_y[i] - y[i]) * ((at[i] - x[i]) / (next_x[i] - x[i]))
    return True


@kernel
def add_interpolated(x: Floats, y: Floats, at: Floats, total: Floats) -> tuple[int, int]:
    """Add y, interpolated, to `total` at the places that x covers. Returns their start and stop.

    Replicates have nearly the same axis, so most runs of points keep in step and need no search.
    """
    n = len(x)
    first, last = count_below(at, x[0]), count_below(at, x[-1])
    j = 0
    for start in range(first, last, RUN):
        stop = min(start + RUN, last)
        for i in range(start, stop):
            while j + LEAP + 1 < n and x[j + LEAP] <= at[i]:
                j += LEAP
            while j + 2 < n and x[j + 1] <= at[i]:
                j += 1
            if i == start and j + stop - start < n and _add_in_step(x[j:], y[j:], at[i:stop], total[i:]):
                j += stop - start - 1
                break
            total[i] += y[j] + (y[j + 1] - y[j]) * ((at[i] - x[j]) / (x[j + 1] - x[j]))
    while last < len(at) and at[last] == x[-1]:
        total[last] += y[-1]
        last += 1
    return first, last


@kernel
def tallest_nearest(mz: Floats, height: Floats, centres: Floats, tolerance: float, chosen: Ints) -> None:
    """Send each peak to its nearest centre. `chosen`, all -1 on entry, gets the tallest within tolerance."""
    k = 0
    for i in range(len(mz)):
        while k + 1 < len(centres) and centres[k + 1] - mz[i] < mz[i] - centres[k]:
            k += 1
        near = abs(mz[i] - centres[k]) <= tolerance * centres[k]
        if near and (chosen[k] < 0 or height[i] > height[chosen[k]]):
            chosen[k] = i
