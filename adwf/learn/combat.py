"""ComBat (Johnson et al. 2007) with parametric priors, fitted once and applied to new rows."""

from dataclasses import dataclass

import numpy as np

from adwf.learn.regression import slopes, spread, varies

# With fewer, a batch's mean is mostly its people's own values, and removing it removes them.
MIN_PEOPLE_TO_FIT = 3
MIN_ROWS_TO_ALIGN = 10


@dataclass(frozen=True)
class BatchEffects:
    """x = mean + covariates @ slopes + deviation * (shift[batch] + stretch[batch] * noise), on `columns`."""

    columns: np.ndarray
    mean: np.ndarray
    slopes: np.ndarray
    deviation: np.ndarray
    batches: np.ndarray
    shift: np.ndarray
    stretch: np.ndarray
    shrink_means: bool

    def remove(
        self, features: np.ndarray, covariates: np.ndarray, batch: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The harmonised features, and which rows could be harmonised. The others stay as they are."""
        expected = self.mean + covariates @ self.slopes.reshape(-1, len(self.mean))
        standard = features.take(self.columns, axis=1) - expected
        standard /= self.deviation
        index = np.minimum(np.searchsorted(self.batches, batch), len(self.batches) - 1)
        done = self.batches[index] == batch
        np.subtract(standard, self.shift[index], standard, where=done[:, None])
        np.divide(standard, self.stretch[index], standard, where=done[:, None])
        for name, rows in zip(*np.unique(batch[~done], return_counts=True), strict=True):
            if rows >= MIN_ROWS_TO_ALIGN:
                own = batch == name
                shift, stretch = _shrunk_effects(standard[own], np.ones((1, rows)), self.shrink_means)
                standard[own], done[own] = (standard[own] - shift) / stretch, True
        standard *= self.deviation
        standard += expected
        if done.all() and len(self.columns) == features.shape[1]:
            return standard, done
        harmonised = features.copy()
        harmonised[np.ix_(done, self.columns)] = standard[done]
        return harmonised, done


def fit_batch_effects(
    features: np.ndarray,
    covariates: np.ndarray,
    batch: np.ndarray,
    weights: np.ndarray,
    *,
    shrink_means: bool,
) -> BatchEffects | None:
    """Estimate each batch's effect, keeping what the covariates explain. None if there is nothing to fit.

    ComBat proper shrinks each batch's means towards a prior. What is left of a training mean then reappears,
    with the opposite sign, in the batch's held-out rows, and a classifier reads it: on pure noise, small
    batches with matched groups score above chance and unmatched ones below. Whole means leave nothing.
    """
    names, index = np.unique(batch, return_inverse=True)
    large = np.bincount(index, weights) > MIN_PEOPLE_TO_FIT - 1e-6
    if not large.any():
        return None
    rows = large[index]
    features, covariates, weights = features[rows], covariates[rows], weights[rows]
    index = (np.cumsum(large) - 1)[index[rows]]
    membership = (index == np.arange(large.sum())[:, None]) * weights
    averaging = membership / membership.sum(axis=1, keepdims=True)

    within, covariates_within = (values - (averaging @ values)[index] for values in (features, covariates))
    coefficients = slopes(covariates_within, covariates, within, weights)
    deviation = spread(within - covariates_within @ coefficients, weights)
    columns = np.flatnonzero(varies(deviation, features))
    if not len(columns):
        return None
    coefficients, deviation = coefficients[:, columns], deviation[columns]
    unexplained = features[:, columns] - covariates @ coefficients
    mean = weights @ unexplained / weights.sum()
    shift, stretch = _shrunk_effects((unexplained - mean) / deviation, membership, shrink_means)
    return BatchEffects(columns, mean, coefficients, deviation, names[large], shift, stretch, shrink_means)


def _shrunk_effects(
    standard: np.ndarray, membership: np.ndarray, shrink_means: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Empirical Bayes means and standard deviations (batches, features), from row weights per batch."""
    n = membership.sum(axis=1, keepdims=True)
    means = membership @ standard / n
    squares = np.maximum(membership @ standard**2 - n * means**2, 0.0)
    variances = np.where(squares > 1e-10, squares / (n - 1), 1.0)
    if standard.shape[1] == 1:  # one feature gives no prior
        return means, np.sqrt(variances)

    prior_mean, prior_variance = means.mean(axis=1, keepdims=True), means.var(axis=1, ddof=1, keepdims=True)
    typical, scatter = variances.mean(axis=1, keepdims=True), variances.var(axis=1, ddof=1, keepdims=True)
    # The inverse gamma prior's terms, multiplied through by `scatter`, which may be zero.
    numerator = scatter * (squares / 2 + typical) + typical**3
    denominator = scatter * (n / 2 + 1) + typical**2
    for _ in range(100):
        error = shrink_means * (means - prior_mean) * variances / (n * prior_variance + variances)
        previous, variances = variances, (numerator + scatter * n / 2 * error**2) / denominator
        if np.abs(variances - previous).max() < 1e-7:
            break
    return means - error, np.sqrt(variances)
