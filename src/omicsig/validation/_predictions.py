"""Held-out predictions, as the arrays that metrics are computed from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.subjects import combined_codes


@dataclass(frozen=True)
class Predictions:
    """An entry for each time that a sample was scored."""

    row: Ints  # in the Dataset
    subject: Ints
    repeat: Ints
    fold: Ints  # counted through all repeats
    truth: Floats  # entries x columns: the class's number first; or the value; or duration and event
    score: Floats  # entries x 1, or x classes
    call: Ints  # the predicted class's number

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, entries: Ints | Mask) -> Self:
        places = np.flatnonzero(entries) if entries.dtype == bool else entries
        return type(self)(*(getattr(self, field.name).take(places, axis=0) for field in fields(self)))

    def __len__(self) -> int:
        return len(self.row)

    @property
    def n_samples(self) -> int:
        return int(np.count_nonzero(np.bincount(self.row)))

    def count_subjects(self, chosen: Mask) -> float:
        """The number of subjects behind some entries: in a repeat, on average, if that is fewer."""
        once = self.n_samples / len(self)
        return float(min(np.count_nonzero(np.bincount(self.subject, chosen)), np.count_nonzero(chosen) * once))

    def by(self, key: Ints) -> Iterator[Self]:
        """The entries with each value of `key`, which is `repeat` or `fold`."""
        if len(key) and (key == key[0]).all():
            return iter([self])
        order = np.argsort(key, kind="stable")
        return (self[entries] for entries in np.split(order, np.flatnonzero(np.diff(key[order])) + 1))

    def merged(self, *keys: Ints | Floats) -> Self:
        """One entry for each combination of the keys: the mean score, and the commonest call.

        A tied vote goes to the call that was made first.
        """
        _, first, unit = np.unique(combined_codes(*keys), return_index=True, return_inverse=True)
        sizes = np.bincount(unit)[:, None]
        score = np.column_stack([np.bincount(unit, column) for column in self.score.T]) / sizes
        votes = np.zeros((len(first), self.call.max() + 1))
        np.add.at(votes, (unit, self.call), 1.0)
        votes[np.arange(len(first)), self.call[first]] += 0.5
        kept = self[first]
        return type(self)(kept.row, kept.subject, kept.repeat, kept.fold, kept.truth, score, votes.argmax(axis=1))
