"""Rank products: which features differ between classes, judged by their ranks in pairs of samples."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
