"""scikit-learn's own checks, for survival estimators too."""

import functools
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import SkipTestWarning
from sklearn.utils.estimator_checks import check_estimator

from omicsig._core.warnings import muted
from omicsig.testing._case import Case


def check_scikit_learn(case: Case) -> None:
    """It passes `check_estimator`, but for the expected failures; and each of those does fail."""
    estimator = _taking_numbers(case.estimator) if case.outcome == "survival" else case.estimator
    with muted(), warnings.catch_warnings(action="ignore", category=SkipTestWarning):
        results = check_estimator(estimator, on_skip=None, on_fail=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    unexpected = [f"{name}: {error!r:.300}" for name, error in failed.items() if name not in case.expected_failures]
    assert not unexpected, "\n".join(unexpected)
    needless = set(case.expected_failures) - set(failed)
    assert not needless, f"These are listed as expected failures, but do not fail: {sorted(needless)}"


def _taking_numbers(estimator: Any) -> Any:
    """The estimator, made to read the plain numbers that scikit-learn passes as `y` as times of events."""

    def adapted(method: Any) -> Any:
        @functools.wraps(method)
        def call(self: Any, X: Any, y: Any, *arguments: Any, **options: Any) -> Any:
            if y is not None:
                times = np.abs(np.asarray(y).ravel()).astype(float)
                y = np.column_stack([times, np.ones(len(times))])
            return method(self, X, y, *arguments, **options)

        return call

    base = type(estimator)
    methods = {name: adapted(getattr(base, name)) for name in ("fit", "score") if hasattr(base, name)}
    subclass = type(base.__name__, (base,), {"__module__": __name__, **methods})
    globals()[base.__name__] = subclass  # pickle, which one check tries, finds a class by its name
    return subclass(**estimator.get_params(deep=False))
