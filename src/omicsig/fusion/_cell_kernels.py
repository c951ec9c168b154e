"""Compiled loops over the cells of a grid. No index is bounds-checked."""

import numpy as np

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel, matmul, subkernel


@kernel
def pack_centred(kernels: Floats, means: Floats, out: Floats) -> None:
    """Centre the first `len(means)` rows and columns of each kernel, and lay out their lower triangle in `out`.

    The diagonal is shrunk, so that the inner product of two rows of `out` is half that of the whole matrices.
    """
    n = len(means)
    for k in range(len(kernels)):
        grand = 0.0
        for i in range(n):
            row, total = kernels[k, i], 0.0
            for j in range(n):
                total += row[j]
            means[i] = total / n
            grand += total / n**2
        for i in range(n):
            row, packed, shift = kernels[k, i], out[k, i * (i + 1) // 2 :], grand - means[i]
            for j in range(i + 1):
                packed[j] = row[j] - means[j] + shift
            packed[i] *= np.sqrt(0.5)


@kernel
def nonnegative_weights(products: Floats, choice: Ints, work: Floats, out: Floats) -> None:
    """Regress the last of some vectors on those in each row of `choice`, with no weight below 0.

    `products` holds their inner products. `work` has a row for each column of `choice`, and two columns more.
    """
    size, target = choice.shape[1], len(products) - 1
    for cell in range(len(choice)):
        chosen, unit = choice[cell], out[cell]
        for i in range(size):
            square = products[chosen[i], chosen[i]]
            unit[i] = 1 / np.sqrt(square) if square > 0 else 0.0
        for i in range(size):
            for j in range(size):
                work[i, j] = products[chosen[i], chosen[j]] * unit[i] * unit[j]
            work[i, i] = 1 + 1e-9  # so that identical vectors share their weight
            work[i, size] = -products[chosen[i], target] * unit[i] / (np.sqrt(products[target, target]) + 1)
            work[i, size + 1] = 0.0
        _pivot_until_feasible(work)
        for i in range(size):
            unit[i] *= max(work[i, size], 0.0) * work[i, size + 1]


@subkernel
def _pivot_until_feasible(table: Floats) -> None:
    """Murty's principal pivoting on [A, -b, 0], for the least `x'Ax / 2 - b'x` with x >= 0 and A positive definite.

    Afterwards x is the product of the last two columns.
    """
    size = len(table)
    for _ in range(100 * size):  # the rule cannot cycle, but for rounding
        r = 0
        while r < size and table[r, size] >= -1e-13:
            r += 1
        if r == size:
            return
        pivot, table[r, r] = table[r, r], -1.0
        for j in range(size + 1):
            table[r, j] /= -pivot
        for i in range(size):
            if i != r:
                factor, table[i, r] = table[i, r], 0.0
                for j in range(size + 1):
                    table[i, j] += factor * table[r, j]
        table[r, size + 1] = 1 - table[r, size + 1]


@kernel
def fuse(kernels: Floats, choice: Ints, weights: Floats, scales: Floats, work: Floats, out: Floats) -> None:
    """Add up each cell's kernels in `out[:, :, cell]`, on and below the diagonal. It comes in as zeros.

    `choice` and `weights` are views x cells, `scales` rows x cells, and `work` as long as `kernels`.
    """
    for i in range(len(scales)):
        for j in range(min(i + 1, out.shape[1])):
            total = out[i, j]
            for k in range(len(kernels)):
                work[k] = kernels[k, i, j]
            for view in range(len(choice)):
                for c in range(len(total)):
                    total[c] += weights[view, c] * work[np.uint64(choice[view, c])]
            for c in range(len(total)):
                total[c] *= scales[i, c] * scales[j, c]


@kernel
def tridiagonalise(A: Floats, work: Floats) -> None:
    """Reduce the symmetric matrices `A[:n, :, cell]` by Householder reflections, and reflect the rows after them.

    Only lower triangles are read and written. The innermost loops run over the cells, so they stay long
    however small the matrices are. `work` has shape (2 n + 2, cells).
    """
    _, n, cells = A.shape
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
def shifted_forms(diagonal: Floats, beside: Floats, vectors: Floats, shifts: Floats, work: Floats, out: Floats) -> None:
    """Put `vectors[r] @ inv(T + shifts[g] I) @ vectors[s]` in `out[cell, s, r, g]`, for each cell's tridiagonal T.

    `work` has shape (2, n, shifts).
    """
    n, pivots, x = diagonal.shape[1], work[0], work[1]
    for cell in range(len(diagonal)):
        d, e = diagonal[cell], beside[cell]
        for g in range(len(shifts)):
            pivots[0, g] = 1 / (d[0] + shifts[g])
        for i in range(1, n):
            pivot, before, own, square = pivots[i], pivots[i - 1], d[i], e[i - 1] * e[i - 1]
            for g in range(len(shifts)):
                pivot[g] = 1 / (own + shifts[g] - square * before[g])
        for s in range(out.shape[1]):
            side = vectors[cell, s]
            for g in range(len(shifts)):
                x[0, g] = side[0] * pivots[0, g]
            for i in range(1, n):
                row, before, pivot, own, link = x[i], x[i - 1], pivots[i], side[i], e[i - 1]
                for g in range(len(shifts)):
                    row[g] = (own - link * before[g]) * pivot[g]
            for i in range(n - 2, -1, -1):
                row, after, pivot, link = x[i], x[i + 1], pivots[i], e[i]
                for g in range(len(shifts)):
                    row[g] -= link * pivot[g] * after[g]
            matmul(vectors[cell], x, out[cell, s])
