"""Gradient tables: read as people save them, cleaned once, and reduced to the b0s and the shells in use."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adwf.errors import InputError
from adwf.files import StrPath, write_text

B0_LIMIT = 100.0  # s/mm2; a volume below it is a b0, whatever its vector
SHELL_GAP = 100.0  # sorted b-values closer than this belong to one shell
TENSOR_B = 1000.0
HIGHEST_LOW_B = 1300.0
HIGHEST_FREE_WATER_B = 2100.0  # beyond it, tissue's decay is far from a tensor's
HIGHEST_B = 100_000.0
MAX_TABLE_BYTES = 1 << 20
_ROUNDED_LENGTH = 1.03  # vectors that were written with two decimals differ by less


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

    @property
    def shells(self) -> list[np.ndarray]:
        return cluster_shells(self.bvals)

    def take(self, rows: np.ndarray) -> Gradients:
        return Gradients(self.volumes[rows], self.bvals[rows], self.bvecs[rows], self.notes)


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
    _require_b0(path, bvals := _read_bvals(path, n_volumes))
    return bvals


def _read_bvals(path: StrPath, n_volumes: int) -> np.ndarray:
    bvals = _read_numbers(path).ravel()
    if len(bvals) != n_volumes:
        cause = f"it holds {len(bvals)} b-values, but the image has {n_volumes} volumes"
        raise InputError(path, cause, "Use the file that was converted from DICOM together with this image")
    if len(bad := np.flatnonzero(~(np.isfinite(bvals) & (bvals >= 0)))):
        cause = f"volume {bad[0]} (counting from 0) has the b-value {bvals[bad[0]]}"
        raise InputError(path, cause, "Give every volume its b-value in s/mm2")
    _require_usual_unit(path, bvals)
    bvals[bvals < B0_LIMIT] = 0
    return bvals


def _require_usual_unit(path: StrPath, bvals: np.ndarray) -> None:
    cause = f"its largest b-value is {bvals.max():g}, so its unit seems to be"
    if bvals.max() > HIGHEST_B:
        raise InputError(path, f"{cause} s/m2", "Divide the b-values by 1,000,000 to get s/mm2")
    if bvals.max() < B0_LIMIT and bvals.min() < 0.1 and np.count_nonzero((bvals > 0.2) & (bvals < 5)) >= 6:
        raise InputError(path, f"{cause} ms/um2", "Multiply the b-values by 1,000 to get s/mm2")


def _require_b0(path: StrPath, bvals: np.ndarray) -> None:
    if bvals.all():
        remedy = (
            "Include the volumes without diffusion weighting. If they are in another run, put the same "
            "MultipartID in the JSON sidecars of both runs"
        )
        raise InputError(path, f"no volume is a b0 (b below {B0_LIMIT:g})", remedy)


def _read_bvecs(path: StrPath, bvals: np.ndarray) -> np.ndarray:
    table = _read_numbers(path)
    bvecs = table.T if table.shape == (3, len(bvals)) else table
    if bvecs.shape != (len(bvals), 3):
        cause = (
            f"it is a table of {table.shape[0]} x {table.shape[1]} numbers, but the image needs 3 x "
            f"{len(bvals)}"
        )
        raise InputError(path, cause, "Use the file that was converted from DICOM together with this image")
    bvecs[bvals == 0] = 0
    if len(bad := np.flatnonzero(~np.isfinite(bvecs).all(axis=1))):
        cause = f"the b-vector of diffusion-weighted volume {bad[0]} (counting from 0) is NaN or infinite"
        raise InputError(
            path,
            cause,
            "Restore that vector, or remove the volume from the image and from its .bval and .bvec files",
        )
    return bvecs


def quadratic_terms(bvecs: np.ndarray) -> np.ndarray:
    """The factors of Dxx, Dxy, Dyy, Dxz, Dyz, Dzz in g'Dg, a row a vector."""
    x, y, z = bvecs.T
    return np.column_stack([x * x, 2 * x * y, y * y, 2 * x * z, 2 * y * z, z * z])


def spans_tensor(bvecs: np.ndarray) -> bool:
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


