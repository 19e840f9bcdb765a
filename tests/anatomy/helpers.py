import nibabel as nib
import numpy as np

from adwf.anatomy.regions import DESIKAN_REGIONS, DKT_REGIONS


def make_fastsurfer(subject):
    """Turn a simulated subject into one with FastSurfer's 31 regions and file names."""
    dropped = tuple(set(DESIKAN_REGIONS) - set(DKT_REGIONS))
    for path in list(subject.glob("stats/?h.aparc.stats")):
        lines = [line for line in path.read_text().splitlines(keepends=True) if not line.startswith(dropped)]
        path.with_name(path.name.replace("aparc", "aparc.DKTatlas.mapped")).write_text("".join(lines))
        path.unlink()
    return subject


def write_t1(path, shape=(8, 8, 8), voxel=1.0, value=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.Nifti1Image(np.full(shape, value, np.int16), np.diag([voxel] * 3 + [1])).to_filename(path)
    return path


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }
