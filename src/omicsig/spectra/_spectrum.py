"""One mass spectrum, and what the steps that take spectra share."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from omicsig._core.arrays import Floats, Values
from omicsig._core.cache import fingerprint
from omicsig._core.kernel import read_only
from omicsig._core.text import counted

_COMPACT = (np.dtype(np.int32), np.dtype(np.float32))  # as instruments write them, at half the memory


class Spectrum:
    """Intensities over a rising m/z axis: a profile as the instrument records it, or a list of peaks.

    The arrays are read-only, and every step returns a new spectrum. Arrays that you pass in are not copied,
    so that thousands of spectra can share one axis or be the rows of one matrix: do not write to them later.

    Parameters
    ----------
    mz, intensity : array-like of shape (n_points,)
        Finite numbers, in order of m/z.
    name : str, default=""
        What plate maps, tables and messages call it.
    source : str, default=""
        The file that it came from.
    centroided : bool, default=False
        Whether the points are peaks, rather than a profile.
    metadata : mapping, optional
        Anything else that is known, such as the calibration that was applied.

    Attributes
    ----------
    snr : ndarray of shape (n_points,) or None
        For detected peaks, their height over the noise.

    Examples
    --------
    >>> Spectrum([1000, 1001, 1002], [4, 9, 5], name="A1")
    <Spectrum 'A1': 3 points, m/z 1000 to 1002>
    """

    snr: Floats | None = None

    def __init__(
        self,
        mz: ArrayLike,
        intensity: ArrayLike,
        name: str = "",
        source: str = "",
        *,
        centroided: bool = False,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self.name, self.source, self.centroided = str(name), str(source), bool(centroided)
        self.metadata = dict(metadata or {})
        self._mz = self._checked(mz, "m/z", np.float64)
        given = getattr(intensity, "dtype", None)
        self._intensity = self._checked(intensity, "intensity", given if given in _COMPACT else np.float64)
        if len(self._mz) != len(self._intensity):
            msg = f"{self.label} has {len(self._mz):,} m/z values but {len(self._intensity):,} intensities."
            raise ValueError(msg)
        if (falls := self._mz[1:] < self._mz[:-1]).any():
            at = int(falls.argmax())
            msg = (
                f"{self.label} is not sorted by m/z: {self._mz[at + 1]:.8g} follows {self._mz[at]:.8g} at point "
                f"{at + 2:,}. Sort its points, or split it if it holds several spectra."
            )
            raise ValueError(msg)

    def _checked(self, values: ArrayLike, what: str, dtype: Any) -> Values:
        try:
            array = np.asarray(values, dtype=dtype, order="C")
        except (TypeError, ValueError) as error:
            msg = f"{self.label} needs numbers as its {what}: {error}"
            raise ValueError(msg) from error
        if array.ndim != 1:
            msg = f"{self.label} needs one row of {what} values, not shape {array.shape}. For many, use from_arrays."
            raise ValueError(msg)
        if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
            at = int(finite.argmin())
            msg = f"{self.label} has {what} {array[at]} at point {at + 1:,}. Correct or remove that point."
            raise ValueError(msg.replace(f"{what} nan", f"{what} NaN"))
        return read_only(array)

    @property
    def mz(self) -> Floats:
        """The mass-to-charge ratio of each point."""
        return self._mz

    @property
    def intensity(self) -> Floats:
        """The intensity of each point, as 64-bit floats."""
        values = self._intensity
        return values if values.dtype == np.float64 else read_only(values.astype(np.float64))

    @property
    def nbytes(self) -> int:
        """The memory that its intensities take."""
        return self._intensity.nbytes

    @property
    def label(self) -> str:
        """How messages name it."""
        named = f"Spectrum {self.name!r}" if self.name else "The spectrum" if self.source else "An unnamed spectrum"
        return f"{named} ({self.source})" if self.source else named

    @cached_property
    def fingerprint(self) -> bytes:
        """A digest of its points."""
        return fingerprint(self._mz, self._intensity) + bytes([self.centroided])

    def _with(self, intensity: Values | None = None, mz: Floats | None = None) -> "Spectrum":
        """A spectrum of the same origin. The arrays come from our own steps, so they are not checked again."""
        new = object.__new__(Spectrum)
        new.name, new.source, new.metadata = self.name, self.source, self.metadata
        new.centroided, new.snr = self.centroided, self.snr
        new._mz = self._mz if mz is None else read_only(mz)
        new._intensity = self._intensity if intensity is None else read_only(intensity)
        return new

    def _take(self, points: slice | Values) -> "Spectrum":
        part = self._with(self._intensity[points], self._mz[points])
        part.snr = None if self.snr is None else self.snr[points]
        return part

    def __len__(self) -> int:
        return len(self._mz)

    def __repr__(self) -> str:
        size = counted(len(self), "peak" if self.centroided else "point")
        extent = f", m/z {self._mz[0]:g} to {self._mz[-1]:g}" if len(self) else ""
        return f"<Spectrum {self.name!r}: {size}{extent}>"


OneOrMany = TypeVar("OneOrMany", Spectrum, list[Spectrum])


def from_arrays(
    mz: ArrayLike, intensities: ArrayLike, names: Iterable[Any] | None = None, *, centroided: bool = False
) -> list[Spectrum]:
    """Make a spectrum of each row of a matrix.

    Parameters
    ----------
    mz : array-like of shape (n_points,)
        The axis that all rows share.
    intensities : array-like of shape (n_spectra, n_points)
    names : list, optional
        By default "row 0", "row 1" and so on.
    centroided : bool, default=False
        Whether the points are peaks.

    Examples
    --------
    >>> from_arrays([1000, 1001], [[4, 9], [5, 7]], ["A1", "A2"])[1]
    <Spectrum 'A2': 2 points, m/z 1000 to 1001>
    """
    axis, rows = np.asarray(mz, dtype=np.float64, order="C"), np.atleast_2d(np.asarray(intensities))
    names = [f"row {row}" for row in range(len(rows))] if names is None else list(names)
    if rows.shape != (len(names), len(axis)):
        msg = (
            f"intensities needs a row for each spectrum and a column for each m/z, {len(names):,} x "
            f"{len(axis):,}, but its shape is {rows.shape}."
        )
        raise ValueError(msg)
    axis = read_only(axis)  # one object, which a pickle then holds once
    return [Spectrum(axis, row, name, centroided=centroided) for name, row in zip(names, rows, strict=True)]


def as_list(spectra: Spectrum | Iterable[Spectrum]) -> list[Spectrum]:
    if isinstance(spectra, Spectrum):
        return [spectra]
    many: list[Any] = list(spectra) if isinstance(spectra, Iterable) and not isinstance(spectra, str) else [spectra]
    for spectrum in many:
        if not isinstance(spectrum, Spectrum):
            msg = (
                f"Expected spectra, but got {type(spectrum).__name__} {spectrum!r:.40}. "
                "Make them with spectra.read, from_arrays or from_table."
            )
            raise TypeError(msg)
    return many


def each(spectra: OneOrMany, step: Callable[[Spectrum], Spectrum]) -> OneOrMany:
    return like(spectra, [step(one) for one in as_list(spectra)])


def rewritten(spectra: OneOrMany, write: Callable[[Spectrum, Floats], object]) -> OneOrMany:
    """The spectra with the intensities that `write(spectrum, out)` gives them.

    They share one block of memory, as the system takes longer to hand out many small ones than most steps take.
    """
    given = as_list(spectra)
    block, results = np.empty(sum(map(len, given))), []
    for spectrum in given:
        out, block = block[: len(spectrum)], block[len(spectrum) :]
        write(spectrum, out)
        results.append(spectrum._with(out))
    return like(spectra, results)


def like(given: OneOrMany, results: list[Spectrum]) -> OneOrMany:
    """One result for one spectrum, else the list."""
    result: Any = results[0] if isinstance(given, Spectrum) else results
    return result


def require_profile(spectrum: Spectrum, step: str, points: int) -> None:
    if spectrum.centroided:
        msg = f"{spectrum.label} is a list of peaks, but {step} needs a profile. Leave this step out."
        raise ValueError(msg)
    if len(spectrum) < points:
        msg = (
            f"{spectrum.label} has {counted(len(spectrum), 'point')}, but {step} needs at least {points:,}. "
            "Use a smaller window, or leave the spectrum out."
        )
        raise ValueError(msg)


def require_count(name: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        msg = f"{name} must be a whole number of at least {least}; got {value!r}."
        raise ValueError(msg)


def require_between(name: str, value: Any, low: float, high: float, meaning: str = "a number") -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        msg = f"{name} must be {meaning} from {low:g} to {high:g}; got {value!r}."
        raise ValueError(msg)


def require_tolerance(tolerance: float) -> None:
    require_between("tolerance", tolerance, 0, 0.1, "a share of the m/z (0.002 is 2,000 ppm)")
