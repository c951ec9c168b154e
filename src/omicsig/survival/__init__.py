"""Time to an event: Kaplan-Meier curves, log-rank tests, Cox models, and follow-up of scores and markers."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
