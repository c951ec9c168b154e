"""The calibrated test: a moderated t-test on scores whose class totals give the rank products."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from omicsig._core.arrays import Floats
from omicsig.differential._design import Design
from omicsig.differential._linear import Estimate, LinearModel
from omicsig.differential._statistics import Findings, each_against_rest, moderated, t_test
from omicsig.rankprod._kernels import robust_mean
from omicsig.rankprod._pairing import Neighbours, absorbed
from omicsig.rankprod._ranking import Statistic, row_scores, sample_scores
from omicsig.rankprod._window import Window

ScoreTest = Callable[[LinearModel, Floats], Findings]

FEWEST_FEATURES = 20  # below this, ranks among features say little
_FEW_SUBJECTS = 8  # in a class; with fewer, ranks near the ends of the list can look steady by chance
_SMALL_TABLE = 500  # with fewer features, the prior and the centre are themselves uncertain
_CAUTION = 12  # set by simulation, on 20 to 300 features


def centred_estimate(model: LinearModel, scores: Floats) -> tuple[Estimate, float]:
    """The moderated effects less that of an unchanged feature, and that effect.

    Ranks are relative: when many features rise, all others seem to fall. So the centre is a robust mean.
    """
    is_small = scores.shape[1] < _SMALL_TABLE
    estimate = moderated(model.estimate(scores), _CAUTION * is_small)
    known = np.isfinite(estimate.effect) & (estimate.variance > 0)
    effect, precision = estimate.effect[known], estimate.information[known] / estimate.variance[known]
    if not known.any():
        return estimate, 0.0
    centre = robust_mean(effect, precision, np.median(effect))
    variance = estimate.variance
    if is_small:  # add the centre's variance, and allow for an extreme feature pushing it away by 1 / p of its effect
        variance = (variance + estimate.information / precision.sum()) * (1 + 1 / len(effect)) ** 2
    return replace(estimate, effect=estimate.effect - centre, variance=variance), centre


def moderated_score_test(model: LinearModel, scores: Floats) -> Findings:
    return t_test(centred_estimate(model, scores)[0])


def rank_score_test(
    X: Floats,
    design: Design,
    window: Window | None = None,
    statistic: Statistic = "product",
    test: ScoreTest = moderated_score_test,
) -> Findings:
    """Score the samples without their labels, and apply `test`. The `effect` found is on the scale of scores."""
    if window is None and design.layout in ("paired", "one class"):
        model = LinearModel(design)
        return _test_ratios(model, model.rows(X), statistic, test)

    def two_classes(scores: Floats, design: Design) -> Findings:
        if window is not None:
            neighbours = Neighbours(np.arange(len(X)), design.batch, window)
            model = LinearModel(window.adjust(design), neighbours.centre, absorbed(design, window, neighbours))
            return test(model, model.rows(scores))
        model = LinearModel(design)
        found = test(model, model.rows(scores))
        if X.shape[1] >= _SMALL_TABLE or len(design.holds) >= 2 * _FEW_SUBJECTS:
            return found
        levelled = X - _median(X, axis=1)
        return _confirmed(found, model, model.rows(levelled - _median(levelled, axis=0)))

    scores = sample_scores(X, design.batch, window, statistic)
    return two_classes(scores, design) if len(design.classes) == 2 else each_against_rest(two_classes, scores, design)


def _test_ratios(model: LinearModel, ratios: Floats, statistic: Statistic, test: ScoreTest) -> Findings:
    """Test log ratios against 0.

    Their own ranks would not do: a noisy feature is always near an end of the list, so it looks steady whenever
    its signs agree. They are therefore scored among themselves and their negatives, as two classes would be. That
    has little power with very few ratios. Then their own ranks serve, and a test of their values must agree.
    """
    if len(ratios) >= _FEW_SUBJECTS:
        scores = sample_scores(np.vstack([ratios, -ratios]), np.zeros(2 * len(ratios), np.int64), None, statistic)
        return test(model, (scores[: len(ratios)] - scores[len(ratios) :]) / 2)
    return _confirmed(test(model, row_scores(ratios, statistic)), model, ratios)


def _confirmed(by_rank: Findings, model: LinearModel, values: Floats) -> Findings:
    """Raise each p-value to that of a test of the values, less each row's level, which sees a feature's true noise."""
    by_value = moderated_score_test(model, values - _median(values, axis=1))
    p_value = np.where(by_rank.statistic * by_value.statistic <= 0, 1, np.maximum(by_rank.p_value, by_value.p_value))
    return replace(by_rank, known_p=p_value)


def _median(values: Floats, axis: int) -> Floats:
    """Of the values present; unlike `np.nanmedian`, it does not warn where there is none."""
    return np.ma.median(np.ma.masked_invalid(values), axis=axis, keepdims=True).filled(0)
