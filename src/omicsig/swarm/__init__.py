"""A particle swarm, and the support vector machine for read counts that it tunes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
