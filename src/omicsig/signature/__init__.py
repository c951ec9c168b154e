"""A fitted model in a form that can be saved, and used in another laboratory."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
