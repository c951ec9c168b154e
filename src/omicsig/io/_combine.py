"""Several files as one study."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from omicsig._core.text import counted, listed
from omicsig.dataset import Dataset

_WELL = re.compile(r"[A-P]\d\d?")
_FLAG_COUNTS = ["n_below_lod", "n_extrapolated", "n_below_range", "n_above_range"]


def _shared_roles(parts: Mapping[str, Dataset], samples: pd.DataFrame) -> dict[str, Any]:
    """The roles that the parts set, but for a subject or batch that some sample lacks."""
    roles = {
        role: name
        for part in reversed(list(parts.values()))
        for role, name in asdict(part.roles).items()
        if name not in (None, ())
    }
    return {role: name for role, name in roles.items() if role not in ("subject", "batch") or not samples[name].hasnans}


def as_views(parts: Mapping[str, Dataset]) -> Dataset:
    notes = [f"{name}: {note}" for name, part in parts.items() for note in part.notes]
    data = Dataset({name: part.X for name, part in parts.items()})
    columns: dict[Any, pd.Series] = {}
    for view, part in parts.items():
        for name, column in part.samples.reindex(data.X.index).items():
            known = columns.get(name, column)
            agree = (known.isna() | column.isna() | (known.astype(object) == column.astype(object))).all()
            if name in columns and name in part.roles.outcome_columns and not agree:
                msg = f"The views disagree on the outcome {name!r}."
                raise ValueError(msg)
            columns |= {name: known.where(known.notna(), column)} if agree else {f"{view}:{name}": column}
    samples, features = pd.DataFrame(columns, index=data.X.index), {name: part.features for name, part in parts.items()}
    return Dataset(data.views, samples, features=features, notes=notes, **_shared_roles(parts, samples))


def _stacked_features(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Each feature as its first file describes it, but with the counts of flagged values added up."""
    rows = pd.concat(tables)
    features = rows[~rows.index.duplicated()].copy()
    for name in rows.columns.intersection(_FLAG_COUNTS):
        features[name] = rows[name].groupby(level=0).sum()
    return features


def _stack(parts: Mapping[str, Dataset], ids: pd.Index) -> Dataset:
    X = pd.concat([part.X for part in parts.values()], sort=False).set_axis(ids)
    samples = pd.concat([part.samples.assign(file=name) for name, part in parts.items()]).set_axis(ids)
    features = _stacked_features([part.features for part in parts.values()])
    notes = [*(note for part in parts.values() for note in part.notes), f"Stacked {counted(len(parts), 'file')}."]
    if lacking := len(features) - min(len(part.features) for part in parts.values()):
        notes.append(f"A file lacks up to {counted(lacking, 'feature')}, which are missing for its samples.")
    return Dataset(X, samples, features=features, notes=list(dict.fromkeys(notes)), **_shared_roles(parts, samples))


def combine(parts: Mapping[str, Dataset]) -> Dataset:
    """Files with different samples are stacked, such as plates. Files on the same samples become views."""
    tables = {name: part.samples for name, part in parts.items()}
    ids = pd.Index([id_ for table in tables.values() for id_ in table.index], name="sample")
    first, *rest = (part.features.index for part in parts.values())
    shared = min(features.isin(first).mean() for features in rest)
    if shared and all(
        "name" in table and all(map(_WELL.fullmatch, map(str, table.index))) for table in tables.values()
    ):
        ids = pd.Index([f"{name} {well}" for name, table in tables.items() for well in table.index], name="sample")
    if ids.is_unique and shared:
        return _stack(parts, ids)
    if ids.is_unique:
        starts = "; ".join(f"{name!r} has {listed(table.index, 2)}" for name, table in list(tables.items())[:4])
        msg = f"The files share neither features nor sample ids: {starts}."
        raise ValueError(msg)
    if shared > 0.9:
        msg = (
            f"The files {listed(parts)} have the same features and repeat the sample ids "
            f"{listed(ids[ids.duplicated()].unique())}. Give each sample its own id or, if the files are "
            "different measurements of the same samples, pass a dict of views."
        )
        raise ValueError(msg)
    return as_views(parts)
