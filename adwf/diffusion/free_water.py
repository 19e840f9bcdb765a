"""DIPY's free-water model (Hoy et al. 2014): a tissue tensor, and water that diffuses freely beside it.

DIPY fits it a voxel at a time, which takes minutes for a brain. Here all voxels take their
Levenberg-Marquardt steps together, to the same least-squares solution.
"""

import numpy as np

from adwf.diffusion.tensor import MIN_SIGNAL, design_matrix, least_squares, solve_normal

WATER_MD = 3e-3  # mm2/s, at body temperature
ONLY_WATER_MD = 2.7e-3  # DIPY takes a voxel with a higher MD for pure water
MOST_WATER = 0.7  # with more, too little tissue is left for its tensor to be more than noise
_STEPS = 30
_CHUNK = 2048
_SETTLED = 1e-5  # the relative fall in the squared error at which a voxel is done


def fit_free_water(
    signal: np.ndarray, bvals: np.ndarray, vectors: np.ndarray, valid: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The water's share of the b0 signal and the tissue's tensor, from a signal of (voxels, volumes).

    Both are NaN where there is no fit. Pure water has a share of 1 and no tensor.
    """
    valid = signal > 0 if valid is None else valid & (signal > 0)
    design, decay = design_matrix(bvals, vectors), np.exp(-bvals * WATER_MD)
    fractions, tensors = np.full(len(signal), np.nan), np.full((len(signal), 6), np.nan)
    usable = np.flatnonzero(valid[:, bvals == 0].any(axis=1) & (valid.mean(axis=1) >= 0.5))
    for part in np.array_split(usable, len(usable) // _CHUNK + 1):
        values, weights = np.where(valid[part], signal[part], 0).astype(float), valid[part].astype(float)
        values /= (values[:, bvals == 0].sum(axis=1) / weights[:, bvals == 0].sum(axis=1))[:, None]
        plain = least_squares(design, np.log(np.maximum(values, MIN_SIGNAL)), values**2)[0]
        wet = plain[[0, 2, 5]].mean(axis=0) / 1000 > ONLY_WATER_MD
        tissue, water = _refine(values[~wet], weights[~wet], design, decay)
        fractions[part[wet]], fractions[part[~wet]] = 1, water / (water + np.exp(tissue[:, 6]))
        tensors[part[~wet]] = tissue[:, :6] / 1000
    return fractions, tensors


def _start(values: np.ndarray, design: np.ndarray, decay: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For some amounts of water, the linear fit to what they leave."""
    found = []
    for water in (0.0, 0.3, 0.6, 0.85):
        rest = np.maximum(values - water * decay, MIN_SIGNAL)
        found.append((least_squares(design, np.log(rest), rest**2)[0].T, np.full(len(values), water)))
    return found


def _refine(
    values: np.ndarray, weights: np.ndarray, design: np.ndarray, decay: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The tissue's seven parameters, and the water's b0 signal, which is never negative."""

    def evaluate(rows: np.ndarray, tissue: np.ndarray, water: np.ndarray) -> tuple[np.ndarray, ...]:
        own = np.exp(np.minimum(tissue @ design.T, 5)) * weights[rows]
        residual = values[rows] - own - np.outer(water, decay) * weights[rows]
        return own, residual, np.einsum("ij,ij->i", residual, residual)

    rows, (lower, upper) = np.arange(len(values)), np.tril_indices(7)
    starts = _start(values, design, decay)
    best = np.argmin([evaluate(rows, *start)[2] for start in starts], axis=0)
    tissue, water = (np.array(each)[best, rows] for each in zip(*starts, strict=True))
    damping, water_energy = np.full(len(values), 1e-3), weights @ decay**2
    own, residual, error = evaluate(rows, tissue, water)
    for _ in range(_STEPS):
        # The water's signal is linear, so its step is eliminated and the tensor's solver takes the rest.
        coupling, pull = (own @ (design * decay[:, None])).T, residual @ decay
        freedom = ((water[rows] > 0) | (pull > 0)) / (water_energy[rows] * (1 + damping[rows]))
        packed = (design[:, lower] * design[:, upper]).T @ (own**2).T
        packed[lower == upper] *= 1 + damping[rows]
        packed -= coupling[lower] * coupling[upper] * freedom
        step = design.T @ (own * residual).T - coupling * (pull * freedom)
        solve_normal(packed, step)
        wetter = np.maximum(water[rows] + (pull - (coupling * step).sum(axis=0)) * freedom, 0)
        tried = evaluate(rows, tissue[rows] + step.T, wetter)
        better, moving = tried[2] < error, np.abs(tried[2] - error) > _SETTLED * error
        tissue[rows[better]] += step.T[better]
        water[rows[better]] = wetter[better]
        damping[rows] *= np.where(better, 0.1, 10)
        for kept, new in zip((own, residual, error), tried, strict=True):
            kept[better] = new[better]
        rows, own, residual, error = rows[moving], own[moving], residual[moving], error[moving]
        if not len(rows):
            break
    return tissue, water
