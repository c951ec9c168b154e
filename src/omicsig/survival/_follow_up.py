"""The rows of a `Dataset` or a plain table that an analysis uses, checked."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.inputs import refuse_text, require_unique
from omicsig._core.outcomes import parse_survival
from omicsig._core.summary import Summary
from omicsig._core.text import counted, listed
from omicsig.dataset import Dataset
from omicsig.dataset._roles import one_spelling, require_columns
from omicsig.validation._covariates import as_names

Table: TypeAlias = Dataset | pd.DataFrame
Names = Hashable | Sequence[Hashable] | None


def as_list(names: Names) -> list[Any]:
    """One column name, several or none, as a list."""
    if isinstance(names, pd.Series | pd.DataFrame):
        msg = f"Give the names of columns, not a {type(names).__name__}. Add new columns to the table first."
        raise TypeError(msg)
    return as_names(names)


def covariate_names(data: Table, covariates: Names) -> list[Any]:
    """The covariates given; by default those of a `Dataset`."""
    return as_list(data.roles.covariates if covariates is None and isinstance(data, Dataset) else covariates)


def role_column(data: Table, role: str, given: Hashable | None) -> Hashable | None:
    """The column given for a role; else the `Dataset`'s; else a plain table's column of that very name."""
    if not isinstance(data, Table):
        msg = f"data must be a Dataset or a pandas DataFrame, not a {type(data).__name__}."
        raise TypeError(msg)
    if given is not None:
        return given
    return getattr(data.roles, role, None) if isinstance(data, Dataset) else role if role in data else None


def read_columns(data: Table, names: Sequence[Hashable | None], notes: list[str]) -> dict[Any, pd.Series]:
    """The named sample columns or features, with each label spelt one way and blank text as NaN."""
    table = data.samples if isinstance(data, Dataset) else data
    require_columns(table, [name for name in names if not isinstance(name, Hashable)])
    names = [name for name in dict.fromkeys(names) if name is not None]
    if isinstance(data, Dataset) and (others := [name for name in names if name not in table]):
        features = data.X
        found = all(name in features for name in others)  # if not, the error's hint may be any feature
        table = pd.concat([table, features[others] if found else features], axis=1)
    require_columns(table, names)
    if not table.columns.is_unique:
        require_unique(table.columns[table.columns.isin(names)], "Column names")
    return {name: one_spelling(table[name], notes) if _holds_text(table[name]) else table[name] for name in names}


def _holds_text(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return values.dtype == object or isinstance(values.dtype, pd.StringDtype)


def as_numbers(column: pd.Series) -> Floats:
    """A column of scores or measurements, which may have gaps."""
    if column.dtype.kind not in "biuf":
        refuse_text(column)
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        msg = f"Column {column.name!r} is infinite for samples {listed(column.index[np.isinf(values)])}."
        raise ValueError(msg)
    return values


def filled_rows(data: Table) -> Mask:
    """The rows that are samples: a spreadsheet's wholly empty ones are not."""
    if isinstance(data, Dataset) or not data.iloc[:, 0].hasnans:
        return np.ones(len(data), dtype=bool)
    return data.notna().any(axis=1).to_numpy()


def complete_rows(columns: dict[Any, pd.Series], rows: Mask, drop_missing: bool, notes: list[str]) -> Mask:
    """Those of `rows` with a value in every column. Others are refused, or with `drop_missing` noted."""
    for name, column in columns.items():
        if (missing := rows & pd.isna(column.array)).any():
            lacking = f"{counted(missing.sum(), 'sample')} ({listed(column.index[missing])})"
            if not drop_missing:
                msg = (
                    f"Column {name!r} has no value for {lacking}. "
                    "Fill it in, or pass drop_missing=True to leave such samples out."
                )
                raise ValueError(msg)
            notes.append(f"Left out {lacking} with no {name!r}.")
            rows = rows & ~missing
    return rows


def capped(duration: Floats, event: Floats, cap: float | None) -> tuple[Floats, Floats]:
    """Follow-up cut at `cap`. An event on that very day counts."""
    if cap is None:
        return duration, event
    if not isinstance(cap, int | float | np.number) or not cap > 0:
        msg = f"cap must be a positive number in the unit of the times (days, for dates); got {cap!r}."
        raise ValueError(msg)
    return np.minimum(duration, cap), event * (duration <= cap)


