"""Choosing between two values in each cell of a table, which NumPy does at a third of the speed of a copy."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from omicsig._core.arrays import Floats

COMPILED_FROM = 500_000  # cells; a signature that scores a few samples never waits for numba


def choose(condition: Any, first: Any, second: Any) -> Any:
    """`np.where`, for functions that go to `for_each_cell`."""
    return np.where(condition, first, second)


def for_each_cell(function: Callable[..., Any], X: Floats, *others: Floats | float) -> Floats:
    """`function(X, *others)`, where each of `others` is one number or one per column.

    The function must work alike on arrays and on single numbers, as it is compiled for a large table.
    """
    if X.size < COMPILED_FROM:
        return function(X, *others)
    with np.errstate(invalid="ignore"):  # compiled comparisons flag NaN
        return _compiled(function)(X, *(np.full(X.shape[-1], other, dtype=np.float64) for other in others))


@functools.cache
def _compiled(function: Callable[..., Any]) -> Any:
    from omicsig._core.kernel import cell_kernel

    return cell_kernel(function)
