"""From the probes of a microarray to probe sets."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats, Ints
from omicsig._core.operations import Affine, Log, Operation, Select, run
from omicsig.preprocessing._array_operations import GroupMedians, MatchQuantiles, RmaBackground
from omicsig.preprocessing._background import require_unlogged
from omicsig.preprocessing._groups import GroupSummary
from omicsig.preprocessing._quantiles import normalize_quantiles
from omicsig.preprocessing._runs import runs_of_equal_size
from omicsig.preprocessing._statistics import sorted_medians
from omicsig.preprocessing._step import refuse_negatives

POLISH_ROUNDS, POLISH_TOLERANCE = 10, 0.01


class RMA(GroupSummary):
    """Robust multi-array average: from raw probe intensities to the log2 expression of each probe set.

    Each array's background is removed, its quantiles are normalised, and a median polish splits the logs of each
    probe set into array and probe effects. The reference quantiles and the probe effects are stored. So the
    training arrays get the values of ordinary RMA, and one new array can be processed on its own: it gets its own
    background estimate and the stored quantiles, and a set's value is the median of its probes' logs less their
    stored effects. That is close to, but not the same as, running RMA again with the new array included.

    Parameters
    ----------
    probe_sets : dict or Series
        The probe set of each perfect-match probe. A column that it leaves out takes part in the background and
        the quantiles only.
    background : bool, default=True
        Whether to remove the background.

    Attributes
    ----------
    reference_ : ndarray of shape (n_features,)
        The stored quantiles.
    probe_effects_ : ndarray of shape (n_features,)
        On the log2 scale; NaN for a probe in no set.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> intensities = rng.normal(100, 10, (5, 2000)) + rng.exponential(300, (5, 2000))
    >>> step = RMA({probe: f"set{probe // 10}" for probe in range(2000)}).fit(intensities[:4])
    >>> step.transform(intensities[4:]).shape
    (1, 200)
    """

    takes_gaps = False
    takes_negatives = False

    def __init__(self, probe_sets: Mapping[Any, Any] | pd.Series, *, background: bool = True) -> None:
        self.probe_sets = probe_sets
        self.background = background

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the reference quantiles and the probe effects."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Floats:  # type: ignore[override]
        """Fit, and return the expression values of the training arrays."""
        values = self._read_training(X)
        self._group(self._annotation("probe_sets", self.probe_sets).to_numpy())
        self.reference_, values = normalize_quantiles(run(self._correction(), values))
        if not self.background:
            require_unlogged(self.reference_, "these arrays")
        if self.reference_[0] <= 0:
            msg = f"Each of the {len(values)} sample(s) has an intensity of 0, which has no log. Pass background=True."
            raise ValueError(msg)
        np.log2(values, out=values)
        self.probe_effects_, expression = np.full(values.shape[1], np.nan), np.empty((len(values), len(self._sizes)))
        for sets, places in runs_of_equal_size(self._sizes, len(values)):
            probes: Ints = self._order[places]
            self.probe_effects_[probes], expression[:, sets] = _median_polish(values.take(probes, axis=1))
        return expression

    def _correction(self) -> list[Operation]:
        return [RmaBackground()] if self.background else []

    def prediction_operations(self) -> list[Operation]:
        summary = [Select(self._order), Log(2.0), Affine(self.probe_effects_[self._order]), GroupMedians(self._sizes)]
        return [*self._correction(), MatchQuantiles(self.reference_), *summary]

    def _check_values(self, values: Floats, X: Any) -> None:
        super()._check_values(values, X)
        refuse_negatives(values, X, "RMA takes raw intensities, not logs.")


def _median_polish(logs: Floats) -> tuple[Floats, Floats]:
    """Tukey's polish of arrays x sets x probes, probes first: the probe effects, and each array's value per set."""
    effects, levels = np.zeros(logs.shape[1:]), np.zeros(logs.shape[:2])
    active, before = np.arange(logs.shape[1]), np.zeros(logs.shape[1])
    for _ in range(POLISH_ROUNDS):
        by_probe = logs.transpose(1, 2, 0).copy()
        by_probe.sort()
        shift = sorted_medians(by_probe)
        effects[active] += shift
        logs -= shift
        shift = sorted_medians(np.sort(logs))
        levels[:, active] += shift
        logs -= shift[:, :, None]
        total = np.abs(logs).sum(axis=0).sum(axis=1)
        moving = (np.abs(total - before) >= POLISH_TOLERANCE * total) & (total > 0)
        if not moving.any():
            break
        active, before, logs = active[moving], total[moving], logs.compress(moving, axis=1)
    centres = sorted_medians(np.sort(effects))
    return effects - centres[:, None], levels + centres