def label_rows(columns: Sequence[pd.Series]) -> tuple[Ints, list[Any]]:
    """Number the rows by their labels in sorted or categorical order. Several columns give joined labels."""
    codes, levels = zip(*(pd.factorize(column, sort=True) for column in columns), strict=True)
    if len(columns) == 1:
        return codes[0], list(levels[0])
    present, code = np.unique(np.ravel_multi_index(codes, [len(level) for level in levels]), return_inverse=True)
    places = np.unravel_index(present, [len(level) for level in levels])
    parts = [[f"{c.name}={v}" for v in level[at]] for c, level, at in zip(columns, levels, places, strict=True)]
    return code, [", ".join(labels) for labels in zip(*parts, strict=True)]


@dataclass(frozen=True)
class FollowUp:
    """The rows in use: `rows` marks them in the input, and everything else holds only them."""

    rows: Mask
    duration: Floats
    event: Floats
    subject: Ints
    strata: Ints | None
    columns: list[pd.Series]
    notes: list[str]

    @property
    def n_subjects(self) -> int:
        return int(self.subject.max()) + 1

    @property
    def clustered(self) -> bool:
        return self.n_subjects < len(self.subject)

    def summary(self, title: str) -> Summary:
        """The first lines of a result: what was analysed, and what was not."""
        events = counted(int(self.event.sum()), "event")
        summary = Summary(f"{title}: {counted(len(self.event), 'sample')}, {events}")
        clusters = f"{self.n_subjects:,}; errors and tests are clustered by subject"
        summary.add("subjects", clusters if self.clustered else "each sample is its own")
        for note in self.notes:
            summary.add("note", note)
        return summary


def read_follow_up(
    data: Table,
    columns: Sequence[Hashable],
    *,
    duration: Hashable | None = None,
    event: Hashable | None = None,
    subject: Hashable | None = None,
    cap: float | None = None,
    drop_missing: bool = False,
    strata: Names = None,
) -> FollowUp:
    """Find the outcome, the subjects and `columns`. A `Dataset`'s samples without follow-up are unlabelled."""
    duration, event = role_column(data, "duration", duration), role_column(data, "event", event)
    subject, strata = role_column(data, "subject", subject), as_list(strata)
    if duration is None or event is None:
        msg = "Name the columns of follow-up time and of whether the event was seen, with duration= and event=."
        raise ValueError(msg)
    notes: list[str] = []
    table = read_columns(data, [duration, event, subject, *strata, *columns], notes)
    if outcome := [name for name in (*strata, *columns) if name in (duration, event)]:
        msg = f"Column {outcome[0]!r} is the outcome, so it cannot also explain it."
        raise ValueError(msg)
    times, seen = parse_survival(table[duration], table[event]).to_numpy().T
    rows = filled_rows(data)
    if isinstance(data, Dataset) and (unknown := np.isnan(times + seen)).any():
        rows = ~unknown
        notes.append(f"Left out {counted(unknown.sum(), 'sample')} without follow-up.")
    for name, parsed in ((duration, times), (event, seen)):
        table[name] = pd.Series(parsed, table[name].index, copy=False)
    rows = complete_rows(table, rows, drop_missing, notes)
    if not rows.all():
        table = {name: column[rows] for name, column in table.items()}
    times, seen = capped(times[rows], seen[rows], cap)
    if not seen.any():
        within = "" if cap is None else f" up to the cap of {cap:g}"
        msg = f"There are no events{within} among the {counted(len(seen), 'sample')} (column {event!r})."
        raise ValueError(msg)
    codes = np.arange(len(seen)) if subject is None else pd.factorize(table[subject])[0]
    if len(codes) > 1 and not codes.any():
        msg = f"Column {subject!r} gives every sample the same subject, so there are no errors or tests to give."
        raise ValueError(msg)
    return FollowUp(
        rows=rows,
        duration=times,
        event=seen,
        subject=codes,
        strata=label_rows([table[name] for name in strata])[0] if strata else None,
        columns=[table[name] for name in columns],
        notes=notes if cap is None else [*notes, f"Follow-up is capped at {cap:g}."],
    )


class Summarised:
    """A result that prints its `_summary`."""

    notes: list[str]
    _summary: Summary

    def _add_note(self, note: str) -> None:
        self.notes.append(note)
        self._summary.add("note", note)

    def __repr__(self) -> str:
        return self._summary.text()

    def _repr_html_(self) -> str:
        return self._summary.html()
