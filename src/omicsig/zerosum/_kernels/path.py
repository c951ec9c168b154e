"""The active-set iteration that follows the solution from one alpha to the next."""

from typing import NamedTuple

import numpy as np

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel, subkernel
from omicsig.zerosum._kernels import newton, screening
from omicsig.zerosum._kernels.active import (
    COEF,
    EXCESS,
    GRADIENT,
    SIGN,
    STEP,
    ActiveSet,
    copy_active,
    remove_slot,
)
from omicsig.zerosum._kernels.design import Design, Penalty
from omicsig.zerosum._kernels.losses import GAUSSIAN, Fit, Outcome, loss, update_residuals
from omicsig.zerosum._kernels.newton import System
from omicsig.zerosum._kernels.screening import Screen
from omicsig.zerosum._kernels.vectors import add_scaled, dot

MEMORY = 8
_MAX_ITERATIONS = 5000
_FAST = 0.03  # a step that leaves more than this share of the error is slow


class Scratch(NamedTuple):
    nu: Floats  # each class's multiplier
    sums: Floats  # 2 x classes
    previous: ActiveSet  # before the last step, to undo it
    previous_eta: Floats
    steps: Floats  # the L-BFGS pairs since the active set or the factor last changed
    changes: Floats
    coefficients: Floats  # 2 x MEMORY


class Record(NamedTuple):
    """The solution at each alpha."""

    size: Ints
    slot: Ints  # class x features + feature
    coef: Floats
    eta: Floats
    kkt: Floats


@subkernel
def _evaluate(design: Design, outcome: Outcome, active: ActiveSet, fit: Fit) -> None:
    """Compute the fit and the active slots' gradients from the coefficients."""
    X, eta, values = design.exact, fit.eta, active.values
    for k in range(len(eta)):
        for i in range(eta.shape[1]):
            eta[k, i] = 0.0
    for a in range(active.size[0]):
        add_scaled(eta[active.klass[a]], values[COEF, a], X[active.feature[a]])
    update_residuals(outcome, fit)
    for a in range(active.size[0] - 1, -1, -1):  # backwards, while the last features are still in cache
        values[GRADIENT, a] = dot(fit.residual[active.klass[a]], X[active.feature[a]])


@subkernel
def _sum_by_class(design: Design, active: ActiveSet, values: Floats, sums: Floats) -> None:
    """Per class: the sum of `values` over the constrained slots, and their number."""
    for k in range(sums.shape[1]):
        sums[0, k] = sums[1, k] = 0.0
    for a in range(active.size[0]):
        if design.constrained[active.feature[a]]:
            sums[0, active.klass[a]] += values[a]
            sums[1, active.klass[a]] += 1.0


@subkernel
def _update_excess(design: Design, penalty: Penalty, active: ActiveSet, scratch: Scratch, alpha: float) -> float:
    """Estimate the multipliers, and return the active slots' KKT error relative to the lasso penalty."""
    lasso, ridge = alpha * penalty.l1_ratio, alpha * (1 - penalty.l1_ratio)
    values, excess, sums = active.values, active.values[EXCESS], scratch.sums
    for a in range(active.size[0]):
        j = active.feature[a]
        pull = lasso * penalty.lasso[j] * values[SIGN, a] + ridge * penalty.ridge[j] * values[COEF, a]
        excess[a] = values[GRADIENT, a] - pull
    _sum_by_class(design, active, excess, sums)
    for k in range(len(scratch.nu)):
        if sums[1, k] > 0:
            scratch.nu[k] = sums[0, k] / sums[1, k]
    error = 0.0
    for a in range(active.size[0]):
        j = active.feature[a]
        excess[a] -= scratch.nu[active.klass[a]] * design.constrained[j]
        factor = penalty.lasso[j]
        error = max(error, abs(excess[a]) / factor if 0 < factor < 1 else abs(excess[a]))
    return error / lasso


