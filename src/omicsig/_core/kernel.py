"""The one way that loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from omicsig._core.arrays import Floats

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
    view = np.ascontiguousarray(X).view()
    view.setflags(write=False)
    return view


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and cache the result where a cache can be written."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(**_OPTIONS)(function))


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them, and needs no Python entry."""
    return cast(Function, numba.njit(**_INNER_ONLY, **_OPTIONS)(function))


@numba.njit(**_COUNTING_REFERENCES)
def matmul(a: Floats, b: Floats, out: Floats) -> None:
    """The BLAS matrix product, for kernels: numba's own needs reference counts."""
    np.dot(a, b, out)
