"""Which samples are compared with each other."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from omicsig._core.arrays import Floats, Ints, Mask
from omicsig._core.cache import fingerprint
from omicsig._core.dates import days_between, parse_times
from omicsig._core.text import listed
from omicsig.differential._design import Design, standardised

Width = float | Literal["auto"] | None

YEAR = 365
ANCHORS = 200  # in a larger batch, each sample is compared with this many only
MAX_PAIRS = 16_000_000  # these two also keep the whole-number scores from overflowing
MAX_FEATURES = 4_000_000


@dataclass(frozen=True, eq=False)
class Window:
    """Samples are compared only if their `times` are at most `width` apart."""

    times: Floats
    width: float

    def adjust(self, design: Design) -> Design:
        """Add time as a covariate, for the drift that is left within a window."""
        return replace(design, covariates=np.hstack([design.covariates, standardised(self.times)]))

    def require_pair(self, design: Design) -> None:
        """Raise unless every class has a sample within the window of one of another class, in its batch."""
        order = np.lexsort((self.times, design.batch))
        codes = design.codes[order]
        gaps = np.where(np.diff(design.batch[order]), np.inf, np.diff(self.times[order]))
        for code, label in enumerate(design.classes):
            nearest = gaps[np.diff(codes == code)].min()
            if self.width < nearest < np.inf:
                msg = (
                    f"No pair lies inside the window of {self.width:g}: the nearest samples of class {listed([label])} "
                    f"and of another are {nearest:g} apart, so class and time cannot be told apart. Widen the "
                    "window, or pass window=None to compare them regardless."
                )
                raise ValueError(msg)


def read_times(times: ArrayLike, n_samples: int) -> Floats:
    """Each sample's time as a number; dates, also as text, become days."""
    column = parse_times(pd.Series(times, name="times"))
    if column.dtype.kind == "M":
        column = days_between(pd.Series(pd.Timestamp(0), column.index), column)
    if len(column) != n_samples:
        msg = f"times needs a value for each of the {n_samples} samples; it has {len(column)}."
        raise ValueError(msg)
    if (unknown := ~np.isfinite(column)).any():
        msg = (
            f"Samples {listed(column.index[unknown])} have no time, so they cannot be compared by time. "
            "Fill in their dates, leave them out, or pass window=None."
        )
        raise ValueError(msg)
    return column.to_numpy(dtype=float)


def read_window(width: Width, times: ArrayLike | None, design: Design) -> Window | None:
    """The window to use. "auto" is a year if there are times, unless the design has its own pairs."""
    if width is None or (width == "auto" and (times is None or design.layout in ("paired", "one class"))):
        return None
    if width != "auto" and not (isinstance(width, Real) and width >= 0):
        msg = f'window must be a span of time (days, if times are dates), "auto" or None; got {width!r}.'
        raise ValueError(msg)
    if times is None or not design.classes:
        msg = "A window needs classes and times: give the Dataset target=, sampled_at= and started_at=."
        raise ValueError(msg)
    window = Window(read_times(times, len(design.codes)), YEAR if isinstance(width, str) else width)
    window.require_pair(design)
    return window


@dataclass(frozen=True, eq=False)
class Pairs:
    """Rows `first` less rows `second` of a table of `n_samples`."""

    first: Ints
    second: Ints
    n_samples: int

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, which: slice | Mask) -> "Pairs":
        return Pairs(self.first[which], self.second[which], self.n_samples)

    def turned(self, which: Mask) -> "Pairs":
        return Pairs(np.where(which, self.second, self.first), np.where(which, self.first, self.second), self.n_samples)

    @cached_property
    def partners(self) -> sparse.csr_array:
        """Samples x samples: 1 for each pair, both ways."""
        ends = np.append(self.first, self.second), np.append(self.second, self.first)
        return sparse.csr_array((np.ones(2 * len(self)), ends), shape=(self.n_samples, self.n_samples))

    @cached_property
    def sizes(self) -> Ints:
        """The number of each sample's partners, with itself."""
        return 1 + np.bincount(np.append(self.first, self.second), minlength=self.n_samples)

    def centre(self, values: Floats) -> Floats:
        """Each row less its mean over the sample and its partners: what pairing does to a feature."""
        return values - (self.partners @ values + values) / self.sizes[:, None]

    def absorbed(self, design: Design) -> float:
        """The subjects' degrees of freedom that `centre` takes, beyond one for each batch."""
        own = self[design.subject[self.first] == design.subject[self.second]].sizes
        return max(0, (own / self.sizes / np.bincount(design.subject)[design.subject]).sum() - design.batch.max() - 1)


def sample_ids(X: Floats) -> Ints:
    """A number for each row that depends on its values alone."""
    return np.frombuffer(b"".join(fingerprint(row)[:8] for row in X), dtype=np.int64)


def pair_up(left: Mask, right: Mask, batch: Ints, window: Window | None) -> Pairs:
    """Each pair of a `left` and a `right` sample that share a batch and a window, once."""
    count = np.bincount(batch, left) @ np.bincount(batch, right)
    if count > MAX_PAIRS:
        msg = f"A rank product takes up to {MAX_PAIRS:,} pairs of samples, not {count:,.0f}. Use moderated_t."
        raise ValueError(msg)
    found = []
    for code in range(batch.max() + 1):
        first, second = np.flatnonzero(left & (batch == code))[:, None], np.flatnonzero(right & (batch == code))
        allowed = (first < second) | ~(right[first] & left[second])
        if window is not None:
            allowed &= np.abs(window.times[first] - window.times[second]) <= window.width
        rows, columns = np.nonzero(allowed)
        found.append([first[rows, 0], second[columns]])
    first, second = np.hstack(found)
    return Pairs(first, second, len(batch))


def label_free_pairs(ids: Ints, batch: Ints, window: Window | None) -> Pairs:
    """Pair every sample with its batch's anchors. Chosen by id, those follow no label, row order or fold."""
    order = np.lexsort((ids, batch))
    is_anchor = np.empty(len(ids), dtype=bool)
    is_anchor[order] = np.arange(len(ids)) - np.searchsorted(batch[order], batch[order]) < ANCHORS
    return pair_up(is_anchor, np.ones_like(is_anchor), batch, window)
