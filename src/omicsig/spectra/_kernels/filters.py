"""Windows that slide over one spectrum's intensities."""

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.kernel import kernel, subkernel

BLOCK = 1024  # points that stay in the first-level cache while every weight is applied


@kernel
def moments(y: Floats) -> tuple[float, float]:
    """The sum and the variance (n - 1) of two or more values. The variance is exactly 0 if they are equal."""
    n, first = len(y), y[0]
    total = rise = 0.0
    for i in range(n):
        total += y[i]
        rise += y[i] != first
    mean, squares = total / n, 0.0
    for i in range(n):
        squares += (y[i] - mean) * (y[i] - mean)
    return total, squares / (n - 1) if rise else 0.0


@kernel
def trapezoid(x: Floats, y: Floats) -> float:
    next_x, next_y = x[1:], y[1:]
    area = 0.0
    for i in range(len(next_x)):
        area += (next_x[i] - x[i]) * (next_y[i] + y[i])
    return area / 2


@kernel
def symmetric_filter(y: Floats, weights: Floats, out: Floats) -> None:
    """Weigh each full window of y by the symmetric `weights`; `out` has a place for each window."""
    half = len(weights) // 2
    for start in range(0, len(out), BLOCK):
        block, middle, weight = out[start : start + BLOCK], y[start + half :], weights[half]
        for i in range(len(block)):
            block[i] = weight * middle[i]
        for k in range(half):
            before, after, weight = y[start + k :], y[start + 2 * half - k :], weights[k]
            for i in range(len(block)):
                block[i] += weight * (before[i] + after[i])


@subkernel
def _clip_to_neighbours(y: Floats, k: int, out: Floats) -> None:
    n = len(y)
    for i in range(k):
        out[i], out[n - 1 - i] = y[i], y[n - 1 - i]
    middle, after, inner = y[k:], y[2 * k :], out[k:]
    for i in range(len(after)):
        mean = 0.5 * (y[i] + after[i])
        inner[i] = mean if mean < middle[i] else middle[i]


@kernel
def snip(y: Floats, spare: Floats, widths: Ints) -> None:
    """Clip y at each of the `widths`, all under half its length. An odd number of them ends in `spare`."""
    for k in widths:
        _clip_to_neighbours(y, k, spare)
        y, spare = spare, y


@kernel
def lower_hull(x: Floats, y: Floats, corners: Ints) -> int:
    """Put the indices of the lower convex hull in `corners`, and count them."""
    count = 0
    for i in range(len(x)):
        while count > 1:
            a, b = corners[count - 2], corners[count - 1]
            if (y[b] - y[a]) * (x[i] - x[a]) < (y[i] - y[a]) * (x[b] - x[a]):
                break
            count -= 1
        corners[count] = i
        count += 1
    return count


@kernel
def growing_medians(y: Floats, ordered: Floats, out: Floats) -> None:
    """out[k] is the median of the first 2k + 1 values."""
    for i in range(2 * len(out) - 1):
        place = i
        while place and ordered[place - 1] > y[i]:
            ordered[place] = ordered[place - 1]
            place -= 1
        ordered[place] = y[i]
        if i % 2 == 0:
            out[i // 2] = ordered[i // 2]


@kernel
def mark_summits(y: Floats, floor: float, out: Mask) -> None:
    """Flag the points above `floor` that top both neighbours. The two end points need only pass the floor."""
    middle, after, inner = y[1:], y[2:], out[1:]
    for i in range(len(after)):
        inner[i] = (middle[i] > floor) & (middle[i] > y[i]) & (middle[i] >= after[i])
    out[0], out[-1] = y[0] > floor, y[-1] > floor


@kernel
def keep_window_maxima(y: Floats, half: int, places: Ints) -> int:
    """Move to the front, and count, the `places` that are above the `half` points before and none below after."""
    count = 0
    for i in places:
        before, after, height = y[max(i - half, 0) : i], y[i + 1 : i + half + 1], y[i]
        beaten = int(height <= 0 and i < half) + int(height < 0 and len(after) < half)  # 0 beyond the ends
        for j in range(len(before)):
            beaten += before[j] >= height
        for j in range(len(after)):
            beaten += after[j] > height
        places[count] = i
        count += beaten == 0
    return count


@kernel
def clip_negatives(y: Floats) -> None:
    for i in range(len(y)):
        y[i] = y[i] if y[i] > 0 else 0.0
