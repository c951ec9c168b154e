"""The rank product as a step of a pipeline."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Self

import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.text import require_choice
from omicsig.differential._design import Design
from omicsig.differential._selection import SignificanceSelector
from omicsig.differential._statistics import constant_features, without_constants
from omicsig.rankprod._calibrated import rank_score_test
from omicsig.rankprod._ranking import Statistic
from omicsig.rankprod._window import Width, read_window


class RankProductSelector(SignificanceSelector):
    """Keep the features that differ most between the classes, by the calibrated test of `rank_product`.

    Within `evaluate`, each pair of samples is ranked once for all folds and permutations, keeping up to 512 MB of
    ranks. Nothing can be reused after a step that learns from the data, as its output differs in every fold.

    Parameters
    ----------
    k : int, optional
        How many to keep; with `fdr`, how many at most. With neither, 50.
    fdr : float, optional
        Keep those with a q-value up to this. If there is none the best one is kept, so that a pipeline can run.
    statistic : {"product", "sum"}, default="product"
    window : float, "auto" or None, default="auto"
        Pair only samples whose times are at most this far apart. "auto" is 365 if there are times and the design
        is not paired.
    batch : str, optional
        The column of the sample table within whose values samples are paired.
    covariates : list of str, optional
        Columns to adjust for.

    Attributes
    ----------
    scores_, pvalues_, qvalues_ : ndarray of shape (n_features,)
        The tests on the training samples; NaN for a feature that is constant or lacks values.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(12, 200)), np.arange(12) % 2
    >>> X[y == 1, 7] += 5
    >>> RankProductSelector(fdr=0.01).fit(X, y).get_support(indices=True).tolist()
    [7]
    """

    __metadata_request__fit = {"groups": True, "times": True, "samples": True}  # noqa: RUF012
    takes_gaps = True

    def __init__(
        self,
        k: int | None = None,
        *,
        fdr: float | None = None,
        statistic: Statistic = "product",
        window: Width = "auto",
        batch: Hashable | None = None,
        covariates: Sequence[Hashable] = (),
    ) -> None:
        self.k = k
        self.fdr = fdr
        self.statistic = statistic
        self.window = window
        self.batch = batch
        self.covariates = covariates

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        times: ArrayLike | None = None,
        samples: pd.DataFrame | None = None,
    ) -> Self:
        """Test each feature. `groups` are the subjects, `times` the study's clock and `samples` the sample table."""
        require_choice("statistic", self.statistic, ("product", "sum"))
        X = self._read_training(X)
        design = Design.of(y, groups, samples, n_samples=len(X), batch=self.batch, covariates=self.covariates)
        test = partial(rank_score_test, window=read_window(self.window, times, design), statistic=self.statistic)
        findings = without_constants(test, X, design, constant_features(X, design))
        self._keep(findings)
        return self
