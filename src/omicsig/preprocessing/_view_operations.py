"""The prediction operations of steps that know about views."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints, Values
from omicsig._core.operations import Narrowed, Operation, Select, narrow, run, walk


@dataclass(frozen=True, eq=False)
class SkipAbsent(Operation, kind="skip_absent"):
    """Run `chain` on the rows that have any value. The others give `width` NaNs."""

    chain: tuple[Operation, ...]
    width: int
    takes_nan = True
    takes_objects = True

    def apply(self, X: Values) -> Values:
        present = ~pd.isna(X).all(axis=1)
        if present.all():
            return run(self.chain, X)
        values = run(self.chain, X[present]) if present.any() else np.empty((0, self.width))
        result = np.full((len(X), self.width), np.nan, dtype=values.dtype if values.dtype == object else float)
        result[present] = values
        return result

    def narrow(self, wanted: Ints | None) -> Narrowed:
        chain, needed = narrow(self.chain, wanted)
        width = self.width if wanted is None else len(wanted)
        if needed is not None and any(operation.takes_nan for operation in walk(chain)):
            # Only the whole view can tell gaps that are to be filled from a view that was not measured.
            return [SkipAbsent((Select(needed), *chain), width)], None
        return [SkipAbsent(tuple(chain), width)], needed


@dataclass(frozen=True, eq=False)
class Subtract(Operation, kind="subtract"):
    """The first half of the columns less the second half."""

    width: int
    takes_nan = True

    def apply(self, X: Floats) -> Floats:
        return X[:, : self.width] - X[:, self.width :]

    def narrow(self, wanted: Ints | None) -> Narrowed:
        if wanted is None:
            return [self], None
        return [Subtract(len(wanted))], np.concatenate([wanted, wanted + self.width])
