"""An upper Cholesky factor R that grows, shrinks and takes rank-one changes in place."""

import numpy as np

from omicsig._core.arrays import Floats
from omicsig._core.kernel import subkernel
from omicsig.zerosum._kernels.vectors import add_scaled, dot

# Added to each diagonal entry, relative to it. A dependent column then gives a very long step along the
# null direction, which stops where another coefficient reaches zero: the exchange needs no code of its own.
_JITTER = 1e-11


@subkernel
def solve_transposed(R: Floats, x: Floats) -> None:
    size = len(x)
    for i in range(size):
        x[i] /= R[i, i]
        add_scaled(x[i + 1 :], -x[i], R[i, i + 1 :])


@subkernel
def solve(R: Floats, x: Floats) -> None:
    for i in range(len(x) - 1, -1, -1):
        x[i] = (x[i] - dot(x[i + 1 :], R[i, i + 1 :])) / R[i, i]


@subkernel
def append_column(R: Floats, column: Floats) -> bool:
    """Extend R by a column of the matrix, which ends with its diagonal entry and is overwritten with R's.

    Returns whether the column is independent of the earlier ones.
    """
    last = len(column) - 1
    diagonal, above = column[last] + 1e-300, column[:last]
    solve_transposed(R, above)
    pivot = max(diagonal - dot(above, above), 0.0) + _JITTER * diagonal
    column[last] = np.sqrt(pivot)
    for i in range(last + 1):
        R[i, last] = column[i]
    return pivot > 100 * _JITTER * diagonal


@subkernel
def delete_column(R: Floats, size: int, column: int, solved: Floats) -> None:
    """Remove a column by Givens rotations, and keep each row of `solved`, some R^-T b, true."""
    for i in range(column):
        tail = R[i, column:]
        for j in range(size - 1 - column):
            tail[j] = tail[j + 1]
    for i in range(column, size - 1):
        upper, lower = R[i, i:], R[i + 1, i + 1 :]
        radius = np.sqrt(upper[1] ** 2 + lower[0] ** 2)
        cos, sin = upper[1] / radius, lower[0] / radius
        for j in range(size - 1 - i):
            a, b = upper[j + 1], lower[j]
            upper[j], lower[j] = cos * a + sin * b, cos * b - sin * a
        for k in range(len(solved)):
            a, b = solved[k, i], solved[k, i + 1]
            solved[k, i], solved[k, i + 1] = cos * a + sin * b, cos * b - sin * a


@subkernel
def change_by_rank_one(R: Floats, x: Floats, sign: float) -> None:
    """Make R the factor of R'R + sign x x'. `x` is used up."""
    size = len(x)
    for i in range(size):
        diagonal = np.sqrt(max(R[i, i] ** 2 + sign * x[i] ** 2, _JITTER * R[i, i] ** 2))
        growth, tilt = diagonal / R[i, i], x[i] / R[i, i]
        R[i, i] = diagonal
        rest, row, shrink = x[i + 1 :], R[i, i + 1 :], 1 / growth
        for j in range(len(rest)):
            row[j] = (row[j] + sign * tilt * rest[j]) * shrink
            rest[j] = growth * rest[j] - tilt * row[j]
