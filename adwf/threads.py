"""Keeping the numerics on one thread, so that sums keep their order and results repeat."""

import scipy.linalg  # noqa: F401 (SciPy has a BLAS of its own, and a limit reaches only those that are loaded)
from threadpoolctl import threadpool_limits


def one_thread() -> threadpool_limits:
    return threadpool_limits(1)
