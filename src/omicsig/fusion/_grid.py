"""A fold's decision values for every feature count and gamma.

Each fused kernel is made tridiagonal once. Adding a multiple of the identity keeps it so, and each gamma then costs
time in proportion to the number of samples.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from omicsig._core.arrays import Floats, Ints
from omicsig.fusion._fold import Fold, Settings, inverse_root
from omicsig.fusion._kernels import solve_shifted, tridiagonalise
from omicsig.fusion._mixing import Mixture, mix

# From this many cells, and up to this many samples, reducing the cells side by side is faster than LAPACK.
MANY_CELLS, FEW_SAMPLES, CELLS_AT_ONCE = 8, 100, 64


def decide(fold: Fold, cells: Ints, gammas: Floats, settings: Settings) -> Floats:
    """The held-out rows' decision values, as cells x gammas x rows x outputs; 0 for a row with no view."""
    n_train = len(fold.codes)
    n_outputs = 1 if settings.n_classes == 2 else settings.n_classes
    decisions = np.zeros((len(cells), len(gammas), len(fold.rows) - n_train, n_outputs))
    patterns = fold.present[n_train:] @ (1 << np.arange(cells.shape[1]))
    for pattern in set(patterns.tolist()) - {0}:
        rows = np.flatnonzero(patterns == pattern)
        views = np.flatnonzero(fold.present[n_train + rows[0]])
        mixture = mix(fold, views, cells[:, views], n_train + rows, settings)
        if settings.integration != "late":
            decisions[:, :, rows] = _solve_cells(mixture, gammas)
            continue
        for view, shares in zip(views, mixture.view_weights.T, strict=True):
            alone = _scaled_decisions(fold, view, cells[:, view].max() + 1, n_train + rows, gammas, settings)
            decisions[:, :, rows] += shares[:, None, None, None] * alone[cells[:, view]]
    return decisions


def _scaled_decisions(fold: Fold, view: int, n_counts: int, rows: Ints, gammas: Floats, settings: Settings) -> Floats:
    """One view's decision values at each count, over their root mean square in training."""
    train = np.flatnonzero(fold.present[: len(fold.codes), view])
    mixture = mix(fold, np.array([view]), np.arange(n_counts)[:, None], np.append(train, rows), settings)
    fitted, new = np.split(_solve_cells(mixture, gammas), [len(train)], axis=2)
    return new * inverse_root(np.mean(fitted**2, axis=(2, 3), keepdims=True))


def _solve_cells(mixture: Mixture, gammas: Floats) -> Floats:
    n, n_cells = len(mixture.targets), len(mixture.coefficients)
    roots = np.sqrt(mixture.weights)
    sides = np.vstack([roots, mixture.targets.T * roots])
    scales = mixture.scales.copy()
    scales[:, :n] *= roots
    together = n_cells >= MANY_CELLS and n <= FEW_SAMPLES
    step, reduce = (CELLS_AT_ONCE, _reduce_together) if together else (1, _reduce_one)
    parts = [
        reduce(replace(mixture, coefficients=mixture.coefficients[c : c + step], scales=scales[c : c + step]), sides)
        for c in range(0, n_cells, step)
    ]
    diagonal, beside, vectors = (np.ascontiguousarray(np.concatenate(part)) for part in zip(*parts, strict=True))

    solved = np.empty((n_cells, len(sides), n, len(gammas)))
    solve_shifted(diagonal, beside, vectors[:, : len(sides)].copy(), 1 / gammas, solved, np.empty(solved.shape[2:]))
    products = vectors[:, None] @ solved  # cells x sides x (sides, then scored rows) x gammas
    intercepts = products[:, 1:, :1] / products[:, :1, :1]
    scored = products[:, :, len(sides) :]
    return (scored[:, 1:] + intercepts * (1 - scored[:, :1])).transpose(0, 3, 2, 1)


def _reduce_together(mixture: Mixture, sides: Floats) -> tuple[Floats, Floats, Floats]:
    """Each cell's diagonal and off-diagonal, and in the same basis `sides` and the scored rows' kernel values."""
    n, n_rows, n_cells = sides.shape[1], len(mixture.rows), len(mixture.scales)
    system, scales = np.empty((n_rows + len(sides), n_rows, n_cells)), np.ascontiguousarray(mixture.scales.T)
    fused = system[:n_rows]
    np.matmul(mixture.kernels.reshape(-1, n_rows**2).T, mixture.coefficients.T, out=fused.reshape(-1, n_cells))
    fused *= scales
    fused *= scales[:, None]
    system[n_rows:, :n] = sides[:, :, None]
    tridiagonalise(system, n, np.empty((2 * n + 2, n_cells)))
    vectors = np.concatenate([system[n_rows:, :n], system[n:n_rows, :n]]).transpose(2, 0, 1)
    return system[:n].diagonal(), system[:n].diagonal(-1), vectors


def _reduce_one(mixture: Mixture, sides: Floats) -> tuple[Floats, Floats, Floats]:
    n, scales = sides.shape[1], mixture.scales[0]
    fused = (mixture.coefficients[0] @ mixture.kernels.reshape(len(mixture.kernels), -1)).reshape(len(scales), -1)
    fused = fused[:, :n] * scales[:n]
    fused *= scales[:, None]
    vectors = np.vstack([sides, fused[n:]])
    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(fused[:n].T, lower=True, lwork=32 * n, overwrite_a=True)
    room = 64 * (len(vectors) + 65)
    vectors[:, 1:] = lapack.dormqr("L", "T", reflectors[1:, :-1], tau, vectors[:, 1:].T, room)[0].T
    return diagonal[None], beside[None], vectors[None]
