"""The diffusion tensor and its maps. Signals are (voxels, volumes); diffusivities are in mm2/s."""

import numpy as np

from adwf.compiling import compiled
from adwf.diffusion.gradients import quadratic_terms

MIN_SIGNAL = 1e-4  # DIPY's floor
MIN_VALID_SHARE = 0.5
_MIN_INFORMATION = 0.45  # per parameter, relative to the whole series
_CHUNK = 8192  # voxels whose working arrays stay in the processor's cache


def design_matrix(bvals: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Log signal = design @ (Dxx, Dxy, Dyy, Dxz, Dyz, Dzz in um2/ms, log S0)."""
    return np.column_stack([-bvals[:, None] / 1000 * quadratic_terms(vectors), np.ones(len(bvals))])


@compiled(fastmath=True, error_model="numpy")
def solve_normal(packed: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve many 7x7 systems by Cholesky, in place. Voxels are the last axis, so the loops vectorise.

    `packed` holds the lower triangles by rows. Returns each system's determinant, 0 if it is singular.
    """
    count = right.shape[1]
    regular = np.ones(count, np.bool_)
    diagonal, determinant = np.empty(count), np.ones(count)
    for i in range(7):
        row = i * (i + 1) // 2
        for v in range(count):
            diagonal[v] = packed[row + i, v]
        for j in range(i + 1):
            other = j * (j + 1) // 2
            entry = packed[row + j]
            for k in range(j):
                first, second = packed[row + k], packed[other + k]
                for v in range(count):
                    entry[v] -= first[v] * second[v]
            if j < i:
                pivot, known, target = packed[other + j], right[j], right[i]
                for v in range(count):
                    entry[v] *= pivot[v]
                    target[v] -= entry[v] * known[v]
            else:
                for v in range(count):
                    regular[v] &= entry[v] > 1e-11 * diagonal[v]
                    determinant[v] *= entry[v] if regular[v] else 0.0
                    entry[v] = 1 / np.sqrt(max(entry[v], 1e-200)) if regular[v] else 0.0
                    right[i, v] *= entry[v]
    for i in range(6, -1, -1):
        for j in range(i + 1, 7):
            entry, known, target = packed[j * (j + 1) // 2 + i], right[j], right[i]
            for v in range(count):
                target[v] -= entry[v] * known[v]
        for v in range(count):
            right[i, v] *= packed[i * (i + 1) // 2 + i, v]
    return determinant


def least_squares(design: np.ndarray, logs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.tril_indices(7)
    solution = design.T @ (weights * logs).T
    return solution, solve_normal((design[:, rows] * design[:, columns]).T @ weights.T, solution)


def _least_determinant(design: np.ndarray) -> float:
    """Below it, the directions that are left are too few or too alike, and FA would be noise."""
    return _MIN_INFORMATION**7 * np.linalg.det(design.T @ design)


def _fit_linear(signal: np.ndarray, valid: np.ndarray, design: np.ndarray, weighted: bool) -> np.ndarray:
    """DIPY's OLS and WLS (weights are the squared OLS prediction), with samples left out voxel by voxel."""
    tensors, least = np.empty((len(signal), 6)), _least_determinant(design)
    for start in range(0, len(signal), _CHUNK):
        part = slice(start, start + _CHUNK)
        logs = np.log(np.maximum(signal[part], MIN_SIGNAL, dtype=float))
        solution, determinant = least_squares(design, logs, valid[part].astype(float))
        if weighted:
            predicted = solution[:6].T @ design[:, :6].T
            weights = np.exp(np.clip(2 * predicted, -60, 60)) * valid[part]
            refined, weighted_determinant = least_squares(design, logs, weights)
            solution = np.where(weighted_determinant > 0, refined, solution)
        tensors[part] = np.where(determinant > least, solution[:6] / 1000, np.nan).T
    return tensors


def _fit_with_dipy(
    signal: np.ndarray, valid: np.ndarray, bvals: np.ndarray, vectors: np.ndarray, method: str
) -> np.ndarray:
    """DIPY cannot leave out samples voxel by voxel, so voxels that lack the same ones are grouped."""
    from dipy.core.gradients import gradient_table
    from dipy.reconst.dti import TensorModel

    tensors = np.full((len(signal), 6), np.nan)
    noise = residual_noise(signal, valid, bvals, vectors)
    options = {"sigma": noise} if method == "RESTORE" else {}
    design = design_matrix(bvals, vectors)
    patterns, groups = np.unique(valid, axis=0, return_inverse=True)
    for index, keep in enumerate(patterns):
        if np.linalg.det(design[keep].T @ design[keep]) > _least_determinant(design):
            members = groups.ravel() == index
            model = TensorModel(
                gradient_table(bvals[keep], bvecs=vectors[keep]), fit_method=method, **options
            )
            tensors[members] = model.fit(signal[members][:, keep].astype(float)).lower_triangular()
    return tensors


def fit_tensors(
    signal: np.ndarray,
    bvals: np.ndarray,
    vectors: np.ndarray,
    valid: np.ndarray | None = None,
    method: str = "WLS",
    by_dipy: bool = False,
) -> np.ndarray:
    """Dxx, Dxy, Dyy, Dxz, Dyz, Dzz per voxel; NaN where too little signal is left for a fit."""
    finite = np.isfinite(signal)
    valid = finite if valid is None else valid & finite
    positive = valid & (signal > 0)
    enough = positive[:, bvals == 0].any(axis=1) & (positive[:, bvals > 0].mean(axis=1) >= MIN_VALID_SHARE)
    signal, valid = np.where(finite, signal, 0)[enough], valid[enough]
    tensors = np.full((len(enough), 6), np.nan)
    if method in ("WLS", "OLS") and not by_dipy:
        tensors[enough] = _fit_linear(signal, valid, design_matrix(bvals, vectors), method == "WLS")
    else:
        tensors[enough] = _fit_with_dipy(signal, valid, bvals, vectors, method)
    return tensors


def fitted_signal(
    signal: np.ndarray, valid: np.ndarray, bvals: np.ndarray, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What an ordinary fit to the `valid` samples predicts for all, and its MD; NaN where there is no fit."""
    design, logs = design_matrix(bvals, vectors), np.log(np.maximum(signal, MIN_SIGNAL, dtype=float))
    solution, determinant = least_squares(design, np.where(valid, logs, 0), valid.astype(float))
    solution[:, ~(determinant > _least_determinant(design)) | ~valid[:, bvals == 0].any(axis=1)] = np.nan
    return np.exp(design @ solution).T, solution[[0, 2, 5]].mean(axis=0) / 1000


def residual_noise(
    signal: np.ndarray, valid: np.ndarray, bvals: np.ndarray, vectors: np.ndarray
) -> float | None:
    """The noise's standard deviation, from what a tensor leaves unexplained; None where it explains all."""
    whole = np.flatnonzero((valid & (signal > 0)).all(axis=1))
    freedom = len(bvals) - 7
    if freedom < 1 or not len(whole):
        return None
    sample = signal[whole[:: len(whole) // 5000 + 1]].astype(float)
    design = design_matrix(bvals, vectors)
    solution, _ = least_squares(design, np.log(sample), sample**2)
    squares = ((sample - np.exp(design @ solution).T) ** 2).sum(axis=1)
    return float(
        np.sqrt(np.median(squares) / (freedom * (1 - 2 / (9 * freedom)) ** 3))
    )  # chi-square's median


def eigensystem(tensors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues (n, 3), largest first and never negative, and the first eigenvector, in closed form."""
    xx, xy, yy, xz, yz, zz = np.ascontiguousarray(tensors.T)
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = np.arccos(np.clip(determinant / np.maximum(2 * spread**3, 1e-60), -1, 1)) / 3
    first, third = 2 * spread * np.cos(angle), 2 * spread * np.cos(angle + 2 * np.pi / 3)
    values = np.column_stack([first, -first - third, third]) + mean[:, None]

    # Every row of the adjugate of (D - first I) lies along the eigenvector; the longest is the most exact.
    a, b, c = a - first, b - first, c - first
    p, q, r = yz * xz - xy * c, xy * yz - b * xz, xy * xz - a * yz
    adjugate = np.array([[b * c - yz * yz, p, q], [p, a * c - xz * xz, r], [q, r, a * b - xy * xy]])
    longest = np.abs(adjugate[[0, 1, 2], [0, 1, 2]]).argmax(axis=0)
    principal = adjugate[longest, :, np.arange(len(mean))]
    return np.maximum(values, 0), principal / np.maximum(np.linalg.norm(principal, axis=1), 1e-60)[:, None]


def tensor_maps(eigenvalues: np.ndarray) -> dict[str, np.ndarray]:
    """FA, MD, AD and RD from eigenvalues (..., 3), largest first. Negative ones count as zero."""
    first, second, third = np.moveaxis(np.maximum(eigenvalues, 0, dtype=float), -1, 0)
    spread = (first - second) ** 2 + (second - third) ** 2 + (third - first) ** 2
    fa = np.sqrt(0.5 * spread / np.maximum(first**2 + second**2 + third**2, 1e-60))
    maps = {"fa": fa, "md": (first + second + third) / 3, "ad": first, "rd": (second + third) / 2}
    return {name: values.astype(np.float32) for name, values in maps.items()}


def color_fa(fa: np.ndarray, principal: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """Red for left-right, green for front-back, blue for up-down, from vectors in the affine's voxel axes."""
    to_world = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return np.clip(np.abs(principal @ to_world.T) * fa[..., None] * 255 + 0.5, 0, 255).astype(np.uint8)
