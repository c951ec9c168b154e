"""The log-rank test."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from omicsig._core.arrays import Floats, Ints
from omicsig._core.summary import Summary
from omicsig._core.text import listed
from omicsig.stats._concordance import distinct_times
from omicsig.survival._follow_up import FollowUp, Names, Summarised, Table, as_list, label_rows, read_follow_up
from omicsig.survival._inference import by_subject, chi_square, robust_score
from omicsig.survival._likelihood import Likelihood
from omicsig.survival._risk_sets import RiskSets

_MAX_GROUPS = 100


@dataclass(frozen=True, repr=False, eq=False)
class LogRank(Summarised):
    """What `logrank` returns.

    Attributes
    ----------
    statistic, df, p_value
        The chi-square test that all groups have the same hazard; by subject when subjects repeat.
    naive_statistic : float
        The statistic if every sample were its own subject.
    table : DataFrame
        By group: `n_samples`, and the `observed` and `expected` numbers of events.
    notes : list of str
        What was tidied or left out.
    """

    statistic: float
    df: int
    p_value: float
    naive_statistic: float
    table: pd.DataFrame
    notes: list[str]
    _summary: Summary


def logrank(
    data: Table,
    by: Names,
    *,
    strata: Names = None,
    duration: Hashable | None = None,
    event: Hashable | None = None,
    subject: Hashable | None = None,
    cap: float | None = None,
    drop_missing: bool = False,
) -> LogRank:
    """Test whether groups differ in their time to the event.

    When subjects repeat, the test is the robust score test of a Cox model of the groups.

    Parameters
    ----------
    data : Dataset or DataFrame
        A row per sample.
    by : str or list of str
        Columns whose labels define the groups, of which there may be up to 100.
    strata : str or list of str, optional
        Columns, such as the site, within whose labels the groups are compared.
    duration, event, subject, cap, drop_missing
        As for `kaplan_meier`.

    Returns
    -------
    LogRank

    Examples
    --------
    >>> table = pd.DataFrame({"duration": [1, 2, 3, 4, 5, 6], "event": 1, "arm": list("aaabbb")})
    >>> round(logrank(table, "arm").p_value, 3)
    0.025
    """
    if not (by := as_list(by)):
        msg = "by must name the column whose groups are to be compared."
        raise ValueError(msg)
    rows = read_follow_up(
        data, by, duration=duration, event=event, subject=subject, strata=strata, cap=cap, drop_missing=drop_missing
    )
    code, labels = label_rows(rows.columns)
    if not 2 <= len(labels) <= _MAX_GROUPS:
        msg = (
            f"The log-rank test compares 2 to {_MAX_GROUPS} groups, and {listed(by)} gives {len(labels):,}: "
            f"{listed(labels)}. For a measurement, use cox."
        )
        raise ValueError(msg)
    observed = np.bincount(code, rows.event)
    expected, covariance = _null_moments(rows, code)
    tested = np.flatnonzero(expected > 0)[1:]  # a group that left before the first event says nothing
    naive = statistic = chi_square((observed - expected)[tested], covariance[np.ix_(tested, tested)])
    if rows.clustered and not np.isnan(naive):
        risk = RiskSets(rows.duration, rows.event, rows.strata)
        residuals = Likelihood(risk, 1.0 * (code[risk.order, None] == tested)[..., None]).residuals()
        statistic = robust_score(by_subject(residuals[..., 0], rows.subject[risk.order]))
    if np.isnan(statistic):
        msg = (
            f"The groups of {listed(by)} cannot be compared: too few of their subjects are at risk together, "
            "in one stratum, at any event. Merge groups, or use fewer strata."
        )
        raise ValueError(msg)
    table = pd.DataFrame(
        {"n_samples": np.bincount(code), "observed": observed.astype(np.int64), "expected": expected},
        index=pd.Index(labels, name="group"),
    )
    p_value = float(chdtrc(len(tested), statistic))
    summary = rows.summary("Log-rank test")
    summary.lines.insert(0, ("test", f"chi-square {statistic:.3g} on {len(tested)} df, p = {p_value:.2g}"))
    summary.tables.append(("Events", table))
    return LogRank(statistic, len(tested), p_value, naive, table, rows.notes, summary)


def _null_moments(rows: FollowUp, group: Ints) -> tuple[Floats, Floats]:
    """The mean and covariance of the groups' numbers of events, if all have the same hazard."""
    times, cell = distinct_times(rows.duration)  # a cell is one time in one stratum
    stratum = np.zeros(len(times))
    if rows.strata is not None:
        keys, cell = np.unique(rows.strata * len(times) + cell, return_inverse=True)
        stratum = keys // len(times)
    n_groups, n_events = group.max() + 1, np.bincount(cell, rows.event)
    leaving = np.bincount(cell * n_groups + group, minlength=len(stratum) * n_groups).reshape(-1, n_groups)
    left, hit = np.cumsum(leaving, axis=0), np.flatnonzero(n_events)
    at_risk = left[np.searchsorted(stratum, stratum[hit], side="right") - 1] - left[hit] + leaving[hit]
    n, d = at_risk.sum(axis=1), n_events[hit]
    share, spread = at_risk / n[:, None], d * (n - d) / np.maximum(n - 1, 1)
    covariance = -(share.T * spread) @ share
    np.fill_diagonal(covariance, spread @ (share * (1 - share)))
    return d @ share, covariance
