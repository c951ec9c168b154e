"""Forward selection from the heads of ranked lists, and pruning by importance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from omicsig._core.arrays import Floats, Ints
from omicsig.differential._statistics import Findings
from omicsig.forest._solver import Forest
from omicsig.stats import q_values
from omicsig.stats._auc import area

FALLBACK_DEPTH = 5  # features in each list when none is significant


@dataclass(frozen=True, eq=False)
class Candidates:
    """An up and a down list for each contrast, and each feature's smallest q-value."""

    lists: list[Ints]
    q_value: Floats
    significant: bool


def list_candidates(contrasts: Sequence[Findings], fdr: float) -> Candidates:
    """The significant features by rank product; if there is none, the few with the smallest p-values."""
    q = np.array([q_values(found.p_value) for found in contrasts])
    significant, lists = bool((q <= fdr).any()), []
    for found, passed in zip(contrasts, q <= fdr, strict=True):
        for sign in (1, -1):
            members = np.flatnonzero((sign * found.statistic > 0) & (passed | (not significant)))
            strength = np.abs(found.effect if significant and found.effect is not None else found.statistic)[members]
            lists.append(members[np.argsort(-strength)][: None if significant else FALLBACK_DEPTH])
    return Candidates(lists, np.fmin.reduce(q), significant)


def _growing_panels(candidates: Candidates, max_size: int | None) -> Iterator[Ints]:
    """The union of the first 1, 2, ... features of every list. If it is too large, the surest newcomers get in."""
    panel: list[int] = []
    for heads in zip_longest(*candidates.lists):
        new = sorted({*heads} - {None, *panel}, key=lambda feature: (candidates.q_value[feature], feature))
        if new and len(panel) != max_size:
            panel = (panel + new)[:max_size]
            yield np.array(panel)


def _out_of_bag_auc(forest: Forest, codes: Ints) -> float:
    """The mean AUC of each class against the rest, among the samples that have out-of-bag votes."""
    scored = forest.votes.any(axis=1)
    shares, codes = forest.shares[scored], codes[scored]
    present = np.unique(codes)
    if len(present) < 2:
        return 0.5
    return float(np.mean([area(codes == code, shares[:, code]) for code in present[len(present) == 2 :]]))


def choose_panel(
    candidates: Candidates, grow: Callable[[Ints], Forest], codes: Ints, max_size: int | None
) -> tuple[Ints, Forest, dict[int, float]]:
    """The features, their forest, and the out-of-bag AUC at each panel size that was tried."""
    tried: dict[int, float] = {}
    panels = _growing_panels(candidates, max_size)
    panel = next(panels, np.zeros(1, dtype=np.int64))  # no feature differs at all, so any will do
    forest = grow(panel)
    best = tried[len(panel)] = _out_of_bag_auc(forest, codes)
    for larger in panels:
        if best == 1:
            break
        rival = grow(larger)
        auc = tried[len(larger)] = _out_of_bag_auc(rival, codes)
        if auc <= best:
            break
        panel, forest, best = larger, rival, auc
    importance = forest.importance.mean(axis=0)
    kept = importance > 0
    kept[importance.argmax()] = True
    return (panel, forest, tried) if kept.all() else (panel[kept], grow(panel[kept]), tried)
