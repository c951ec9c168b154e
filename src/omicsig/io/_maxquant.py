"""MaxQuant's proteinGroups.txt."""

import re

from omicsig._core.tables import Table
from omicsig.dataset import Dataset
from omicsig.io._export import by_quantity, choose_quantity, present, read_wide

_DEFAULTS = ["LFQ intensity", "Reporter intensity corrected", "Intensity"]
_INTENSITIES = [*_DEFAULTS, "Reporter intensity", "iBAQ", "Top3"]
_COUNTS = ["MS/MS count", "Reporter intensity count", "iBAQ peptides"]
_FACTS = ["Majority protein IDs", "Gene names", "Protein names"]


def _quantities(table: Table) -> dict[str, dict[str, str]]:
    return by_quantity(table, "{quantity}[ .]{sample}", [*_INTENSITIES, *_COUNTS])


def matches(table: Table) -> bool:
    return bool(table.find("Protein IDs") and (table.find("Majority protein IDs") or _quantities(table)))


def _without_totals(table: Table, samples: dict[str, str]) -> dict[str, str]:
    """Labelled experiments also have a column per label over all experiments, and per experiment over all labels."""
    if table.find("Ratio H/L", "Ratio.H.L"):
        samples = {column: name for column, name in samples.items() if re.match(r"[LMH]\b", name)} or samples
    labels = {match[1] for name in samples.values() if (match := re.match(r"(\d+|[LMH])[ .].", name))}
    return {column: name for column, name in samples.items() if name not in labels}


def parse(table: Table, *, quantity: str | None = None, keep_contaminants: bool = False) -> Dataset:
    ids, found = table.require("Protein IDs"), _quantities(table)
    chosen = choose_quantity(table, quantity, _DEFAULTS, found)
    decoy, contaminant = table.find("Reverse", "Decoy"), table.find("Potential contaminant", "Contaminant")
    flags = [name for name in (decoy, contaminant, table.find("Only identified by site")) if name]
    export = read_wide(table, ids, _without_totals(table, found[chosen]), [*present(table, *_FACTS), *flags])
    if quantity is None and chosen == "Intensity":
        export.notes.append("The file has no LFQ intensities: these are not normalised between samples.")

    reasons = {name: (export.features.pop(name) == "+").to_numpy() for name in flags}
    for flag, prefix in ((decoy, "REV__"), (contaminant, "CON__")):
        if flag is None:
            reasons[f"id starts with {prefix} (the file has no flag for it)"] = export.features.index.str.startswith(
                prefix
            )
    if keep_contaminants:
        export.features["contaminant"] = reasons.pop(contaminant or list(reasons)[-1])
    export.drop_features(reasons)
    if chosen in _INTENSITIES:
        export.zeros_are_missing()
    return export.dataset(f"MaxQuant {chosen!r}")
