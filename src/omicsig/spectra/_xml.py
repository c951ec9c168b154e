"""mzML, mzXML and Ciphergen XML."""

import functools
import gzip
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from omicsig._core.extras import import_extra
from omicsig.spectra._spectrum import Spectrum

_VOCABULARY = "http://purl.obolibrary.org/obo/ms/psi-ms.obo"  # the name of the copy that psims ships


@functools.cache
def _reader(kind: str) -> Any:
    """The pyteomics reader. Left to itself, it would download its vocabulary for every mzML file."""
    with warnings.catch_warnings(action="ignore"):  # psims warns on import about formats that it cannot write
        module = import_extra(f"pyteomics.{kind}", extra="mzml")
        if kind == "mzxml":
            return module.MzXML
        store = import_extra("psims.controlled_vocabulary", extra="mzml").OBOCache(enabled=False, use_remote=False)
        return functools.partial(module.MzML, cv=store.load(_VOCABULARY))


@contextmanager
def _opened(path: Path, *faults: type[Exception]) -> Iterator[Any]:
    faults += (SyntaxError, EOFError, ValueError, zlib.error, gzip.BadGzipFile)
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        try:
            yield file
        except faults as error:
            msg = f"{path} is cut short or damaged ({error}). Copy or export it again."
            raise ValueError(msg) from error


def read_scans(path: Path, kind: str) -> list[Spectrum]:
    """The spectra of an mzML or mzXML file, named by their spot or else their id if there are several."""
    reader = _reader(kind)
    with _opened(path, KeyError, import_extra("pyteomics.auxiliary", extra="mzml").PyteomicsError) as file:
        scans = list(reader(file, use_index=False, read_schema=False, huge_tree=True))
        file.seek(0)
        all_centroided = kind == "mzxml" and re.search(rb'<dataProcessing[^>]*centroided="(1|true)"', file.read(10**5))
    if not scans:
        msg = f"{path} holds no spectrum."
        raise ValueError(msg)
    spots = [str(scan.get("spotID", "")) for scan in scans]
    names = spots if all(spots) and len(set(spots)) == len(spots) else [str(scan.get("id")) for scan in scans]
    spectra = []
    for scan, name, spot in zip(scans, names, spots, strict=True):
        if int(scan.get("ms level", scan.get("msLevel", 1))) > 1:
            msg = f"Scan {name!r} of {path} is an MS/MS spectrum, of fragments rather than intact molecules."
            raise ValueError(msg)
        centroided = "centroid spectrum" in scan or scan.get("centroided", all_centroided)
        mz, intensity = scan.get("m/z array", ()), scan.get("intensity array", ())
        name = name if len(scans) > 1 else ""
        spectra.append(Spectrum(mz, intensity, name, str(path), centroided=centroided, metadata={"spot": spot}))
    return spectra


def read_ciphergen(path: Path) -> list[Spectrum]:
    """The spectrum of a Ciphergen (SELDI) export; none if it is some other XML."""
    with _opened(path) as file:
        root = ElementTree.parse(file).getroot()
        if (samples := root.findtext(".//tofDataSamples")) is None:
            return []
        counts = np.array(samples.split(), dtype=np.float64)

    def setting(tag: str) -> float:
        try:
            return float(root.findtext(f".//{tag}", ""))
        except ValueError:
            msg = f"{path} lacks a valid {tag}, which the m/z axis needs. Export it again."
            raise ValueError(msg) from None

    equation = root.findtext(".//massCalibrationEquation", "Quadratic").strip()
    if equation.lower() != "quadratic":
        msg = f"{path} has a {equation!r} calibration, and only the quadratic one is known. Export it as CSV."
        raise ValueError(msg)
    a, b, start, voltage = (setting(f"massCalibration{name}") for name in ("A", "B", "T0", "U"))
    flight = np.arange(len(counts)) / setting("digitizerRate") - start
    flown = flight >= 0  # before the ions set off, the parabola runs backwards
    metadata = {"calibration": "quadratic", "title": root.findtext("spectrumName", "")}
    return [Spectrum(voltage * (a * flight[flown] ** 2 + b), counts[flown], source=str(path), metadata=metadata)]
