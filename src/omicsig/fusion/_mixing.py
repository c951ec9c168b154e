"""Weighing and adding up the kernels of a set of views, for many cells of a grid at once."""

from dataclasses import dataclass

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig.fusion._fold import Fold, Settings, inverse_root
from omicsig.fusion._kernels import nonnegative_solve
from omicsig.fusion._solver import class_targets, sample_weights


@dataclass(frozen=True)
class Mixture:
    """The LS-SVM problem of some views: on the training rows that have any of them, and then the rows to score.

    A cell's kernel is the sum of `kernels` by its `coefficients`, with rows and columns multiplied by its `scales`.
    """

    rows: Ints  # of the fold
    kernels: Floats
    targets: Floats
    weights: Floats
    view_weights: Floats  # cells x the views
    coefficients: Floats  # cells x kernels
    scales: Floats  # cells x rows


def mix(fold: Fold, views: Ints, cells: Ints, scored: Ints, settings: Settings) -> Mixture:
    """Row c of `cells` holds, for each of `views`, the place of cell c's feature count."""
    train = np.flatnonzero(fold.present[: len(fold.codes), views].any(axis=1))
    rows, codes = np.concatenate([train, scored]), fold.codes[train]
    kernels, choice = fold.kernels, cells + fold.first[views]
    if len(rows) != len(fold.rows) or not np.array_equal(rows, np.arange(len(rows))):
        used, places = np.unique(choice, return_inverse=True)
        kernels, choice = kernels[np.ix_(used, rows, rows)], places.reshape(choice.shape)
    targets, present = class_targets(codes, settings.n_classes), fold.present[rows][:, views]

    view_weights = np.ones(choice.shape)
    if settings.integration != "early" and len(views) > 1:
        if settings.view_weights is None:
            view_weights = _align(kernels[:, : len(train), : len(train)], targets, choice)
        else:
            view_weights *= settings.view_weights[views]
    view_weights /= view_weights.sum(axis=1, keepdims=True)
    coefficients = np.zeros((len(cells), len(kernels)))
    np.put_along_axis(coefficients, choice, view_weights, axis=1)

    if settings.integration != "early":
        squares = view_weights @ present.T  # so that lacking a view does not shorten a sample
    else:
        coefficients = np.sign(coefficients)
        squares = coefficients @ np.diagonal(kernels, axis1=1, axis2=2)
        if not settings.cosine.any():
            squares[:] = squares[:, : len(train)].mean(axis=1, keepdims=True)
    weights = sample_weights(codes, settings.class_weights)
    return Mixture(rows, kernels, targets, weights, view_weights, coefficients, inverse_root(squares))


def _align(kernels: Floats, targets: Floats, choice: Ints) -> Floats:
    """Non-negative least squares of the labels' kernel on each cell's kernels, all centred. Ones if it gives 0."""
    n = len(targets)
    flat, means = kernels.reshape(len(kernels), -1), kernels.sum(axis=2) / n
    grand = means.sum(axis=1)
    products = flat @ flat.T - 2 * n * (means @ means.T) + np.outer(grand, grand)
    centred = targets - targets.mean(axis=0)
    units = inverse_root(products.diagonal())
    products *= np.outer(units, units)
    np.fill_diagonal(products, 1 + 1e-9)  # identical views share their weight
    agreement = flat @ (centred @ centred.T).ravel() * units / n

    matrices, sides = products[choice[:, :, None], choice[:, None, :]], -agreement[choice]
    active: Mask = np.zeros(choice.shape, dtype=bool)
    nonnegative_solve(np.ascontiguousarray(matrices), sides := np.ascontiguousarray(sides), active)
    weights = np.maximum(sides, 0) * active * units[choice]
    weights[~weights.any(axis=1)] = 1
    return weights
