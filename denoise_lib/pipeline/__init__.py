"""From an array to its restoration: the catalogue, the blind choice, planes and tiles."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
