"""A sparse linear model as a sum of single effects (Wang et al. 2020), fitted by coordinate ascent."""

import numpy as np

from adwf.learn.solvers.dense import combine_rows, dot, dot_rows, kernel

EFFECTS, SWEEPS = 5, 12
# The share of the target's variance that one effect is expected to explain. Each is as likely beforehand.
SHARES = (0.02, 0.06, 0.2)


@kernel
def sum_of_single_effects(
    rows: np.ndarray, target: np.ndarray, people: int, log_prior: np.ndarray
) -> tuple[np.ndarray, float]:
    """The posterior mean weights, and a lower bound on the log evidence over a model without features.

    Each column of `rows` has the squared length `people`. `log_prior` is the log of each feature's chance to
    carry an effect.
    """
    count, width = rows.shape
    total = dot(target, target, count)
    noise, residual, every_row = total / people, target.copy(), np.arange(count)
    effects, fits = np.zeros((EFFECTS, width)), np.zeros((EFFECTS, count))
    uncertainty, divergence = np.zeros(EFFECTS), np.zeros(EFFECTS)
    products, logs = np.empty(width), np.empty((len(SHARES), width))
    chances, priors, spreads = np.empty_like(logs), np.empty(len(SHARES)), np.empty(len(SHARES))
    for _ in range(SWEEPS):
        for effect in range(EFFECTS):
            for i in range(count):
                residual[i] += fits[effect, i]
            combine_rows(rows, every_row, residual, count, width, products)
            highest = -np.inf
            for k in range(len(SHARES)):
                priors[k] = SHARES[k] * total / people
                spreads[k] = 1 / (people / noise + 1 / priors[k])
                offset, gain = np.log(spreads[k] / priors[k]) / 2, spreads[k] / (2 * noise**2)
                for j in range(width):
                    logs[k, j] = log_prior[j] + offset + gain * products[j] ** 2
                    highest = max(highest, logs[k, j])
            scale = 0.0
            for k in range(len(SHARES)):
                for j in range(width):
                    chances[k, j] = np.exp(max(logs[k, j] - highest, -60.0))
                    scale += chances[k, j]
            for j in range(width):
                effects[effect, j] = 0.0
            squares, surprise = 0.0, np.log(len(SHARES) / scale) - highest - 0.5
            for k in range(len(SHARES)):
                offset = np.log(spreads[k] / priors[k]) / 2
                for j in range(width):
                    chance, mean = chances[k, j] / scale, spreads[k] * products[j] / noise
                    square = mean**2 + spreads[k]
                    effects[effect, j] += chance * mean
                    squares += chance * square
                    surprise += chance * (logs[k, j] - log_prior[j] - offset + square / (2 * priors[k]))
            dot_rows(rows, effects[effect], count, width, fits[effect])
            for i in range(count):
                residual[i] -= fits[effect, i]
            uncertainty[effect] = people * squares - dot(fits[effect], fits[effect], count)
            divergence[effect] = surprise
        noise = max((dot(residual, residual, count) + uncertainty.sum()) / people, 1e-6 * total / people)
    return effects.sum(axis=0), -people / 2 * np.log(noise * people / total) - divergence.sum()
