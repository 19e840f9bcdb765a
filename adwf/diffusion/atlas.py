"""The template and the labelled regions in its space. Both are read once per process."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from adwf.diffusion.images import Volume, load
from adwf.diffusion.interpolation import scaling, smooth, transform_points, voxel_points
from adwf.errors import InputError
from adwf.files import StrPath

GRID_MM = 2.0


@dataclass(frozen=True)
class Regions:
    """`rows` gives, for each labelled voxel at the world position `points`, its row in `table`."""

    table: pd.DataFrame
    image: Volume
    points: np.ndarray
    rows: np.ndarray


def _stamp(path: StrPath) -> tuple[Path, int]:
    """A cache key that changes with the file."""
    return Path(path).resolve(), Path(path).stat().st_mtime_ns


def template_grid(template_file: StrPath) -> Volume:
    """The template on a 2 mm grid that starts at its first stored voxel, scaled to a bright value of 1."""
    return _template_grid(_stamp(template_file))


@lru_cache(maxsize=2)
def _template_grid(stamp: tuple[Path, int]) -> Volume:
    template = load(stamp[0])
    if template.data.ndim != 3 or not (template.data > 0).any():
        raise InputError(stamp[0], "a template must be one volume of FA", "Give a 3D FA image")
    affine = template.stored_affine
    stored = np.nan_to_num(template.stored(template.data)).clip(0)
    step = GRID_MM / np.linalg.norm(affine[:3, :3], axis=0).round(4)
    shape = np.floor((np.array(stored.shape) - 1) / step + 1e-6).astype(int) + 1
    coarse = smooth(stored, np.maximum(0.3 * step, 0.3), step)[: shape[0], : shape[1], : shape[2]]
    return Volume.from_stored(coarse / np.percentile(coarse[coarse > 0], 99.5), affine @ scaling(step))


def load_regions(labels_file: StrPath, names_file: StrPath) -> Regions:
    return _load_regions(_stamp(labels_file), _stamp(names_file))


@lru_cache(maxsize=2)
def _load_regions(labels_stamp: tuple[Path, int], names_stamp: tuple[Path, int]) -> Regions:
    labels_file, names_file = labels_stamp[0], names_stamp[0]
    table, image = _read_names(names_file), load(labels_file)
    labelled = image.data > 0
    values = image.data[labelled]
    if image.data.ndim != 3 or not len(values) or (values != values.round()).any():
        raise InputError(labels_file, "an atlas must be one volume of whole numbers", "Give a label image")
    rows = pd.Index(table["index"]).get_indexer(values.astype(int))
    if (rows < 0).any():
        cause = f"label {values[rows < 0][0]:.0f} of {labels_file.name} has no name here"
        raise InputError(names_file, cause, "Use the table that belongs to this very image")
    return Regions(table, image, transform_points(image.affine, voxel_points(labelled)), rows)


def _read_names(path: Path) -> pd.DataFrame:
    remedy = "Give a tab-separated table with the columns index and name, a row a region"
    try:
        table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
        table = table.rename(columns=lambda name: name.strip().lower())[["index", "name"]].map(str.strip)
        table = table[(table != "").any(axis=1)].astype({"index": int})
    except (KeyError, ValueError) as error:
        raise InputError(path, f"this is not a table of regions ({str(error).strip()})", remedy) from error
    table = table[table["index"] != 0].reset_index(drop=True)
    for column in table:
        if len(repeated := table[column][table[column].duplicated() | (table[column] == "")]):
            raise InputError(path, f"the {column} {str(repeated.iloc[0])!r} is empty or repeated", remedy)
    return table
