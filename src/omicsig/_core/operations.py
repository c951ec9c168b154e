"""Prediction operations: what is left of a fitted step once it only has to score new samples.

An operation is a frozen dataclass that maps a samples x columns array to another, each row on its own. Its
fields are numbers, text, None, arrays of numbers, other operations, or tuples of these; they are all that a
signature file holds. The name and fields of a released operation never change: add another instead.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.blocks import by_tiles
from omicsig._core.cellwise import choose, for_each_cell
from omicsig._core.mixed import Table, as_array, columns_at, side_by_side
from omicsig._core.text import listed

# Operations to run, and the input columns that they read, in order. None is every column.
Narrowed = tuple[list["Operation"], Ints | None]


class Operation(ABC):
    """Subclass as `class Name(Operation, kind="name")` under `@dataclass(frozen=True, eq=False)`."""

    kind: ClassVar[str]
    by_kind: ClassVar[dict[str, type["Operation"]]] = {}
    takes_nan: ClassVar[bool] = False  # whether a NaN in its input is an ordinary case
    takes_objects: ClassVar[bool] = False  # whether its input is labels or spectra, rather than numbers
    takes_mixed: ClassVar[bool] = False  # whether it takes a `Mixed` table as well as an array

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls.kind = kind
            Operation.by_kind[kind] = cls

    @property
    def object_columns(self) -> slice | Ints:
        """Which of its input columns `takes_objects` is about."""
        return slice(None)

    @abstractmethod
    def apply(self, X: Values) -> Values:
        """Map each row of `X`, which must be left unchanged."""

    def flags(self, X: Table) -> dict[str, Mask]:
        """What a signature is to say about each row of this input, beside its score."""
        return {}

    def narrow(self, wanted: Ints | None) -> Narrowed:
        """How to get only the `wanted` output columns. By default that takes every input column."""
        return [self] if wanted is None else [self, Select(wanted)], None


class ColumnWise(Operation):
    """Column j of the output depends on column j alone. Array fields run over columns on their last axis."""

    def narrow(self, wanted: Ints | None) -> Narrowed:
        if wanted is None:
            return [self], None
        this: Any = self
        values = {field.name: getattr(self, field.name) for field in fields(this)}
        cut = {name: value[..., wanted] for name, value in values.items() if isinstance(value, np.ndarray)}
        return [replace(this, **cut)], wanted


@dataclass(frozen=True, eq=False)
class Select(Operation, kind="select"):
    columns: Ints
    takes_mixed = True

    def apply(self, X: Table) -> Any:
        return columns_at(X, self.columns)

    def narrow(self, wanted: Ints | None) -> Narrowed:
        return [], self.columns if wanted is None else self.columns[wanted]


@dataclass(frozen=True, eq=False)
class Affine(ColumnWise, kind="affine"):
    """(x - centre) * scale + shift. Each is one number, or one per column."""

    centre: Floats | float = 0.0
    scale: Floats | float = 1.0
    shift: Floats | float = 0.0

    def apply(self, X: Floats) -> Floats:
        return for_each_cell(_affine, X, self.centre, self.scale, self.shift)


def _affine(x: Floats, centre: Floats, scale: Floats, shift: Floats) -> Floats:
    return (x - centre) * scale + shift


@dataclass(frozen=True, eq=False)
class Clip(ColumnWise, kind="clip"):
    low: Floats | float | None = None
    high: Floats | float | None = None

    def apply(self, X: Floats) -> Floats:
        return np.clip(X, self.low, self.high)


@dataclass(frozen=True, eq=False)
class Impute(ColumnWise, kind="impute"):
    """Put `fill` in the place of NaN."""

    fill: Floats | float
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        return for_each_cell(_filled, X, self.fill)


def _filled(x: Floats, fill: Floats) -> Floats:
    return choose(np.isnan(x), fill, x)


@dataclass(frozen=True, eq=False)
class Log(ColumnWise, kind="log"):
    """The logarithm of x + offset, which must be above zero."""

    base: float
    offset: float = 0.0

    def apply(self, X: Floats) -> Floats:
        if np.fmin.reduce(X, axis=None, initial=np.inf) + self.offset <= 0:
            bad = X + self.offset <= 0
            msg = (
                f"Cannot take the log of {X[bad][0]:g}, in row {np.argwhere(bad)[0, 0]}. "
                "If it stands for a value below detection, make it NaN and impute it."
            )
            raise ValueError(msg)
        return self.of_checked(X)

    def of_checked(self, X: Floats) -> Floats:
        logs = by_tiles(lambda x: np.log2(x + self.offset), X) if self.offset else np.log2(X)
        return logs if self.base == 2 else np.divide(logs, np.log2(self.base), out=logs)


@dataclass(frozen=True, eq=False)
class Linear(Operation, kind="linear"):
    """X @ weights + intercept, with weights of shape inputs x outputs."""

    weights: Floats
    intercept: Floats

    def apply(self, X: Floats) -> Floats:
        return X @ self.weights + self.intercept

    def narrow(self, wanted: Ints | None) -> Narrowed:
        outputs = slice(None) if wanted is None else wanted
        weights = self.weights[:, outputs]
        used = np.flatnonzero(weights.any(axis=1))
        if len(used) == len(weights):  # picking every column would only copy the table
            return [Linear(weights, self.intercept[outputs])], None
        return [Linear(weights[used], self.intercept[outputs])], used


@dataclass(frozen=True, eq=False)
class Softmax(Operation, kind="softmax"):
    def apply(self, X: Floats) -> Floats:
        odds = np.exp(X - X.max(axis=1, keepdims=True))  # importing scipy would outlast loading a signature
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Logistic(ColumnWise, kind="logistic"):
    def apply(self, X: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -X, where=~np.isnan(X), out=np.array(X, dtype=np.float64)))


@dataclass(frozen=True, eq=False)
class UnitNorm(Operation, kind="unit_norm"):
    """Divide each row by its norm of the given order: 1, 2 or infinity. A row of zeros stays."""

    order: float

    def apply(self, X: Floats) -> Floats:
        norms = np.sqrt(np.vecdot(X, X)) if self.order == 2 else np.linalg.norm(X, self.order, axis=1)
        return X / np.where(norms == 0, 1, norms)[:, None]


@dataclass(frozen=True, eq=False)
class OneHot(Operation, kind="one_hot"):
    """One column of labels as a column of 0 or 1 per label. Another label is all 0, or an error if `strict`."""

    labels: tuple[Any, ...]
    strict: bool = True
    takes_objects = True

    def apply(self, X: Values) -> Floats:
        places = pd.Index(self.labels, dtype=object).get_indexer(X[:, 0].astype(object))
        if self.strict and (places < 0).any():
            msg = (
                f"The model knows the categories {listed(self.labels)}, but got {listed(pd.unique(X[places < 0, 0]))}."
            )
            raise ValueError(msg)
        return (places[:, None] == np.arange(len(self.labels))).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Branches(Operation, kind="branches"):
    """Run each chain on the whole input, and put their outputs side by side."""

    chains: tuple[tuple[Operation, ...], ...]
    widths: tuple[int, ...]  # of each chain's output
    takes_mixed = True

    def apply(self, X: Table) -> Any:
        return side_by_side([run(chain, X) for chain in self.chains])

    def narrow(self, wanted: Ints | None) -> Narrowed:
        wanted = np.arange(sum(self.widths)) if wanted is None else wanted
        outputs, order = np.unique(wanted, return_inverse=True)
        ends = np.cumsum(self.widths)
        shares = np.split(outputs, np.searchsorted(outputs, ends[:-1]))
        kept = [
            (*narrow(chain, share - (end - width)), len(share))
            for chain, share, end, width in zip(self.chains, shares, ends, self.widths, strict=True)
            if len(share)
        ]
        if not kept:
            return [], wanted
        reads = [columns for _, columns, _ in kept if columns is not None]
        if len(reads) < len(kept):
            return super().narrow(wanted)
        needed = np.unique(np.concatenate(reads))
        chains = tuple(
            (Select(np.searchsorted(needed, columns)), *chain)
            for (chain, _, _), columns in zip(kept, reads, strict=True)
        )
        return [Branches(chains, tuple(width for *_, width in kept)), Select(order)], needed


def run(chain: Sequence[Operation], X: Any) -> Any:
    """Apply each operation to an array, or to a `Mixed` table, which stays one for as long as they allow."""
    for operation in chain:
        if not operation.takes_mixed:
            X = as_array(X)
            X = X.astype(np.float64) if X.dtype == object and not operation.takes_objects else X
        X = operation.apply(X)
    return X


def walk(value: Any) -> Iterator[Operation]:
    """Every operation of a chain, and those inside them."""
    if isinstance(value, Operation):
        yield value
        yield from walk(tuple(vars(value).values()))
    elif isinstance(value, tuple | list):
        for item in value:
            yield from walk(item)


def narrow(chain: Sequence[Operation], wanted: Ints | None = None) -> Narrowed:
    """Walk a chain backwards, and cut it down to the columns on which its `wanted` outputs depend."""
    narrowed: list[Operation] = []
    for operation in reversed(chain):
        steps, wanted = operation.narrow(wanted)
        narrowed[:0] = steps
    return narrowed, wanted
