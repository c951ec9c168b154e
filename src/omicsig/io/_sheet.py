"""The clinical sheet, and which of its rows belongs to which sample."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from omicsig._core.arrays import Ints
from omicsig._core.table_layout import name_key
from omicsig._core.tables import Table
from omicsig._core.text import listed, spelling_key
from omicsig.io._names import BARE_ID, PERSON_ID, SAMPLE_ID, is_run_file, run_names

INDEX = "its index"


def id_key(id_: str) -> str:
    """What is left of an id without its letter case and spaces, and of a run's path without folders and ending."""
    return spelling_key(run_names([id_])[0] if is_run_file(id_) else id_)


def _as_text(cells: Iterable[object]) -> list[str]:
    spelt = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells)
    return [str(cell) if pd.notna(cell) is True else "" for cell in spelt]


def _outline(id_: str) -> str:
    """An id without punctuation and leading zeros."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", id_key(id_))[:200]


def with_near_matches(ids: list[str], others: list[str], limit: int = 10) -> str:
    """Quote the first ids, each with the one of `others` that it most resembles."""
    by_key = {_outline(other): other for other in others[:2000]}
    parts = []
    for id_ in ids[:limit]:
        near = difflib.get_close_matches(_outline(id_), by_key, 1)
        parts.append(f"{id_!r} (near {by_key[near[0]]!r})" if near else repr(id_))
    return ", ".join(parts) + (f" and {len(ids) - limit:,} more" if ids[limit:] else "")


@dataclass
class Match:
    """`rows` gives each sample's row of the sheet, or -1. `ours` and `theirs` are the ids that were compared."""

    column: str
    rows: Ints
    ours: list[str]
    theirs: list[str]

    @property
    def count(self) -> int:
        return int((self.rows >= 0).sum())


@dataclass
class Sheet:
    """A row per sample. With a `table`, the cells are still the text of that file."""

    name: str
    frame: pd.DataFrame
    table: Table | None = None
    by_position: bool = False

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        columns = {str(name): _as_text(cells.tolist()) for name, cells in self.frame.items()}
        return columns if self.table else {INDEX: _as_text(self.frame.index.tolist())} | columns

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        return {name: list(map(id_key, cells)) for name, cells in self.texts.items()}

    @cached_property
    def id_keys(self) -> set[str]:
        """The cells of every column that could hold the ids."""
        distinct = [name for name, keys in self.keys.items() if 2 * len(set(keys)) > len(keys) - keys.count("")]
        likely = [
            name for name in distinct if self._rank(name) or not "".join(self.keys[name]).replace(".", "").isdecimal()
        ]
        return set() if self.by_position else {key for name in likely for key in self.keys[name]} - {""}

    def find(self, name: str) -> str | None:
        spelt = {name_key(column): column for column in self.texts}
        return spelt.get(name_key(name), INDEX if name == self.frame.index.name else None)

    def _rank(self, name: str) -> int:
        """How much a column's name says that it holds the sample ids."""
        if name == INDEX:
            return 0 if isinstance(self.frame.index, pd.RangeIndex) else 4
        patterns = enumerate((PERSON_ID, BARE_ID, SAMPLE_ID), 1)
        return max((rank for rank, pattern in patterns if pattern.fullmatch(name)), default=int(name == "column 1"))

    def _rows(self, ours: list[str], column: str) -> Ints:
        """An exact match, else one that differs in spelling alone and has no rival on either side."""
        exact = {id_: row for row, id_ in enumerate(self.texts[column]) if id_}
        theirs, keys = pd.Series(self.keys[column]), pd.Series({id_: id_key(id_) for id_ in ours}, dtype=object)
        loose = {key: row for row, key in theirs.drop_duplicates(keep=False).items() if key}
        near = {id_: loose.get(key, -1) for id_, key in keys.drop_duplicates(keep=False).items()}
        return np.array([exact.get(id_, near.get(id_, -1)) for id_ in ours], dtype=np.int64)

    def _id_columns(self, ours: list[str]) -> list[str]:
        """The columns that are named as ids, and those that hold too many of `ours` for it to be chance."""
        named, keys = list(filter(self._rank, self.texts)), set(map(id_key, ours)) - {""}
        enough = max(2, min(len(keys), len(self.frame)) // 2 + 1) if named else 1
        fitting = [name for name, cells in self.keys.items() if len(keys.intersection(cells)) >= enough]
        return list(dict.fromkeys(named + fitting)) or list(self.texts)[:1]

    def match(self, samples: pd.DataFrame, column: str | None, aliases: list[str]) -> Match:
        """Match by the named column, or by the one that holds most ids.

        `aliases` are sample columns to try in place of the ids, if the sheet knows under half of those.
        """
        also = [cells for name, cells in samples.items() if name_key(name) in map(name_key, aliases)]
        found: list[Match] = []
        for ours in map(_as_text, [samples.index, *also]):
            if not any(2 * match.count >= len(samples) for match in found):
                names = [column] if column else self._id_columns(ours)
                found += [Match(name, self._rows(ours, name), ours, self.texts[name]) for name in names]
        scores = [(match.count, self._rank(match.column)) for match in found]
        best, *ties = [match for match, score in zip(found, scores, strict=True) if score == max(scores)]
        rivals = [match.column for match in ties if not np.array_equal(match.rows, best.rows)]
        if "".join(best.ours).isdecimal():  # any counter would fit such ids
            rivals += [match.column for match in found if self._rank(match.column) > self._rank(best.column)]
        if rivals and column is None:
            msg = f"{self.name} could have the ids in {listed([best.column, *rivals])}. Say which with sample_id=."
            raise ValueError(msg)
        theirs = pd.Index(best.theirs)
        if best.count and len(repeated := theirs[theirs.duplicated() & (theirs != "")].unique()):
            msg = f"{self.name} repeats the ids {listed(repeated)} in {best.column!r}. Each sample needs one row."
            raise ValueError(msg)
        return best
