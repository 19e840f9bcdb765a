"""Gradient tables: read as people save them, cleaned once, and reduced to the b0s and one shell."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adwf.errors import InputError
from adwf.files import StrPath, write_text

B0_LIMIT = 100.0  # s/mm2; a volume below it is a b0, whatever its vector
SHELL_GAP = 100.0  # sorted b-values closer than this belong to one shell
TENSOR_B = 1000.0
HIGHEST_LOW_B = 1300.0
MAX_TABLE_BYTES = 1 << 20


@dataclass(frozen=True)
class Gradients:
    """The volumes in use (indices into the image), their b-values (0 for a b0) and unit vectors (n, 3)."""

    volumes: np.ndarray
    bvals: np.ndarray
    bvecs: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def weighted(self) -> np.ndarray:
        return self.bvals > 0


def _read_numbers(path: StrPath) -> np.ndarray:
    remedy = "Convert the scan again, for example with dcm2niix"
    try:
        if Path(path).stat().st_size > MAX_TABLE_BYTES:
            raise ValueError("it is larger than 1 MB")
        text = Path(path).read_text(encoding="utf-8-sig").replace(",", " ").replace(";", " ")
        if not text.split():
            raise ValueError("it is empty")
        return np.loadtxt(text.splitlines(), ndmin=2)
    except (OSError, ValueError) as error:
        cause = str(error).partition("; use `usecols`")[0]
        raise InputError(path, f"this is not a table of numbers ({cause})", remedy) from error


def read_bvals(path: StrPath, n_volumes: int) -> np.ndarray:
    """The b-value of every volume, with each b0 set to 0."""
    bvals = _read_numbers(path).ravel()
    if len(bvals) != n_volumes:
        cause = f"it holds {len(bvals)} b-values, but the image has {n_volumes} volumes"
        raise InputError(path, cause, "Use the table that was converted with this image")
    if len(bad := np.flatnonzero(~(np.isfinite(bvals) & (bvals >= 0)))):
        cause = f"volume {bad[0]} (counting from 0) has the b-value {bvals[bad[0]]}"
        raise InputError(path, cause, "Give every volume its b-value in s/mm2")
    bvals[bvals < B0_LIMIT] = 0
    if bvals.all():
        cause = f"no volume is a b0 (b below {B0_LIMIT:g})"
        raise InputError(path, cause, "Include the scan's unweighted volumes")
    return bvals


def _read_bvecs(path: StrPath, bvals: np.ndarray) -> np.ndarray:
    table = _read_numbers(path)
    bvecs = table.T if table.shape == (3, len(bvals)) else table
    if bvecs.shape != (len(bvals), 3):
        cause = f"it is {table.shape[0]} x {table.shape[1]}, but the image needs 3 x {len(bvals)}"
        raise InputError(path, cause, "Use the table that was converted with this image")
    bvecs[bvals == 0] = 0
    if len(bad := np.flatnonzero(~np.isfinite(bvecs).all(axis=1))):
        cause = f"weighted volume {bad[0]} (counting from 0) has no finite direction"
        raise InputError(path, cause, "Restore its vector, or remove the volume from image and tables")
    return bvecs


def quadratic_terms(bvecs: np.ndarray) -> np.ndarray:
    """The factors of Dxx, Dxy, Dyy, Dxz, Dyz, Dzz in g'Dg, a row a vector."""
    x, y, z = bvecs.T
    return np.column_stack([x * x, 2 * x * y, y * y, 2 * x * z, 2 * y * z, z * z])


def _spans_tensor(bvecs: np.ndarray) -> bool:
    singular = np.linalg.svd(quadratic_terms(bvecs), compute_uv=False)
    return len(singular) == 6 and singular[-1] > 0.02 * singular[0]


def cluster_shells(bvals: np.ndarray) -> list[np.ndarray]:
    """The volume indices of each weighted shell, lowest first."""
    order = np.argsort(bvals, kind="stable")[np.count_nonzero(bvals == 0) :]
    breaks = np.flatnonzero(np.diff(bvals[order]) >= SHELL_GAP) + 1
    return [np.sort(shell) for shell in np.split(order, breaks) if len(shell)]


def low_shell(bvals: np.ndarray, shells: list[np.ndarray]) -> np.ndarray:
    """The lowest shell, passing over very low ones where there is one nearer b = 1000."""
    low = [shell for shell in shells if bvals[shell].mean() <= HIGHEST_LOW_B]
    return min(low, key=lambda shell: abs(bvals[shell].mean() - TENSOR_B)) if low else shells[0]


def read_gradients(bval_file: StrPath, bvec_file: StrPath, n_volumes: int) -> Gradients:
    """Clean a table in FSL's format and keep its b0s and its low shell."""
    bvals = read_bvals(bval_file, n_volumes)
    bvecs = _read_bvecs(bvec_file, bvals)
    lengths = np.linalg.norm(bvecs, axis=1)
    directed = lengths > 1e-3
    bvecs[directed] /= lengths[directed, None]
    shells = cluster_shells(np.where(directed, bvals, 0))
    usable = [shell for shell in shells if _spans_tensor(bvecs[shell])]
    if not usable:
        cause = "no shell has six independent directions, which a tensor needs"
        raise InputError(bvec_file, cause, "Use the full diffusion scan, not a trace or b0 series")
    shell = low_shell(bvals, usable)
    if lengths[shell].max() > 1.1 * lengths[shell].min():
        cause = "vectors of one shell differ in length, so they may encode other b-values"
        raise InputError(bvec_file, cause, "Store unit vectors, and the true b-values in the .bval file")

    notes = []
    if len(traces := np.flatnonzero((bvals > 0) & ~directed)):
        notes.append(f"Trace volumes (no direction) were dropped: {', '.join(map(str, traces))}.")
    if len(shells) > 1:
        found = ", ".join(f"{bvals[each].mean():.0f}" for each in shells)
        notes.append(f"Of the shells b = {found}, only b = {bvals[shell].mean():.0f} was used.")
    volumes = np.union1d(np.flatnonzero(bvals == 0), shell)
    return Gradients(volumes, bvals[volumes], bvecs[volumes], tuple(notes))


def write_rows(path: StrPath, rows: np.ndarray) -> str:
    """Write b-values (n,) or vectors (3, n) in FSL's format."""
    lines = (" ".join(f"{value + 0.0:.9g}" for value in row) for row in np.atleast_2d(rows))
    return str(write_text(path, "\n".join(lines) + "\n"))


def swap_fsl_convention(vectors: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """Between FSL's vectors and voxel axes, either way: x is negated where the determinant is positive."""
    return vectors * [-1, 1, 1] if np.linalg.det(affine[:3, :3]) > 0 else vectors
