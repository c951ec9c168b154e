"""What a peak may be: a known protein, or another form of another peak."""

import codecs
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from omicsig._core.arrays import Floats, Ints
from omicsig._core.files import PathLike
from omicsig._core.inputs import require_finite, require_unique, to_matrix
from omicsig._core.table_files import open_text
from omicsig._core.tables import Table, read_table
from omicsig._core.text import listed, require_choice
from omicsig.spectra._spectrum import require_between, require_count, require_tolerance

PROTON = 1.007276
_ATOMS = {  # C, H, N, O, S, Se
    "average": (12.0107, 1.00794, 14.0067, 15.9994, 32.065, 78.96),
    "monoisotopic": (12.0, 1.00782503, 14.00307401, 15.99491462, 31.97207117, 79.9165218),
}
_WATER = (0, 2, 0, 1, 0, 0)
_RESIDUES = {
    "A": (3, 5, 1, 1, 0, 0),
    "C": (3, 5, 1, 1, 1, 0),
    "D": (4, 5, 1, 3, 0, 0),
    "E": (5, 7, 1, 3, 0, 0),
    "F": (9, 9, 1, 1, 0, 0),
    "G": (2, 3, 1, 1, 0, 0),
    "H": (6, 7, 3, 1, 0, 0),
    "I": (6, 11, 1, 1, 0, 0),
    "K": (6, 12, 2, 1, 0, 0),
    "L": (6, 11, 1, 1, 0, 0),
    "M": (5, 9, 1, 1, 1, 0),
    "N": (4, 6, 2, 2, 0, 0),
    "O": (12, 19, 3, 2, 0, 0),
    "P": (5, 7, 1, 1, 0, 0),
    "Q": (5, 8, 2, 2, 0, 0),
    "R": (6, 12, 4, 1, 0, 0),
    "S": (3, 5, 1, 2, 0, 0),
    "T": (4, 7, 1, 2, 0, 0),
    "U": (3, 5, 1, 1, 0, 1),
    "V": (5, 9, 1, 1, 0, 0),
    "W": (11, 10, 2, 1, 0, 0),
    "Y": (9, 9, 1, 2, 0, 0),
}
_UNSURE = {"B": "DN", "J": "IL", "Z": "EQ", "X": "ACDEFGHIKLMNPQRSTVWY"}  # weighed as the mean of these


