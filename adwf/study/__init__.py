"""A study from end to end: who and what is compared, the validation, its files, and saved models."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
