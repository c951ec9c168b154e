"""Plain tables with a row per sample and feature."""

import numpy as np
import pandas as pd

from omicsig._core.text import counted, listed, spelling_key
from omicsig.io import _names as names
from omicsig.io._export import Export, choose_quantity
from omicsig.io._long import pivot, read_long
from omicsig.io._plain_head import Head

_ADVICE = "If rows are peptides or fragments, list all the columns that tell them apart in feature_id="


def _is_fixed(rows: pd.DataFrame, column: str, by: str) -> bool:
    """Whether `column` has one value for each value of `by`."""
    keys, values = rows[by].cat.codes.to_numpy(), rows[column].cat.codes.to_numpy()
    last = np.zeros(len(rows[by].cat.categories), dtype=values.dtype)
    last[keys] = values
    return bool((last[keys] == values).all())


def _merge_spellings(rows: pd.DataFrame, sample: str, feature: str, notes: list[str]) -> None:
    """Ids that differ only in letter case or spaces are one id, unless that would put two values in one cell."""
    for name, other in ((sample, feature), (feature, sample)):
        if len(set(map(spelling_key, rows[name].cat.categories))) < len(rows[name].cat.categories):
            spellings = rows[name].value_counts().index
            usual = {spelling_key(id_): id_ for id_ in spellings[::-1]}
            changes = {id_: usual[spelling_key(id_)] for id_ in spellings}
            merged = rows[name].map(changes).astype("category")
            if rows[[other]].assign(id=merged).duplicated().sum() == rows.duplicated([name, other]).sum():
                rows[name] = merged
                notes.append(f"In {name!r}, respelt {listed(old for old, new in changes.items() if old != new)}.")


def _id_columns(head: Head) -> tuple[str, list[str]]:
    """The sample's column, and the columns that together name a feature."""
    columns = head.table.columns
    samples = head.sample_id or head.named(names.SAMPLE_ID, names.PERSON_ID)
    parts = [columns[j] for j in head.feature_id or head.named(names.FEATURE_ID)[:1]]
    if not (samples and parts):
        head.table.refuse(f"needs sample_id= and feature_id= to be read as long; its columns are {listed(columns, 12)}")
    return columns[samples[0]], parts if head.feature_id else [*parts, *filter(names.FEATURE_PART.fullmatch, columns)]


def read_long_table(head: Head, quantity: str | None) -> Export:
    table, (sample, parts) = head.table, _id_columns(head)
    others = [name for name in table.columns if name not in ("", sample, *parts)]
    numeric = dict(zip(table.columns, head.numeric, strict=True))
    numbers = [name for name in others if numeric[name] is not False and not head.is_clinical(name)]
    defaults = list(filter(names.QUANTITY.fullmatch, others)) or numbers
    if quantity is None and len(defaults) != 1:
        table.refuse(f"has a row per value, but in which column? Choose quantity= from {listed(numbers or others, 20)}")
    value = choose_quantity(table, quantity, defaults, others)
    facts = [name for name in others if name != value and name not in numbers]
    rows = read_long(table, [sample, *parts, *facts], [value], head.missing)

    feature = "|".join(parts)
    if parts[1:]:
        ids = ["|".join(cells).strip("|") for cells in rows[parts].drop_duplicates().itertuples(index=False)]
        rows[feature] = pd.Categorical(ids)[rows.groupby(parts, observed=True, sort=False).ngroup().to_numpy()]
    _merge_spellings(rows, sample, feature, head.notes)
    of_sample = [name for name in facts if _is_fixed(rows, name, sample)]
    of_feature = [name for name in facts if name not in of_sample and _is_fixed(rows, name, feature)]
    if varying := [name for name in facts if name not in of_sample and head.study.is_role(name)]:
        table.refuse(f"gives one sample several values of {varying[0]!r}. It must be the same in all of its rows")
    export = pivot(
        table, rows, sample, feature, value, sample_facts=of_sample, feature_facts=parts + of_feature, advice=_ADVICE
    )
    if head.study.is_role(sample):
        export.samples[sample] = export.samples.index
    export.samples = head.study.typed(table, export.samples)
    if unused := [name for name in others if name not in (value, *of_sample, *of_feature)]:
        head.notes.append(f"Took {value!r}, and left out {counted(len(unused), 'column')}: {listed(unused, 12)}.")
    return export
