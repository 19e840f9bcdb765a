"""Feature elimination, harmonisation and nested validation on arrays. Knows nothing of brains."""

import lazy_loader

# Lazy, so that a worker process does not pay for importing scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
