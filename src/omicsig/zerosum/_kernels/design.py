"""The feature matrix in the form that the solver reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from omicsig._core.arrays import Floats, Mask
from omicsig._core.kernel import kernel


class Design(NamedTuple):
    """Centred features, one per row, shared by all folds. The last row is the intercept's ones."""

    exact: Floats
    coarse: NDArray[np.int8]  # exact / unit, rounded: an eighth of the memory traffic when screening
    unit: Floats
    rounding: Floats  # bound on the length of exact - unit * coarse
    length: Floats
    constrained: Mask


class Penalty(NamedTuple):
    """Per-feature factors of the two penalties; both are 0 for a feature that is always in the model."""

    lasso: Floats
    ridge: Floats
    l1_ratio: float


@kernel
def centre_and_round(design: Design, loading: Floats, means: Floats) -> None:
    """Take each sample's loading, then each feature's mean, out of `design.exact`, and fill in the rest."""
    n = design.exact.shape[1]
    for j in range(len(means)):
        x, coarse = design.exact[j], design.coarse[j]
        share = 1.0 if design.constrained[j] else 0.0
        total, raw_squares = 0.0, 0.0
        for i in range(n):
            raw_squares += x[i] * x[i]
            x[i] -= share * loading[i]
            total += x[i]
        mean = means[j] = total / n
        squares, largest_bits = 0.0, 0
        bits = x.view(np.int64)
        for i in range(n):
            x[i] -= mean
            squares += x[i] * x[i]
        for i in range(n):  # a maximum of integers vectorises, one of floats does not
            largest_bits = max(largest_bits, bits[i] & 0x7FFFFFFFFFFFFFFF)
        if squares <= 1e-28 * raw_squares:  # constant but for rounding
            for i in range(n):
                x[i] = 0.0
            squares = 0.0
        unit = np.int64(largest_bits).view(np.float64) / 127 if squares > 0 else 1.0
        per_unit, lost = 1 / unit, 0.0
        for i in range(n):
            level = np.rint(x[i] * per_unit)
            coarse[i] = np.int32(level)
            lost += (x[i] - unit * level) ** 2
        design.unit[j] = unit
        design.length[j] = np.sqrt(squares)
        design.rounding[j] = np.sqrt(lost) + 1.2e-7 * (n + 2) * design.length[j]  # sums are in float32
