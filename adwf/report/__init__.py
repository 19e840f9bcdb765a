"""The participant and group reports: one offline HTML file each, drawn from the output files alone."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
