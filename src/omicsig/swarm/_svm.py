"""RBF support vector machines for two or more classes, worked from the samples' products."""

from math import ceil

import numpy as np

from omicsig._core.arrays import Floats, Ints, Values
from omicsig.swarm._kernels import Elimination, Pair, eliminate, train_grid

SEARCH_TOLERANCE = 1e-2  # of decision values, which have a margin of one


def pair_signs(codes: Ints, n_classes: int) -> Floats:
    """Pairs x samples: 1 for the pair's first class, -1 for its second, else 0. Pairs run (0, 1), (0, 2), ..."""
    first, second = np.triu_indices(n_classes, 1)
    return (codes == first[:, None]).astype(float) - (codes == second[:, None])


def balanced_labels(codes: Ints, n_classes: int) -> Floats:
    """`pair_signs`, weighted so that every class counts the same."""
    return pair_signs(codes, n_classes) * len(codes) / (n_classes * np.bincount(codes)[codes])


def products(genes: Values) -> Floats:
    """The samples' products over the rows of `genes`."""
    return (genes.T @ genes).astype(np.float64, copy=False)


def fit_grid(
    gram: Floats, labels: Floats, gammas: Floats, costs: Floats, tolerance: float
) -> tuple[Floats, Floats, Floats]:
    """Fit each gamma with each cost in its row of `costs`, on the samples that `labels` covers, which come first.

    Returns coefficients (gammas x costs x pairs x samples), intercepts, and the other samples' decision values.
    """
    n, squares = labels.shape[1], gram.diagonal()
    nearness = 2 * gram[:, :n] - squares[:n] - squares[:, None]
    own, others = (np.exp(gammas[:, None, None] * part) for part in (nearness[:n], nearness[n:]))
    coef, intercept = np.zeros((*costs.shape, *labels.shape)), np.empty((*costs.shape, len(labels)))
    train_grid(own, labels, costs, tolerance, coef, intercept, _room_for_pair(n))
    return coef, intercept, coef @ others.mT[:, None] + intercept[..., None]


def rank_genes(
    genes: Values, rows: Ints, gram: Floats, labels: Floats, cost: float, width: float, step: float, floor: int
) -> Ints:
    """The `rows` of `genes` from strongest to weakest, by recursive elimination (Guyon et al. 2002).

    Each refit drops `step` genes, or that share of those left if it is below one. The last `floor` are ranked by
    one fit. A gene's strength is its squared weight in the linear reading of the machines.
    """
    n, ranking = labels.shape[1], np.empty_like(rows)
    room = Elimination(
        similarity=np.empty((n, n)),
        coef=np.zeros_like(labels),
        intercept=np.empty(len(labels)),
        pull=np.empty(n, dtype=np.float32),
        weight=np.empty(len(rows), dtype=np.float32),
        strength=np.empty(len(rows), dtype=np.float32),
        heap=np.empty_like(rows),
        dropped=np.empty((256, n), dtype=np.float32),
        products=np.empty((n, n), dtype=np.float32),
    )
    copies = genes[rows, :n], rows.copy(), gram[:n, :n].copy()
    counts = _genes_left(len(rows), step, floor)
    eliminate(*copies, labels, cost, width, counts, SEARCH_TOLERANCE, ranking, room, _room_for_pair(n))
    return ranking


def _genes_left(start: int, step: float, floor: int) -> Ints:
    counts = [start]
    while counts[-1] > floor:
        counts.append(max(counts[-1] - ceil(step if step >= 1 else step * counts[-1]), floor))
    return np.array([*counts, 0])


def _room_for_pair(n: int) -> Pair:
    return Pair(np.empty(n, dtype=np.int64), np.empty((n, n)), *np.empty((4, n)))
