"""Finding the maps that a voxel-wise study compares."""

from collections import defaultdict

from adwf.cohort import Cohort
from adwf.cohort.assemble import visit_names
from adwf.derivatives.participant import DwiFiles
from adwf.derivatives.records import ScanRecord
from adwf.diffusion.settings import Atlas
from adwf.errors import InputError
from adwf.measures import map_ports
from adwf.run.plan import Request
from adwf.study.voxelwise import TemplateMaps


def template_maps(cohort: Cohort, request: Request) -> TemplateMaps:
    """Of the scans that the cohort's features are from."""
    template = (request.dwi.atlas if request.dwi else Atlas()).template_file
    used, scans = cohort.quality.query("status == 'used' and modality == 'dwi'"), defaultdict(list)
    for visit, stem in zip(visit_names(used), used["scan"], strict=True):
        files = DwiFiles.of(request.out_dir, visit, stem)
        record = ScanRecord.read(files.sidecar)
        if record.settings["template"] != template.name:
            cause = (
                f"the scans were registered to the template {record.settings['template']}, and the "
                "voxel-wise tests need the same one"
            )
            raise InputError(
                "--voxelwise", cause, "Add the same --template that you gave at the participant level"
            )
        maps = {family.name: files.map(family, record.settings["space"]) for family in map_ports().values()}
        maps = {name: path for name, path in maps.items() if path.name in record.files}
        if absent := [path for path in maps.values() if not path.exists()]:
            raise InputError(
                absent[0],
                "--voxelwise needs this map, but the file is missing",
                "Run the participant level again",
            )
        scans[visit].append(maps)
    return TemplateMaps(template, dict(scans))
