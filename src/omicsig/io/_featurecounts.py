"""The table of featureCounts."""

from omicsig._core.tables import Table
from omicsig.dataset import Dataset
from omicsig.io._export import present, read_wide, run_columns
from omicsig.io._names import run_names


def matches(table: Table) -> bool:
    return all(map(table.find, ["Geneid", "Chr", "Length"]))


def parse(table: Table) -> Dataset:
    ids, length = table.require("Geneid"), table.require("Length")
    place = present(table, "Chr", "Start", "End", "Strand")
    runs = run_columns(table, [ids, length, *place])
    others = {*runs, *place}
    facts = [name for name in table.columns if name and name not in others]
    export = read_wide(table, ids, dict(zip(runs, run_names(runs), strict=True)), facts)
    export.features[length] = table.typed(export.features[length])
    return export.dataset("featureCounts counts")
