"""The moderated t-test and the rank-sum test, on arrays."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtr

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.blocks import take_columns
from omicsig.differential._design import Design
from omicsig.differential._linear import Estimate, LinearModel
from omicsig.differential._moderation import moderate
from omicsig.differential._ranks import feature_blocks, feature_ranks, rank_sums
from omicsig.differential._wilcoxon import rank_sum_test, signed_rank_test


@dataclass(frozen=True)
class Findings:
    """Per feature. With two classes, `statistic` is positive where the second is higher."""

    statistic: Floats
    known_p: Floats | None  # None for a t statistic, whose p-values take longer than the rest of its test
    effect: Floats | None = None  # the difference of the means of what was tested, if it was found on the way
    auc: Floats | None = None  # likewise
    df: Floats | None = None  # of a t statistic

    @cached_property
    def p_value(self) -> Floats:
        return self._p_values(slice(None))

    def _p_values(self, places: Ints | slice) -> Floats:
        if self.known_p is not None:
            return self.known_p[places]
        assert self.df is not None
        return 2 * stdtr(self.df[places], -np.abs(self.statistic[places]))

    def best(self, count: int) -> Ints:
        """The features with the lowest p-values, and of those that tie the largest statistics. NaN comes last."""
        size, last = np.abs(self.statistic), min(count, len(self.statistic)) - 1
        if self.known_p is not None:
            rivals = np.flatnonzero(~(self.known_p > np.partition(self.known_p, last)[last]))
        else:  # no t has a lower p-value than the normal distribution gives it
            largest = np.argpartition(-size, last)[: last + 1]
            bar = np.minimum(-ndtri(self._p_values(largest).max() / 2), size[largest].min())
            rivals = np.flatnonzero(~(size < 0.999 * bar))
        return rivals[np.lexsort((-size[rivals], self._p_values(rivals)))[:count]]


Procedure = Callable[[Floats, Design], Findings]


def constant_features(X: Floats, design: Design) -> Mask:
    """The features with nothing to test: one value throughout, which for log ratios is 0."""
    constant = np.zeros(X.shape[1], dtype=bool)
    suspects = np.flatnonzero(~(np.fmin.reduce(X[:8]) < np.fmax.reduce(X[:8])))  # a few rows clear most features
    for block in feature_blocks(X, len(suspects)):
        values = take_columns(X, suspects[block])
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        constant[suspects[block]] = (low == high) & (bool(design.classes) | (low == 0))
    return constant


def without_constants(test: Procedure, X: Floats, design: Design, constant: Mask) -> Findings:
    """Run a test on the other features, so that the constant ones change nothing. They get NaN."""
    if not constant.any():
        return test(X, design)
    if constant.all():
        return Findings(*np.full((2, len(constant)), np.nan))
    found = test(take_columns(X, np.flatnonzero(~constant)), design)
    columns = {field.name: getattr(found, field.name) for field in fields(found)}
    return replace(found, **{name: spread(values, ~constant) for name, values in columns.items() if values is not None})


def spread(values: Floats, places: Mask) -> Floats:
    """The values at their places, and NaN elsewhere."""
    full = np.full(len(places), np.nan)
    full[places] = values
    return full


def each_against_rest(test: Procedure, X: Floats, design: Design) -> Findings:
    """For several classes: the strongest test of one class against the rest, with Bonferroni's correction."""
    findings = [test(X, design.against_rest(code)) for code in range(len(design.classes))]
    p_value = np.fmin.reduce([each.p_value for each in findings])
    return Findings(
        np.fmax.reduce([np.abs(each.statistic) for each in findings]), np.minimum(len(findings) * p_value, 1)
    )


def moderated(estimate: Estimate, caution: float = 0.0) -> Estimate:
    variance, df = moderate(estimate.variance, estimate.df, caution)
    return replace(estimate, variance=variance, df=df)


def t_statistic(estimate: Estimate) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return estimate.effect * np.sqrt(estimate.information / estimate.variance)


def t_test(estimate: Estimate) -> Findings:
    return Findings(t_statistic(estimate), None, estimate.effect, df=estimate.df)


def moderated_test(X: Floats, design: Design) -> Findings:
    """Moderated t, or F for several classes."""
    if len(design.classes) > 2 and design.layout == "mixed":
        return each_against_rest(moderated_test, X, design)
    model = LinearModel(design)
    estimate = moderated(model.estimate(model.rows(X)))
    if len(design.classes) <= 2:
        return t_test(estimate)
    F = t_statistic(estimate) ** 2
    return Findings(F, fdtrc(1 / estimate.information, estimate.df, F))


def rank_test(X: Floats, design: Design) -> Findings:
    """Wilcoxon's and Kruskal and Wallis's tests where they apply, and else the linear model on ranks."""
    several = len(design.classes) > 2
    if several and design.layout == "mixed":
        return each_against_rest(rank_test, X, design)
    model = LinearModel(design)
    if model.adjusts or model.clustered:
        estimate = model.estimate(model.rows(_scaled_ranks(X, design)))
        t, df, n_contrasts = t_statistic(estimate), estimate.df, 1 / estimate.information if several else 1
        with np.errstate(divide="ignore", invalid="ignore"):  # the score statistic, as Wilcoxon's is one
            squared = (df + n_contrasts) / (1 + df / (n_contrasts * t**2))
        return Findings(squared if several else np.sign(t) * np.sqrt(squared), chdtrc(n_contrasts, squared))
    if model.differences:
        return Findings(*signed_rank_test(model.rows(X)))
    ranks = rank_sums(model.rows(X), model.cell_codes)
    if not several:
        return Findings(*rank_sum_test(ranks), auc=ranks.auc[1])
    n_contrasts = (ranks.counts > 0).sum(axis=0) - 1
    H = np.where(n_contrasts > 0, ranks.kruskal_wallis, np.nan)
    return Findings(H, chdtrc(n_contrasts, H))


def _scaled_ranks(X: Floats, design: Design) -> Floats:
    """Ranks within each batch, scaled to lie about 0 as in van Elteren's test; for log ratios, signed ranks."""
    if not design.classes:
        return feature_ranks(np.abs(X)).T * np.sign(X)
    scaled = np.empty(X.shape)
    for batch in range(design.batch.max() + 1):
        rows = design.batch == batch
        ranks = feature_ranks(X[rows]).T
        scaled[rows] = np.where(ranks > 0, ranks / (np.count_nonzero(ranks, axis=0) + 1) - 0.5, np.nan)
    return scaled
