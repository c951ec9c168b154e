"""The one way that loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

from omicsig._core.arrays import Floats
from omicsig._core.cellwise import choose

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},  # sums vectorise; NaN and infinity keep their meaning
    "_nrt": False,  # no reference counts, which cost more than a short loop; so callers allocate all arrays
}
_INNER_ONLY: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_COUNTING_REFERENCES: dict[str, Any] = {**_INNER_ONLY, "_nrt": True}


def read_only(X: Floats) -> Floats:
    """`X` in C order and not writable, so that a kernel is compiled for one type whoever calls it."""
    if (X := np.ascontiguousarray(X)).flags.writeable:
        (X := X.view()).setflags(write=False)
    return X


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and cache the result where a cache can be written."""
    return cast(Function, _cached(numba.njit, function, **_OPTIONS))


def cell_kernel(function: Callable[..., Any]) -> Any:
    """A function of single numbers as a compiled ufunc."""
    return _cached(numba.vectorize, function, [numba.float64(*[numba.float64] * function.__code__.co_argcount)])


def _cached(compiler: Any, function: Callable[..., Any], *signatures: Any, **options: Any) -> Any:
    try:
        return compiler(*signatures, cache=True, **options)(function)
    except RuntimeError:  # no writable cache folder
        return compiler(*signatures, **options)(function)


@overload(choose, strict=False)
def _choose_one(condition: Any, first: Any, second: Any) -> Any:
    return lambda condition, first, second: first if condition else second


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them, and needs no Python entry."""
    return cast(Function, numba.njit(**_INNER_ONLY, **_OPTIONS)(function))


@numba.njit(**_COUNTING_REFERENCES)
def matmul(a: Floats, b: Floats, out: Floats) -> None:
    """The BLAS matrix product, for kernels: numba's own needs reference counts."""
    np.dot(a, b, out)
