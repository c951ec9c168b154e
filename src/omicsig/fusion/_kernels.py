"""Compiled loops. Matrices are C-ordered with samples in rows, and no index is bounds-checked."""

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.kernel import kernel, subkernel

TILE = 512  # features that are worked on at a time, so that they stay in the processor's cache
Triple = tuple[float, float, float]


@kernel
def add_up_ranks(ranks: Values, rows: Ints, codes: Ints, others: Ints, sums: Floats, scratch: Values) -> None:
    """Add up by class the centred ranks that `rows` have once `others` are gone; their squares in the last row."""
    for start in range(0, ranks.shape[1], TILE):
        squares = sums[-1, start : start + TILE]
        for i in rows:
            own, total = ranks[i, start : start + TILE], sums[codes[i], start : start + TILE]
            for j in range(len(own)):
                scratch[j] = own[j]
            for gone in others:
                other = ranks[gone, start : start + TILE]
                for j in range(len(own)):
                    scratch[j] += np.int16(own[j] < other[j]) - np.int16(own[j] > other[j])
            for j in range(len(own)):
                rank = np.float64(scratch[j])
                total[j] += rank
                squares[j] += rank * rank


@kernel
def moments(X: Floats, rows: Ints, offset: int, mean: Floats, scale: Floats) -> None:
    """The mean and one over the standard deviation, 0 if constant, of the columns from `offset` on.

    Both come in as zeros. Sums are taken about the first row, which keeps their digits and makes a constant exact.
    """
    for start in range(0, len(mean), TILE):
        total, squares = mean[start : start + TILE], scale[start : start + TILE]
        origin = X[rows[0], offset + start :]
        for i in rows:
            values = X[i, offset + start :]
            for j in range(len(total)):
                step = values[j] - origin[j]
                total[j] += step
                squares[j] += step * step
        for j in range(len(total)):
            shift = total[j] / len(rows)
            spread = squares[j] - shift * total[j]
            total[j] = origin[j] + shift
            squares[j] = np.sqrt((len(rows) - 1) / spread) if spread > 0 else 0.0


@kernel
def gather(X: Floats, rows: Ints, present: Mask, columns: Ints, mean: Floats, scale: Floats, out: Floats) -> None:
    """Standardise the `columns` of `rows`. A row that is not `present` adds nothing to any product."""
    for i in range(len(rows)):
        values, result = X[rows[i]], out[i]
        if present[i]:
            for j in range(len(columns)):
                result[j] = (values[np.uint64(columns[j])] - mean[j]) * scale[j]
        else:
            for j in range(len(columns)):
                result[j] = 0.0


@kernel
def cumulate_products(
    X: Floats,
    rows: Ints,
    present: Mask,
    columns: Ints,
    mean: Floats,
    scale: Floats,
    counts: Ints,
    work: Floats,
    out: Floats,
) -> None:
    """Put in `out[c]` the products between `rows` over the first `counts[c]` standardised `columns`.

    `work` is zeros, `TILE` wide or more, with its rows rounded up to a multiple of 3. `out` comes in as zeros.
    """
    n, start = len(rows), 0
    for c in range(len(counts)):
        while start < counts[c]:
            stop = min(start + TILE, counts[c])
            gather(X, rows, present, columns[start:stop], mean[start:stop], scale[start:stop], work)
            _add_lower_products(work, stop - start, out[c])
            start = stop
        for i in range(n):
            for k in range(i + 1):
                total = out[c, i, k] + (out[c - 1, i, k] if c else 0.0)
                out[c, i, k] = out[c, k, i] = total


@subkernel
def _add_lower_products(Z: Floats, width: int, out: Floats) -> None:
    """Three rows by three at a time: nine sums in registers, which beats BLAS on so few rows."""
    n = len(out)
    for i in range(0, n, 3):
        for k in range(0, i + 1, 3):
            first = second = third = (0.0, 0.0, 0.0)
            for j in range(width):
                others = Z[k, j], Z[k + 1, j], Z[k + 2, j]
                first = _plus_multiple(first, Z[i, j], others)
                second = _plus_multiple(second, Z[i + 1, j], others)
                third = _plus_multiple(third, Z[i + 2, j], others)
            sums = first + second + third
            for a in range(min(3, n - i)):
                for b in range(min(3, n - k)):
                    out[i + a, k + b] += sums[3 * a + b]


@subkernel
def _plus_multiple(sums: Triple, factor: float, values: Triple) -> Triple:
    return sums[0] + factor * values[0], sums[1] + factor * values[1], sums[2] + factor * values[2]


