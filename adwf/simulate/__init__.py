"""Simulated scans and cohorts with known truth, shared by the demo, the tests and the benchmarks."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={"phantom": ["Phantom", "simulate_scan"], "phantom_spec": ["ADNI_SPEC", "PhantomSpec"]},
)
