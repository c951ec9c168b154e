"""The linear model behind the tests: a row per subject and class, and an estimate per feature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.blocks import take_columns
from omicsig._core.text import listed
from omicsig.differential._design import Design, indicators
from omicsig.differential._least_squares import LeastSquares
from omicsig.differential._ranks import feature_blocks


@dataclass(frozen=True)
class Estimate:
    """Per feature: the effect of the class, whose squared error is `variance / information` on `df` degrees."""

    effect: Floats
    information: Floats
    variance: Floats
    df: Floats


class LinearModel:
    """Regresses features on the class, adjusted for batches and covariates.

    A subject's samples of one class are averaged into a cell. The rows of the model are these cells, or in a
    paired design the difference of each subject's two. If the features were centred on their neighbours,
    `centre` does the same to the regressors, and `absorbed` is the degrees of freedom that this cost.
    """

    def __init__(self, design: Design, centre: Callable[[Floats], Floats] | None = None, absorbed: float = 0.0) -> None:
        self.design, self._absorbed = design, absorbed
        self.cell_subject, self.cell_codes = np.nonzero(design.holds)
        self._cell = (np.cumsum(design.holds) - 1).reshape(design.holds.shape)[design.subject, design.codes]
        self._paired = design.layout == "paired" and centre is None
        self.differences = self._paired or design.layout == "one class"  # whether rows are tested against 0
        contrast, nuisance = indicators(design.codes)[:, bool(design.classes) :], design.nuisance
        if centre is not None:
            contrast, nuisance = centre(contrast), np.hstack([indicators(design.batch), centre(design.covariates)])
        self.contrast, nuisance = self.rows(contrast), self.rows(nuisance)
        if design.layout == "one class":
            nuisance = nuisance - nuisance.mean(axis=0)
        self._nuisance = nuisance[:, np.abs(nuisance).max(axis=0) > 1e-12]
        self.adjusts = self._nuisance.shape[1] > (not self.differences)
        self.clustered = not self.differences and design.layout != "independent"
        terms = np.concatenate([self._nuisance, self.contrast], axis=1)
        self._full = LeastSquares(terms, self.contrast.shape[1], has_intercept=not self.differences)
        if self.adjusts or centre is not None:
            self._require_estimable()

    def _require_estimable(self) -> None:
        fit = self._full.residuals(self.contrast)[1]
        if fit.n_tested[0] < self.contrast.shape[1]:
            msg = (
                f"The classes {listed(self.design.classes)} coincide with the batches, covariates or times, so their "
                "effects cannot be told apart. The study needs samples of each class under the same conditions. "
                "To compare them regardless, do not adjust: drop that role, or for times pass window=None."
            )
            raise ValueError(msg)
        if fit.df[0] <= self._absorbed:
            msg = f"{len(self.design.holds)} subjects are too few to adjust for so many batches and covariates."
            raise ValueError(msg)

    def cells(self, X: Floats) -> Floats:
        """The mean of the values present in each cell. Cells are in the order of `cell_codes`."""
        if len(self.cell_codes) == len(X):
            return X if (self._cell[1:] > self._cell[:-1]).all() else X[np.argsort(self._cell)]
        add = _adder(self._cell)
        means = add @ X
        means /= np.bincount(self._cell)[:, None]
        if len(gapped := np.flatnonzero(np.isnan(np.ones(len(means)) @ means))):
            values = take_columns(X, gapped)
            with np.errstate(invalid="ignore"):
                means[:, gapped] = add @ np.nan_to_num(values) / (add @ ~np.isnan(values))
        return means

    def rows(self, X: Floats) -> Floats:
        """Values by sample as the rows of the model."""
        cells = self.cells(X)
        return cells[1::2] - cells[::2] if self._paired else cells

    def estimate(self, rows: Floats) -> Estimate:
        """Fit each column. With more than two classes, `effect**2 * information / variance` is the F statistic."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.clustered and self.contrast.shape[1] == 1:
                return Estimate(*np.hstack([self._fit_clustered(rows[:, block]) for block in feature_blocks(rows)]))
            fit = self._full.fit(rows)
            one = self.contrast.shape[1] == 1
            effect, information = (fit.coef, fit.information) if one else (np.sqrt(fit.explained), 1 / fit.n_tested)
            df = np.maximum(fit.df - self._absorbed, 0)
            variance = np.where(df > 0, fit.squares / df, np.nan)
            return Estimate(np.where(fit.n_tested > 0, effect, np.nan), information, variance, df)

    def adjusted(self, rows: Floats) -> tuple[Floats, Floats]:
        """What batches and covariates leave of the class and of each column; 0 where that is NaN."""
        return self._free_contrast(np.isnan(rows)), self._null.residuals(rows)[0]

    def by_subject(self, rows: Values) -> Floats:
        """The sum of each subject's rows."""
        return self._subject_adder @ rows if self.clustered else rows

    @cached_property
    def _subject_adder(self) -> sparse.csr_array:
        return _adder(self.cell_subject)

    @cached_property
    def _null(self) -> LeastSquares:
        return LeastSquares(self._nuisance)

    def _free_contrast(self, missing: Mask) -> Floats:
        """One column that serves all features, unless they have gaps."""
        return self._null.residuals(np.where(missing, np.nan, self.contrast) if missing.any() else self.contrast)[0]

    def _clusters(self, missing: Mask) -> tuple[Floats, Ints, Ints, Floats]:
        """Each cell's factor in its subject's total; and the numbers of cells, of subjects, and of those in effect."""
        x = self._free_contrast(missing)
        present, weight = ~missing, self.by_subject(x**2) / (x**2).sum(axis=0)
        n_subjects = np.count_nonzero(self.by_subject(present), axis=0)
        return x / np.sqrt(1 - weight)[self.cell_subject], present.sum(axis=0), n_subjects, 1 / (weight**2).sum(axis=0)

    @cached_property
    def _complete_clusters(self) -> tuple[Floats, Ints, Ints, Floats]:
        return self._clusters(np.zeros((len(self.contrast), 1), dtype=bool))

    def _fit_clustered(self, Y: Floats) -> Floats:
        """Subjects have several cells: their totals give the variance, and their weights its degrees of freedom."""
        residuals, fit = self._full.residuals(Y)
        missing = np.isnan(Y)
        x, n_cells, n_subjects, effective = self._clusters(missing) if missing.any() else self._complete_clusters
        residuals *= x
        totals, df = self.by_subject(residuals), fit.df - self._absorbed
        variance = np.einsum("ij,ij->j", totals, totals) / fit.information * (n_cells - 1) / df
        df = np.fmax(np.minimum(effective, n_subjects - (n_cells - df) + 1) - 1, 0) * fit.n_tested
        effect = np.where(fit.n_tested, fit.coef, np.nan)
        return np.array([effect, fit.information, np.where(df > 0, variance, np.nan), df])


def _adder(group: Ints) -> sparse.csr_array:
    """The matrix that sums rows by group."""
    return sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
