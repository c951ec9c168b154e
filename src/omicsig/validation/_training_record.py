"""Remembering whom a model was trained on, so that it is not validated on them."""

import hashlib
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Mask
from omicsig._core.blocks import take_columns
from omicsig._core.cache import row_fingerprints
from omicsig._core.text import counted, listed
from omicsig.validation._study import Study


@dataclass(frozen=True)
class TrainingRecord:
    """Kept on the fitted model only. A saved `Signature` holds no ids."""

    subjects: frozenset[Any]
    columns: pd.Index  # a spread of the features, enough to know a sample again
    samples: frozenset[tuple[Any, bytes]]

    @classmethod
    def of(cls, study: Study) -> Self:
        columns = study.frame.columns[:: max(1, study.frame.shape[1] // 200)]
        marks = _marks(study, columns)
        return cls(
            frozenset(study.groups[study.trainable].tolist()),
            columns,
            frozenset(compress(marks, study.trainable)),
        )

    @property
    def digest(self) -> str:
        """One checksum of all the samples together, which tells nothing about any one of them."""
        return hashlib.sha256("".join(sorted(map(repr, self.samples))).encode()).hexdigest()

    def shared_subjects(self, study: Study) -> list[Any]:
        """The ids that a cohort has in common with the training data. Raises if its samples are the same."""
        if (study.frame.columns.get_indexer(self.columns) >= 0).all():
            seen = [mark in self.samples for mark in _marks(study, self.columns)]
            if len(same := study.frame.index[study.labelled & seen]):
                msg = (
                    f"The model was trained on {counted(len(same), 'sample')} of this cohort: {listed(same)}. Their "
                    "scores would flatter it. Leave their subjects out, or use evaluate to cross-validate."
                )
                raise ValueError(msg)
        if pd.Index(study.groups).equals(pd.RangeIndex(len(study.groups))):  # row numbers, which name nobody
            return []
        return [subject for subject in pd.unique(study.groups[study.labelled]).tolist() if subject in self.subjects]


def _marks(study: Study, columns: pd.Index) -> list[tuple[Any, bytes]]:
    """What identifies each sample: its values, and its id too unless they are too varied to recur by chance."""
    if study.matrix is None:
        table = study.frame[columns]
        rows, raw = table.select_dtypes("number").to_numpy(float), table.select_dtypes(object).to_numpy()
    else:
        rows = take_columns(study.matrix, study.frame.columns.get_indexer(columns))
        raw = rows[:, :0]
    varied = _is_varied(rows[:, :32]) | bool(raw.size)  # which settles it for most samples
    varied[~varied] = _is_varied(rows[~varied])
    marks = row_fingerprints(rows)
    if raw.size:
        marks = [mark + b"".join(map(_cell_mark, cells)) for mark, cells in zip(marks, raw, strict=True)]
    names = study.frame.index.to_numpy(object, copy=True)
    names[varied] = None
    return list(zip(names.tolist(), marks, strict=True))


def _is_varied(rows: Floats) -> Mask:
    return (np.diff(np.sort(rows), axis=1) > 0).sum(axis=1) >= 20


def _cell_mark(cell: Any) -> bytes:
    """Of a label, or of a sample's spectra."""
    if isinstance(cell, tuple | list):
        return b"".join(map(_cell_mark, cell))
    return getattr(cell, "fingerprint", None) or str(cell).encode()
