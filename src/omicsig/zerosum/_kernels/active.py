"""The slots that are free to be non-zero."""

from typing import NamedTuple

from omicsig._core.arrays import Floats, Ints
from omicsig._core.kernel import subkernel

COEF, SIGN, GRADIENT, EXCESS, STEP = range(5)


class ActiveSet(NamedTuple):
    """Active slots, in order of entry. The arrays have spare room at the end."""

    size: Ints  # one number
    feature: Ints
    klass: Ints
    # Rows: the coefficient; its sign, 0 if unpenalised; x'residual; what the penalty and the constraint
    # leave of that, which is 0 at the optimum; the Newton step.
    values: Floats


@subkernel
def copy_active(source: ActiveSet, target: ActiveSet) -> None:
    size = target.size[0] = source.size[0]
    for a in range(size):
        target.feature[a] = source.feature[a]
        target.klass[a] = source.klass[a]
        target.values[COEF, a] = source.values[COEF, a]
        target.values[SIGN, a] = source.values[SIGN, a]


@subkernel
def remove_slot(active: ActiveSet, place: int) -> None:
    active.size[0] -= 1
    for a in range(place, active.size[0]):
        active.feature[a] = active.feature[a + 1]
        active.klass[a] = active.klass[a + 1]
    for row in range(len(active.values)):
        tail = active.values[row, place:]
        for a in range(active.size[0] - place):
            tail[a] = tail[a + 1]
