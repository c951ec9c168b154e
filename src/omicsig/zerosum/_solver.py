"""The zero-sum elastic net on arrays: one problem, solved along a path for any weighting of its samples."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from omicsig._core.arrays import Floats, Mask
from omicsig.zerosum._kernels import newton
from omicsig.zerosum._kernels.active import COEF, ActiveSet
from omicsig.zerosum._kernels.design import Design, Penalty, centre_and_round
from omicsig.zerosum._kernels.losses import BINOMIAL, COX, GAUSSIAN, MULTINOMIAL, Fit, Outcome, fill_losses
from omicsig.zerosum._kernels.path import MEMORY, Record, Scratch, follow_path
from omicsig.zerosum._kernels.screening import Screen

Standardize = bool | Literal["raw"]

_TOLERANCE = 5e-10
_CELLS_PER_CALL = 2e9  # alphas x matrix cells; Python sees Ctrl-C between calls
STATS = np.zeros(8, np.int64)

@dataclass(frozen=True)
class Solution:
    """One path. `coef` is alphas x (classes x features), `eta` alphas x classes x samples."""

    coef: sparse.csr_array
    intercept: Floats
    eta: Floats
    kkt_residual: Floats


class Problem:
    """Data and settings, prepared once for every fold.

    `y` is samples x classes: one column of values or 0/1, one-hot classes, or duration and event.
    """

    def __init__(
        self,
        X: Floats,
        y: Floats,
        *,
        family: int,
        l1_ratio: float,
        penalty_factor: Floats,
        constrained: Mask,
        standardize: Standardize,
    ) -> None:
        n, p = X.shape
        self._l1_ratio, self._penalty_factor, self._standardize = l1_ratio, penalty_factor, standardize
        exact = np.empty((p + 1, n))
        for start in range(0, p, 512):  # transposing by blocks stays in cache
            exact[start : min(start + 512, p)] = X[:, start : start + 512].T
        exact[p] = 1.0
        self._design = Design(
            exact,
            np.zeros((p + 1, n), np.int8),
            *np.ones((3, p + 1)),
            np.append(constrained, False),
        )
        # Under the constraint a sample's mean changes no score, and without it the screening is sharper.
        self._loading = constrained / max(constrained.sum(), 1) @ exact[:p]
        self._means = np.empty(p)
        centre_and_round(self._design, self._loading, self._means)
        lengths = self._design.length[:p][constrained] if constrained.any() else self._design.length[:p]
        self._nu_length = 2 / (np.median(lengths) or lengths.max() or 1.0)
        reach = np.hypot(self._design.length, self._design.constrained / self._nu_length)
        self._per_reach = 1 / np.maximum(reach, 1e-150)

        self._offset = float(np.median(y)) if family == GAUSSIAN else 0.0
        order = np.argsort(-y[:, 0], kind="stable")
        ends_tie = np.append(np.diff(y[order, 0]) != 0, True)
        target = np.ascontiguousarray((y[:, 1:] if family == COX else y - self._offset).T)
        self._outcome = Outcome(family, target, np.ones(n), order, ends_tie)

    def alpha_max(self, weight: Floats) -> float:
        """The smallest alpha at which no penalised feature is in the model."""
        design, penalty = self._design, self._penalty(weight)
        penalised = penalty.lasso > 0
        if not penalised.any():
            return 1.0
        run = self._start(weight, penalty)
        # No gradient can exceed this, so the solve below fits the unpenalised features alone.
        spread = max(np.ptp(self._outcome.y), 1e-150) * (weight.max() / weight.sum()) ** 0.5
        ceiling = 4 * spread * max((design.length[penalised] / penalty.lasso[penalised]).max(), 1e-100)
        run.solve(np.array([ceiling / self._l1_ratio]), tolerance=1e-15)
        largest = 0.0
        for gradient in run.fit.residual @ design.exact.T:
            alone = penalised & ~design.constrained
            largest = max(
                largest,
                np.max(np.abs(gradient[alone]) / penalty.lasso[alone], initial=0.0),
                _steepest_pair(gradient[design.constrained], penalty.lasso[design.constrained]),
            )
        return largest / self._l1_ratio if largest > 1e-13 * ceiling else 1.0

    def solve(self, weight: Floats, alphas: Floats) -> Solution:
        """Solve at each of the decreasing `alphas`."""
        record = self._start(weight, self._penalty(weight)).solve(alphas, _TOLERANCE)
        n_classes, width = len(self._outcome.y), len(self._design.exact)
        steps, places = np.nonzero(np.arange(record.slot.shape[1]) < record.size[:, None])
        klass, feature = np.divmod(record.slot[steps, places], width)
        values = record.coef[steps, places]
        # Undo the centring. The last feature is the intercept itself.
        intercept = np.full((len(alphas), n_classes), self._offset)
        if self._outcome.family != COX:
            np.add.at(intercept, (steps, klass), values * np.append(-self._means, 1.0)[feature])
        kept = (feature < width - 1) & (values != 0)
        coef = sparse.csr_array(
            (values[kept], (steps[kept], (klass * (width - 1) + feature)[kept])),
            shape=(len(alphas), n_classes * (width - 1)),
        )
        if n_classes > 1:
            intercept -= intercept.mean(axis=1, keepdims=True)
        return Solution(coef, intercept, record.eta, record.kkt)

    def held_out_deviance(self, train: Floats, test: Floats, alphas: Floats) -> Floats:
        """Fit with the weights `train`; return twice the loss per unit of the weights `test`, at each alpha."""
        eta = self._start(train, self._penalty(train)).solve(alphas, _TOLERANCE).eta
        if self._outcome.family == COX:  # a few held-out samples have no risk sets of their own
            return 2 * (self._losses(train + test, eta) - self._losses(train, eta)) / test.sum()
        return 2 * self._losses(test, eta) / test.sum()

    def _losses(self, weight: Floats, eta: Floats) -> Floats:
        losses = np.empty(len(eta))
        fill_losses(self._outcome._replace(weight=weight), eta, losses)
        return losses

    def _penalty(self, weight: Floats) -> Penalty:
        lasso = ridge = np.append(self._penalty_factor, 0.0)
        if self._standardize:
            variance = np.append(self._variances(weight / weight.sum()), 1.0)
            lasso, ridge = lasso * np.sqrt(variance), ridge * variance
        return Penalty(lasso, ridge, float(self._l1_ratio))

    def _variances(self, share: Floats) -> Floats:
        """Weighted variance of each feature, less the samples' means unless `standardize` is "raw"."""
        X = self._design.exact[:-1]
        squares = np.einsum("ji,ji,i->j", X, X, share)
        variance = squares - (X @ share) ** 2
        if self._standardize == "raw":
            loading = self._loading - self._loading @ share
            variance += self._design.constrained[:-1] * (2 * X @ (share * loading) + share @ loading**2)
        # A constant feature would otherwise go unpenalised.
        varies = variance > 1e-12 * squares
        return np.where(varies, variance, np.median(variance[varies]) if varies.any() else 1.0)

    def _start(self, weight: Floats, penalty: Penalty) -> "_Run":
        outcome = self._outcome._replace(weight=weight / weight.sum())
        return _Run(self._design, outcome, penalty, self._per_reach, self._nu_length)