def match_masses(
    peaks: ArrayLike,
    candidates: PathLike | Mapping[str, float] | pd.Series | pd.DataFrame,
    *,
    tolerance: float = 0.005,
    charges: tuple[int, ...] = (1, 2),
    mass: str = "average",
) -> pd.DataFrame:
    """Find the proteins whose protonated ions would lie near each peak.

    A match is a lead and no proof: at 0.5%, a whole proteome offers dozens for any peak.

    Parameters
    ----------
    peaks : array-like
        m/z as numbers or as the column names of `PeakExtractor`, such as `result.panel.index`.
    candidates : path, dict, Series or DataFrame
        A FASTA file; neutral masses in daltons by name; or a table, or its file, with a column `mass` and
        the names in a column `name`, else in its first column of text or its index. Sequences are weighed as
        they stand, so give mature chains.
    tolerance : float, default=0.005
        The largest error, as a share of the expected m/z.
    charges : tuple of int, default=(1, 2)
    mass : {"average", "monoisotopic"}, default="average"
        How sequences are weighed. Linear-mode instruments do not resolve isotopes, and see the average.

    Returns
    -------
    DataFrame
        A row for each match, by peak and then by size of error: `peak`, `candidate`, `mass`, `charge`,
        `expected_mz` and the relative `error`. A peak with no match has no row.

    Examples
    --------
    >>> match_masses([4283.0], {"ubiquitin": 8564.8, "insulin": 5807.6})[["peak", "candidate", "charge"]]
         peak  candidate  charge
    0  4283.0  ubiquitin       2
    """
    require_tolerance(tolerance)
    require_choice("mass", mass, _ATOMS)
    for charge in np.atleast_1d(charges):
        require_count("A charge", charge)
    labels = np.atleast_1d(np.asarray(peaks.index if isinstance(peaks, pd.DataFrame) else peaks))
    mz, masses, states = _mz_of(labels), _masses(candidates, mass), np.unique(charges)
    expected = (masses.to_numpy()[:, None] / states + PROTON).ravel()
    peak, ion = _pairs(mz, expected, tolerance)
    error = mz[peak] / expected[ion] - 1
    table = pd.DataFrame(
        {
            "peak": labels[peak],
            "candidate": masses.index[ion // len(states)],
            "mass": masses.to_numpy()[ion // len(states)],
            "charge": states[ion % len(states)],
            "expected_mz": expected[ion],
            "error": error,
        }
    )
    return table.take(np.lexsort((np.abs(error), peak))).reset_index(drop=True)


def _mz_of(labels: Any) -> Floats:
    """The m/z in each label, which may follow a view's or a step's prefix."""
    text = pd.Series(labels, dtype=object).astype(str).str.replace(r"^.*(:|__)", "", regex=True)
    mz = pd.to_numeric(text, errors="coerce").to_numpy(np.float64)
    if (bad := ~(mz > 0)).any():
        msg = f"Peaks must be named by their m/z, unlike {listed(np.asarray(labels)[bad])}."
        raise ValueError(msg)
    return mz


def _pairs(mz: Floats, expected: Floats, tolerance: float) -> tuple[Ints, Ints]:
    """The positions of every observed and expected m/z that agree."""
    order = expected.argsort(kind="stable")
    start = expected[order].searchsorted(mz / (1 + tolerance))
    counts = expected[order].searchsorted(mz / (1 - tolerance), "right") - start
    observed = np.repeat(np.arange(len(mz)), counts)
    return observed, order[np.arange(counts.sum()) + (start - counts.cumsum() + counts)[observed]]


def _masses(candidates: Any, kind: str) -> pd.Series:
    if isinstance(candidates, str | os.PathLike):
        path = Path(candidates)
        if _is_fasta(path):
            return _weigh(path, kind)
        column = Table(path, expected=["mass"]).require("mass")
        candidates = read_table(path, numbers=[column])
    if isinstance(candidates, pd.DataFrame):
        table = candidates.rename(columns=lambda name: str(name).strip().lower())
        if "mass" not in table:
            msg = f"The table of candidates has no column 'mass'; it has {listed(candidates.columns, 12)}."
            raise ValueError(msg)
        names = [name for name in ("name", *table.select_dtypes(exclude="number")) if name in table and name != "mass"]
        candidates = (table.set_index(names[0]) if names else table)["mass"]
    masses = pd.to_numeric(pd.Series(candidates), errors="coerce").astype(np.float64)
    if (bad := ~masses.between(0, np.inf, "neither")).any():
        msg = f"These candidates have no valid mass in daltons: {listed(masses.index[bad])}."
        raise ValueError(msg)
    return masses


def _is_fasta(path: Path) -> bool:
    if {".fasta", ".fa", ".faa", ".fas"} & {suffix.lower() for suffix in path.suffixes}:
        return True
    with path.open("rb") as file:
        return file.read(100).lstrip(codecs.BOM_UTF8 + b" \r\n").startswith(b">")


def _weigh(path: Path, kind: str) -> pd.Series:
    weights = np.full(128, np.nan)
    for letter, atoms in _RESIDUES.items():
        weights[ord(letter)] = np.dot(atoms, _ATOMS[kind])
    for letter, options in _UNSURE.items():
        weights[ord(letter)] = weights[list(options.encode())].mean()
    names, masses, water = [], [], np.dot(_WATER, _ATOMS[kind])
    for name, sequence in _records(path):
        letters = np.frombuffer(sequence.upper().rstrip("*").encode("ascii", "replace"), dtype=np.uint8)
        names.append(name)
        masses.append(weights[letters].sum() + water)
        if np.isnan(masses[-1]) or not len(letters):
            fault = (
                f"holds {sequence[np.isnan(weights[letters]).argmax()]!r}, no amino acid"
                if len(letters)
                else "is empty"
            )
            msg = f"The sequence of {name!r} in {path} {fault}."
            raise ValueError(msg)
    return pd.Series(masses, index=names, dtype=np.float64)


def _records(path: Path) -> Iterator[tuple[str, str]]:
    name = None
    lines: list[str] = []
    with open_text(path, errors="replace") as text:
        for line in chain(map(str.strip, text), [">"]):
            if line.startswith(">") and name is not None:
                yield name, "".join(lines)
            if line.startswith(">"):
                name, lines = line[1:].strip(), []
            elif line and not line.startswith((";", "#")):
                if name is None:
                    msg = f"{path} is no FASTA file: {line[:40]!r} comes before any line that starts with '>'."
                    raise ValueError(msg)
                lines += line.split()


@dataclass(frozen=True, eq=False)
class PeakClusters:
    """Peaks that rise and fall together, as `cluster_peaks` finds them.

    Attributes
    ----------
    table : DataFrame
        A row for each peak: its `mz`, its `cluster`, and the peak that it is likely `doubly_charged_of`, or None.
    linkage : ndarray of shape (n_peaks - 1, 4)
        The tree, for `scipy.cluster.hierarchy.dendrogram`. Heights are 1 - r.
    """

    table: pd.DataFrame
    linkage: Floats = field(repr=False)


def cluster_peaks(table: pd.DataFrame, *, min_correlation: float = 0.8, tolerance: float = 0.002) -> PeakClusters:
    """Group peaks by their Pearson correlation over the samples, with average linkage.

    Charge states, adducts and modified forms of one protein tend to fall in one cluster.

    Parameters
    ----------
    table : DataFrame
        Samples in rows, and columns named by m/z. A constant column is correlated with none.
    min_correlation : float, default=0.8
        The mean correlation at which clusters are still joined, and the least between two charge states.
    tolerance : float, default=0.002
        How far a doubly charged peak may lie from where it is expected, as a share of that m/z.

    Examples
    --------
    >>> heights = pd.DataFrame({"4283.4": [1, 2, 4], "5808.6": [5, 1, 3], "8565.8": [3, 6, 11]})
    >>> cluster_peaks(heights).table
                mz  cluster doubly_charged_of
    4283.4  4283.4        1            8565.8
    5808.6  5808.6        2              None
    8565.8  8565.8        1              None
    """
    require_tolerance(tolerance)
    require_between("min_correlation", min_correlation, -1, 1)
    if not isinstance(table, pd.DataFrame) or len(table) < 3 or table.shape[1] < 2:
        msg = (
            "cluster_peaks needs a DataFrame of at least 3 samples and 2 peaks, with columns named by m/z. "
            "PeakExtractor().set_output(transform='pandas') gives one."
        )
        raise ValueError(msg)
    require_unique(table.columns, "Peak names")
    mz, values = _mz_of(table.columns), to_matrix(table)
    require_finite(values, table, "cluster_peaks")
    centred = values - values.mean(axis=0)
    centred /= np.where(np.ptp(values, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)
    correlation = (centred.T @ centred).clip(-1, 1)
    linkage = hierarchy.linkage(squareform(1 - correlation, checks=False), "average")
    clusters = pd.factorize(hierarchy.fcluster(linkage, 1 - min_correlation, "distance"))[0] + 1
    doubled, single = _pairs(mz, (mz + PROTON) / 2, tolerance)
    parents = np.full(len(mz), None)
    for pair in correlation[doubled, single].argsort():  # the best correlated comes last, and stays
        if correlation[doubled[pair], single[pair]] >= min_correlation:
            parents[doubled[pair]] = table.columns[single[pair]]
    peaks = pd.DataFrame({"mz": mz, "cluster": clusters}, index=table.columns)
    return PeakClusters(peaks.assign(doubly_charged_of=pd.Series(parents, table.columns, object)), linkage)
