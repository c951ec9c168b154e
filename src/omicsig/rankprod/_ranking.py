"""Ranking the features within pairs of samples, and what is summed from those ranks."""

import threading
from collections.abc import Iterator
from typing import Literal

import numpy as np

from omicsig._core.arrays import Floats, Ints
from omicsig._core.cache import CAPACITY, active_cache, reuse
from omicsig._core.kernel import read_only
from omicsig.differential._sorting import Ranks, doubled_ranks
from omicsig.rankprod import _kernels
from omicsig.rankprod._kernels import Shorts
from omicsig.rankprod._pairing import MAX_FEATURES, Pairs

Statistic = Literal["product", "sum"]

# Scores are whole numbers of this unit: sums are then exact in any order, so reuse changes no digit.
_UNIT = 2.0**-11
_NOISE_BITS = 14  # so that 8.3 - 8.1 ties with 5.2 - 5.0


def _ranked(X: Floats, pairs: Pairs) -> Iterator[tuple[slice, Ranks, Ints]]:
    """For a few pairs at a time: their place, the features' doubled ranks, and what reverses those."""
    n_features = X.shape[1]
    if n_features > MAX_FEATURES:
        msg = f"A rank product takes up to {MAX_FEATURES:,} features, not {n_features:,}. Use moderated_t."
        raise ValueError(msg)
    X = read_only(X)
    size = max(1, 2**16 // n_features)
    differences = np.empty((size, n_features))
    for start in range(0, len(pairs), size):
        part = slice(start, start + size)
        _kernels.subtract(X, pairs.first[part], pairs.second[part], differences)
        yield part, *doubled_ranks(differences[: len(pairs) - start], _NOISE_BITS)


def _scale(n_features: int, statistic: Statistic) -> Floats:
    """For each doubled rank, the term that is averaged: the rank, or its log."""
    ranks = np.maximum(np.arange(2 * n_features + 3) / 2, 1)
    return np.log(ranks) if statistic == "product" else ranks


def mean_ranks(X: Floats, pairs: Pairs, statistic: Statistic) -> tuple[Floats, Floats, Floats]:
    """Each feature's mean rank from the top and from the bottom, and the number of pairs in which it has one."""
    sums, scale = np.zeros((3, X.shape[1])), _scale(X.shape[1], statistic)
    for _, ranks, mirror in _ranked(X, pairs):
        _kernels.add_ranks(ranks, mirror, scale, sums)
    with np.errstate(invalid="ignore"):
        up, down = np.exp(sums[:2] / sums[2]) if statistic == "product" else sums[:2] / sums[2]
    return up, down, sums[2]


def row_scores(ratios: Floats, statistic: Statistic) -> Floats:
    """Within each row, log(rank from the bottom / rank from the top), or for the rank sum their difference."""
    (ranks, mirror), scale = doubled_ranks(np.array(ratios, order="C"), _NOISE_BITS), _scale(ratios.shape[1], statistic)
    return np.where(ranks > 0, scale[ranks] - scale[mirror[:, None] - ranks], np.nan)


class _Store:
    """The scores of pairs, by the ids of their two samples, in one array that a kernel can run through."""

    def __init__(self, n_pairs: int, n_features: int) -> None:
        self.scores = np.empty((min(n_pairs, CAPACITY // 2 // (2 * n_features + 200)), n_features), dtype=np.int16)
        self.nbytes = self.scores.nbytes + 200 * len(self.scores)
        self.rows: dict[tuple[int, int], int] = {}
        self._lock = threading.Lock()

    def keep(self, keys: list[tuple[int, int]], scores: Shorts) -> None:
        with self._lock:
            for key, row in zip(keys, scores, strict=True):
                if len(self.rows) < len(self.scores) and key not in self.rows:
                    self.scores[len(self.rows)] = row
                    self.rows[key] = len(self.rows)


def _keys(ids: Ints, pairs: Pairs) -> list[tuple[int, int]]:
    return list(zip(ids[pairs.first].tolist(), ids[pairs.second].tolist(), strict=True))


def sample_scores(X: Floats, ids: Ints, pairs: Pairs, statistic: Statistic) -> Floats:
    """For each sample and feature, the mean over its pairs of log(rank from the bottom / rank from the top).

    For the rank sum it is the difference of those two ranks. A pair's part depends on its two samples alone, so
    it is reused across the folds and permutations of one engine call.
    """
    n_features = X.shape[1]
    sums = np.zeros(X.shape, dtype=np.int32)
    new, store = pairs.turned(ids[pairs.first] > ids[pairs.second]), None
    if active_cache.get() is not None:
        store = reuse(("rank scores", statistic, n_features), lambda: _Store(4 * len(pairs), n_features))
        rows = np.array([store.rows.get(key, -1) for key in _keys(ids, new)], dtype=np.int64)
        known, new = new[rows >= 0], new[rows < 0]
        _kernels.add_scores(store.scores, rows[rows >= 0], known.first, known.second, sums)
    scale = _scale(n_features, statistic) * (1 if statistic == "product" else 8 / n_features)
    whole = np.rint(scale / _UNIT).astype(np.int32)
    for part, ranks, mirror in _ranked(X, new):
        scores = np.empty(ranks.shape, dtype=np.int16)
        _kernels.score_ranks(ranks, mirror, whole, scores)
        _kernels.add_scores(scores, np.arange(len(scores)), new.first[part], new.second[part], sums)
        if store is not None:
            store.keep(_keys(ids, new[part]), scores)
    missing = np.isnan(X)
    if not missing.any():
        return sums * (_UNIT / pairs.sizes[:, None])
    return np.where(missing, np.nan, sums * _UNIT / (1 + pairs.partners @ ~missing))
