"""Gaussian noise: non-local means, Fields of Experts and their Bayesian ensemble."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
