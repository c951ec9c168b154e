"""The tests as a step of a pipeline."""

from collections.abc import Hashable, Sequence
from typing import Literal, Self

import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.text import require_choice
from omicsig.differential._design import Design
from omicsig.differential._selection import SignificanceSelector
from omicsig.differential._statistics import constant_features, moderated_test, rank_test, without_constants

_TESTS = {"moderated_t": moderated_test, "rank_sum": rank_test}


class DifferentialSelector(SignificanceSelector):
    """Keep the features that differ most between the classes, by `moderated_t` or `rank_sum`.

    Parameters
    ----------
    k : int, optional
        How many to keep; with `fdr`, how many at most. With neither, 50.
    fdr : float, optional
        Keep those with a q-value up to this. If there is none the best one is kept, so that a pipeline can run.
    test : {"moderated_t", "rank_sum"}, default="moderated_t"
    batch : str, optional
        The column of the sample table that holds the batch to adjust for.
    covariates : list of str, optional
        Other columns to adjust for.

    Attributes
    ----------
    scores_, pvalues_, qvalues_ : ndarray of shape (n_features,)
        The tests on the training samples; NaN for a feature that is constant or lacks values.

    Examples
    --------
    >>> X = [[1.0, 5.1], [2.0, 4.9], [1.1, 8.2], [1.9, 7.8]]
    >>> DifferentialSelector(k=1).fit(X, [0, 0, 1, 1]).get_support().tolist()
    [False, True]
    """

    __metadata_request__fit = {"groups": True, "samples": True}  # noqa: RUF012
    takes_gaps = True

    def __init__(
        self,
        k: int | None = None,
        *,
        fdr: float | None = None,
        test: Literal["moderated_t", "rank_sum"] = "moderated_t",
        batch: Hashable | None = None,
        covariates: Sequence[Hashable] = (),
    ) -> None:
        self.k = k
        self.fdr = fdr
        self.test = test
        self.batch = batch
        self.covariates = covariates

    def fit(
        self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None, samples: pd.DataFrame | None = None
    ) -> Self:
        """Test each feature. `groups` are the subjects, and `samples` is the sample table."""
        require_choice("test", self.test, _TESTS)
        X = self._read_training(X)
        design = Design.of(y, groups, samples, n_samples=len(X), batch=self.batch, covariates=self.covariates)
        self._keep(without_constants(_TESTS[self.test], X, design, constant_features(X, design)))
        return self
