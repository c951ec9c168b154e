"""Support vector machines on a given kernel matrix, and recursive elimination with them.

There is one machine for each pair of classes. Its row of `labels` holds each sample's class weight, positive for
the pair's first class, negative for the second, and zero for any other. Its row of `coef` holds the signed dual
coefficients, each between zero and cost x label.
"""

import math
from typing import NamedTuple

from omicsig._core.arrays import Floats, Ints, Values
from omicsig._core.kernel import kernel, matmul, subkernel


class Pair(NamedTuple):
    """Room for one machine's own samples."""

    rows: Ints
    similarity: Floats
    coef: Floats
    low: Floats
    high: Floats
    residual: Floats  # the label's sign less the decision value without its intercept


class Elimination(NamedTuple):
    """Room for `eliminate`."""

    similarity: Floats  # samples x samples
    coef: Floats  # pairs x samples, zero at the start
    intercept: Floats
    strength: Floats  # per gene
    dropped: Values  # some genes x samples, in single precision
    products: Values  # samples x samples, in single precision


@kernel
def train_grid(
    similarities: Floats, labels: Floats, costs: Floats, tolerance: float, coef: Floats, intercept: Floats, pair: Pair
) -> None:
    """Fill `coef[g, c]`, zero at the start, and `intercept[g, c]` for kernel matrix g and its cost `costs[g, c]`.

    Costs rise, so each solution is a feasible start for the next.
    """
    for g in range(len(similarities)):
        for c in range(costs.shape[1]):
            for p in range(len(labels) if c else 0):
                for i in range(labels.shape[1]):
                    coef[g, c, p, i] = coef[g, c - 1, p, i]
            _train(similarities[g], labels, costs[g, c], tolerance, coef[g, c], intercept[g, c], pair)


@kernel
def eliminate(
    genes: Values,
    order: Ints,
    gram: Floats,
    labels: Floats,
    cost: float,
    width: float,
    counts: Ints,
    tolerance: float,
    room: Elimination,
    pair: Pair,
) -> None:
    """Sort `order`, rows of `genes`, from strongest to weakest, refitting when each of `counts` genes are left.

    `gram` holds the samples' products over those genes, and is used up. Gamma is `width` over the genes left.
    """
    n = len(gram)
    for step in range(len(counts) - 1):
        left, staying = counts[step], counts[step + 1]
        for i in range(n):
            for j in range(i + 1):
                value = math.exp((2 * gram[i, j] - gram[i, i] - gram[j, j]) * (width / left))
                room.similarity[i, j] = room.similarity[j, i] = value
        _train(room.similarity, labels, cost, tolerance, room.coef, room.intercept, pair)
        for place in range(left):
            strength, gene = 0.0, order[place]
            for p in range(len(labels)):
                weight = 0.0
                for i in range(n):
                    weight += room.coef[p, i] * genes[gene, i]
                strength += weight * weight
            room.strength[gene] = strength
        _weakest_to_end(order, room.strength, left, staying)
        for start in range(staying, left if staying else 0, len(room.dropped)):
            block = room.dropped[: min(left - start, len(room.dropped))]
            for k in range(len(block)):
                for i in range(n):
                    block[k, i] = genes[order[start + k], i]
            matmul(block.T, block, room.products)
            for i in range(n):
                for j in range(i + 1):
                    gram[i, j] -= room.products[i, j]


@subkernel
def _weakest_to_end(order: Ints, strength: Floats, size: int, staying: int) -> None:
    """A heapsort of `order[:size]` by falling strength, stopped once the places from `staying` on are filled."""
    for node in range(size // 2 - 1, -1, -1):
        _sift(order, strength, node, size)
    for end in range(size - 1, staying - 1, -1):
        order[0], order[end] = order[end], order[0]
        _sift(order, strength, end - end, end)  # a literal 0 would compile a second copy


@subkernel
def _sift(heap: Ints, strength: Floats, node: int, size: int) -> None:
    gene = heap[node]
    while 2 * node + 1 < size:
        left = 2 * node + 1
        child = left + int(strength[heap[min(left + 1, size - 1)]] < strength[heap[left]])
        if strength[heap[child]] >= strength[gene]:
            break
        heap[node], node = heap[child], child
    heap[node] = gene


@subkernel
def _train(
    similarity: Floats, labels: Floats, cost: float, tolerance: float, coef: Floats, intercept: Floats, pair: Pair
) -> None:
    """Solve each machine, starting from `coef`."""
    for p in range(len(labels)):
        size = 0
        for i in range(labels.shape[1]):
            if labels[p, i] != 0:
                pair.rows[size], pair.coef[size] = i, coef[p, i]
                pair.low[size], pair.high[size] = min(cost * labels[p, i], 0.0), max(cost * labels[p, i], 0.0)
                size += 1
        for a in range(size):
            row, decision = similarity[pair.rows[a]], 0.0
            for b in range(size):
                pair.similarity[a, b] = row[pair.rows[b]]
                decision += pair.similarity[a, b] * pair.coef[b]
            pair.residual[a] = (1.0 if pair.high[a] > 0 else -1.0) - decision
        intercept[p] = _optimise(pair, size, tolerance)
        for a in range(size):
            coef[p, pair.rows[a]] = pair.coef[a]


@subkernel
def _optimise(pair: Pair, size: int, tolerance: float) -> float:
    """Sequential minimal optimisation, with the choice of Fan, Chen and Lin (2005). Returns the intercept.

    The kernel's diagonal is one.
    """
    coef, low, high, residual = pair.coef, pair.low, pair.high, pair.residual
    top = bottom = 0.0
    for _ in range(1_000_000):
        rising, top = 0, -math.inf
        for a in range(size):
            value = residual[a] if coef[a] < high[a] else -math.inf
            if value > top:
                rising, top = a, value
        falling, best_gain, bottom, near = 0, 0.0, math.inf, pair.similarity[rising]
        for a in range(size):
            value = residual[a] if coef[a] > low[a] else math.inf
            gap, bottom = max(top - value, 0.0), min(bottom, value)
            gain = gap * gap / max(1 - near[a], 1e-12)
            if gain > best_gain:
                falling, best_gain = a, gain
        if top - bottom < tolerance:
            break
        room_up, room_down = high[rising] - coef[rising], coef[falling] - low[falling]
        move = min(room_up, room_down, (top - residual[falling]) / max(2 - 2 * near[falling], 1e-12))
        coef[rising] = high[rising] if move == room_up else coef[rising] + move
        coef[falling] = low[falling] if move == room_down else coef[falling] - move
        for a in range(size):
            residual[a] -= move * (near[a] - pair.similarity[falling, a])
    return (top + bottom) / 2
