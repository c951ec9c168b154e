"""Figures and intervals from held-out predictions.

A figure is the mean over repeats, and its variance that of one repeat, with subjects as the units. Folds share
training data, which no such variance sees; so in cross-validation it is multiplied by `WIDENING`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from omicsig._core.arrays import Floats, Ints
from omicsig.stats._auc import area, placements
from omicsig.stats._concordance import pair_counts
from omicsig.stats._intervals import logit_interval, wilson_interval
from omicsig.stats._roc import average_precision
from omicsig.validation._predictions import Predictions

# Found by simulation: tests/benchmarks/study_honesty.py
WIDENING, _PER_INSTABILITY, _USUAL_INSTABILITY = 1.5, 6.0, 0.4
Figure = tuple[float, float, float]  # estimate, low, high
Ranking = Callable[[Predictions], tuple[float, Floats]]  # a figure, and how far each entry pulls it
NO_FIGURE = (np.nan, np.nan, np.nan)
_Z = float(ndtri(0.975))


def _one_against_rest(measure: Callable[..., Any], predictions: Predictions) -> list[Any]:
    """`measure(is_case, score)` for each scored class; nothing unless all of them are present."""
    truth, width = predictions.truth[:, 0], predictions.score.shape[1]
    if len(np.unique(truth)) < max(width, 2):
        return []
    return [measure(truth == (1 if width == 1 else k), predictions.score[:, k]) for k in range(width)]


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else np.nan


def auc(predictions: Predictions) -> float:
    return _mean(_one_against_rest(area, predictions))


def mean_precision(predictions: Predictions, *, pooled: bool) -> float:
    parts = predictions.by(predictions.repeat if pooled else predictions.fold)
    return _mean([_mean(each) for part in parts if (each := _one_against_rest(average_precision, part))])


def auc_ranking(predictions: Predictions) -> tuple[float, Floats]:
    def pull(is_case: Any, score: Floats) -> Floats:
        placed = placements(is_case, score)
        return (placed - placed[is_case].mean()) / np.where(is_case, is_case.sum(), (~is_case).sum())

    pulls = _one_against_rest(pull, predictions)
    return auc(predictions), np.mean(pulls, axis=0) if pulls else np.full(len(predictions), np.nan)


def _pair_counts(predictions: Predictions) -> tuple[Floats, Floats]:
    duration, event = predictions.truth.T
    return pair_counts(duration, event, predictions.score[:, 0])


def concordance_ranking(predictions: Predictions) -> tuple[float, Floats]:
    concordant, comparable = _pair_counts(predictions)
    if not comparable.any():
        return np.nan, np.full(len(predictions), np.nan)
    figure = float(concordant.sum() / comparable.sum())
    return figure, 2 * (concordant - figure * comparable) / comparable.sum()


def auc_pairs(predictions: Predictions) -> Floats:
    """For each scored class: how many of its pairs with another class are in the right order, and of how many."""
    width, counts = predictions.score.shape[1], []
    for k in range(width):
        is_case = predictions.truth[:, 0] == (1 if width == 1 else k)
        pairs = is_case.sum() * (~is_case).sum()
        counts.append((area(is_case, predictions.score[:, k]) * pairs if pairs else 0.0, pairs))
    return np.array(counts)


def concordant_pairs(predictions: Predictions) -> Floats:
    return np.sum(_pair_counts(predictions), axis=1)[None]


def share_in_order(count_pairs: Callable[[Predictions], Floats], predictions: Predictions) -> tuple[float, bool]:
    """An AUC or concordance: the mean over folds, so that only scores of one model are compared.

    If a fold has no figure, the folds of each repeat are pooled instead; the flag says so.
    """

    def share(counts: Floats) -> float:
        return float((counts[:, 0] / counts[:, 1]).mean()) if counts[:, 1].all() else np.nan

    def between_subjects(fold: Predictions) -> Floats:
        # Pairs within a subject are easier, and a small fold would hold far more than their share of them.
        order = np.argsort(fold.subject, kind="stable")
        changes = (np.diff(fold.subject[order]) == 0) & np.diff(fold.truth[order], axis=0).any(axis=1)
        mixed = np.unique(fold.subject[order][1:][changes])
        return count_pairs(fold) - sum(count_pairs(fold[fold.subject == subject]) for subject in mixed)

    folds = list(predictions.by(predictions.fold))
    if len(folds) > 1 and not np.isnan(figure := _mean([share(between_subjects(fold)) for fold in folds])):
        return figure, False
    pooled = [share(count_pairs(repeat)) for repeat in predictions.by(predictions.repeat)]
    return _mean([figure for figure in pooled if not np.isnan(figure)]), True


def over_repeats(variance: Callable[[Predictions], Any], predictions: Predictions) -> Any:
    """The variance of a figure for all the tested samples, from that of each repeat, which may hold only some."""
    tested = len(np.unique(predictions.row))
    each = np.array([variance(repeat) * len(repeat) / tested for repeat in predictions.by(predictions.repeat)])
    return np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)


def subject_variance(pull: Floats, subject: Ints) -> float:
    """The variance of a figure on which each entry has the given pull."""
    totals = np.bincount(np.unique(subject, return_inverse=True)[1], pull)
    return float(totals @ totals * len(totals) / (len(totals) - 1)) if len(totals) > 1 else np.nan


def hopeful_widening(pull: Callable[[Predictions], Floats], predictions: Predictions) -> float:
    """The factor on the variance for an interval's better end.

    Where subjects fare differently from repeat to repeat, the procedure is still short of data, and the final
    model, which has more than any fold, tends to beat the estimate.
    """
    repeats = list(predictions.by(predictions.repeat))
    if len(repeats) < 2 or len(predictions) < len(repeats) * len(np.unique(predictions.row)):
        return 1 + _PER_INSTABILITY * _USUAL_INSTABILITY
    pulls = np.array([np.bincount(repeat.subject, pull(repeat)) for repeat in repeats])
    instability = pulls.var(axis=0, ddof=1).sum() / (pulls**2).mean(axis=0).sum()
    return 1 + _PER_INSTABILITY * float(np.nan_to_num(instability))


def ranking_figure(estimate: float, ranking: Ranking, predictions: Predictions, pairs: int, widening: float) -> Figure:
    """An AUC or concordance with its interval. `pairs` is the number of subjects on the rarer side."""
    if np.isnan(estimate) or pairs < 2:
        return estimate, np.nan, np.nan

    def relative_variance(repeat: Predictions) -> float:
        pooled, pull = ranking(repeat)
        return subject_variance(pull, repeat.subject) / (pooled * (1 - pooled)) if 0 < pooled < 1 else np.nan

    variance = widening * over_repeats(relative_variance, predictions) * estimate * (1 - estimate)
    if not variance > 0:
        return estimate, *wilson_interval(estimate, pairs / widening)
    return estimate, *logit_interval(estimate, variance)


def summed_figures(
    statistics: Callable[[Floats], dict[str, Floats]], terms: Callable[[Predictions], Floats], predictions: Predictions
) -> dict[str, tuple[float, float]]:
    """The estimate and jackknife variance of statistics that are functions of sums over the entries.

    `terms` gives entries x terms; `statistics` maps any number of rows of sums to as many values each.
    """
    names: list[str] = []

    def leaving_out(repeat: Predictions) -> Floats:
        """Statistics x (no subject left out, then each one)."""
        subject = np.unique(repeat.subject, return_inverse=True)[1]
        own = np.column_stack([np.bincount(subject + 1, column) for column in terms(repeat).T])
        values = statistics(own.sum(axis=0) - own)
        names[:] = values
        return np.array(list(values.values()))

    def variance(repeat: Predictions) -> Floats:
        values = leaving_out(repeat)[:, 1:]
        return values.var(axis=1) * (values.shape[1] - 1)

    each = np.array([leaving_out(repeat)[:, 0] for repeat in predictions.by(predictions.repeat)])
    estimates = np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)
    return dict(zip(names, zip(estimates, over_repeats(variance, predictions), strict=True), strict=True))


def share_figure(estimate: float, variance: float, subjects: float, widening: float) -> Figure:
    """Wilson's interval on as many subjects as would give this variance; on `subjects` if there is none."""
    spread = estimate * (1 - estimate)
    size = spread / variance if variance > 1e-12 and spread > 0 else subjects
    return (estimate, *wilson_interval(estimate, size / widening)) if np.isfinite(estimate) else NO_FIGURE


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


