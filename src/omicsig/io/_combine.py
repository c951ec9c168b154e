"""Several files as one study."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from omicsig._core.text import counted, listed
from omicsig.dataset import Dataset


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


def combine(parts: Mapping[str, Dataset]) -> Dataset:
    """Files with different samples are stacked, such as plates. Files on the same samples become views."""
    first, *rest = parts.values()
    ids = first.samples.index.append([part.samples.index for part in rest])
    if not ids.is_unique:
        if all(part.features.index.equals(first.features.index) for part in rest):
            msg = (
                f"The files {listed(parts)} have the same features and repeat the sample ids "
                f"{listed(ids[ids.duplicated()].unique())}. Give each sample its own id or, if the files are "
                "different measurements of the same samples, pass a dict of views."
            )
            raise ValueError(msg)
        if (
            max(part.features.index.isin(first.features.index).mean() for part in rest) > 0.9
            and ids.duplicated().mean() < 0.25
        ):
            msg = f"The files {listed(parts)} repeat the sample ids {listed(ids[ids.duplicated()].unique())}."
            raise ValueError(msg)
        return as_views(parts)
    if strangers := [name for name, part in parts.items() if not part.features.index.isin(first.features.index).any()]:
        msg = (
            f"{strangers[0]!r} shares neither samples nor features with {next(iter(parts))!r}: its samples are "
            f"{listed(parts[strangers[0]].samples.index, 3)}, against {listed(first.samples.index, 3)}."
        )
        raise ValueError(msg)
    X = pd.concat([part.X for part in parts.values()], sort=False)
    samples = pd.concat([part.samples.assign(file=name) for name, part in parts.items()])
    features = first.features
    for part in rest:
        if len(new := part.features.index.difference(features.index, sort=False)):
            features = pd.concat([features, part.features.loc[new]])
    counts = features.columns[features.columns.astype(str).str.startswith("n_")]
    features[counts] = (
        pd.concat([part.features.reindex(columns=counts) for part in parts.values()]).groupby(level=0).sum()
        if len(counts)
        else features[counts]
    )
    notes = [*(note for part in parts.values() for note in part.notes), f"Stacked {counted(len(parts), 'file')}."]
    if (partial := len(features) - min(len(part.features) for part in parts.values())) > 0:
        notes.append(f"A file lacks up to {counted(partial, 'feature')}, which are missing for its samples.")
    return Dataset(X, samples, features=features, notes=list(dict.fromkeys(notes)), **_shared_roles(parts, samples))
