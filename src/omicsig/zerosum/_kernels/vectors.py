"""The two inner loops that take most of the time. Both run over the length of their first argument."""

from omicsig._core.arrays import Floats
from omicsig._core.kernel import subkernel


@subkernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@subkernel
def add_scaled(target: Floats, scale: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += scale * source[i]