@subkernel
def _objective(outcome: Outcome, penalty: Penalty, active: ActiveSet, eta: Floats, alpha: float) -> float:
    total = loss(outcome, eta)
    for a in range(active.size[0]):
        j, coef = active.feature[a], active.values[COEF, a]
        total += alpha * penalty.l1_ratio * penalty.lasso[j] * abs(coef)
        total += alpha * (1 - penalty.l1_ratio) * penalty.ridge[j] * coef * coef / 2
    return total


@subkernel
def _find_step(design: Design, active: ActiveSet, system: System, scratch: Scratch, pairs: int, share: float) -> None:
    """The Newton step for `share` of the excess. L-BFGS corrects it for what the stale factor gets wrong."""
    size = active.size[0]
    step, coef = active.values[STEP, :size], active.values[COEF]
    per_curvature, projection = scratch.coefficients[0], scratch.coefficients[1]
    for a in range(size):
        step[a] = share * active.values[EXCESS, a]
    for m in range(pairs - 1, -1, -1):
        projection[m] = per_curvature[m] * dot(step, scratch.steps[m])
        add_scaled(step, -projection[m], scratch.changes[m])
    newton.apply_inverse(system, step)
    for m in range(pairs):
        add_scaled(step, projection[m] - per_curvature[m] * dot(step, scratch.changes[m]), scratch.steps[m])
    # Remove rounding from the sums. A class's only constrained slot must be exactly zero: it merely fixes nu.
    add_scaled(step, 1.0, coef)
    _sum_by_class(design, active, step, scratch.sums)
    for a in range(size):
        if design.constrained[active.feature[a]]:
            step[a] -= scratch.sums[0, active.klass[a]] / scratch.sums[1, active.klass[a]]
        step[a] -= coef[a]


@subkernel
def _descend(
    design: Design, active: ActiveSet, system: System, screen: Screen, scratch: Scratch, pairs: int, share: float
) -> None:
    """Minimise the quadratic model, dropping each slot that reaches zero on the way."""
    values = active.values
    while True:
        _find_step(design, active, system, scratch, pairs, share)
        size, length, crossing = active.size[0], 1.0, -1
        for a in range(size):
            coef, step = values[COEF, a], values[STEP, a]
            if values[SIGN, a] * (coef + step) < 0:
                reaches_zero = -coef / step if values[SIGN, a] * coef > 0 else 0.0
                if crossing < 0 or reaches_zero < length:
                    length, crossing = reaches_zero, a
        add_scaled(values[COEF, :size], length, values[STEP])
        if crossing < 0:
            return
        screening.release(screen, active, crossing)
        newton.delete(system, size, crossing)
        remove_slot(active, crossing)
        share *= 1 - length
        pairs = 0


@subkernel
def _overshot(outcome: Outcome, penalty: Penalty, active: ActiveSet, fit: Fit, scratch: Scratch, alpha: float) -> bool:
    """Whether the last step left the region where the loss is nearly quadratic, and made the objective rise."""
    if outcome.family == GAUSSIAN:
        return False
    far = 0
    for k in range(len(fit.eta)):
        for i in range(fit.eta.shape[1]):
            far += not abs(fit.eta[k, i] - scratch.previous_eta[k, i]) < 0.5
    if far == 0:
        return False
    before = _objective(outcome, penalty, scratch.previous, scratch.previous_eta, alpha)
    return not _objective(outcome, penalty, active, fit.eta, alpha) <= before + 1e-14 * abs(before)


