"""Where on the skeleton the groups differ: slices for each map, and a table."""

import math
from collections.abc import Iterator

import numpy as np

from adwf.cohort.statistics import SIGNIFICANCE
from adwf.diffusion.images import load
from adwf.diffusion.settings import Atlas
from adwf.files import Row, number
from adwf.report import names
from adwf.report.brain_views import SLICES_MM, strip_of, template_greys
from adwf.report.group.brains import draw_strips
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Cell, Figure, Table
from adwf.report.rows import fixed, p_value

_SKELETON_GREY = 0.66
_DARKEST_T = (
    6,
    12,
)  # at least, so that noise stays pale; at most, so that one peak does not make the rest so


def voxelwise_blocks(folder: GroupFolder) -> Iterator[Block]:
    for contrast in folder.run.contrasts:
        if not (rows := folder.rows("voxelwise", contrast=contrast.name)):
            continue
        title, patients = folder.contrasts[contrast.name], folder.group(contrast.positive)
        reach = 2 * math.ceil(np.clip(max(abs(number(row["peak_t"] or 0)) for row in rows), *_DARKEST_T) / 2)
        strips = [_strip(folder, row) for row in rows]
        yield Figure(
            f"voxelwise_{folder.figure_stem(contrast.name)}",
            f"The skeleton voxel by voxel, {title}",
            "The darker grey is the white-matter skeleton, which runs along the centres of the tracts. In "
            f"the coloured voxels the groups differ at p ≤ {SIGNIFICANCE}, corrected over all the voxels and "
            f"maps: blue where the value is lower in {patients}, and orange where it is higher. Each such "
            "voxel is drawn on the slice nearest to it, so that none is hidden. The brain's left is on the "
            "left.",
            draw_strips(strips, reach, "Group difference, t")[0],
        )
        cells = (_cells(row, patients) for row in rows)
        yield Table.of(
            f"{title}: how many of the 2 mm voxels differ between the groups, and where the difference is "
            "largest (the peak)",
            cells,
            "voxelwise.tsv",
        )


def _strip(folder: GroupFolder, row: Row) -> tuple[str, np.ndarray, np.ndarray]:
    t, logp = (load(folder.path / row[f"{kind}_file"]) for kind in ("t", "logp"))
    found = np.where(logp.data >= -np.log10(SIGNIFICANCE) - 1e-6, t.data, 0)
    heights = t.affine[2, 3] + t.affine[2, 2] * np.arange(t.shape[2])
    nearest = np.abs(heights[:, None] - SLICES_MM).argmin(axis=1)
    for slab in (nearest == index for index in np.unique(nearest)):
        found[..., slab] = np.take_along_axis(
            found[..., slab], np.abs(found[..., slab]).argmax(axis=2)[..., None], 2
        )
    values, space = strip_of(found, t.affine), folder.provenance.get("Diffusion", {}).get("space")
    greys = np.where(
        strip_of(t.data, t.affine), _SKELETON_GREY, template_greys() ** 0.4 if space == Atlas.space else 1
    )
    return names.feature_set(row["map"]), greys, np.where(values, values, np.nan)


def _cells(row: Row, patients: str) -> dict[str, str | Cell]:
    return {
        "Map": names.feature_set(row["map"]),
        "People": row["n"],
        "Voxels tested": fixed(row["voxels"], 0),
        f"Lower in {patients}": fixed(row["lower"], 0),
        f"Higher in {patients}": fixed(row["higher"], 0),
        "Peak t": fixed(row["peak_t"], 1),
        "Its corrected p": p_value(row["peak_p"]),
        "At x, y, z (mm)": ", ".join(fixed(row[f"peak_{axis}"], 0) for axis in "xyz"),
    }
