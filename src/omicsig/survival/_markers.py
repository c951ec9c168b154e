"""Single markers, followed from visit to visit."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from scipy.stats import mannwhitneyu, rankdata

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.dates import parse_times
from omicsig._core.summary import Summary
from omicsig._core.text import counted, listed
from omicsig.dataset import Dataset
from omicsig.stats import q_values
from omicsig.survival._follow_up import (
    Names,
    Summarised,
    Table,
    as_list,
    as_numbers,
    complete_rows,
    filled_rows,
    read_columns,
    role_column,
)
from omicsig.survival._inference import by_subject, robust_score


@dataclass(frozen=True, repr=False, eq=False)
class MarkerFollowUp(Summarised):
    """What `marker_follow_up` returns.

    Attributes
    ----------
    changes : DataFrame
        A row per marker and sample at which it was measured, by subject and time: `marker`, `sample`,
        `subject`, `sampled_at`, `value`, `relative` (to the subject's first value), `percent_change` (from the
        previous one) and, given a stage, `stage_rose` (since that previous value; NA at a first).
    tests : DataFrame or None
        By marker, given a stage: the number of changes and their median in percent at visits where it rose
        (`n_rose`, `median_rose`) and at the others (`n_other`, `median_other`), the `auc` between the two, the
        rank test's `p_value` by subject, its `q_value`, and `naive_p_value`, which ignores subjects.
    notes : list of str
        What was tidied or left out.
    """

    changes: pd.DataFrame
    tests: pd.DataFrame | None
    notes: list[str]
    _summary: Summary


def marker_follow_up(
    data: Table,
    markers: Names = None,
    *,
    stage: Hashable | None = None,
    subject: Hashable | None = None,
    sampled_at: Hashable | None = None,
    log_base: float | None = None,
    drop_missing: bool = False,
) -> MarkerFollowUp:
    """Follow markers within each subject, and test whether they move when the disease stage rises.

    The test compares the ranks of the percent changes, as Wilcoxon's does, with a variance from subjects' totals.

    Parameters
    ----------
    data : Dataset or DataFrame
        A row per visit.
    markers : str or list of str, optional
        Features or sample columns. By default, all features of a `Dataset`. A visit at which a marker is NaN
        is passed over for that marker.
    stage : str, optional
        The column of disease stage: numbers, or an ordered categorical.
    subject, sampled_at : str, optional
        Columns of the patient and of the visit's date or time. By default, the roles of a `Dataset`, or a
        table's columns with these very names.
    log_base : float, optional
        Give 2 for log2 values, which are then turned back into amounts. By default values are amounts.
    drop_missing : bool, default=False
        Leave out, and note, the visits without a subject, time or stage. By default they are an error.

    Returns
    -------
    MarkerFollowUp

    Examples
    --------
    >>> visits = pd.DataFrame({"subject": "A", "sampled_at": [0, 90, 180], "CRP": [4.0, 2.0, 3.0]})
    >>> changes = marker_follow_up(visits, "CRP").changes
    >>> changes["relative"].tolist(), changes["percent_change"].tolist()
    ([1.0, 0.5, 0.75], [nan, -50.0, 50.0])
    """
    subject, sampled_at = role_column(data, "subject", subject), role_column(data, "sampled_at", sampled_at)
    names = as_list(data.X.columns if markers is None and isinstance(data, Dataset) else markers)
    if subject is None or sampled_at is None or not names:
        msg = "Name the columns of markers, patient and visit time, with markers=, subject= and sampled_at=."
        raise ValueError(msg)
    notes: list[str] = []
    visits = _read_visits(data, subject, sampled_at, stage, drop_missing, notes)
    columns = read_columns(data, names, notes)
    parts = {
        name: _changes(visits, _amounts(column, visits["row"].to_numpy(), log_base)) for name, column in columns.items()
    }
    changes = pd.concat(parts, names=["marker", None]).reset_index("marker").reset_index(drop=True)
    if skipped := len(visits) * len(parts) - len(changes):
        notes.append(f"Passed over {counted(skipped, 'missing marker value')}.")
    subjects = counted(visits["code"].nunique(), "subject")
    summary = Summary(f"Follow-up of {counted(len(parts), 'marker')}: {counted(len(visits), 'visit')} of {subjects}")
    summary.lines += [("note", note) for note in notes]
    tests = None
    if stage is not None:
        tests = pd.DataFrame([_test(part) for part in parts.values()], pd.Index(list(parts), name="marker"))
        tests.insert(tests.shape[1] - 1, "q_value", q_values(tests["p_value"]))
        summary.tables.append((f"Percent change where {stage!r} rose, and elsewhere", tests.nsmallest(20, "p_value")))
    return MarkerFollowUp(changes.drop(columns="code"), tests, notes, summary)


def _read_visits(
    data: Table, subject: Hashable, sampled_at: Hashable, stage: Hashable | None, drop_missing: bool, notes: list[str]
) -> pd.DataFrame:
    """The visits by subject and time, each with its `row` in the data and its subject's `code`."""
    table = read_columns(data, [subject, sampled_at, stage], notes)
    table[sampled_at] = parse_times(table[sampled_at])
    rows = np.flatnonzero(complete_rows(table, filled_rows(data), drop_missing, notes))
    ids, times = table[subject].iloc[rows], table[sampled_at].iloc[rows]
    visits = pd.DataFrame({"sample": ids.index, "subject": ids.array, "sampled_at": times.array, "row": rows})
    visits["code"] = pd.factorize(ids)[0]
    if stage is not None:
        visits["stage"] = _stage_order(table[stage].iloc[rows])
    if (twice := visits.duplicated(["code", "sampled_at"], keep=False)).any():
        msg = (
            f"Samples {listed(visits.loc[twice, 'sample'])} share their subject and {sampled_at!r} with another, so "
            "neither is the previous one. Average replicates first."
        )
        raise ValueError(msg)
    if visits["code"].is_unique:
        msg = f"No subject of column {subject!r} has a second sample, so there is no change to follow."
        raise ValueError(msg)
    return visits.sort_values(["code", "sampled_at"])


