"""Spreading fits over threads or processes, whichever suits the model."""

import itertools
import re
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from omicsig._core.estimator import Estimator
from omicsig._core.parallel import in_parallel, progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_PROCESSES = 10.0  # seconds of work, against about 3 to start a worker


class Workers:
    """Our estimators release the GIL, so threads serve them. Others get processes if there is enough work."""

    def __init__(self, parts: Sequence[Any], n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        # liblinear and libsvm draw from one generator for the whole process, so threads would disturb each other.
        self._thread_safe = not any(
            getattr(part, "solver", None) == "liblinear"
            or getattr(part, "probability", None) is True
            or re.search(
                "liblinear|probability", repr(getattr(part, "param_grid", getattr(part, "param_distributions", 0)))
            )
            or type(part).__name__ in ("LinearSVC", "LinearSVR")
            for part in parts
        )
        self._compiled = self._thread_safe and any(isinstance(part, Estimator) for part in parts)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], total: int, unit: str) -> Iterator[Result]:
        """Yield the results in order, and show progress."""
        # Steps change the warning filters as they go, which threads can leave in disorder.
        with warnings.catch_warnings(), progress_bar(total, unit) as bar:
            for result in self._results(function, iter(items), total):
                bar.update()
                yield result

    def _results(self, function: Callable[[Item], Result], items: Iterator[Item], total: int) -> Iterator[Result]:
        prefer: Literal["threads", "processes"] = "threads"
        if not self._compiled:
            started = time.thread_time()
            yield from in_parallel(function, itertools.islice(items, 1), 1)
            prefer = "processes" if (time.thread_time() - started) * (total - 1) > _WORTH_PROCESSES else prefer
        yield from in_parallel(function, items, self._n_jobs if self._thread_safe or prefer != "threads" else 1, prefer)
