"""Spectronaut's reports, long and pivoted. Their columns are the user's choice."""

import re

from omicsig._core.tables import Table
from omicsig.dataset import Dataset
from omicsig.io._export import choose_quantity, present, read_wide
from omicsig.io._long import drop_rows, is_true, pivot, read_long
from omicsig.io._names import run_names

_IDS = ["PG.ProteinGroups", "PG.ProteinAccessions", "PG.UniProtIds"]
_RUNS = ["R.FileName", "R.Raw File Name", "R.Label"]
_FACTS = ["PG.Genes", "PG.ProteinNames", "PG.ProteinDescriptions"]
_QUANTITY = re.compile(r"PG[._](\w*Quantity|IBAQ)", re.IGNORECASE)
_PIVOTED = re.compile(r"(?:\[\d+\]\s*)?(?P<run>.+?)\.(?P<quantity>(?:PG|PEP|EG|FG)\..+)", re.IGNORECASE)
_MISSING = ["Filtered"]


def matches(table: Table) -> bool:
    return bool(table.find(*_IDS, "R.FileName", "PG.Genes"))


def parse(table: Table, *, quantity: str | None = None) -> Dataset:
    ids, facts = table.require(*_IDS, "PG.Genes"), present(table, *_FACTS)
    if (run := table.find(*_RUNS)) is None:
        return _pivoted(table, ids, facts, quantity)
    chosen = choose_quantity(table, quantity, ["PG.Quantity"], filter(_QUANTITY.fullmatch, table.columns))
    design, decoy = present(table, "R.Condition", "R.Replicate"), present(table, "EG.IsDecoy")
    rows = read_long(table, [run, ids, *facts, *design, *decoy], [chosen], _MISSING)
    rows[chosen] = rows[chosen].mask(rows[chosen] == 0)
    notes: list[str] = []
    if decoy:
        rows = drop_rows(rows, {"decoy": is_true(rows[decoy[0]])}, notes)
    export = pivot(table, rows, run, ids, chosen, sample_facts=design, feature_facts=facts)
    export.samples.index = run_names(export.samples.index)
    export.notes[:0] = notes
    return export.dataset(f"Spectronaut {chosen!r}")


def _pivoted(table: Table, ids: str, facts: list[str], quantity: str | None) -> Dataset:
    found: dict[str, dict[str, str]] = {}
    for match in filter(None, map(_PIVOTED.fullmatch, table.columns)):
        found.setdefault(match["quantity"], {})[match.string] = match["run"]
    chosen = choose_quantity(table, quantity, ["PG.Quantity"], found)
    if not chosen.upper().startswith("PG."):
        ids, facts = table.require("EG.PrecursorId", "PEP.StrippedSequence", "PEP.GroupingKey"), [ids, *facts]
    runs = dict(zip(found[chosen], run_names(found[chosen].values()), strict=True))
    export = read_wide(table, ids, runs, facts, _MISSING)
    export.zeros_are_missing()
    return export.dataset(f"Spectronaut {chosen!r}")
