"""Workbooks of Bio-Plex Manager, with a sheet per analyte."""

import re
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from omicsig._core.table_layout import Row, name_key
from omicsig._core.tables import Table
from omicsig._core.text import counted, listed
from omicsig.dataset import Dataset
from omicsig.io._export import Export, choose_quantity

_REGION = re.compile(r"(.*?)\s*\((\d+)\)")
_QUANTITIES = ["Obs Conc", "FI", "FI - Bkgd", "Conc in Range"]
_FLAGS = {
    "extrapolated": (r"\*[^*]", "extrapolated beyond the standards, and kept"),
    "below_range": (r"OOR\s*<", "below the range, and missing"),
    "above_range": (r"OOR\s*>", "above the range, and missing"),
}


def _is_header(row: Row) -> bool:
    keys = set(map(name_key, row[:40])) if "type" in map(str.lower, row[:4]) else set()
    return bool(keys & {"well", "analyte"}) and not keys.isdisjoint(map(name_key, _QUANTITIES))


def matches(table: Table) -> bool:
    sheets = table.workbook.sheets if table.workbook else []
    named = [sheet for sheet in sheets if _REGION.fullmatch(sheet)][:1]
    rows = [line.split("\t") for sheet in named if table.workbook for line in table.workbook.text(sheet).split("\n")]
    return any(map(_is_header, table.head + rows[:100]))


def _sheet_wells(table: Table, sheet: str, quantity: str | None) -> Iterator[list[str]]:
    """Analyte, type, description, well, quantity and cell for each row of one sheet."""
    header: Row = []
    seen: set[tuple[str, str]] = set()
    for row in table.rows():
        if _is_header(row):
            # A table of means and one of single wells may follow each other: the first to list a sample holds.
            header, listed_above = list(map(name_key, row)), seen.copy()
            chosen = choose_quantity(
                table, quantity, _QUANTITIES[:2], [q for q in _QUANTITIES if name_key(q) in header]
            )
            if header.count(name_key(chosen)) > 1:
                table.refuse("has several analytes side by side. Export it with the single analyte layout")
        cells = defaultdict(str, zip(header, row, strict=False))
        key = (cells["analyte"] or sheet, cells["type"])
        if re.fullmatch(r"e?[BSCX]\d*", cells["type"]) and key not in listed_above:
            seen.add(key)
            yield [*key, cells["description"], cells["well"], chosen, cells[name_key(chosen)]]


def _wells(table: Table, quantity: str | None) -> Iterator[list[str]]:
    if (workbook := table.workbook) is None:
        yield from _sheet_wells(table, table.path.stem, quantity)
        return
    for sheet in workbook.sheets:
        if workbook.text(sheet).strip():
            table.turn_to(sheet)
            yield from _sheet_wells(table, sheet, quantity)


def parse(table: Table, *, quantity: str | None = None) -> Dataset:
    wells = pd.DataFrame(_wells(table, quantity), columns=["analyte", "type", "name", "well", "quantity", "cell"])
    is_sample = wells["type"].str.startswith("X")
    if not is_sample.any():
        table.refuse("has no wells of samples (type X) under a header with 'Type' and 'Obs Conc' or 'FI'")
    if len(chosen := wells["quantity"].unique()) > 1:
        table.refuse("has concentrations for some analytes only. Pass quantity='FI' or quantity='FI - Bkgd'")
    others = wells["type"][~is_sample].unique()
    notes = [f"Set aside the blanks, standards and controls: {listed(others, 12)}."] if len(others) else []
    wells = wells[is_sample].copy()
    wells["name"] = wells["name"].mask(wells["name"] == "", wells["type"])
    wells["sample"], roles = wells["name"], {}
    if (shared := wells.groupby("name")["type"].transform("nunique") > 1).any():
        wells["sample"] = wells["name"].mask(shared, wells["name"] + " (" + wells["type"] + ")")
        notes.append("Some samples share a description, as dilutions do: their ids end in their type.")
        roles = {"subject": "name"}
    cells = wells["cell"].str.replace(r"^(?:OOR.*|\*+|---)", "", regex=True)
    wells["value"] = table.to_floats(cells.set_axis(wells["sample"]).to_frame(chosen[0]))[:, 0]
    if wells.duplicated(["sample", "analyte"]).any():
        notes.append("Averaged the replicate wells of each sample.")

    by_sample = wells.drop_duplicates(["sample", "well"]).groupby("sample", sort=False)
    samples = by_sample.agg({"name": "first", "type": "first", "well": ",".join})
    analytes = wells["analyte"].unique()
    regions = [_REGION.fullmatch(analyte) for analyte in analytes]
    names = pd.Series([match[1] if match else a for a, match in zip(analytes, regions, strict=True)], analytes)
    names = names.mask(names.duplicated(keep=False), names.index)
    features = pd.DataFrame({"bead_region": [match and match[2] for match in regions]}, index=names.to_numpy())
    for flag, (pattern, meaning) in _FLAGS.items():
        flagged = wells[wells["cell"].str.match(pattern)].drop_duplicates(["sample", "analyte"])
        analyte = flagged["analyte"].map(names)
        samples[flag] = (
            analyte.groupby(flagged["sample"]).agg(";".join).reindex(samples.index).astype(object).fillna("")
        )
        features[f"n_{flag}"] = analyte.value_counts().reindex(features.index, fill_value=0)
        if len(flagged):
            notes.append(f"{counted(len(flagged), 'value')} {meaning} (see the sample column {flag!r}).")
    values = wells.groupby(["sample", "analyte"])["value"].mean().unstack().loc[samples.index, analytes]
    return Export(table, values.to_numpy(), samples, features, notes).dataset(f"Bio-Plex {chosen[0]!r}", **roles)
