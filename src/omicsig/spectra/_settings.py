"""The choices that `PeakExtractor` offers, and its defaults on each route."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from omicsig._core.text import require_choice
from omicsig.spectra._alignment import MATCHES_NEEDED
from omicsig.spectra._average import AVERAGES
from omicsig.spectra._baseline import BASELINES
from omicsig.spectra._binning import BINNINGS
from omicsig.spectra._intensity import NORMALIZERS, SMOOTHERS, STABILIZERS
from omicsig.spectra._peaks import NOISES
from omicsig.spectra._screening import OUTLIER_RULES
from omicsig.spectra._spectrum import require_between, require_count, require_tolerance

# What "auto" means on MALDIquant's route, and on PROcess's.
_AUTO: dict[str, tuple[Any, Any]] = {
    "cutoff": (0, 1500),
    "outliers": ("far", "boxplot"),
    "stabilize": ("sqrt", None),
    "smooth": ("savgol", None),
    "baseline": ("snip", "loess"),
    "normalize": ("tic", "median_sum"),
    "warp": ("lowess", None),
    "tolerance": (0.002, 0.003),
    "min_frequency": (0.25, 0.1),
}
_CHOICES: dict[str, Sequence[str | None]] = {
    "method": ("maldiquant", "process", "bins"),
    "outliers": OUTLIER_RULES,
    "stabilize": (*STABILIZERS, None),
    "smooth": (*SMOOTHERS, None),
    "baseline": (*BASELINES, None),
    "normalize": (*NORMALIZERS, None),
    "noise": NOISES,
    "warp": (*MATCHES_NEEDED, None),
    "average": AVERAGES,
    "binning": BINNINGS,
}


def read_settings(given: dict[str, Any]) -> dict[str, Any]:
    """The parameters, checked, with a value for each "auto"."""
    route = given["method"] == "process"
    chosen = given | {name: _AUTO[name][route] for name in _AUTO if given[name] == "auto"}
    for name, choices in _CHOICES.items():
        require_choice(name, chosen[name], choices)
    for name in "half_window", "landmark_half_window", "smooth_half_window", "baseline_half_window":
        if chosen[name] is not None:
            require_count(name, chosen[name])
    for name in "min_frequency", "landmark_frequency":
        require_between(name, chosen[name], 0, 1, "a share")
    require_between("cutoff", chosen["cutoff"], 0, np.inf)
    require_between("bin_width", chosen["bin_width"], 1e-6, np.inf)
    require_tolerance(chosen["tolerance"])
    mz_range = chosen["mz_range"]
    ends = np.array((0, np.inf) if mz_range is None else mz_range, dtype=np.float64)
    if not (ends.shape == (2,) and ends[0] < ends[1]):
        msg = f"mz_range must be a low and a high m/z, such as (2000, 20000); got {mz_range!r}."
        raise ValueError(msg)
    return chosen
