"""Spreading fits over threads or processes, whichever suits the model, or over the user's joblib backend."""

import itertools
import pickle
import re
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import joblib
import numpy as np
import sklearn.utils.parallel

from omicsig._core.arrays import Values
from omicsig._core.estimator import Estimator
from omicsig._core.parallel import as_task, count_workers, one_blas_thread, progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

_TRIAL = 0.3  # seconds for which the use of the cores is watched, at least
_WORTH_PROCESSES = 4.0  # seconds to be saved, against about 2 to start a worker
_CELLS_AT_ONCE = 2**29  # a fit holds about four copies of its table, so this is 16 GB


class Workers:
    """Work starts on threads, and moves to processes if the GIL would leave cores idle for long enough."""

    def __init__(self, parts: Sequence[Any], n_jobs: int | None, table_cells: int = 1) -> None:
        self._client: Any = getattr(joblib.parallel.get_active_backend()[0], "client", None)  # Dask's
        self._count = count_workers(n_jobs)
        if n_jobs is None and self._client is None:
            self._count = min(self._count, max(1, _CELLS_AT_ONCE // table_cells))
        self._thread_safe = not any(map(_shares_a_generator, parts))
        self._compiled = self._thread_safe and any(isinstance(part, Estimator) for part in parts)
        self._sent: dict[Any, Any] = {}

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], total: int, unit: str) -> Iterator[Result]:
        """Yield the results in order, and show progress."""
        # Steps change the warning filters as they go, which threads can leave in disorder.
        with warnings.catch_warnings(), one_blas_thread(), progress_bar(total, unit) as bar:
            for result in self._results(function, iter(items), total):
                bar.update()
                yield result

    def _results(self, function: Callable[[Item], Result], items: Iterator[Item], total: int) -> Iterator[Result]:
        if self._client is not None:
            yield from self._spread(function, items, self._count, "processes")
            return
        pace = _Pace(total, self._count)
        # Another's model may never release the GIL, so one fit shows what is at stake before any is tied to a thread.
        stages = [] if self._compiled else [(itertools.islice(items, 1), 1)]
        for part, threads in [*stages, (pace.until_too_slow(items), self._count if self._thread_safe else 1)]:
            for result in self._spread(function, part, threads, "threads"):
                pace.done += 1
                yield result
        if pace.too_slow:
            yield from self._spread(function, items, self._count, "processes")

    def _spread(self, function: Callable[[Item], Result], items: Iterator[Item], count: int, prefer: str) -> Any:
        if count == 1:
            return (as_task(function, item) for item in items)
        # scikit-learn's twin of joblib takes the caller's warning filters along, which threads share anyway.
        pool = joblib if prefer == "threads" else sklearn.utils.parallel
        parallel, sent = pool.Parallel(count, prefer=prefer, return_as="generator"), self._sent_once(function)
        return parallel(pool.delayed(as_task)(sent, item) for item in items)

    def _sent_once(self, function: Any) -> Any:
        """What stands for the function in a task, so that tasks need not each carry all its data."""
        if function not in self._sent and self._client is None:
            self._sent[function] = _Parcel(function)
        elif function not in self._sent:
            # Unlike scattered data, the result of a task is made again if the worker that held it is lost.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the task is large
                self._sent[function] = self._client.submit(pickle.loads, _packed(function), pure=False)
        return self._sent[function]


def _packed(function: Any) -> bytes:
    return pickle.dumps(joblib.wrap_non_picklable_objects(function, keep_wrapper=False))


class _Parcel:
    """A function that each worker process unpacks once and then keeps, with all that it has cached."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self._name = function, uuid.uuid4()

    def __call__(self, item: Any) -> Any:
        return self._function(item)

    @cached_property
    def _content(self) -> Values:
        return np.frombuffer(_packed(self._function), np.uint8)  # joblib passes a large array as a file's name

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self._name, self._content)


_kept: dict[uuid.UUID, Any] = {}  # in a worker process, the latest parcel


def _unpacked(name: uuid.UUID, content: Values) -> Any:
    if name not in _kept:
        _kept.clear()
        _kept[name] = pickle.loads(content.data)
    return _kept[name]


class _Pace:
    """How much of the time that the rest of the work will take is lost to idle cores."""

    def __init__(self, total: int, cores: int) -> None:
        self.done, self.too_slow, self._total, self._cores = 0, False, total, cores
        self._started, self._worked = time.perf_counter(), time.process_time()

    def until_too_slow(self, items: Iterator[Item]) -> Iterator[Item]:
        """Hand out items, and leave the others in `items`."""
        while True:
            elapsed = time.perf_counter() - self._started
            if self._cores > 1 and self.done and elapsed > _TRIAL:
                idle = elapsed - (time.process_time() - self._worked) / self._cores
                self.too_slow = idle / self.done * (self._total - self.done) > _WORTH_PROCESSES
            if self.too_slow or not (item := list(itertools.islice(items, 1))):
                return
            yield item[0]


def _shares_a_generator(part: Any) -> bool:
    """liblinear and libsvm draw from one generator for the whole process, so threads would disturb each other."""
    grid = getattr(part, "param_grid", getattr(part, "param_distributions", None))
    return (
        getattr(part, "solver", None) == "liblinear"
        or getattr(part, "probability", None) is True
        or type(part).__name__ in ("LinearSVC", "LinearSVR")
        or bool(re.search("liblinear|probability", repr(grid)))
    )
