"""The prediction operation of forests."""

from dataclasses import dataclass, replace

import numpy as np

from omicsig._core.arrays import Floats, Ints, Values
from omicsig._core.kernel import kernel
from omicsig._core.operations import Narrowed, Operation


@dataclass(frozen=True, eq=False)
class Trees(Operation, kind="trees"):
    """The mean over trees of the `values` of the leaf that a sample reaches.

    The nodes of all trees share one numbering, in which children come after their parent. A sample goes left
    if its value of `feature` is at most `threshold`. A leaf has feature -1, and `left` is its row of `values`.
    """

    roots: Ints
    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    values: Floats  # leaves x outputs

    def __post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        count, inner = len(self.feature), self.feature >= 0
        links = (self.roots, self.feature, self.left, self.right)
        sound = all(link.ndim == 1 and link.dtype.kind == "i" for link in links) and self.values.ndim == 2
        if not (
            sound
            and self.threshold.shape == self.left.shape == self.right.shape == (count,)
            and ((self.roots >= 0) & (self.roots < count)).all()
            and (self.left >= np.where(inner, np.arange(1, count + 1), 0)).all()
            and (self.left < np.where(inner, count, len(self.values))).all()
            and (~inner | (self.right > np.arange(count)) & (self.right < count)).all()
        ):
            msg = "The nodes do not form trees."
            raise ValueError(msg)

    def apply(self, X: Floats) -> Floats:
        if self.feature.max() >= X.shape[1]:
            msg = f"The trees read column {self.feature.max()}, but there are only {X.shape[1]}."
            raise ValueError(msg)
        sums = np.zeros((len(X), self.values.shape[1]))
        X = np.array(X, dtype=np.float64, order="C")  # one compiled type for every caller
        scratch = np.empty((2, 256), dtype=np.uint64)
        _add_leaves(X, self.roots, self.feature, self.threshold, self.left, self.right, self.values, sums, *scratch)
        sums[np.isnan(X).any(axis=1)] = np.nan
        return sums / len(self.roots)

    def narrow(self, wanted: Ints | None) -> Narrowed:
        is_used = np.bincount(self.feature + 1)[1:] > 0
        feature = np.append(np.cumsum(is_used) - 1, -1)[self.feature]
        return Operation.narrow(replace(self, feature=feature), wanted)[0], np.flatnonzero(is_used)


@kernel
def _add_leaves(
    X: Floats,
    roots: Ints,
    feature: Ints,
    threshold: Floats,
    left: Ints,
    right: Ints,
    values: Floats,
    sums: Floats,
    places: Values,
    moving: Values,
) -> None:
    """Move a block of samples down each tree in step: their look-ups overlap, and there is no branch to mispredict."""
    for start in range(0, len(X), len(places)):
        count = min(len(places), len(X) - start)
        for root in roots:
            for i in range(count):
                places[i], moving[i] = root, i
            n_moving = count if feature[root] >= 0 else 0
            while n_moving:
                stepping, n_moving = moving[:n_moving], 0
                for i in stepping:
                    node = places[i]
                    goes_right = X[np.uint64(start) + i, np.uint64(feature[node])] > threshold[node]
                    places[i] = left[node] + goes_right * (right[node] - left[node])
                for i in stepping:
                    moving[np.uint64(n_moving)] = i
                    n_moving += feature[places[i]] >= 0
            for k in range(sums.shape[1]):
                for i in range(count):
                    sums[np.uint64(start + i), k] += values[np.uint64(left[places[i]]), k]
