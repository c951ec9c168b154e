"""Shuffling outcomes as the study's design allows, and the p-value that follows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import lgamma

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints
from omicsig._core.text import counted
from omicsig._core.warnings import warn
from omicsig.validation._study import Study

ENOUGH_AS_GOOD = 20  # null runs at least as good as the estimate, after which more would tell nothing new


class Shuffler:
    """Draws the row whose outcome each sample gets in a null run. Outcomes never leave their batch.

    Subjects with one outcome swap it with any other. If each with several samples has every class, the design is
    paired and labels move within them. Otherwise subjects with equally many samples swap whole histories.
    """

    def __init__(self, study: Study) -> None:
        rows = study.in_order(np.flatnonzero(study.trainable))
        self._n_samples = len(study.subject)
        columns = [*study.y.reshape(self._n_samples, -1).T, *(study.samples[name] for name in study.outcome_columns)]
        codes = np.column_stack([pd.factorize(column)[0] for column in columns])
        outcome = np.unique(codes, axis=0, return_inverse=True)[1]
        batch = np.zeros(self._n_samples) if study.batches is None else pd.factorize(study.batches, sort=True)[0]
        subjects = np.split(rows, np.flatnonzero(np.diff(study.subject[rows])) + 1)
        self._constant = all((outcome[own] == outcome[own[0]]).all() for own in subjects)
        repeated = [own for own in subjects if len(own) > 1]
        paired = bool(study.classes and repeated) and all(
            set(study.classes) <= set(study.y[own].tolist()) for own in repeated
        )

        pools: dict[tuple[object, ...], list[Ints]] = defaultdict(list)
        for own in subjects:
            if paired and len(own) > 1:
                for place, row in enumerate(own):
                    pools[study.subject[row], batch[row]].append(own[place : place + 1])
            else:
                pools[tuple(np.unique(batch[own]) if self._constant else batch[own])].append(own)
        self._pools = list(pools.values())
        self.scheme = "within subjects" if paired else "between subjects" if self._constant else "as whole histories"
        self.scheme += "" if study.batches is None else ", within batches"
        self.log_arrangements = 0.0
        for pool in self._pools:
            alike = Counter(tuple(outcome[own[:1] if self._constant else own]) for own in pool)
            self.log_arrangements += lgamma(len(pool) + 1) - sum(lgamma(count + 1) for count in alike.values())

    def draw(self, rng: np.random.Generator) -> Ints:
        source = np.arange(self._n_samples)
        for pool in self._pools:
            for own, donor in zip(pool, rng.permutation(len(pool)), strict=True):
                source[own] = pool[donor][0] if self._constant else pool[donor]
        return source


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The outcome of rerunning a procedure on shuffled outcomes.

    Attributes
    ----------
    p_value : float
    null : ndarray
        The headline figure of each run. There are fewer than `asked` if the test stopped early.
    asked : int
    scheme : str
        How the outcomes were shuffled.
    """

    p_value: float
    null: Floats
    asked: int
    scheme: str


def require_count(permutations: int) -> None:
    if isinstance(permutations, bool) or not isinstance(permutations, int | np.integer) or permutations < 0:
        msg = f"permutations is a number of runs, such as 1000, or 0 for none; got {permutations!r}."
        raise ValueError(msg)


def permutation_test(
    estimate: float,
    shuffler: Shuffler,
    run_nulls: Callable[[Iterable[int]], Iterable[float]],
    permutations: int,
    *,
    early_stop: bool,
) -> PermutationTest:
    """Test an estimate, stopping early by the rule of Besag and Clifford (1991).

    `run_nulls` maps run numbers to figures in order. It may work ahead; what comes after the stop is ignored.
    """
    if shuffler.log_arrangements < np.log(19.5):
        ways = counted(round(np.exp(shuffler.log_arrangements)), "way")
        warn(
            f"Shuffled {shuffler.scheme}, the outcomes can be arranged in only {ways}: too few for a permutation "
            "test to reach 0.05. If classes and batches coincide, the study cannot tell them apart."
        )
    null: list[float] = []
    as_good, limit = 0, ENOUGH_AS_GOOD if early_stop else np.inf
    for figure in run_nulls(run for run in range(1, int(permutations) + 1) if as_good < limit):
        if as_good < limit:
            null.append(figure)
            as_good += not figure < estimate - 1e-12  # a run with no figure counts against the estimate
    p_value = as_good / len(null) if as_good >= limit else (1 + as_good) / (1 + len(null))
    # With few arrangements the real one keeps coming up, and only the luck of the folds could make it look rare.
    p_value = max(p_value, float(np.exp(-shuffler.log_arrangements)))
    return PermutationTest(p_value, np.array(null), permutations, shuffler.scheme)
