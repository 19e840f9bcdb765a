"""Registration to the FA template, maps in its space, and regional means."""

from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import BaseInterfaceInputSpec, File, TraitedSpec, traits

from adwf.diffusion.images import Volume, load, load_mask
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
                    files[name], "the maps are not 3D images on one grid", "Give maps of one scan"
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
        from adwf.diffusion.registration import register_to_template, tissue_fa

        return register_to_template(tissue_fa(fa, mask), template)

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.atlas import template_grid

        _, mask, fa = self.load_maps()
        warp = self.register(fa, mask, template_grid(self.inputs.template_file))
        return {"transform_file": warp.save(folder / "transform.nii.gz")}


class WarpToTemplate(_MapsInterface):
    """Resample maps to the template's 2 mm grid. Where there is no value, LDH is NaN and the others zero."""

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
            data = column if f"{name}_file" in map_ports("ldh") else np.where(np.isnan(column), 0, column)
            files.append(template.save(folder / f"{name}_template.nii.gz", data.reshape(template.shape)))
        return {"template_files": files}


class RegionMeans(_MapsInterface):
    """Average maps over an atlas's regions; `n/a` where under half of one is covered.

    Given FA and a transform, it judges the registration, and a failed one yields no values.
    """

    class input_spec(_MapsInputSpec):
        transform_file = File(exists=True, desc="if absent, the maps are in atlas space")
        labels_file = _atlas_file(Atlas.labels_file, "label image in the template's space")
        names_file = _atlas_file(Atlas.names_file, "its table, with the columns index and name")
        template_file = _atlas_file(Atlas.template_file, "FA template, against which registration is judged")

    class output_spec(TraitedSpec):
        stats_file = File(desc="a row a region: index, name, coverage and the mean of each map")
        regions_file = File(desc="the labels on the maps' grid")
        details = traits.Dict(desc="Quality and Notes")

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.atlas import load_regions, template_grid
        from adwf.diffusion.quality import judge_registration
        from adwf.diffusion.regions import region_means
        from adwf.diffusion.warp import Warp, labels_on_scan
        from adwf.tables.region_names import read_region_names

        maps, mask, grid = self.load_maps()
        regions = load_regions(self.inputs.labels_file, read_region_names(self.inputs.names_file))
        warp = Warp.load(file) if (file := self.optional("transform_file")) else None
        table = region_means(maps, mask, grid.affine, regions, warp)
        details: dict[str, Any] = {"Quality": {}, "Notes": []}
        if warp and "fa" in maps:
            template = template_grid(self.inputs.template_file)
            details = judge_registration(grid.like(maps["fa"]), mask, warp, template)
            if not details["Quality"]["registration_ok"]:
                table[["coverage", *maps]] = np.nan
        details["Quality"]["coverage"] = round(float(table["coverage"].fillna(0).mean()), 4)
        return {
            "stats_file": str(write_tsv(folder / "stats.tsv", table, "%.7g")),
            "regions_file": grid.save(
                folder / "regions.nii.gz", labels_on_scan(regions.image, warp, mask, grid.affine)
            ),
            "details": details,
        }