@kernel
def nonnegative_solve(matrices: Floats, sides: Floats, active: Mask) -> None:
    """Minimise `x'Ax / 2 - b'x` over x >= 0 for each positive definite A and its b, by Murty's principal pivoting.

    `sides` comes in as -b and `active` as False. The solution is `sides` where `active`, and else 0.
    """
    size = sides.shape[1]
    for cell in range(len(sides)):
        A, q = matrices[cell], sides[cell]
        for _ in range(100 * size):  # the rule cannot cycle, but for rounding
            r = 0
            while r < size and q[r] >= -1e-13:
                r += 1
            if r == size:
                break
            pivot = A[r, r]
            A[r, r] = -1.0
            q[r] /= -pivot
            for j in range(size):
                A[r, j] /= -pivot
            for i in range(size):
                if i != r:
                    factor = A[i, r]
                    A[i, r] = 0.0
                    q[i] += factor * q[r]
                    for j in range(size):
                        A[i, j] += factor * A[r, j]
            active[cell, r] = not active[cell, r]


@kernel
def tridiagonalise(A: Floats, n: int, work: Floats) -> None:
    """Reduce the symmetric matrices `A[:n, :n, cell]` by Householder reflections, and reflect the rows after them.

    Only lower triangles are read and written. The innermost loops run over the cells, so they stay long
    however small the matrices are. `work` has shape (2 n + 2, cells).
    """
    cells = A.shape[2]
    v, p, beta, dot = work[:n], work[n : 2 * n], work[2 * n], work[2 * n + 1]
    for k in range(n - 1, 1, -1):
        for c in range(cells):
            dot[c] = 0.0
        for j in range(k):
            for c in range(cells):
                v[j, c] = A[k, j, c]
                p[j, c] = 0.0
                dot[c] += A[k, j, c] * A[k, j, c]
        for c in range(cells):
            length = np.copysign(np.sqrt(dot[c]), v[k - 1, c])
            v[k - 1, c] += length
            beta[c] = 1 / (length * v[k - 1, c]) if dot[c] > 1e-200 else 0.0
            A[k, k - 1, c] = -length
            dot[c] = 0.0
        for i in range(k):
            p_i, v_i = p[i], v[i]
            for j in range(i):
                a, p_j, v_j = A[i, j], p[j], v[j]
                for c in range(cells):
                    p_i[c] += a[c] * v_j[c]
                    p_j[c] += a[c] * v_i[c]
            for c in range(cells):
                p_i[c] += A[i, i, c] * v_i[c]
        for j in range(k):
            for c in range(cells):
                dot[c] += p[j, c] * v[j, c]
        for i in range(k):
            p_i, v_i = p[i], v[i]
            for c in range(cells):
                p_i[c] = beta[c] * (p_i[c] - 0.5 * beta[c] * dot[c] * v_i[c])
            for j in range(i + 1):
                a, p_j, v_j = A[i, j], p[j], v[j]
                for c in range(cells):
                    a[c] -= v_i[c] * p_j[c] + p_i[c] * v_j[c]
        for i in range(n, len(A)):
            for c in range(cells):
                dot[c] = 0.0
            for j in range(k):
                for c in range(cells):
                    dot[c] += A[i, j, c] * v[j, c]
            for j in range(k):
                for c in range(cells):
                    A[i, j, c] -= beta[c] * dot[c] * v[j, c]


@kernel
def solve_shifted(diagonal: Floats, beside: Floats, sides: Floats, shifts: Floats, out: Floats, work: Floats) -> None:
    """Solve (T + shift I) x = side for each cell's tridiagonal T, each of its `sides` and each shift.

    `out` has shape (cells, sides, n, shifts), and `work` (n, shifts).
    """
    n = diagonal.shape[1]
    for cell in range(len(diagonal)):
        d, e = diagonal[cell], beside[cell]
        for g in range(len(shifts)):
            work[0, g] = 1 / (d[0] + shifts[g])
        for i in range(1, n):
            pivot, before, own, square = work[i], work[i - 1], d[i], e[i - 1] * e[i - 1]
            for g in range(len(shifts)):
                pivot[g] = 1 / (own + shifts[g] - square * before[g])
        for s in range(sides.shape[1]):
            side, x = sides[cell, s], out[cell, s]
            for g in range(len(shifts)):
                x[0, g] = side[0] * work[0, g]
            for i in range(1, n):
                row, before, pivot, own, link = x[i], x[i - 1], work[i], side[i], e[i - 1]
                for g in range(len(shifts)):
                    row[g] = (own - link * before[g]) * pivot[g]
            for i in range(n - 2, -1, -1):
                row, after, pivot, link = x[i], x[i + 1], work[i], e[i]
                for g in range(len(shifts)):
                    row[g] -= link * pivot[g] * after[g]
