"""FragPipe's combined_protein.tsv."""

import numpy as np

from omicsig._core.tables import Table
from omicsig.dataset import Dataset
from omicsig.io._export import by_quantity, choose_quantity, present, read_wide

_DEFAULTS = ["MaxLFQ Intensity", "MaxLFQ Razor Intensity", "Intensity", "Razor Intensity"]
_INTENSITIES = [*_DEFAULTS, "Unique Intensity", "Total Intensity", "MaxLFQ Unique Intensity", "MaxLFQ Total Intensity"]
_COUNTS = ["Spectral Count", "Razor Spectral Count", "Unique Spectral Count", "Total Spectral Count"]


def _quantities(table: Table) -> dict[str, dict[str, str]]:
    return by_quantity(table, "(?!(?:Combined|Summarized)[ .]){sample}[ .]{quantity}", [*_INTENSITIES, *_COUNTS])


def matches(table: Table) -> bool:
    return bool(table.find("Protein ID") and (table.find("Protein Probability") or _quantities(table)))


def parse(table: Table, *, quantity: str | None = None, keep_contaminants: bool = False) -> Dataset:
    ids, found = table.require("Protein ID"), _quantities(table)
    chosen = choose_quantity(table, quantity, _DEFAULTS, found)
    facts = present(table, "Protein", "Entry Name", "Gene", "Gene Names", "Description")
    export = read_wide(table, ids, found[chosen], facts)

    # "Protein ID" has lost the prefix that "Protein" keeps.
    features = export.features
    entry = features[name].astype(str) if (name := table.find("Protein")) else features.index
    decoy, contaminant = (np.array(entry.str.startswith(prefix)) for prefix in ("rev_", "contam_"))
    if keep_contaminants:
        features["contaminant"] = contaminant
        features.index = features.index.where(
            ~(contaminant & features.index.duplicated(False)), "contam_" + features.index
        )
    export.drop_features({"decoy": decoy} | ({} if keep_contaminants else {"contaminant": contaminant}))
    if chosen in _INTENSITIES:
        export.zeros_are_missing()
    return export.dataset(f"FragPipe {chosen!r}")
