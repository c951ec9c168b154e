"""Figures and intervals from held-out predictions.

A figure is the mean over repeats, and its variance that of one repeat, with subjects as the units. Folds share
training data, which no such variance sees; so in cross-validation it is multiplied by `WIDENING`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from omicsig._core.arrays import Floats, Ints
from omicsig.stats._intervals import wilson_interval
from omicsig.validation._predictions import Predictions

# Found by simulation: tests/benchmarks/study_honesty.py
WIDENING, _PER_INSTABILITY, _USUAL_INSTABILITY = 1.5, 6.0, 0.4
Figure = tuple[float, float, float]  # estimate, low, high
NO_FIGURE = (np.nan, np.nan, np.nan)


class Widening(NamedTuple):
    """The factors on a variance for the two ends of an interval."""

    low: float
    high: float

    def figure(self, estimate: float, interval: Callable[[float], tuple[float, float]]) -> Figure:
        """An estimate with its ends, given the interval for any one factor."""
        return estimate, interval(self.low)[0], interval(self.high)[1]

    @property
    def for_errors(self) -> "Widening":
        """For a figure of which less is better."""
        return Widening(self.high, self.low)


HELD_OUT = Widening(1.0, 1.0)  # one model, on subjects that it never saw


def over_repeats(variance: Callable[[Predictions], Any], predictions: Predictions) -> Any:
    """The variance of a figure for all the tested samples, from that of each repeat, which may hold only some."""
    tested = predictions.n_samples
    return _finite_mean([variance(repeat) * len(repeat) / tested for repeat in predictions.by(predictions.repeat)])


def _finite_mean(each: list[Any]) -> Any:
    return np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)


def subject_variance(pull: Floats, subject: Ints) -> float:
    """The variance of a figure on which each entry has the given pull."""
    totals = np.bincount(np.unique(subject, return_inverse=True)[1], pull)
    return float(totals @ totals * len(totals) / (len(totals) - 1)) if len(totals) > 1 else np.nan


def cross_validated(pull: Callable[[Predictions], Floats], predictions: Predictions) -> Widening:
    """The widening for figures of which more is better. It is larger at the better end.

    Where subjects fare differently from repeat to repeat, the procedure is still short of data, and the final
    model, which has more than any fold, tends to beat the estimate.
    """
    repeats = list(predictions.by(predictions.repeat))
    if len(repeats) < 2 or len(predictions) < len(repeats) * predictions.n_samples:
        return Widening(WIDENING, 1 + _PER_INSTABILITY * _USUAL_INSTABILITY)
    pulls = np.array([np.bincount(repeat.subject, pull(repeat)) for repeat in repeats])
    instability = pulls.var(axis=0, ddof=1).sum() / (pulls**2).mean(axis=0).sum()
    return Widening(WIDENING, max(WIDENING, 1 + _PER_INSTABILITY * float(np.nan_to_num(instability))))


def summed_figures(
    statistics: Callable[[Floats], dict[str, Floats]], terms: Callable[[Predictions], Floats], predictions: Predictions
) -> dict[str, tuple[float, float]]:
    """The estimate and jackknife variance of statistics that are functions of sums over the entries.

    `terms` gives entries x terms; `statistics` maps any number of rows of sums to as many values each.
    """
    tested, estimates, variances = predictions.n_samples, [], []
    for repeat in predictions.by(predictions.repeat):
        subject = np.unique(repeat.subject, return_inverse=True)[1]
        own = np.column_stack([np.bincount(subject + 1, column) for column in terms(repeat).T])
        by_name = statistics(own.sum(axis=0) - own)
        values = np.array(list(by_name.values()))  # statistics x (no subject left out, then each one)
        estimates.append(values[:, 0])
        variances.append(values[:, 1:].var(axis=1) * (len(own) - 2) * len(repeat) / tested)
    return dict(zip(by_name, zip(_finite_mean(estimates), _finite_mean(variances), strict=True), strict=True))


def share_figure(estimate: float, variance: float, subjects: float, widening: Widening) -> Figure:
    """Wilson's interval on as many subjects as would give this variance; on `subjects` if there is none."""
    if not np.isfinite(estimate):
        return NO_FIGURE
    spread = estimate * (1 - estimate)
    size = spread / variance if variance > 1e-12 and spread > 0 else subjects
    return widening.figure(estimate, lambda factor: wilson_interval(estimate, size / factor))


def confusion_statistics(sums: Floats) -> dict[str, Floats]:
    """From flattened truth x call tables. Two classes: for the second. More: the mean over classes."""
    n_classes = round(sums.shape[1] ** 0.5)
    table = sums.reshape(-1, n_classes, n_classes)
    right, true, called = np.einsum("tkk->tk", table), table.sum(axis=2), table.sum(axis=1)
    total = true.sum(axis=1, keepdims=True)
    rejected = total - true - called + right
    per_class = {
        "sensitivity": right / true,
        "specificity": rejected / (total - true),
        "ppv": right / called,
        "npv": rejected / (total - called),
        "f1": 2 * right / (true + called),
    }
    if n_classes > 2:  # a class that is never called has earned no precision
        per_class["ppv"] = np.nan_to_num(per_class["ppv"])
    n = total[:, 0]
    spread = np.sqrt((n**2 - (called**2).sum(axis=1)) * (n**2 - (true**2).sum(axis=1)))
    return {
        "accuracy": right.sum(axis=1) / n,
        "balanced_accuracy": (right / true).mean(axis=1),
        **{name: values[:, 1] if n_classes == 2 else values.mean(axis=1) for name, values in per_class.items()},
        "mcc": (n * right.sum(axis=1) - (true * called).sum(axis=1)) / np.where(spread > 0, spread, np.inf),
    }