def _steepest_pair(gradient: Floats, factor: Floats) -> float:
    """The largest (g_j - g_k) / (v_j + v_k), by Dinkelbach's iteration."""
    steepest = 0.0
    while len(gradient):
        j, k = np.argmax(gradient - steepest * factor), np.argmin(gradient + steepest * factor)
        if gradient[j] - gradient[k] <= steepest * (factor[j] + factor[k]) * (1 + 1e-15):
            break
        if factor[j] + factor[k] == 0:
            break
        steepest = (gradient[j] - gradient[k]) / (factor[j] + factor[k])
    return steepest


class _Run:
    """The memory in which the kernel follows one path; it grows with the active set."""

    def __init__(self, design: Design, outcome: Outcome, penalty: Penalty, per_reach: Floats, nu_length: float) -> None:
        self.design, self.outcome, self.penalty = design, outcome, penalty
        n_classes, n = outcome.y.shape
        width = len(design.exact)
        self.fit = Fit(*np.empty((3, n_classes, n)), np.empty(n))
        self.screen = Screen(
            expiry=np.full((n_classes, width), -np.inf),
            per_reach=per_reach,
            nu_length=nu_length,
            theta=np.zeros((n_classes, n)),
            theta32=np.empty((n_classes, n), np.float32),
            nu=np.zeros(n_classes),
            distance=np.array([0.0, -np.inf]),
            shortlist=np.empty((n_classes, width + 1), np.uint32),
            n_shortlisted=np.zeros(n_classes, np.int64),
            violators=np.empty(n_classes * width, np.int64),
            violation=np.empty(n_classes * width),
        )
        self.screen.expiry[:, penalty.lasso == 0] = np.inf

        always = np.tile(penalty.lasso == 0, (n_classes, 1))
        if outcome.family == COX:
            always[:, -1] = False
        if outcome.family == MULTINOMIAL:  # only differences between classes count, so one class stays at 0
            always[-1] &= design.constrained
        klass, feature = np.divmod(np.flatnonzero(always), width)
        self.active = _active_set(len(feature))
        self.active.size[0], self.active.klass[:], self.active.feature[:] = len(feature), klass, feature
        self.active.values[COEF, feature == width - 1] = _null_intercepts(outcome)

    def solve(self, alphas: Floats, tolerance: float) -> Record:
        n_classes, n = self.outcome.y.shape
        n_slots, count = self.screen.expiry.size, len(alphas)
        record = Record(
            np.zeros(count, np.int64),
            np.empty((count, 0), np.int64),
            np.empty((count, 0)),
            np.empty((count, n_classes, n)),
            np.empty(count),
        )
        per_call = max(1, int(_CELLS_PER_CALL / (n_slots * n)))
        room = min(n_slots, int(self.active.size[0]) + min(n * n_classes + 32, 512))
        done = 0
        while done < count:
            if room > record.slot.shape[1]:
                record = record._replace(slot=_widened(record.slot, room), coef=_widened(record.coef, room))
                size, *arrays = self.active
                self.active = ActiveSet(size, *(_widened(array, room) for array in arrays))
                system, scratch = self._system(room), self._scratch(room)
            stop = min(count, done + per_call)
            done = follow_path(
                *(self.design, self.outcome, self.penalty, self.active, self.fit, system, self.screen),
                *(scratch, record, alphas[:stop], done, tolerance),
            )
            if done < stop:
                room = min(n_slots, 2 * room)
        return record

    def _system(self, room: int) -> newton.System:
        n_classes, n = self.outcome.y.shape
        parts = max(n_classes - 1, 1)
        width = parts * n + n_classes
        # With almost no ridge, Woodbury's identity loses its digits, and the active set stays small anyway.
        order = min(room, width) if self.penalty.l1_ratio <= 0.95 else room
        return newton.System(
            root=np.empty((n_classes, 2 if self.outcome.family == COX else parts, n)),
            Z=np.empty((room, width)),
            R=np.empty((order, order)),
            by_sample=np.zeros(1, bool),
            scalars=np.zeros(2),
            scale=np.ones(room),
            normals=np.empty((n_classes, room)),
            basis=np.empty((n_classes, room)),
            scratch=np.empty(width),
            panel=np.empty(max(newton.BLOCK * room, width**2 if order < room else 0)),
        )

    def _scratch(self, room: int) -> Scratch:
        return Scratch(
            nu=np.zeros(len(self.outcome.y)),
            sums=np.empty((2, len(self.outcome.y))),
            previous=_active_set(room),
            previous_eta=np.empty(self.outcome.y.shape),
            steps=np.empty((MEMORY, room)),
            changes=np.empty((MEMORY, room)),
            coefficients=np.empty((2, MEMORY)),
            stats=STATS,
        )


def _active_set(room: int) -> ActiveSet:
    return ActiveSet(np.zeros(1, np.int64), np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros((5, room)))


def _widened(array: np.ndarray, width: int) -> np.ndarray:
    wider = np.empty((*array.shape[:-1], width), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


def _null_intercepts(outcome: Outcome) -> Floats:
    mean = outcome.y @ outcome.weight
    if outcome.family == BINOMIAL:
        return np.log(mean / (1 - mean))
    if outcome.family == MULTINOMIAL:
        return np.log(mean[:-1] / mean[-1])
    return mean if outcome.family == GAUSSIAN else mean[:0]
