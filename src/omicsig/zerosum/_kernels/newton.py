"""The Newton system of the active set, with one zero-sum constraint per class.

The matrix is Z Z' + ridge, where a row of Z is a whitened feature followed by its constraint entries; those
keep the matrix definite and change no solution. It is factored as it stands while there are fewer slots than
columns of Z (*by slot*), and through Woodbury's identity once there are more (*by sample*). The curvature
is that of the last `refactor`: a stale factor slows convergence, but never moves the solution.
"""

from typing import NamedTuple

import numpy as np

from omicsig._core.arrays import Floats, Mask
from omicsig._core.kernel import matmul, subkernel
from omicsig.zerosum._kernels import cholesky
from omicsig.zerosum._kernels.active import ActiveSet
from omicsig.zerosum._kernels.design import Design, Penalty
from omicsig.zerosum._kernels.losses import Fit, Outcome, update_root, whiten
from omicsig.zerosum._kernels.vectors import add_scaled, dot

RIDGE, CONSTRAINT_ENTRY = range(2)
BLOCK = 32


class System(NamedTuple):
    root: Floats
    Z: Floats
    R: Floats
    by_sample: Mask  # one flag
    scalars: Floats  # the ridge and the constraint entry, as factored
    scale: Floats  # by sample: each row of Z has been multiplied by this, 1 / sqrt(its ridge)
    normals: Floats  # by slot: R^-T times each class's constraint
    basis: Floats  # scratch, like `normals`
    scratch: Floats
    panel: Floats  # scratch for a block of the Gram matrix


@subkernel
def _whiten_slot(design: Design, outcome: Outcome, penalty: Penalty, active: ActiveSet, system: System, a: int) -> None:
    j, k, z = active.feature[a], active.klass[a], system.Z[a]
    whiten(outcome, system.root, design.exact[j], k, z)
    entries = z[len(z) - len(system.normals) :]
    for c in range(len(entries)):
        entries[c] = system.scalars[CONSTRAINT_ENTRY] if c == k and design.constrained[j] else 0.0
    if system.by_sample[0]:
        # Woodbury needs some ridge on every slot; the outer iteration removes its effect.
        ridge = system.scalars[RIDGE] * penalty.ridge[j]
        scale = system.scale[a] = 1 / np.sqrt(max(ridge, 1e-7 * dot(z, z)) + 1e-300)
        for i in range(len(z)):
            z[i] *= scale


@subkernel
def extend(
    design: Design, outcome: Outcome, penalty: Penalty, active: ActiveSet, system: System, start: int, fresh: bool
) -> int:
    """Take in the slots from `start` on, and return how many the system then holds.

    Unless `fresh`, a dependent slot and those after it are put off while another has just entered.
    """
    size, Z, R = active.size[0], system.Z, system.R
    for a in range(start, size):
        _whiten_slot(design, outcome, penalty, active, system, a)
    if system.by_sample[0]:
        if fresh:
            _factor_by_sample(system, size)
        else:
            for a in range(start, size):
                _change_by_sample(system, a, 1.0)
        return size
    for first in range(start, size, BLOCK):
        end = min(first + BLOCK, size)
        gram = system.panel[: (end - first) * end].reshape((end - first, end))
        if end - first > 4:
            matmul(Z[first:end], Z[:end].T, gram)
        else:
            for other in range(end):
                for a in range(first, end):
                    gram[a - first, other] = dot(Z[a], Z[other])
        for a in range(first, end):
            j, column = active.feature[a], gram[a - first, : a + 1]
            column[a] += system.scalars[RIDGE] * penalty.ridge[j]
            if not cholesky.append_column(R, column) and not fresh and a > start:
                return a
            for k in range(len(system.normals)):
                entry = 1.0 if k == active.klass[a] and design.constrained[j] else 0.0
                system.normals[k, a] = (entry - dot(column[:a], system.normals[k])) / column[a]
    return size


@subkernel
def _factor_by_sample(system: System, size: int) -> None:
    Z, width = system.Z[:size], system.Z.shape[1]
    gram = system.panel[: width * width].reshape((width, width))
    matmul(Z.T, Z, gram)
    # With (nearly) 0 in place of 1 on their diagonal, the constraint entries hold the sum at zero.
    nearly_zero = 1e-9 * system.scalars[CONSTRAINT_ENTRY] ** 2 / system.scalars[RIDGE]
    for i in range(width):
        gram[i, i] += 1.0 if i < width - len(system.normals) else nearly_zero
        cholesky.append_column(system.R, gram[i, : i + 1])


@subkernel
def _change_by_sample(system: System, a: int, sign: float) -> None:
    z = system.scratch[: system.Z.shape[1]]
    for i in range(len(z)):
        z[i] = system.Z[a, i]
    cholesky.change_by_rank_one(system.R, z, sign)


@subkernel
def renew_curvature(
    design: Design, outcome: Outcome, active: ActiveSet, fit: Fit, system: System, ridge: float, typical: float
) -> None:
    """Empty the system and set it to the curvature at `fit`; `extend` with `fresh` completes the refactoring."""
    update_root(outcome, fit, system.root)
    curvature = dot(system.root[0, 0], system.root[0, 0]) / system.root.shape[2]
    system.scalars[RIDGE] = ridge
    system.scalars[CONSTRAINT_ENTRY] = typical * np.sqrt(curvature) / 2
    system.by_sample[0] = active.size[0] > len(system.R)


@subkernel
def delete(system: System, size: int, place: int) -> None:
    """Take out the slot at `place`."""
    if system.by_sample[0]:
        _change_by_sample(system, place, -1.0)
    else:
        cholesky.delete_column(system.R, size, place, system.normals)
    for a in range(place, size - 1):
        system.scale[a] = system.scale[a + 1]
        row, following = system.Z[a], system.Z[a + 1]
        for i in range(len(row)):
            row[i] = following[i]


@subkernel
def apply_inverse(system: System, x: Floats) -> None:
    """Turn minus the gradient, `x`, into the Newton step that leaves each class's sum as it is."""
    size = len(x)
    if system.by_sample[0]:
        combined = system.scratch[: system.Z.shape[1]]
        for i in range(len(combined)):
            combined[i] = 0.0
        for a in range(size):
            x[a] *= system.scale[a]
            add_scaled(combined, x[a], system.Z[a])
        cholesky.solve_transposed(system.R, combined)
        cholesky.solve(system.R, combined)
        for a in range(size):
            x[a] = (x[a] - dot(combined, system.Z[a])) * system.scale[a]
        return
    cholesky.solve_transposed(system.R, x)
    for k in range(len(system.normals)):  # Gram-Schmidt
        normal = system.basis[k, :size]
        for a in range(size):
            normal[a] = system.normals[k, a]
        for earlier in range(k):
            add_scaled(normal, -dot(normal, system.basis[earlier]), system.basis[earlier])
        scale = 1 / np.sqrt(dot(normal, normal) + 1e-300)
        for a in range(size):
            normal[a] *= scale
        add_scaled(x, -dot(x, normal), normal)
    cholesky.solve(system.R, x)