def _stage_order(stage: pd.Series) -> Floats:
    if isinstance(stage.dtype, pd.CategoricalDtype) and stage.cat.ordered:
        return stage.cat.codes.to_numpy(dtype=float)
    numbers = pd.to_numeric(stage.astype(object), errors="coerce")
    if numbers.hasnans:
        msg = (
            f"Column {stage.name!r} has stages whose order is not known: {listed(stage[numbers.isna()].unique())}. "
            "Give numbers, or pandas.Categorical(..., categories=[lowest, ..., highest], ordered=True)."
        )
        raise ValueError(msg)
    return numbers.to_numpy(dtype=float)


def _amounts(column: pd.Series, rows: Ints, log_base: float | None) -> Floats:
    values = as_numbers(column)[rows]
    if log_base is not None:
        if not log_base > 1:
            msg = f"log_base is the base of the logarithms, such as 2; got {log_base!r}."
            raise ValueError(msg)
        with np.errstate(over="ignore"):
            values = log_base**values
    if (wrong := (values <= 0) | np.isinf(values)).any():
        msg = (
            f"Marker {column.name!r} is not a positive amount for samples {listed(column.index[rows[wrong]])}: it has "
            "no percent change. Pass log_base= for logs only; make a value below detection NaN or the detection limit."
        )
        raise ValueError(msg)
    return values


def _changes(visits: pd.DataFrame, values: Floats) -> pd.DataFrame:
    measured = ~np.isnan(values)
    table, values = visits[measured].drop(columns="row"), values[measured]
    code = table["code"].to_numpy()
    first = np.searchsorted(code, code)
    is_first = first == np.arange(len(code))
    change = np.where(is_first, np.nan, 100 * (values / np.roll(values, 1) - 1))
    table = table.assign(value=values, relative=values / values[first], percent_change=change)
    if "stage" in table:
        stage = table.pop("stage").to_numpy()
        table["stage_rose"] = pd.arrays.BooleanArray(stage > np.roll(stage, 1), is_first)
    return table


def _test(changes: pd.DataFrame) -> dict[str, Any]:
    later = changes[changes["stage_rose"].notna()]
    change, rose = later["percent_change"].to_numpy(), later["stage_rose"].to_numpy(dtype=bool)
    row: dict[str, Any] = {}
    for name, side in (("rose", change[rose]), ("other", change[~rose])):
        row |= {f"n_{name}": len(side), f"median_{name}": np.median(side) if len(side) else np.nan}
    if rose.all() or not rose.any() or not np.ptp(change):
        return row | dict.fromkeys(["auc", "p_value", "naive_p_value"], np.nan)
    naive = mannwhitneyu(change[rose], change[~rose])
    subject = later["code"].to_numpy()
    p_value = _rank_test(change, rose, subject) if len(np.unique(subject)) < len(subject) else naive.pvalue
    return row | {
        "auc": naive.statistic / (rose.sum() * (~rose).sum()),
        "p_value": p_value,
        "naive_p_value": naive.pvalue,
    }


def _rank_test(change: Floats, rose: Mask, subject: Ints) -> float:
    """The rank sum's excess over chance is a sum over visits, and subjects' shares of it are independent."""
    shares = (rose - rose.mean()) * (rankdata(change) - (len(change) + 1) / 2)
    return float(chdtrc(1, robust_score(by_subject(shares[:, None], subject))))
