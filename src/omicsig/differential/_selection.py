"""Keeping features by count or by false discovery rate."""

from numbers import Integral

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from omicsig._core.arrays import Floats
from omicsig._core.estimator import Selector
from omicsig.differential._statistics import Findings
from omicsig.preprocessing._step import Step
from omicsig.stats import q_values

DEFAULT_COUNT = 50


def require_fdr(fdr: float) -> None:
    if not 0 < fdr <= 1:
        msg = f"fdr is a rate above 0 and at most 1, got {fdr!r}. For 5%, pass 0.05."
        raise ValueError(msg)


class SignificanceSelector(Step, Selector):
    """Base of the selectors that test each feature. A subclass stores `k` and `fdr`, and ends `fit` with `_keep`.

    `k` keeps that many, `fdr` those with a q-value up to it, both at most `k` of those, and neither the best 50.
    If none passes `fdr` the best one is kept, so that the rest of a pipeline can run.
    """

    takes_gaps = False
    k: int | None
    fdr: float | None

    def _keep(self, findings: Findings) -> None:
        if self.k is not None and (not isinstance(self.k, Integral) or self.k < 1):
            msg = f"k is a number of features, 1 or more; got {self.k!r}. For a false discovery rate, pass fdr=."
            raise ValueError(msg)
        self.scores_, self._findings = findings.statistic, findings
        count = self.k or DEFAULT_COUNT
        if self.fdr is not None:
            require_fdr(self.fdr)
            count = int(np.clip((self.qvalues_ <= self.fdr).sum(), 1, self.k))
        self.support_ = np.zeros(len(self.scores_), dtype=bool)
        self.support_[findings.best(count)] = True

    @property
    def pvalues_(self) -> Floats:
        """Each feature's p-value in the training samples."""
        check_is_fitted(self, "scores_")
        return self._findings.p_value

    @property
    def qvalues_(self) -> Floats:
        """The p-values after the adjustment of Benjamini and Hochberg."""
        return q_values(self.pvalues_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
