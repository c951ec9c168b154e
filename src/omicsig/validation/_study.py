"""A `Dataset` as the arrays that the fold loop slices."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.subjects import encode_groups
from omicsig.dataset import Dataset
from omicsig.dataset._tables import is_numeric


@dataclass(frozen=True)
class Study:
    """Every array has a row per sample, in the order of the `Dataset`."""

    frame: pd.DataFrame
    y: Values  # labels, values, or duration and event
    classes: tuple[Any, ...]
    labelled: Mask
    trainable: Mask  # the labelled samples, and auxiliary ones if the model wants them
    groups: Values
    subject: Ints
    batches: Values | None
    times: Floats | None
    samples: pd.DataFrame  # without the outcome
    outcome_columns: tuple[Any, ...]  # columns of `samples` that tell the outcome
    rank: Ints  # by subject, time and id: models get rows in this order, so the order of the file changes nothing

    @classmethod
    def of(cls, data: Dataset, *, with_auxiliary: bool = False, outcome_columns: tuple[Any, ...] = ()) -> Self:
        if not isinstance(data, Dataset):
            msg = f"data must be an omicsig.Dataset, not a {type(data).__name__}: Dataset(X, samples, target=...)."
            raise TypeError(msg)
        frame, labelled, groups = data.X, data.labelled.to_numpy(), data.groups.to_numpy()
        subject, _ = encode_groups(groups, len(groups))
        times = None if data.times is None else data.times.to_numpy(float)
        by_id = subject if data.roles.subject is None else encode_groups(frame.index.to_numpy(), len(frame))[0]
        order = np.lexsort((by_id, by_id if times is None else times, subject))
        auxiliary = with_auxiliary and bool(data.classes)
        return cls(
            frame=frame,
            y=_outcome(data),
            classes=data.classes,
            labelled=labelled,
            trainable=data.y.notna().to_numpy() if auxiliary else labelled,
            groups=groups,
            subject=subject,
            batches=None if data.batches is None else data.batches.to_numpy(),
            times=times,
            samples=data.samples.drop(columns=data.roles.outcome_columns),
            outcome_columns=tuple(name for name in outcome_columns if name not in data.roles.outcome_columns),
            rank=np.argsort(order),
        )

    @cached_property
    def matrix(self) -> Floats | None:
        """The frame's own memory; None unless it is all numbers."""
        return self.frame.to_numpy() if is_numeric(self.frame) else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "matrix"}  # or it would be sent twice

    @property
    def positive(self) -> Any:
        """The class that high scores stand for; None unless there are two."""
        return self.classes[1] if len(self.classes) == 2 else None

    def sharing_a_subject(self, rows: Ints | Mask) -> Mask:
        """Which samples are of the subjects of these rows."""
        return (np.bincount(self.subject[rows], minlength=len(self.subject)) > 0)[self.subject]

    def in_order(self, rows: Ints) -> Ints:
        return rows[np.argsort(self.rank[rows])]

    def X(self, rows: Ints, *, named: bool) -> Any:
        """A copy of some samples, as a frame or as an array."""
        if self.matrix is None:
            return self.frame.take(rows)
        values = self.matrix[rows]
        return pd.DataFrame(values, self.frame.index[rows], self.frame.columns, copy=False) if named else values

    def outcome(self, rows: Ints) -> Any:
        """`y` as estimators take it."""
        return pd.DataFrame(self.y[rows], columns=["duration", "event"]) if self.y.ndim == 2 else self.y[rows]

    def metadata(self, name: str, rows: Ints) -> Any:
        """What a `fit` gets under this name."""
        if name == "samples":
            return self.samples.take(rows)
        if name == "times":
            return None if self.times is None else self.times[rows]
        return self.groups[rows] if name == "groups" else self.classes or None

    def relabelled(self, source: Ints) -> Self:
        """The study in which each sample has the outcome of row `source`."""
        samples = self.samples.copy() if self.outcome_columns else self.samples
        for name in self.outcome_columns:
            samples[name] = samples[name].array.take(source)
        return replace(self, y=self.y[source], labelled=self.labelled[source], samples=samples)


def _outcome(data: Dataset) -> Values:
    """The outcome in one plain dtype. A sample without a label gets another's, which is never read."""
    if data.kind is None:
        return np.zeros(len(data))
    if data.kind in ("regression", "survival"):
        return data.y.to_numpy(float, na_value=np.nan)
    known = data.y.notna().to_numpy()
    labels = data.y.to_numpy(object)
    filled = np.array(np.where(known, labels, labels[known.argmax()]).tolist())
    whole = filled.dtype.kind == "f" and known.any() and (filled % 1 == 0).all()
    return filled.astype(np.int64) if whole else filled