@kernel
def follow_path(
    design: Design,
    outcome: Outcome,
    penalty: Penalty,
    active: ActiveSet,
    fit: Fit,
    system: System,
    screen: Screen,
    scratch: Scratch,
    record: Record,
    alphas: Floats,
    start: int,
    tolerance: float,
) -> int:
    """Solve alphas from `start` on. Returns the first not solved: short of the end if the active set is full."""
    values, typical = active.values, 2 / screen.nu_length
    _evaluate(design, outcome, active, fit)
    stale, slow_steps = True, 0.0
    for index in range(start, len(alphas)):
        alpha = alphas[index]
        lasso = alpha * penalty.l1_ratio
        error = best = _update_excess(design, penalty, active, scratch, alpha)
        scan_below, trust, pairs, stalls, found = 0.3 * error, 1.0, 0, 0, 0
        for _ in range(_MAX_ITERATIONS):
            # Rounding can keep the error above the tolerance; the record then says so.
            settled = error <= tolerance or stalls > 8
            size = active.size[0]
            if settled or error < scan_below:
                allowed = max(2 * error, tolerance)
                found = screening.find_violators(design, penalty, screen, fit.residual, scratch.nu, lasso, allowed)
                if settled and found == 0:
                    break
                scan_below = 0.01 * error
                if found > 0:
                    wanted = min(found, 2 + size // 8)
                    if size + wanted > len(active.feature):
                        return index
                    screening.admit_worst(design, screen, fit.residual, active, found, wanted)
                    stale |= active.size[0] > len(system.R) and not system.by_sample[0]
            entered, renewed = active.size[0] > size, stale
            if stale:
                newton.renew_curvature(design, outcome, active, fit, system, alpha - lasso, typical)
                size, stale, slow_steps = 0, False, 0.0
            if entered or renewed:
                held = newton.extend(design, outcome, penalty, active, system, size, renewed)
                for a in range(held, active.size[0]):
                    screening.release(screen, active, a)
                active.size[0], pairs = held, 0
            if entered:
                error = best = _update_excess(design, penalty, active, scratch, alpha)
                stalls = 0
                if found > wanted:
                    scan_below = error

            size = active.size[0]
            copy_active(active, scratch.previous)
            for k in range(len(fit.eta)):
                for i in range(fit.eta.shape[1]):
                    scratch.previous_eta[k, i] = fit.eta[k, i]
            _descend(design, active, system, screen, scratch, pairs, trust)
            _evaluate(design, outcome, active, fit)
            if _overshot(outcome, penalty, active, fit, scratch, alpha):
                copy_active(scratch.previous, active)
                for a in range(size):
                    screen.expiry[active.klass[a], active.feature[a]] = np.inf
                _evaluate(design, outcome, active, fit)
                _update_excess(design, penalty, active, scratch, alpha)
                trust, stale = trust / 4 if renewed else trust, True
                continue
            trust = min(2 * trust, 1.0)

            same_slots = active.size[0] == size
            pairs = pairs % MEMORY if same_slots else 0
            steps, changes = scratch.steps[pairs, :size], scratch.changes[pairs, :size]
            for a in range(size):
                steps[a], changes[a] = values[STEP, a], values[EXCESS, a]
            before, error = error, _update_excess(design, penalty, active, scratch, alpha)
            if same_slots:
                add_scaled(changes, -1.0, values[EXCESS])
                curvature = dot(steps, changes)
                if curvature > 0:
                    scratch.coefficients[0, pairs] = 1 / curvature
                    pairs += 1
            # Refactor once slow steps have cost about as much as that does.
            if error > _FAST * before and error > tolerance:
                slow_steps += 1.0
            stale = slow_steps > 1 + min(size, len(system.R)) / 8
            stalls = stalls + 1 if error > best / 2 and error < 1e-4 and renewed else stalls
            if error <= best / 2:
                best, stalls = error, 0

        size = record.size[index] = active.size[0]
        for a in range(size):
            record.slot[index, a] = active.klass[a] * len(design.exact) + active.feature[a]
            record.coef[index, a] = values[COEF, a]
        for k in range(len(fit.eta)):
            for i in range(fit.eta.shape[1]):
                record.eta[index, k, i] = fit.eta[k, i]
        record.kkt[index] = np.inf if found > 0 else max(2 * error, tolerance) * penalty.l1_ratio
    return len(alphas)
