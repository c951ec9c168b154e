"""What one set of training rows decides about each view: its ranking, its scaling and its kernels."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig.differential._ranks import feature_blocks, feature_ranks
from omicsig.fusion._kernels import TILE, add_up_ranks, cumulate_products, gather, moments
from omicsig.fusion._table import Table

BLOCK = 2048  # features handed to BLAS at a time
FEW_ROWS = 256  # up to which our own loop for products is faster than BLAS


@dataclass(frozen=True)
class Settings:
    """All that is not tuned."""

    n_classes: int
    standardize: bool
    cosine: Mask  # for each view
    integration: str
    view_weights: Floats | None  # None: learnt by alignment
    class_weights: Floats | None  # None: balanced


class Ranking:
    """Orders a view's features by their Kruskal-Wallis statistic among any training rows, with ties corrected.

    All samples are ranked once. Taking a sample away lowers by one the rank of each sample above it, so a fold's
    ranks follow exactly, and nothing of the held-out samples is left in them.
    """

    def __init__(self, table: Table, view: int) -> None:
        self._present, values = table.present[:, view], table.values[:, table.spans[view]]
        rows = slice(None) if self._present.all() else self._present
        self._ranks = np.zeros(values.shape, dtype=np.int16)  # doubled and centred: whole numbers, also with ties
        for block in feature_blocks(values):
            self._ranks[rows, block] = (2 * feature_ranks(values[rows, block]) - (self._present.sum() + 1)).T

    def best_first(self, rows: Ints, codes: Ints) -> Ints:
        """The order of the features among `rows`, which all have the view. Constant features come last."""
        sizes, gone = np.bincount(codes[rows]), self._present.copy()
        gone[rows] = False
        sums = np.zeros((len(sizes) + 1, self._ranks.shape[1]))
        add_up_ranks(self._ranks, rows, codes, np.flatnonzero(gone), sums, np.empty(TILE, dtype=np.int16))
        between, total = np.square(sums[:-1], out=sums[:-1]), sums[-1]
        between /= np.maximum(sizes, 1)[:, None]
        return _descending((between.sum(axis=0) + 1e-30 * total) / np.maximum(total, 1))


Rankings = list[Ranking | None]


def _descending(scores: Floats) -> Ints:
    """A stable argsort, largest first, at the cost of a plain sort: each score's last bits carry its position."""
    low = (1 << len(scores).bit_length()) - 1
    keys = ~(scores.view(np.int64) | low) | np.arange(len(scores))
    keys.sort()
    return keys & low


def rank_views(table: Table, counts: list[Ints]) -> Rankings:
    """A ranking for each view of which not all features are always kept."""
    return [
        Ranking(table, view) if counts[view][0] < width and table.present[:, view].any() else None
        for view, width in enumerate(table.widths)
    ]


@dataclass(frozen=True)
class Features:
    """Columns of the table, best first, with their scaling. A scale of 0 marks a constant."""

    columns: Ints
    mean: Floats
    scale: Floats

    def blocks(self, table: Table, rows: Ints, present: Mask, start: int, stop: int) -> Iterator[Floats]:
        """The standardised features from `start` to `stop`, some at a time."""
        for first in range(start, stop, BLOCK):
            part = slice(first, min(first + BLOCK, stop))
            block = np.empty((len(rows), part.stop - first))
            gather(table.values, rows, present, self.columns[part], self.mean[part], self.scale[part], block)
            yield block

    def products(self, table: Table, rows: Ints, present: Mask, counts: Ints, out: Floats) -> None:
        """Fill the zeros of `out[c]` with the products between `rows` over the best `counts[c]` features."""
        if len(rows) <= FEW_ROWS:
            work = _aligned_zeros(-len(rows) // 3 * -3, TILE + 8)
            cumulate_products(table.values, rows, present, self.columns, self.mean, self.scale, counts, work, out)
            return
        for place, (start, stop) in enumerate(pairwise([0, *counts])):
            if place:
                out[place] = out[place - 1]
            for block in self.blocks(table, rows, present, start, stop):
                out[place] += block @ block.T


def _aligned_zeros(n_rows: int, width: int) -> Floats:
    """Zeros that start on a cache line."""
    memory = np.zeros(n_rows * width + 8)
    return memory[-memory.ctypes.data // 8 % 8 :][: n_rows * width].reshape(n_rows, width)


@dataclass(frozen=True)
class Fold:
    """The kernels among `rows`, training rows first, of each view at each of its feature counts.

    `kernels[first[v] + c]` is view v at its count c: the products of its standardised features, each sample's
    multiplied by its `factors`. A view that does not vary among the training rows is present for nobody.
    """

    rows: Ints
    codes: Ints  # of the training rows
    present: Mask  # rows x views
    features: list[Features | None]
    first: Ints
    kernels: Floats
    factors: Floats


def learn_fold(
    table: Table,
    rankings: Rankings,
    counts: list[Ints],
    codes: Ints,
    split: tuple[Ints, Ints],
    settings: Settings,
) -> Fold:
    """`counts` holds each view's feature counts, ascending."""
    train, rows = split[0], np.concatenate(split)
    first = np.cumsum([0, *map(len, counts)])
    kernels, factors = np.zeros((first[-1], len(rows), len(rows))), np.ones((first[-1], len(rows)))
    present, chosen = table.present[rows], []
    for view, ranking in enumerate(rankings):
        has = present[:, view].copy()
        trained = train[has[: len(train)]]
        features = _choose(table, view, ranking, counts[view], trained, codes, settings.standardize)
        chosen.append(features)
        if features is None:
            present[:, view] = False
            continue
        own = kernels[first[view] : first[view + 1]]
        features.products(table, rows, has, counts[view], own)
        if settings.integration != "early":
            squares: Values = np.diagonal(own, axis1=1, axis2=2)
            if not settings.cosine[view]:
                squares = squares[:, : len(train)].sum(axis=1, keepdims=True) / len(trained)
            scales = factors[first[view] : first[view + 1]]
            scales[:] = inverse_root(squares)
            own *= scales[:, :, None]
            own *= scales[:, None, :]
    return Fold(rows, codes[train], present, chosen, first[:-1], kernels, factors)


def inverse_root(squares: Floats) -> Floats:
    return 1 / np.sqrt(np.where(squares > 0, squares, 1))


def _choose(
    table: Table, view: int, ranking: Ranking | None, counts: Ints, rows: Ints, codes: Ints, standardize: bool
) -> Features | None:
    if len(rows) < 2:
        return None
    span = table.spans[view]
    mean, scale = np.zeros((2, span.stop - span.start))
    moments(table.values, rows, span.start, mean, scale)
    if not scale.any():
        return None
    if not standardize:
        mean, scale = np.zeros_like(mean), np.ones_like(scale)
    if ranking is None or counts[0] == len(mean):
        return Features(np.arange(span.start, span.stop), mean, scale)
    order = ranking.best_first(rows, codes)[: counts[-1]]
    for start, stop in pairwise([0, *counts.tolist()]):
        order[start:stop].sort()  # between two counts any order will do, and that of memory is the fastest
    return Features(order + span.start, mean[order], scale[order])
