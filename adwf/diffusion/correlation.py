"""How alike two images are within small windows, so that neither coil bias nor contrast matters."""

from collections.abc import Callable

import numpy as np

Operator = Callable[[np.ndarray], np.ndarray]


class LocalCorrelation:
    """The sum over windows of the squared correlation with `fixed`.

    `gather` sums values within each window, and `spread` is its transpose. `floors` are added to each
    window's variance in the fixed and in the other image: less contrast than that is noise. With a `sign` of
    1 or -1, only correlations of that sign count.
    """

    def __init__(
        self,
        fixed: np.ndarray,
        gather: Operator,
        spread: Operator,
        floors: tuple[np.ndarray | float, np.ndarray | float],
        sign: int = 0,
    ) -> None:
        self.fixed, self.gather, self.spread, self.floor, self.sign = fixed, gather, spread, floors[1], sign
        self.count = gather(np.ones_like(fixed)) + np.float32(1e-6)
        self.mean = gather(fixed) / self.count
        self.variance = np.maximum(gather(fixed**2) / self.count - self.mean**2, 0) + floors[0]

    def __call__(self, other: np.ndarray) -> tuple[float, np.ndarray]:
        """The fit, and its derivative by each value of `other`."""
        gather, spread, count = self.gather, self.spread, self.count
        mean = gather(other) / count
        variance = np.maximum(gather(other**2) / count - mean**2, 0) + self.floor
        covariance = gather(other * self.fixed) / count - mean * self.mean
        covariance *= covariance * self.sign >= 0
        slope = covariance / variance / self.variance
        by_covariance = 2 * slope / count
        by_variance = by_covariance * covariance / variance
        pull = self.fixed * spread(by_covariance) - other * spread(by_variance)
        pull += spread(by_variance * mean - by_covariance * self.mean)
        return float((slope * covariance).sum(dtype=float)), pull