def correlation_figure(predictions: Predictions, column: int, widening: float) -> Figure:
    """Pearson's r of the score with a column of the truth, on Fisher's scale."""
    estimate, variance = summed_figures(_correlation, lambda part: _products(part, column), predictions)["r"]
    if abs(estimate) >= 1 or not variance > 0:
        return estimate, np.nan, np.nan
    half = _Z * np.sqrt(widening * variance) / (1 - estimate**2)
    return estimate, float(np.tanh(np.arctanh(estimate) - half)), float(np.tanh(np.arctanh(estimate) + half))


def correlation(predictions: Predictions, column: int) -> float:
    sums = [_products(repeat, column).sum(axis=0) for repeat in predictions.by(predictions.repeat)]
    return float(_correlation(np.array(sums))["r"].mean())


def correlation_pull(repeat: Predictions) -> Floats:
    xx, yy, xy = _products(repeat, -1).T
    if not xx.any() or not yy.any():
        return np.zeros(len(repeat))
    cross = xy / np.sqrt(xx.sum() * yy.sum())
    return cross - cross.sum() / 2 * (xx / xx.sum() + yy / yy.sum())


def folds_too_small(predictions: Predictions) -> bool:
    """Whether a fold has one subject, and so nothing to compare with."""
    return any(len(np.unique(fold.subject)) < 2 for fold in predictions.by(predictions.fold))


def _products(repeat: Predictions, column: int) -> Floats:
    # A fold's intercept runs against its own samples, so pooled scores would show a negative r on noise.
    fold = np.unique(repeat.repeat if folds_too_small(repeat) else repeat.fold, return_inverse=True)[1]
    first = np.unique(fold, return_index=True)[1]
    shifted = [values - values[first][fold] for values in (repeat.score[:, 0], repeat.truth[:, column])]
    x, y = (values - (np.bincount(fold, values) / np.bincount(fold))[fold] for values in shifted)
    return np.column_stack([x * x, y * y, x * y])


def _correlation(sums: Floats) -> dict[str, Floats]:
    spread = np.sqrt(np.abs(sums[:, 0] * sums[:, 1]))
    return {"r": np.clip(sums[:, 2] / np.where(spread > 0, spread, np.inf), -1, 1)}


def rmse_figure(predictions: Predictions, widening: float) -> Figure:
    estimate, variance = summed_figures(
        lambda sums: {"rmse": np.sqrt(np.abs(sums[:, 0]) / sums[:, 1])},
        lambda part: np.column_stack([(part.score[:, 0] - part.truth[:, 0]) ** 2, np.ones(len(part))]),
        predictions,
    )["rmse"]
    factor = np.exp(_Z * np.sqrt(widening * variance) / estimate) if estimate else 1.0
    return estimate, estimate / factor, estimate * factor
