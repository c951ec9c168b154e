"""Running independent tasks on several cores."""

import contextvars
import functools
import pickle
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import joblib
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from omicsig._core.cache import Cache, active_cache

Item = TypeVar("Item")
Result = TypeVar("Result")

_in_task = contextvars.ContextVar("in_task", default=False)
_futures: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
_limit_lock = threading.Lock()
_limit: dict[str, Any] = {"users": 0}


@functools.cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS and OpenMP to one thread. The limit is process-wide, so the last user to leave lifts it."""
    with _limit_lock:
        if not _limit["users"]:
            _limit["limiter"] = _controller().limit(limits=1)
        _limit["users"] += 1
    try:
        yield
    finally:
        with _limit_lock:
            _limit["users"] -= 1
            if not _limit["users"]:
                _limit["limiter"].restore_original_limits()


def count_workers(n_jobs: int | None) -> int:
    """None means every core. Inside a task it is always one, as the cores are taken."""
    return 1 if _in_task.get() else joblib.effective_n_jobs(-1 if n_jobs is None else n_jobs)


@contextmanager
def on_one_core() -> Iterator[None]:
    """Make whatever runs inside do without threads of its own."""
    token = _in_task.set(True)
    try:
        with one_blas_thread():
            yield
    finally:
        _in_task.reset(token)


def _run_task(function: Callable[[Item], Result], item: Item, cache: Cache | None) -> Result:
    token = active_cache.set(cache)
    try:
        with on_one_core():
            return function(item)
    finally:
        active_cache.reset(token)


def _sent_once(function: Any) -> Any:
    """On Dask, a future of the function with all its data, so that tasks need not each carry them."""
    client = getattr(joblib.parallel.get_active_backend()[0], "client", None)
    if client is None:
        return function
    if function not in _futures or _futures[function].client is not client:
        import cloudpickle  # comes with Dask

        # Unlike scattered data, the result of a task is made again if the worker that held it is lost.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the task is large
            _futures[function] = client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
    return _futures[function]


def in_parallel(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    prefer: Literal["threads", "processes"] = "threads",
) -> Iterator[Result]:
    """Yield `function(item)` in the order of `items`. A joblib backend that the user has set is followed."""
    workers, cache = count_workers(n_jobs), active_cache.get()
    with one_blas_thread():
        if workers == 1:
            yield from (_run_task(function, item, cache) for item in items)
        else:
            parallel, sent = joblib.Parallel(workers, prefer=prefer, return_as="generator"), _sent_once(function)
            yield from parallel(joblib.delayed(_run_task)(sent, item, cache) for item in items)


def progress_bar(total: int, unit: str) -> tqdm:
    """A bar that appears after two seconds in a terminal or notebook, and never in a log or inside a task."""
    in_notebook = "ipykernel" in sys.modules
    disable = True if _in_task.get() else False if in_notebook else None
    return tqdm(total=total, unit=unit, delay=2, leave=False, disable=disable)
