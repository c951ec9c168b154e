"""The known formats, and telling which one a file is in."""

from collections.abc import Callable
from typing import NamedTuple

from omicsig._core.tables import Table
from omicsig.dataset import Dataset
from omicsig.io import (
    _bioplex,
    _diann,
    _featurecounts,
    _fragpipe,
    _gct,
    _geo,
    _luminex,
    _maxquant,
    _olink,
    _plain,
    _spectronaut,
)


class Format(NamedTuple):
    matches: Callable[[Table], bool]
    parse: Callable[..., Dataset]


# In the order in which they are tried.
FORMATS = {
    "gct": Format(_gct.matches, _gct.parse),
    "cls": Format(_gct.matches_cls, _gct.parse_cls),
    "geo": Format(_geo.matches, _geo.parse),
    "luminex": Format(_luminex.matches, _luminex.parse),
    "olink": Format(_olink.matches, _olink.parse),
    "bioplex": Format(_bioplex.matches, _bioplex.parse),
    "diann": Format(_diann.matches, _diann.parse),
    "maxquant": Format(_maxquant.matches, _maxquant.parse),
    "spectronaut": Format(_spectronaut.matches, _spectronaut.parse),
    "fragpipe": Format(_fragpipe.matches, _fragpipe.parse),
    "featurecounts": Format(_featurecounts.matches, _featurecounts.parse),
    "table": Format(lambda table: True, _plain.parse),
}

# A tool's other files, by the columns that give them away: each would pass for a plain table.
_MAXQUANT = "one of MaxQuant's tables of peptides, sites or runs. Read proteinGroups.txt"
_FRAGPIPE = "one of FragPipe's tables of peptides, ions or spectra. Read combined_protein.tsv"
_DIANN = "DIA-NN's statistics or spectral library. Read pg_matrix.tsv or the main report"
_WRONG_FILES = {
    ("Protein group IDs",): _MAXQUANT,
    ("Sequence", "Leading razor protein"): _MAXQUANT,
    ("Sequence", "Proteins", "PEP"): _MAXQUANT,
    ("Raw file", "Enzyme"): _MAXQUANT,
    ("Peptide Sequence", "Protein ID", "Entry Name"): _FRAGPIPE,
    ("Peptide", "Protein ID", "Entry Name"): _FRAGPIPE,
    ("File.Name", "Precursors.Identified"): _DIANN,
    ("Precursor.Mz", "Product.Mz", "Decoy"): _DIANN,
    ("Instrument Type", "Well Location"): "in the layout of INTELLIFLEX. Export it in xPONENT's format",
}


def refuse_wrong_file(table: Table) -> None:
    for columns, what in _WRONG_FILES.items():
        if all(map(table.find, columns)):
            table.refuse(f"has the column {table.find(columns[0])!r}, so it is {what}")
    first = next(filter(any, table.head))[0]
    if first == "Status" and table.body and table.body[0][0] == "Assigned":
        table.refuse("is the summary of featureCounts. Read the file of the same name without '.summary'")
    if first.startswith(("^DATABASE", "^SERIES", "^SAMPLE", "^PLATFORM", "^DATASET")):
        table.refuse("is a GEO SOFT file. Read the series matrix file")
    if first.startswith(("<?xml", "<!DOCTYPE", "<html", '{"', "%PDF")) or first in ("{", "["):
        table.refuse(f"starts with {first[:20]!r}, so it is no table. Spectra are read by omicsig.spectra.read")


def find_format(table: Table) -> str:
    refuse_wrong_file(table)
    return next(name for name, known in FORMATS.items() if known.matches(table))
