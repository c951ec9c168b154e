"""Working through a large table in pieces that fit the processor's cache, whichever way it lies in memory.

NumPy then needs no temporary as large as the table, and a chain of operations reads it from memory only once.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from omicsig._core.arrays import Floats, Ints, Values

CELLS = 50_000  # under 2**16, so that 16 bits can count the rows of a tile
_RUN = 10_000  # neighbouring cells; NumPy would copy shorter runs to a buffer


def slices(length: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, length, step)]


def is_row_major(X: Values) -> bool:
    return X.flags.c_contiguous or abs(X.strides[1]) <= abs(X.strides[0])


def tiles(X: Values) -> list[tuple[slice, slice]]:
    """The rows and columns of pieces that cover `X`."""
    if X.size <= CELLS:
        return [(slice(None), slice(None))]
    if not is_row_major(X):
        return [(rows, columns) for columns, rows in tiles(X.T)]
    width = min(X.shape[1], max(_RUN, CELLS // len(X)))
    return [(rows, columns) for rows in slices(len(X), CELLS // width) for columns in slices(X.shape[1], width)]


def by_tiles(function: Callable[..., Floats], X: Floats, *others: Any) -> Floats:
    """`function(X, *others)`, for a function of single cells and `others` that broadcast to the shape of `X`."""
    if X.size <= CELLS:
        return function(X, *others)
    result, spread = np.empty_like(X, dtype=np.float64), [np.broadcast_to(other, X.shape) for other in others]
    for tile in tiles(X):
        result[tile] = function(X[tile], *(other[tile] for other in spread))
    return result


def row_blocks(X: Floats) -> Iterator[tuple[slice, Floats]]:
    """Some whole rows at a time, with each row's cells side by side. They may share the memory of `X`."""
    height = max(CELLS // max(X.shape[1], 1), 1)
    if is_row_major(X):
        yield from ((rows, X[rows]) for rows in slices(len(X), height))
        return
    for rows in slices(len(X), max(height, 16)):  # fewer would waste most of each line of the cache
        block = np.empty(X[rows].shape)
        for columns in slices(X.shape[1], 512):
            block[:, columns] = X[rows, columns]
        yield rows, block


def take_rows(table: Any, rows: Ints) -> Any:
    """Some rows of a frame, an array or a list."""
    return (table if hasattr(table, "take") else np.asarray(table)).take(rows, axis=0)


def take_columns(X: Values, columns: Ints) -> Values:
    """`X[:, columns]` in the layout of `X`. Plain indexing would transpose a row-major table, and slowly."""
    if X.flags.c_contiguous:
        return X.take(columns, axis=1)
    if not is_row_major(X):
        return X[:, columns]
    result = np.empty((len(X), len(columns)), dtype=X.dtype)
    for rows in slices(len(X), max(CELLS // X.shape[1], 1)):  # take would first copy all of a sliced table
        result[rows] = X[rows].take(columns, axis=1)
    return result
