"""Local straight-line fits: Cleveland's lowess and loess, and the running lines of Friedman's SuperSmoother."""

from omicsig._core.arrays import Floats
from omicsig._core.kernel import kernel, subkernel


@subkernel
def _taper(distance: float, inside: float, rim: float) -> float:
    """1 near the centre, 0 near the edge, and `inside` in between; `distance` is a share of the radius."""
    return 1.0 if distance <= rim else inside if distance <= 1 - rim else 0.0


@subkernel
def _local_line(
    x: Floats, y: Floats, trust: Floats, centre: float, rim: float, least_spread: float
) -> tuple[float, float, float]:
    """The total weight, and the height and slope at `centre`, of a line fitted with tricube weights."""
    per_radius = 1 / max(centre - x[0], x[-1] - centre)
    total = sum_x = sum_y = sum_xx = sum_xy = 0.0
    for j in range(len(x)):
        offset = x[j] - centre
        distance = abs(offset) * per_radius
        cube = 1 - distance * distance * distance
        weight = trust[j] * _taper(distance, cube * cube * cube, rim)
        total += weight
        sum_x += weight * offset
        sum_y += weight * y[j]
        sum_xx += weight * offset * offset
        sum_xy += weight * offset * y[j]
    share = 1 / total
    mean_x, mean_y = sum_x * share, sum_y * share
    variance = sum_xx * share - mean_x * mean_x
    slope = (sum_xy * share - mean_x * mean_y) / variance if variance > least_spread**2 else 0.0
    return total, mean_y - slope * mean_x, slope


@subkernel
def _slide(x: Floats, start: int, size: int, centre: float) -> int:
    """Move a window of `size` points to the right until it holds those nearest to `centre`."""
    while start + size < len(x) and centre - x[start] > x[start + size] - centre:
        start += 1
    return start


@subkernel
def _median(values: Floats) -> float:
    """Of values that are not negative. For a few dozen, counting ranks is quicker than sorting."""
    n, lower, upper = len(values), 0.0, 0.0
    for i in range(n):
        rank = 0
        for j in range(n):
            rank += values[j] < values[i]
        lower = max(lower, values[i] * (rank <= (n - 1) // 2))
        upper = max(upper, values[i] * (rank <= n // 2))
    return (lower + upper) / 2


@kernel
def lowess(x: Floats, y: Floats, fit: Floats, trust: Floats, errors: Floats) -> None:
    """Smooth two or more points over 2/3 of them, with 3 rounds that discount outliers. x must rise.

    A point within 1% of the range after a fitted one is interpolated, as in R.
    """
    n, extent = len(x), x[-1] - x[0]
    size = max(2, 2 * n // 3)
    for i in range(n):
        trust[i] = 1.0
    for rounds_left in range(3, -1, -1):
        start, last, i = 0, -1, 0
        while i < n:
            start = _slide(x, start, size, x[i])
            stop = start + size
            weight, height, _ = _local_line(x[start:stop], y[start:], trust[start:], x[i], 1e-3, 1e-3 * extent)
            fit[i] = height if weight > 0 else y[i]
            for j in range(last + 1, i):
                fit[j] = fit[last] + (fit[i] - fit[last]) * (x[j] - x[last]) / (x[i] - x[last])
            last, i = i, i + 1
            while i + 1 < n and x[i + 1] <= x[last] + 0.01 * extent:
                i += 1
        if not rounds_left:
            return
        total_error = 0.0
        for i in range(n):
            errors[i] = abs(y[i] - fit[i])
            total_error += errors[i]
        limit = 6 * _median(errors)
        if limit <= 1e-7 * total_error / n:
            return
        for i in range(n):
            distance = errors[i] / limit
            trust[i] = _taper(distance, (1 - distance * distance) ** 2, 1e-3)


@kernel
def loess(x: Floats, y: Floats, ones: Floats, size: int, knots: Floats, lines: Floats, out: Floats) -> None:
    """Fit a line to the `size` points nearest each knot, and join the lines by cubics. The knots enclose x."""
    start = 0
    for k in range(len(knots)):
        start = _slide(x, start, size, knots[k])
        _, lines[k, 0], lines[k, 1] = _local_line(x[start : start + size], y[start:], ones, knots[k], 0.0, 0.0)
    k = 0
    for i in range(len(x)):
        while k + 2 < len(knots) and x[i] > knots[k + 1]:
            k += 1
        width = knots[k + 1] - knots[k]
        u = (x[i] - knots[k]) / width
        from_left = lines[k, 0] * (1 + 2 * u) + lines[k, 1] * u * width
        from_right = lines[k + 1, 0] * (3 - 2 * u) - lines[k + 1, 1] * (1 - u) * width
        out[i] = (1 - u) * (1 - u) * from_left + u * u * from_right


@kernel
def running_lines(x: Floats, y: Floats, half: int, least_squares: float, fit: Floats, miss: Floats) -> None:
    """The line through the 2 * half + 1 points round each one, and its error with that point left out."""
    n = len(x)
    size = min(2 * half + 1, n)
    share = 1 / size
    origin = sum_x = sum_y = sum_xx = sum_xy = 0.0
    for i in range(n):
        start = min(max(i - half, 0), n - size)
        if i % size == 0:  # start afresh near the window, so that rounding errors cannot pile up
            origin = x[i]
            sum_x = sum_y = sum_xx = sum_xy = 0.0
            xs, ys = x[start : start + size], y[start:]
            for j in range(size):
                new = xs[j] - origin
                sum_x, sum_y, sum_xx, sum_xy = sum_x + new, sum_y + ys[j], sum_xx + new * new, sum_xy + new * ys[j]
        elif half < i <= n - size + half:
            new, old = x[i + half] - origin, x[start - 1] - origin
            sum_x += new - old
            sum_y += y[i + half] - y[start - 1]
            sum_xx += new * new - old * old
            sum_xy += new * y[i + half] - old * y[start - 1]
        offset, squares = x[i] - origin - sum_x * share, sum_xx - sum_x * sum_x * share
        pull = offset / squares if squares > least_squares else 0.0
        fit[i] = sum_y * share + pull * (sum_xy - sum_x * sum_y * share)
        miss[i] = abs(y[i] - fit[i]) / max(1 - share - pull * offset, 1e-12)