def tensor_volumes(bvals: np.ndarray, shells: list[np.ndarray]) -> np.ndarray:
    """The indices of the b0s and the low shell among `shells`."""
    return np.union1d(np.flatnonzero(bvals == 0), low_shell(bvals, shells))


def read_gradient_table(bval_file: StrPath, bvec_file: StrPath, n_volumes: int) -> Gradients:
    """Every volume of one image. A b0 or a trace volume has the vector 0 0 0.

    Where the vectors of one shell differ in length, b is multiplied by the squared length, as MRtrix3 does.
    """
    bvals = _read_bvals(bval_file, n_volumes)
    bvecs = _read_bvecs(bvec_file, bvals)
    lengths, notes = np.linalg.norm(bvecs, axis=1), []
    directed = lengths > 1e-3
    shells = cluster_shells(np.where(directed, bvals, 0))
    if any(lengths[shell].max() > _ROUNDED_LENGTH * lengths[shell].min() for shell in shells):
        bvals[directed] *= lengths[directed] ** 2
        bvals[bvals < B0_LIMIT] = 0
        notes.append(
            "The b-vectors differ in length, so each b-value was multiplied by the squared length of its "
            "vector."
        )
    bvecs = np.where((directed & (bvals > 0))[:, None], bvecs / np.maximum(lengths, 1e-3)[:, None], 0)
    return Gradients(np.arange(n_volumes), bvals, bvecs, tuple(notes))


def choose_volumes(table: Gradients, bval_file: StrPath, bvec_file: StrPath, free_water: bool) -> Gradients:
    """The b0s and the low shell of a whole table and, for `free_water`, the other shells that suit it."""
    bvals, directed = table.bvals, table.bvecs.any(axis=1)
    _require_b0(bval_file, bvals)
    shells = cluster_shells(np.where(directed, bvals, 0))
    usable = [shell for shell in shells if spans_tensor(table.bvecs[shell])]
    if not usable:
        cause = "a tensor needs six independent directions at one b-value, and this scan has fewer"
        raise InputError(
            bvec_file,
            cause,
            "Use the full diffusion scan, not a series of b0 volumes or of the scanner's averaged (trace) "
            "images",
        )
    chosen = [low := low_shell(bvals, usable)]
    if free_water:
        chosen = usable[: max(2, sum(bvals[shell].mean() <= HIGHEST_FREE_WATER_B for shell in usable))]

    def named(some: list[np.ndarray]) -> str:
        return "b = " + ", ".join(f"{bvals[shell].mean():.0f}" for shell in some)

    notes = list(table.notes)
    if len(traces := np.flatnonzero((bvals > 0) & ~directed)):
        notes.append(
            "Trace volumes, which have a b-value but no direction, were left out. Their numbers, counting "
            f"from 0: {', '.join(map(str, traces))}."
        )
    if len(shells) > 1:
        also = f" for the tensor and LDH, and {named(chosen)} for free water" * (len(chosen) > 1)
        notes.append(
            f"The scan has several shells ({named(shells)}), and only {named([low])} was used{also}."
        )
    volumes = np.union1d(np.flatnonzero(bvals == 0), np.concatenate(chosen))
    return Gradients(volumes, bvals[volumes], table.bvecs[volumes], tuple(notes))


def read_gradients(
    bval_file: StrPath, bvec_file: StrPath, n_volumes: int, free_water: bool = False
) -> Gradients:
    """Clean a table in FSL's format, and choose the volumes to use."""
    return choose_volumes(
        read_gradient_table(bval_file, bvec_file, n_volumes), bval_file, bvec_file, free_water
    )


def write_rows(path: StrPath, rows: np.ndarray) -> str:
    """Write b-values (n,) or vectors (3, n) in FSL's format."""
    lines = (" ".join(f"{value + 0.0:.9g}" for value in row) for row in np.atleast_2d(rows))
    return str(write_text(path, "\n".join(lines) + "\n"))


def swap_fsl_convention(vectors: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """Between FSL's vectors and voxel axes, either way: x is negated where the determinant is positive."""
    return vectors * [-1, 1, 1] if np.linalg.det(affine[:3, :3]) > 0 else vectors
