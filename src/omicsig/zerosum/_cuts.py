"""Where to cut a score into three zones, numbered 0, 1 and 2 from the lowest."""

import numpy as np

from omicsig._core.arrays import Floats, Ints


def fewest_errors(score: Floats, zone: Ints) -> tuple[float, float]:
    """The cuts that put most samples in their zone.

    Among equals: the fewest low-against-high errors, then the fewest samples in the middle, then the lowest cuts.
    """
    values, place = np.unique(score, return_inverse=True)
    low, middle, high = (np.append(0, np.bincount(place[zone == k], minlength=len(values)).cumsum()) for k in range(3))
    # Each criterion is a sum of one term for each cut, and counts in a base that the next cannot reach.
    base, below = len(score) + 1, low + middle + high
    lower_gain = ((low - middle) * base - high) * base + below
    upper_gain = ((middle - high) * base + low) * base - below
    upper = int(np.argmax(np.maximum.accumulate(lower_gain) + upper_gain))
    lower = int(np.argmax(lower_gain[: upper + 1]))
    margin = np.ptp(values) / len(values) or 1.0
    cuts = np.concatenate([values[:1] - margin, (values[:-1] + values[1:]) / 2, values[-1:] + margin])
    return float(cuts[lower]), float(cuts[upper])


def cuts_for_error(score: Floats, zone: Ints, target_error: float) -> tuple[float, float]:
    """The cuts beyond which a new sample of either outer class falls with a chance of at most `target_error`.

    A new sample lies beyond the kth most extreme of n with the chance k / (n + 1), so a class with fewer than
    1 / target_error samples can only come close.
    """
    if not 0 < target_error < 0.5:
        msg = f"target_error is a share between 0 and 0.5, got {target_error!r}. For 5%, pass 0.05."
        raise ValueError(msg)

    def extreme(values: Floats) -> float:
        return float(np.sort(values)[max(int(target_error * (len(values) + 1) + 1e-9), 1) - 1])

    lower, upper = extreme(score[zone == 2]), -extreme(-score[zone == 0])
    return (lower, upper) if lower <= upper else ((lower + upper) / 2,) * 2
