"""DIA-NN's main report, and its matrices of protein groups and genes."""

import re

from omicsig._core.tables import Table
from omicsig._core.text import listed
from omicsig.dataset import Dataset
from omicsig.io._export import choose_quantity, present, read_wide, run_columns
from omicsig.io._long import drop_rows, is_true, pivot, read_long
from omicsig.io._names import is_run_file, run_names

_MATRIX_FACTS = ["Protein.Ids", "Protein.Names", "Genes", "First.Protein.Description"]
_MATRIX_COUNTS = ["N.Sequences", "N.Proteotypic.Sequences"]
_QUANTITY = re.compile(r"(PG|Genes|Precursor|Ms1)\.(MaxLFQ(\.Unique)?|Normalised|Quantity|TopN|Area)", re.IGNORECASE)
_LEVELS = {"pg": "Protein.Group", "genes": "Genes", "precursor": "Precursor.Id", "ms1": "Precursor.Id"}


def matches(table: Table) -> bool:
    if (table.find("Protein.Group") or "").lower() == "protein.group":
        return True
    return bool(table.find("Genes") and (table.find(*_MATRIX_COUNTS) or is_run_file(table.columns[-1])))


def parse(table: Table, *, quantity: str | None = None, max_q_value: float = 0.01) -> Dataset:
    if table.find("Run", "File.Name"):
        return _report(table, quantity, max_q_value)
    if table.find("Precursor.Id"):
        table.refuse("is DIA-NN's matrix of precursors. Read pg_matrix.tsv or the main report")
    if quantity is not None or max_q_value != 0.01:
        table.refuse("is a matrix, which has one quantity and is already filtered. To choose, read the main report")
    ids, facts = table.require("Protein.Group", "Genes"), present(table, *_MATRIX_FACTS)
    runs = run_columns(table, [ids, *facts, *present(table, *_MATRIX_COUNTS)])
    export = read_wide(table, ids, dict(zip(runs, run_names(runs), strict=True)), facts)
    export.zeros_are_missing()
    return export.dataset(f"a DIA-NN matrix by {ids!r}")


def _report(table: Table, quantity: str | None, max_q_value: float) -> Dataset:
    if not 0 < max_q_value <= 1:
        msg = f"max_q_value is a share above 0 and up to 1, got {max_q_value}. For 1%, pass 0.01."
        raise ValueError(msg)
    chosen = choose_quantity(
        table, quantity, ["PG.MaxLFQ", "PG.Normalised"], filter(_QUANTITY.fullmatch, table.columns)
    )
    run, feature = table.require("Run", "File.Name"), table.require(_LEVELS[chosen.partition(".")[0].lower()])
    facts = [] if feature == table.find("Genes") else present(table, "Protein.Group", "Genes")
    q_values, decoy = present(table, "Q.Value", "PG.Q.Value"), present(table, "Decoy")
    rows = read_long(table, [run, feature, *facts, *decoy], [chosen, *q_values])

    notes: list[str] = []
    reasons = {f"{name} > {max_q_value:g}": ~(rows[name] <= max_q_value).to_numpy() for name in q_values}
    if decoy:
        reasons["decoy"] = is_true(rows[decoy[0]])
    rows[chosen] = rows[chosen].mask(rows[chosen] == 0)
    kept = drop_rows(rows, reasons, notes)
    if lost := sorted(set(rows[run].unique()) - set(kept[run].unique()) - {""}):
        notes.append(f"No row is left of the runs {listed(lost, 12)}.")
    advice = "A run with several channels must be split by channel first" if table.find("Channel") else ""
    export = pivot(table, kept, run, feature, chosen, feature_facts=facts, advice=advice)
    export.samples.index = run_names(export.samples.index)
    export.notes[:0] = notes
    return export.dataset(f"DIA-NN {chosen!r}")
