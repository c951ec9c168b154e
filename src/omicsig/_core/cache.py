"""Reuse of label-free work within one engine call.

Only pure functions of one sample, or of one pair of samples, belong here, keyed by content and parameters.
Such a value is the same in every fold, so reusing it cannot leak.
"""

import hashlib
import threading
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from omicsig._core.arrays import Values

Value = TypeVar("Value")
CAPACITY = 2**30  # bytes


class Cache:
    """Keeps values until it is full. Folds come round in cycles, so evicting would only lose hits."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._room = CAPACITY
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Cache"], tuple[()]]:
        return Cache, ()  # another process starts its own

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key in self._values:
            return self._values[key]
        value = compute()
        size = _size(value)
        with self._lock:
            if size <= self._room and key not in self._values:
                self._values[key] = value
                self._room -= size
        return value


active_cache: ContextVar[Cache | None] = ContextVar("active_cache", default=None)


def reuse(key: Hashable, compute: Callable[[], Value]) -> Value:
    """`compute()`, or its earlier result in this engine call. The caller must not change the result."""
    cache = active_cache.get()
    return compute() if cache is None else cache.get(key, compute)


def fingerprint(*arrays: Values) -> bytes:
    """A key for the arrays' content."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(_header(array))
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


def row_fingerprints(table: Values) -> list[bytes]:
    """The `fingerprint` of each row."""
    header = _header(np.empty(table.shape[1], table.dtype))
    return [hashlib.sha256(header + row.tobytes()).digest() for row in table]


def _header(array: Values) -> bytes:
    return f"{array.dtype.str}{array.shape}".encode()


def _size(value: Any) -> int:
    return 200 + (sum(map(_size, value)) if isinstance(value, tuple | list) else getattr(value, "nbytes", 0))
