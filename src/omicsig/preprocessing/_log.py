"""Taking logs."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.blocks import tiles
from omicsig._core.cellwise import for_each_cell
from omicsig._core.inputs import require_log_scale
from omicsig._core.operations import Log, Operation
from omicsig._core.text import listed, require_choice
from omicsig.preprocessing._intensity_operations import LARGEST_LOG, PositiveOnly, positive
from omicsig.preprocessing._statistics import count_by_column
from omicsig.preprocessing._step import Step, first_cell

MANY_FEATURES = 20  # of fewer, a sound sample may have none detected
RAW_SKEW = 10  # the largest of a table of logs is never this many times their median


class LogIntensity(Step):
    """Take log2 of raw intensities. Zero and negative ones count as not detected, and become NaN.

    Among 20 or more features, a sample with no value at all is refused as a failed run. With "auto", so are two signs
    of a clinical column among the intensities: a 0/1 column in a raw table, and a few columns over 100 among logs.

    Parameters
    ----------
    log : bool or "auto", default="auto"
        False leaves a table that is logged already as it is. "auto" takes the training table as raw if a value
        exceeds 100, or if none is negative and the largest is over ten times the median of those above zero.
        Concentrations in a narrow range under 100 look like logs, and need True.

    Attributes
    ----------
    log_ : bool
        Whether logs are taken. A new sample that is plainly on the other scale is refused.

    Examples
    --------
    >>> LogIntensity().fit_transform([[1024, 0], [4096, 256]]).tolist()
    [[10.0, nan], [12.0, 8.0]]
    """

    def __init__(self, *, log: bool | Literal["auto"] = "auto") -> None:
        self.log = log

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Decide whether the table is raw."""
        require_choice("log", self.log, ("auto", True, False))
        values, lowest, highest = self._read_with_extremes(X)
        _refuse_failed_runs(values, X)
        smallest, largest = np.fmin.reduce(lowest), np.fmax.reduce(highest)
        self.log_ = _looks_raw(values, largest) if self.log == "auto" else bool(self.log)
        self.log_scale_ = not self.log_ and bool(max(largest, -smallest) <= LARGEST_LOG)
        self._all_positive = bool(smallest > 0)
        parts = [lowest] if self._all_positive else (values[tile] for tile in tiles(values))
        self.all_large_ = self.log_ and not any(_could_be_logs(part).any() for part in parts)
        if self.log == "auto" and self.log_ and values.shape[1] >= MANY_FEATURES:
            self._refuse_odd_columns(values, highest)
        return self

    def prediction_operations(self) -> list[Operation]:
        return [PositiveOnly(self.all_large_), Log(2.0)] if self.log_ else []

    def transform(self, X: ArrayLike) -> Floats:
        """The log intensities, as a new array."""
        values = self._respond(X)
        if self.log_scale_:
            require_log_scale(values, X.index if isinstance(X, pd.DataFrame) else range(len(values)))
        return values if self.log_ else values.copy()

    def _transform_training(self, values: Floats) -> Floats:
        if not self.log_:
            return values.copy(order="K")
        return np.log2(values) if self._all_positive else np.log2(kept := for_each_cell(positive, values), out=kept)

    def _read_new(self, X: Any, needed: Ints | None = None) -> Floats:
        _refuse_failed_runs(values := super()._read_new(X, needed), X)
        return values

    def _refuse_odd_columns(self, values: Floats, highest: Floats) -> None:
        """Logs would wipe out a 0/1 covariate, and one large covariate would have a table of logs logged again."""
        large = highest > LARGEST_LOG / 2
        few_are_large = 0 < large.mean() <= 0.05 and highest[large].max() > LARGEST_LOG
        if few_are_large and not _looks_raw(values[:, ~large], np.fmax.reduce(highest[~large])):
            odd, cause = np.flatnonzero(large), f"exceeds {LARGEST_LOG:g}, though the others look like logs"
        else:
            odd, cause = _flag_columns(values, highest), "holds only 0 and 1, so it would be lost in the logs"
        if len(odd):
            msg = (
                f"Column {listed(self._input_names()[odd])} {cause}. If it is no intensity, list it in "
                "intensity_pipeline(clinical=[...]); else pass log=True for a raw table or log=False for a logged one."
            )
            raise ValueError(msg)


def _refuse_failed_runs(values: Floats, X: Any) -> None:
    if values.shape[1] < MANY_FEATURES:
        return
    doubtful = np.flatnonzero(~(np.abs(values[:, :MANY_FEATURES]) > 0).any(axis=1))
    if len(empty := doubtful[~(np.abs(values[doubtful]) > 0).any(axis=1)]):
        found = f"Samples {listed(X.index[empty])}" if isinstance(X, pd.DataFrame) else f"Rows {listed(empty)}"
        msg = f"{found} have no value at all, as after a failed run. Leave them out, as with Dataset.subset."
        raise ValueError(msg)


def _could_be_logs(values: Floats) -> Mask:
    return (values > 0) & (values <= 2 * LARGEST_LOG)


def _looks_raw(values: Floats, largest: float) -> bool:
    if not 0 < largest <= LARGEST_LOG or np.fmin.reduce(values, axis=None) < 0:
        return bool(largest > LARGEST_LOG)
    near_the_top = count_by_column(np.greater_equal, values, largest / RAW_SKEW).sum()
    return bool(2 * near_the_top < count_by_column(np.greater, values, 0.0).sum())


def _flag_columns(values: Floats, highest: Floats) -> Ints:
    """The columns of 0 and 1, unless the table is one of counts, where many columns hold a 1."""
    none = np.empty(0, dtype=np.int64)
    if not (highest == 1).any():
        return none
    with_ones = np.flatnonzero(count_by_column(np.equal, values, 1.0))
    held = values[:, with_ones] if len(with_ones) <= len(highest) / 4 else np.empty(0)
    return with_ones if np.unique(held[~np.isnan(held)]).tolist() == [0, 1] else none


class LogTransformer(Step):
    """Take the logarithm of x + offset. NaN stays NaN.

    Parameters
    ----------
    base : float, default=2
    offset : float, default=0
        Added first. Use 1 for values that may truly be zero, such as TPM.

    Examples
    --------
    >>> LogTransformer().fit_transform([[1, 8], [4, np.nan]]).round(9).tolist()
    [[0.0, 3.0], [2.0, nan]]
    """

    takes_negatives = False

    def __init__(self, *, base: float = 2.0, offset: float = 0.0) -> None:
        self.base = base
        self.offset = offset

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Check the values and note the features; there is nothing to learn."""
        if not 1 < self.base < np.inf:
            msg = f"base must be above 1, such as 2 or 10; got {self.base!r}."
            raise ValueError(msg)
        self._read_with_extremes(X)
        return self

    def _transform_training(self, values: Floats) -> Floats:
        return Log(float(self.base), float(self.offset)).of_checked(values)

    def prediction_operations(self) -> list[Operation]:
        return [Log(float(self.base), float(self.offset))]

    def _check_values(self, values: Floats, X: Any) -> None:
        super()._check_values(values, X)
        if np.fmin.reduce(values, axis=None) <= -self.offset:
            bad = values <= -self.offset
            value = values[bad][0]
            cause = (
                "Negative values in data often mean that it is on a log scale already."
                if value < 0
                else "If zero means not detected, put DetectionLimits first; if it is a true zero, pass offset=1."
            )
            msg = f"Cannot take the log of {value:g}, found in {first_cell(X, bad)}. {cause}"
            raise ValueError(msg)
