"""Registration to the FA template, maps in its space, and their means by region and on the skeleton."""

from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import BaseInterfaceInputSpec, File, TraitedSpec, traits

from adwf.diffusion.images import Volume, load, load_mask
from adwf.diffusion.remarks import Remarks
from adwf.diffusion.settings import Atlas
from adwf.errors import InputError
from adwf.files import write_tsv
from adwf.interfaces.base import MASK, Computation, maps_spec
from adwf.measures import map_ports


def _atlas_file(default: Path, desc: str) -> File:
    return File(str(default), exists=True, usedefault=True, desc=desc)


class _MapsInputSpec(maps_spec(None, BaseInterfaceInputSpec)):  # type: ignore[misc]
    mask_file = File(exists=True, desc=f"{MASK}; by default, the voxels where the first map is not zero")


class _MapsInterface(Computation):
    def load_maps(self) -> tuple[dict[str, np.ndarray], np.ndarray, Volume]:
        """The maps that were given, by metric; the mask; and the first map, for its grid."""
        given = self.inputs.get_traitsfree()
        files = {family.name: given[port] for port, family in map_ports().items() if port in given}
        if not files:
            raise InputError(type(self).__name__, "no map was given", "Connect fa_file or another map")
        images = {name: load(file) for name, file in files.items()}
        first = next(iter(images.values()))
        for name, image in images.items():
            if image.data.ndim != 3 or not image.shares_grid(first):
                raise InputError(
                    files[name],
                    "the maps must all be 3D images on the same voxel grid, and this one is not",
                    "Give maps that were made from the same scan",
                )
        mask_file = self.optional("mask_file")
        mask = load_mask(mask_file, first) if mask_file else np.nan_to_num(first.data) != 0
        if not mask.any():
            raise InputError(next(iter(files.values())), "the map is empty", "Check the step that made it")
        return {name: image.data for name, image in images.items()}, mask, first


class RegisterToTemplate(_MapsInterface):
    """Register an FA map to a template.

    A search over rotations finds the starting position. An affine transform and then a smooth, invertible
    (diffeomorphic) warp are fitted by local correlation. The same input always gives exactly the same result.

    Examples
    --------
    >>> RegisterToTemplate(fa_file="fa.nii.gz").run().outputs.transform_file
    """

    class input_spec(BaseInterfaceInputSpec):
        fa_file = File(exists=True, mandatory=True, desc="a 3D map of fractional anisotropy")
        mask_file = File(exists=True, desc=f"{MASK}; by default, the voxels where FA is not zero")
        template_file = _atlas_file(
            Atlas.template_file, "the 3D FA template; by default, the mean FA of the Human Connectome Project"
        )

    class output_spec(TraitedSpec):
        transform_file = File(
            desc=(
                "a displacement field in ITK's format, of shape (x, y, z, 1, 3) and in mm, that leads from "
                "each voxel of the template's 2 mm grid to its place in the scan"
            )
        )

    def register(self, fa: Volume, mask: np.ndarray, template: Volume) -> Any:
        from adwf.diffusion.pose import BACKGROUND
        from adwf.diffusion.registration import register_to_template, tissue_fa

        if (tissue := tissue_fa(fa, mask)).data.max() <= BACKGROUND:
            remedy = "Check that the scan's diffusion-weighted volumes are not all copies of one image"
            raise InputError(Path(self.inputs.fa_file).name, "FA is almost zero everywhere", remedy)
        return register_to_template(tissue, template)

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.atlas import template_grid

        _, mask, fa = self.load_maps()
        warp = self.register(fa, mask, template_grid(self.inputs.template_file))
        return {"transform_file": warp.save(folder / "transform.nii.gz")}


class WarpToTemplate(_MapsInterface):
    """Resample one scan's maps to the template's 2 mm grid.

    Give any of the maps, all on one grid. Interpolation is trilinear, after a sharpening that offsets its
    blur. Where a map has no value, FA, MD, AD and RD are zero and the other maps are NaN.

    Examples
    --------
    >>> warp = WarpToTemplate(transform_file="transform.nii.gz", fa_file="fa.nii.gz", md_file="md.nii.gz")
    >>> fa_file, md_file = warp.run().outputs.template_files
    """

    class input_spec(_MapsInputSpec):
        transform_file = File(
            exists=True, mandatory=True, desc="the displacement field from RegisterToTemplate"
        )
        template_file = _atlas_file(
            Atlas.template_file, "the 3D FA template; by default, the mean FA of the Human Connectome Project"
        )

    class output_spec(TraitedSpec):
        template_files = traits.List(
            File(),
            desc=(
                "the given maps on the template's 2 mm grid, in the order FA, MD, AD, RD, LDHs, LDHk and "
                "then the free-water maps"
            ),
        )

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.atlas import template_grid
        from adwf.diffusion.warp import Warp, sample_maps

        maps, mask, grid = self.load_maps()
        template, warp = template_grid(self.inputs.template_file), Warp.load(self.inputs.transform_file)
        values = sample_maps(list(maps.values()), mask, grid.affine, warp.points_on(template).reshape(-1, 3))
        files = []
        for name, column in zip(maps, values.T, strict=True):
            data = np.where(np.isnan(column), 0, column) if f"{name}_file" in map_ports("tensor") else column
            files.append(template.save(folder / f"{name}_template.nii.gz", data.reshape(template.shape)))
        return {"template_files": files}


