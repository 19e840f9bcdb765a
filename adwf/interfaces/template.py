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
from adwf.interfaces.base import Computation, maps_spec
from adwf.measures import map_ports


def _atlas_file(default: Path, desc: str) -> File:
    return File(str(default), exists=True, usedefault=True, desc=desc)


class _MapsInputSpec(maps_spec(None, BaseInterfaceInputSpec)):  # type: ignore[misc]
    mask_file = File(exists=True, desc="brain mask, on any grid; else where the first map is not zero")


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
    """Affine, then diffeomorphic registration of FA to a template. A run repeats exactly."""

    class input_spec(BaseInterfaceInputSpec):
        fa_file = File(exists=True, mandatory=True, desc="fractional anisotropy")
        mask_file = File(exists=True, desc="brain mask, on any grid; else where FA is not zero")
        template_file = _atlas_file(Atlas.template_file, "FA template")

    class output_spec(TraitedSpec):
        transform_file = File(desc="ITK displacement field from the 2 mm template grid to the scan")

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
    """Resample maps to the template's 2 mm grid. Without a value, the tensor's are zero and the rest NaN."""

    class input_spec(_MapsInputSpec):
        transform_file = File(exists=True, mandatory=True, desc="from RegisterToTemplate")
        template_file = _atlas_file(Atlas.template_file, "FA template")

    class output_spec(TraitedSpec):
        template_files = traits.List(File(), desc="the given maps at 2 mm, in the order of the inputs")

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
    transform_file = File(exists=True, desc="if absent, the maps must be in atlas space")
    labels_file = _atlas_file(Atlas.labels_file, "label image in the template's space")
    names_file = _atlas_file(Atlas.names_file, "its table, with the columns index and name")
    template_file = _atlas_file(Atlas.template_file, "FA template")
    usable = traits.Bool(True, usedefault=True, desc="if false, as for a failed scan, every value is n/a")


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
    """Average maps over an atlas's regions; `n/a` where under half of one is covered.

    Given FA and a transform, it judges the registration, and a failed one yields no values.
    """

    class output_spec(TraitedSpec):
        stats_file = File(desc="a row a region: index, name, coverage and the mean of each map")
        regions_file = File(desc="the labels on the maps' grid")
        usable = traits.Bool(desc="false if the scan or its registration failed")
        details = traits.Dict(desc="Quality and Failures")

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
    """Project maps onto the template's skeleton, as TBSS does, and average them by region. It needs FA."""

    class output_spec(TraitedSpec):
        skeleton_file = File(desc="a row a region: index, name, voxels, coverage and the mean of each map")
        details = traits.Dict(desc="Values: each map's mean over the whole skeleton, and PSMD")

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
