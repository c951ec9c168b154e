"""The box-plot rule."""

import numpy as np

from omicsig._core.arrays import Floats
from omicsig.spectra._kernels import filters
from omicsig.spectra._spectrum import Spectrum

OUTLIER_RULES = ("far", "boxplot", None)
LEAST_LOG_SPREAD = 0.25  # keeps the far fences a factor of two from the box, however alike the spectra are


def sum_and_variance(spectrum: Spectrum) -> tuple[float, float]:
    return filters.moments(spectrum.intensity) if len(spectrum) > 1 else (float(spectrum.intensity.sum()), 0.0)


def fences(values: Floats, rule: str | None) -> Floats:
    """The lowest and highest value that is no outlier. The box runs between Tukey's hinges."""
    ordered = np.sort(values)
    half = (len(ordered) + 1) // 2
    if rule is None or len(ordered) < 5:  # of fewer, the box holds the outlier too
        return np.array([-np.inf, np.inf])
    box = np.array([np.median(ordered[:half]), np.median(ordered[-half:])])
    if rule == "far" and box[0] > 0:
        return box * np.exp(np.array([-3, 3]) * max(np.log(box[1] / box[0]), LEAST_LOG_SPREAD))
    return box + np.array([-1, 1]) * (3 if rule == "far" else 1.5) * (box[1] - box[0])