class _RegionsInputSpec(_MapsInputSpec):
    transform_file = File(
        exists=True,
        desc=(
            "the displacement field from RegisterToTemplate; without it, the maps must already be in the "
            "atlas's space"
        ),
    )
    labels_file = _atlas_file(
        Atlas.labels_file, "the atlas: a 3D image of region numbers in the template's space"
    )
    names_file = _atlas_file(
        Atlas.names_file, "the table of the atlas's regions, with the columns index and name"
    )
    template_file = _atlas_file(
        Atlas.template_file, "the 3D FA template; by default, the mean FA of the Human Connectome Project"
    )
    usable = traits.Bool(
        True, usedefault=True, desc="false for a scan that failed a check; every value is then n/a"
    )


class _RegionsInterface(_MapsInterface):
    input_spec = _RegionsInputSpec

    def load_regions(self, maps: dict[str, np.ndarray], mask: np.ndarray, grid: Volume) -> tuple[Any, Any]:
        """The regions, and the warp that leads to the maps; None if they are in atlas space already."""
        from adwf.diffusion.atlas import load_regions, template_grid
        from adwf.diffusion.quality import is_in_atlas_space
        from adwf.diffusion.warp import Warp
        from adwf.tables.region_names import read_region_names

        regions = load_regions(self.inputs.labels_file, read_region_names(self.inputs.names_file))
        if file := self.optional("transform_file"):
            return regions, Warp.load(file)
        if not is_in_atlas_space(
            maps.get("fa"), grid.like(mask), regions.image, template_grid(self.inputs.template_file)
        ):
            cause = "this map is not in the space of the atlas, and no transform was given"
            remedy = (
                "Connect the transform_file of RegisterToTemplate, or resample the map to the atlas's grid"
            )
            raise InputError(self.optional(f"{next(iter(maps))}_file"), cause, remedy)
        return regions, None


class RegionMeans(_RegionsInterface):
    """Average one scan's maps over each region of an atlas; by default, 50 white-matter regions (JHU).

    Each voxel of the atlas is carried into the scan, and the maps are sampled there. A mean is ``n/a`` if
    under half of its region has a value. Given FA and a transform, it also checks the registration. If that
    failed, every mean is ``n/a``.

    Examples
    --------
    >>> RegionMeans(fa_file="fa.nii.gz", transform_file="transform.nii.gz").run().outputs.stats_file
    """

    class output_spec(TraitedSpec):
        stats_file = File(
            desc=(
                "a table with one row per region: index, name, coverage (the share of the region that the "
                "scan covers) and each map's mean, in that map's unit"
            )
        )
        regions_file = File(desc="the atlas's region numbers, as a 3D image on the grid of the maps")
        usable = traits.Bool(desc="false if the scan or its registration failed")
        details = traits.Dict(desc="for ScanSummary: Quality and Failures")

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.atlas import template_grid
        from adwf.diffusion.quality import judge_registration
        from adwf.diffusion.regions import region_means
        from adwf.diffusion.warp import labels_on_scan

        maps, mask, grid = self.load_maps()
        regions, warp = self.load_regions(maps, mask, grid)
        table, remarks = region_means(maps, mask, grid.affine, regions, warp), Remarks()
        if warp and "fa" in maps:
            remarks = judge_registration(
                grid.like(maps["fa"]), mask, warp, template_grid(self.inputs.template_file)
            )
        remarks.quality["coverage"] = 0.0 if remarks.failures else round(float(table["coverage"].mean()), 4)
        if not (usable := self.inputs.usable and not remarks.failures):
            table[["coverage", *maps]] = np.nan
        labels = labels_on_scan(regions.image, warp, mask, grid.affine)
        return {
            "stats_file": str(write_tsv(folder / "stats.tsv", table, "%.7g")),
            "regions_file": grid.save(folder / "regions.nii.gz", labels),
            "usable": usable,
            "details": remarks.details(),
        }


class SkeletonMeans(_RegionsInterface):
    """Average one scan's maps over the white-matter skeleton in each region of an atlas.

    The skeleton is a thin sheet through the middle of each tract, as in tract-based spatial statistics (TBSS;
    Smith et al. 2006). From each of its voxels a line runs across the tract, and every map is read where the
    scan's FA is highest on that line. So FA must be among the maps. Given MD, it also computes the peak width
    of skeletonised mean diffusivity (PSMD): the 95th minus the 5th percentile of MD in the skeleton's core.

    Examples
    --------
    >>> SkeletonMeans(fa_file="fa.nii.gz", transform_file="transform.nii.gz").run().outputs.skeleton_file
    """

    class output_spec(TraitedSpec):
        skeleton_file = File(
            desc=(
                "a table with one row per region: index, name, its number of skeleton voxels, the share of "
                "them that the scan covers, and each map's mean, in that map's unit"
            )
        )
        details = traits.Dict(
            desc="for ScanSummary: Values, with each map's mean over the whole skeleton and PSMD in mm²/s"
        )

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.projection import project, skeleton_means, whole_skeleton_values
        from adwf.diffusion.skeleton import skeleton_of

        maps, mask, grid = self.load_maps()
        if "fa" not in maps:
            raise InputError(
                "SkeletonMeans",
                "it needs an FA map to project the values onto the skeleton, and none was given",
                "Connect fa_file",
            )
        (regions, warp), skeleton = (
            self.load_regions(maps, mask, grid),
            skeleton_of(self.inputs.template_file),
        )
        projected = project(maps, mask, grid.affine, skeleton, warp)
        if not self.inputs.usable:
            projected = {name: values * np.nan for name, values in projected.items()}
        table = skeleton_means(projected, skeleton, regions)
        return {
            "skeleton_file": str(write_tsv(folder / "skeleton.tsv", table, "%.7g")),
            "details": Remarks(values=whole_skeleton_values(projected, skeleton)).details(),
        }
