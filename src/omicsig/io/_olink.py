"""Olink NPX files, long and wide."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Mask
from omicsig._core.table_layout import name_key
from omicsig._core.tables import Table
from omicsig._core.text import counted, listed, require_choice
from omicsig.dataset import Dataset
from omicsig.io._export import Export, choose_quantity, present
from omicsig.io._long import drop_rows, fits, pairs_seen, pivot, read_long

_QUANTITY = re.compile(r"\w*NPX|\w*LOD|Count|Quantified_?value", re.IGNORECASE)
_CONTROL_ASSAY = r"(?i).*\b(?:control|ctrl)\b"
_FOOTER = re.compile(r"((max|plate) ?)?lod|missing data.*|normali[sz]ation|assay warning|[lu]loq|lowest quant.*", re.I)
_MISSING = ["No Data", "EXCLUDED", "> ULOQ", "< LOD", "<LOD", ">ULOQ"]
_FACTS = ["Assay", "UniProt", "Panel"]
# Each column that is used, under every name that Olink's software has given it.
_SPELLINGS = {
    "Assay": ["Assay"],
    "UniProt": ["UniProt", "UniProt ID"],
    "Panel": ["Panel"],
    "PlateID": ["PlateID"],
    "QC": ["QC_Warning", "SampleQC"],
    "SampleType": ["SampleType"],
    "AssayType": ["AssayType"],
}


def _is_wide(table: Table) -> bool:
    return any(name_key(row[0]) == "olinkid" and row[1].startswith("OID") for row in table.head if row[1:])


def matches(table: Table) -> bool:
    return _is_wide(table) or bool(table.find("OlinkID") and table.find("SampleID"))


def _long_rows(table: Table, quantity: str | None) -> tuple[pd.DataFrame, str]:
    chosen = choose_quantity(table, quantity, ["NPX", "Quantified_value"], filter(_QUANTITY.fullmatch, table.columns))
    names = {table.require("SampleID"): "SampleID", table.require("OlinkID"): "OlinkID"}
    names |= {found: name for name, spellings in _SPELLINGS.items() if (found := table.find(*spellings))}
    limit = present(table, "LOD", "LODNPX", "PlateLOD", "MaxLOD")[:1] if name_key(chosen) == "npx" else []
    rows = read_long(table, list(names), [chosen, *limit], _MISSING)
    rows.columns = pd.Index([*names.values(), chosen, *["limit"] * len(limit)])
    return rows, chosen


def _wide_rows(table: Table, quantity: str | None) -> tuple[pd.DataFrame, str]:
    """The wide layout as the rows of the long one."""
    lines = [row for row in table.rows() if any(row)]
    start = next(i for i, row in enumerate(lines) if name_key(row[0]) == "olinkid") + 1
    titles = " ".join(row[0] for row in lines[:start]).lower()
    chosen = choose_quantity(table, quantity, ["NPX", "Quantified"], ["Quantified" if "quant" in titles else "NPX"])
    below = [row for row in lines[start:] if name_key(row[0]) != "unit"]
    body = list(takewhile(lambda row: not _FOOTER.fullmatch(row[0]), below))
    width = max(j for j, cell in enumerate(lines[start - 1]) if cell) + 1
    if short := [row[0] for row in body if len(row) < width]:
        table.refuse(f"is cut short in the row of sample {short[0]!r}. Copy or export it again")
    cells = pd.DataFrame(body).fillna("")
    labelled = pd.DataFrame(lines[:start] + below[len(body) :]).reindex(columns=cells.columns).fillna("")
    about = {name_key(row[0]): row for _, row in labelled[::-1].iterrows()}
    ids = about["olinkid"]
    assays = ids.index[1:][ids[1:] != ""]

    def numbers(block: pd.DataFrame) -> Floats:
        return table.to_floats(block[assays].set_axis(block[0]).set_axis(ids[assays], axis=1), _MISSING)

    text = {"SampleID": np.repeat(cells[0], len(assays)), "OlinkID": np.tile(ids[assays], len(body))}
    for name in _FACTS:
        for key in about.keys() & set(map(name_key, _SPELLINGS[name])):
            text[name] = np.tile(about[key][assays], len(body))
    panels, headings = about.get("panel", ids.str[:0]), about.get("assay", ids).map(name_key)
    for name, heading in (("PlateID", "plateid"), ("QC", "qcwarning")):  # one such column for each panel
        if by_panel := {panels[j]: j for j in headings.index[headings == heading]}:
            text[name] = (
                cells[[by_panel.get(panel, min(by_panel.values())) for panel in panels[assays]]].to_numpy().ravel()
            )
    rows = pd.DataFrame({name: pd.Categorical(np.asarray(column)) for name, column in text.items()})
    rows[chosen] = numbers(cells).ravel()
    if chosen == "NPX" and (limit := about.get("lod", about.get("maxlod"))) is not None:
        rows["limit"] = np.tile(numbers(limit.to_frame().T)[0], len(body))
    return rows, chosen


def _is(rows: pd.DataFrame, name: str, pattern: str) -> Mask:
    return fits(rows[name], pattern) if name in rows else np.zeros(len(rows), dtype=bool)


def _without_controls(rows: pd.DataFrame, keep_controls: bool, notes: list[str]) -> pd.DataFrame:
    internal = _is(rows, "AssayType", r"(?i)(?!assay$).") if "AssayType" in rows else _is(rows, "Assay", _CONTROL_ASSAY)
    rows = drop_rows(rows, {"control assay": internal}, notes)
    typed = "SampleType" in rows
    control = _is(rows, "SampleType", r"(?i)(?!sample$).") if typed else _is(rows, "SampleID", "CONTROL")
    if not control.any():
        return rows
    if not keep_controls:
        ids = rows["SampleID"][control].unique()
        notes.append(f"Set aside {counted(len(ids), 'control')} (keep_controls=True keeps them): {listed(ids)}.")
        return rows[~control]
    if "PlateID" in rows and rows[control].duplicated(["SampleID", "OlinkID"]).any():
        ids = rows["SampleID"].astype(str)
        return rows.assign(SampleID=pd.Categorical(ids.mask(control, ids + " (" + rows["PlateID"].astype(str) + ")")))
    return rows


def _flag_low_values(export: Export, rows: pd.DataFrame, is_low: pd.Series, below_lod: str) -> None:
    ids = rows["SampleID"], export.samples.index, rows["OlinkID"], export.features.index
    below = pairs_seen(*ids, is_low.to_numpy())
    export.samples["n_below_lod"], export.features["n_below_lod"] = below.sum(axis=1), below.sum(axis=0)
    if below_lod == "missing":
        export.values[below] = np.nan
    fate = "kept" if below_lod == "keep" else "read as missing"
    export.notes.append(f"Below the limit of detection, and {fate}: {below.sum():,} of {counted(below.size, 'value')}.")


def _describe_samples(export: Export, rows: pd.DataFrame) -> None:
    """A sample has a quality verdict and a plate for each panel."""
    samples = export.samples
    if "QC" in rows:
        samples["qc_warning"] = samples.index.isin(rows["SampleID"][fits(rows["QC"], "(?i)warn|fail|manual")].unique())
        if len(warned := samples.index[samples["qc_warning"]]):
            export.notes.append(f"Kept {counted(len(warned), 'sample')} with a QC warning: {listed(warned)}.")
    if "PlateID" in rows:
        plates = rows["PlateID"].cat.categories
        is_on = pairs_seen(rows["SampleID"], samples.index, rows["PlateID"], plates, np.ones(len(rows), dtype=bool))
        names = plates.to_numpy()
        samples["PlateID"] = [" + ".join(sorted(filter(None, names[row]))) or np.nan for row in is_on]


def parse(
    table: Table, *, quantity: str | None = None, below_lod: str = "keep", keep_controls: bool = False
) -> Dataset:
    require_choice("below_lod", below_lod, ["keep", "missing"])
    rows, chosen = (_wide_rows if _is_wide(table) else _long_rows)(table, quantity)
    notes: list[str] = []
    rows = _without_controls(rows, keep_controls, notes)
    if "limit" not in rows and below_lod == "missing":
        table.refuse(f"gives no limit of detection for {chosen!r}, so below_lod='missing' cannot be applied")
    export = pivot(
        table,
        rows,
        "SampleID",
        "OlinkID",
        chosen,
        sample_facts=rows.columns.intersection(["SampleType"]),
        feature_facts=rows.columns.intersection(_FACTS),
        advice="A bridging sample or a rerun needs its own id on each plate",
    )
    export.notes[:0] = notes
    if "limit" in rows:
        _flag_low_values(export, rows, rows[chosen] < rows["limit"], below_lod)
    _describe_samples(export, rows)
    has_plates = "PlateID" in export.samples and not export.samples["PlateID"].hasnans
    scale = ", which is on a log2 scale" if "NPX" in chosen.upper() else ""
    return export.dataset(f"Olink {chosen!r}{scale}", batch="PlateID" if has_plates else None)
