"""MALDI-TOF and SELDI spectra: from the instrument's files to a peak table that can score new samples."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
