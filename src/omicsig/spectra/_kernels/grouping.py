"""Grouping the sorted, pooled peaks of many spectra by cutting at the widest gaps.

The gaps are put in a tree with the widest on top, and each part is judged from running totals. So the work is
linear in the number of peaks, however unevenly the cuts fall.
"""

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import kernel, subkernel

TREE_ROWS = 4  # rows of working space, each as long as the pool


@subkernel
def _gap_tree(mz: Floats, left: Ints, right: Ints, stack: Ints) -> int:
    """Link gap i, after peak i, to the widest gap under it on each side; the first wins ties. Returns the root."""
    depth = 0
    for i in range(len(mz) - 1):
        left[i] = right[i] = -1
        while depth and mz[stack[depth - 1] + 1] - mz[stack[depth - 1]] < mz[i + 1] - mz[i]:
            depth -= 1
            left[i] = stack[depth]
        if depth:
            right[stack[depth - 1]] = i
        stack[depth] = i
        depth += 1
    return stack[0]


@kernel
def cut(mz: Floats, clash: Ints, anchor: Ints, sums: Floats, tolerance: float, tree: Ints, part: Ints) -> None:
    """Number the parts in which no peaks clash and all lie within tolerance of the centre.

    A part that ends with peak i must start after clash[i]. Its centre is its mean, by `sums` (the total m/z
    before each peak), or if that is empty the peak anchor[i]; a part without its anchor is not cut further.
    """
    n = len(mz)
    left, right, stops, gaps = tree[0], tree[1], tree[2], tree[3]
    start, stop, gap = 0, n, _gap_tree(mz, left, right, stops)
    depth = count = 0
    while start < n:
        last = stop - 1
        valid = clash[last] < start and stop - start < n
        if valid and (len(sums) or anchor[last] >= start):
            centre = (sums[stop] - sums[start]) / (stop - start) if len(sums) else mz[anchor[last]]
            valid = max(centre - mz[start], mz[last] - centre) <= tolerance * centre
        if valid or start == last:
            for i in range(start, stop):
                part[i] = count
            count, depth, start = count + 1, max(depth - 1, 0), stop
            stop, gap = stops[depth], gaps[depth]
        else:
            stops[depth], gaps[depth] = stop, right[gap]
            depth, stop, gap = depth + 1, gap + 1, left[gap]


@kernel
def find_repeats(owner: Ints, latest: Ints, clash: Ints) -> None:
    """clash[i] is the last peak whose spectrum comes again by peak i. `latest` is -1 for each spectrum."""
    repeated = -1
    for i in range(len(owner)):
        clash[i] = repeated = max(repeated, latest[owner[i]])
        latest[owner[i]] = i


@kernel
def keep_tallest(part: Ints, owner: Ints, height: Floats, best: Ints) -> None:
    """Set `part` to -1 for all but a spectrum's tallest peak in it. `best` is -1 for each spectrum."""
    for i in range(len(part)):
        rival = best[owner[i]]
        if rival >= 0 and part[rival] == part[i]:
            if height[i] <= height[rival]:
                part[i] = -1
                continue
            part[rival] = -1
        best[owner[i]] = i


@kernel
def match(mz: Floats, landmarks: Floats, tolerance: float, pool: Floats, work: Ints, found: Ints) -> None:
    """Pool the peaks with the landmarks, and give each peak the landmark of its part, or -1.

    `pool` has a place for each of both, and `work` has TREE_ROWS + 3 rows of that length.
    """
    clash, anchor, part = work[TREE_ROWS], work[TREE_ROWS + 1], work[TREE_ROWS + 2]
    i, k, latest, previous = 0, 0, -1, -1
    for j in range(len(pool)):
        if k < len(landmarks) and (i == len(mz) or landmarks[k] <= mz[i]):
            pool[j], previous, latest = landmarks[k], latest, j
            k += 1
        else:
            pool[j] = mz[i]
            i += 1
        clash[j], anchor[j] = previous, latest
    cut(pool, clash, anchor, pool[:0], tolerance, work, part)
    landmark_of = work[0]
    for j in range(len(pool)):
        landmark_of[j] = -1
    k = 0
    for j in range(len(pool)):
        if anchor[j] == j:
            landmark_of[part[j]] = k
            k += 1
    i = 0
    for j in range(len(pool)):
        if anchor[j] != j:
            found[i] = landmark_of[part[j]]
            i += 1
