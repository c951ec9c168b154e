"""One Cox model for each feature."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.special import erfc

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.inputs import name_cell, require_finite, to_matrix
from omicsig._core.text import counted
from omicsig.dataset import Dataset
from omicsig.stats import q_values
from omicsig.stats._intervals import z_value
from omicsig.survival._covariates import read_terms
from omicsig.survival._cox import hazard_ratios
from omicsig.survival._follow_up import FollowUp, Names, Table, as_list, covariate_names, read_follow_up, role_column
from omicsig.survival._inference import by_subject
from omicsig.survival._likelihood import Likelihood, maximise, standardised
from omicsig.survival._risk_sets import RiskSets, Ties

_BLOCK = 2**16  # values of the design fitted together: the work arrays then stay in the processor's cache


def cox_screen(
    data: Table,
    covariates: Names = None,
    *,
    strata: Names = None,
    ties: Ties = "efron",
    duration: Hashable | None = None,
    event: Hashable | None = None,
    subject: Hashable | None = None,
    cap: float | None = None,
    level: float = 0.95,
    drop_missing: bool = False,
) -> pd.DataFrame:
    """Fit a Cox model to each feature, alone or beside the covariates.

    Parameters
    ----------
    data : Dataset or DataFrame
        A row per sample. In a plain table, every column that no other argument names is a feature.
    covariates : str or list of str, optional
        Columns to adjust for. By default the `Dataset`'s covariates; `[]` for none.
    strata, ties, duration, event, subject, cap, level
        As for `cox`.
    drop_missing : bool, default=False
        Fit each feature on the samples that have it and every covariate. By default a gap is an error.

    Returns
    -------
    DataFrame
        A row per feature, in their order: `coef`, `se`, `hazard_ratio` (per unit), `low`, `high`, the
        chi-squares `lrt` (likelihood ratio) and `score`, `p_value`, `q_value` (Benjamini-Hochberg) and
        `n_samples`. The p-value is Wald's, as in `cox`, or that of `lrt` where `coef` is infinite. When subjects
        repeat, `se` and `score` are clustered, `lrt` is NaN, and the p-value is that of `score`. A feature that
        is constant, or collinear with the covariates, gets NaN.

    Examples
    --------
    >>> table = pd.DataFrame({"duration": [1, 2, 3, 4, 5, 6], "event": 1, "IL6": [5, 3, 4, 1, 2, 0], "flat": 7})
    >>> cox_screen(table)["coef"].round(2).to_dict()
    {'IL6': 1.06, 'flat': nan}
    """
    names = covariate_names(data, covariates)
    rows = read_follow_up(
        data, names, duration=duration, event=event, subject=subject, strata=strata, cap=cap, drop_missing=drop_missing
    )
    if isinstance(data, Dataset):
        X = data.X
    else:
        roles = {"duration": duration, "event": event, "subject": subject}
        used = [*(role_column(data, *role) for role in roles.items()), *names, *as_list(strata)]
        X = data.loc[:, ~data.columns.isin(used)]
    if not X.shape[1]:
        msg = "There is no feature to screen: the data holds only the outcome and the columns named beside it."
        raise ValueError(msg)
    values = to_matrix(X)
    require_finite(values, X, "cox_screen", allow_nan=True)
    if not drop_missing and (gaps := np.isnan(values) & rows.rows[:, None]).any():
        msg = (
            f"There is no value for {name_cell(X, *np.argwhere(gaps)[0])} ({counted(gaps.sum(), 'gap')} in all). "
            "Impute first, or pass drop_missing=True to fit each feature on the samples that have it."
        )
        raise ValueError(msg)
    return screen_table(values if rows.rows.all() else values[rows.rows], rows, ties, level).set_axis(
        X.columns.rename("feature")
    )


def screen_table(values: Floats, rows: FollowUp, ties: Ties, level: float = 0.95) -> pd.DataFrame:
    """The table of `cox_screen`, by position. Each column of `values` is fitted on the rows that have it."""
    z = z_value(level)
    risk = RiskSets(rows.duration, rows.event, rows.strata, ties)
    adjusters = np.empty((len(values), 0))
    if rows.columns:
        adjusters = read_terms(rows.columns, risk).design[np.argsort(risk.order), :, 0]
    results = np.full((4, values.shape[1]), np.nan)
    known = ~np.isnan(values)
    for features in _same_gaps(known):
        if not rows.event[used := np.flatnonzero(known[:, features[0]])].any():
            continue
        strata = None if rows.strata is None else rows.strata[used]
        risk = RiskSets(rows.duration[used], rows.event[used], strata, ties)
        used = used[risk.order]
        base, start = _fit_adjusters(risk, adjusters[used])
        width = max(_BLOCK // (len(used) * (len(start) + 1)), 16)
        for block in np.split(features, range(width, len(features), width)):
            clusters = rows.subject[used] if rows.clustered else None
            results[:, block] = _fit_block(risk, values.take(block, axis=1)[used], base, start, clusters)
    coef, se, lrt, score = results
    statistic = score if rows.clustered else np.where(np.isinf(coef), lrt, (coef / se) ** 2)
    p_value = erfc(np.sqrt(statistic / 2))  # the chi-square tail on 1 df, which SciPy's general form takes long over
    tests = {"lrt": lrt, "score": score, "p_value": p_value, "q_value": q_values(p_value)}
    return pd.DataFrame(hazard_ratios(coef, se, z) | tests | {"n_samples": known.sum(axis=0)})


def _same_gaps(known: Mask) -> Sequence[Ints]:
    """Sets of features that are missing in the same rows, and so share their risk sets."""
    if known.all():
        return [np.arange(known.shape[1])]
    patterns = pd.Series([pattern.tobytes() for pattern in np.packbits(known, axis=0).T])
    return list(patterns.groupby(patterns, sort=False).indices.values())


def _fit_adjusters(risk: RiskSets, adjusters: Floats) -> tuple[Floats, Floats]:
    """The terms that still vary among these rows, and their coefficients without any feature."""
    design = np.ascontiguousarray(adjusters[..., None])
    if design.size:
        design = design[:, Likelihood(risk, design).informative_terms()]
    if not design.size:
        return design, np.empty((0, 1))
    fit = maximise(Likelihood(risk, design))
    return design, fit.coef


def _fit_block(risk: RiskSets, values: Floats, base: Floats, start: Floats, clusters: Ints | None) -> Floats:
    """Coefficient, error, likelihood ratio and score statistic of each feature, as the last term of its model."""
    design = np.empty((len(values), len(start) + 1, values.shape[1]))
    design[:, :-1] = base
    design[:, -1], scale = standardised(values)
    null = Likelihood(risk, design, np.vstack([start, [0]]).repeat(len(scale), axis=1))
    fit = maximise(null)
    coef, infinite = fit.coef[-1], fit.infinite[-1]
    variance, lrt, score = fit.covariance[-1, -1], np.maximum(2 * (fit.value - null.value), 0), fit.first_gain
    if clusters is not None:

        def influence(likelihood: Likelihood, covariance: Floats) -> Floats:
            return by_subject(np.einsum("ipm,pm->im", likelihood.residuals(), covariance[-1]), clusters)

        variance = (influence(Likelihood(risk, design, fit.coef), fit.covariance) ** 2).sum(axis=0)
        at_null = influence(null, null.covariance())
        lrt, score = np.full_like(lrt, np.nan), at_null.sum(axis=0) ** 2 / (at_null**2).sum(axis=0)
    coef = np.where(infinite, np.copysign(np.inf, coef), coef)
    return np.array([coef / scale, np.where(infinite, np.nan, np.sqrt(variance)) / scale, lrt, score])
