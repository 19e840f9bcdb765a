"""The units of work: one diffusion scan, or one visit's anatomy. Each knows its inputs and its outputs."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from adwf import __version__
from adwf.anatomy import hippodeep
from adwf.anatomy.plan import AnatJob
from adwf.anatomy.settings import ALGORITHM_VERSION as ANATOMY_VERSION
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import subject_sources
from adwf.dataset.index import Scan
from adwf.derivatives.fingerprint import digest, file_digest, source_digests
from adwf.derivatives.participant import AnatFiles, DwiFiles
from adwf.derivatives.records import Acquisition, AnatomyRecord, Fingerprint, ScanRecord
from adwf.diffusion.settings import ALGORITHM_VERSION, DwiSettings
from adwf.measures import AnatomyFamily, families_of, map_ports

_KEPT_METADATA = [field.encode_name for field in msgspec.structs.fields(Acquisition)]
_LIBRARIES = ("nipype", "nibabel", "numpy", "scipy", "numba", "dipy")


@dataclass(frozen=True)
class DwiTask:
    outputs: DwiFiles
    scan: Scan
    settings: DwiSettings
    bids_dir: Path

    def inputs(self) -> dict[str, Any]:
        """For the inputnode of `init_dwi_wf`."""
        scan = self.scan
        inputs: dict[str, Any] = {
            "dwi_file": scan.path,
            "bval_file": scan.image.bval_file,
            "bvec_file": scan.bvec_file,
            "metadata": scan.image.metadata,
            "later_parts": [part.files for part in scan.later_parts] or None,
            "mask_file": scan.mask_file if self.settings.preprocessed else None,
        }
        corrects = self.settings.correct_distortion and not self.settings.preprocessed
        if corrects and scan.reverse:
            inputs["reverse_file"] = scan.reverse.file.path
            inputs["reverse_bval_file"] = scan.reverse.bval_file
            inputs["reverse_metadata"] = scan.reverse.metadata
        if corrects and scan.field_map:
            inputs["fieldmap_files"] = [image.file.path for image in scan.field_map.images]
            inputs["fieldmap_metadata"] = [image.metadata for image in scan.field_map.images]
            inputs["magnitude_file"] = scan.field_map.magnitude_file
        return {port: value for port, value in inputs.items() if value is not None}

    def sources(self) -> list[Path]:
        inputs = self.inputs()
        single = [path for port, path in inputs.items() if port.endswith("_file")]
        parts = [path for part in inputs.get("later_parts", ()) for path in part]
        return single + inputs.get("fieldmap_files", []) + parts

    def input_digest(self) -> str:
        metadata = {port: value for port, value in self.inputs().items() if port.endswith("metadata")}
        return digest([source_digests(self.outputs, self.sources()), metadata])

    def fingerprint(self) -> Fingerprint:
        atlas = self.settings.atlas
        digests = [file_digest(path) for path in (atlas.template_file, atlas.labels_file, atlas.names_file)]
        return Fingerprint(self.input_digest(), ALGORITHM_VERSION, digest([self._choices(), digests]))

    def result(self) -> ScanRecord | None:
        """The sidecar, if the task is done."""
        record = self.outputs.finished()
        whole = record and all(path.name in record.files for path in self._corrected_ports().values())
        return record if record and whole and record.fingerprint == self.fingerprint() else None

    def publish(self, results: Mapping[str, Any], fingerprint: Fingerprint) -> None:
        """Store what the outputnode of `init_dwi_wf` gave, and the `versions` of any outside programs."""
        atlas, metadata = self.settings.atlas, self.scan.image.metadata
        ports = self.outputs.ports(atlas.name) | self._corrected_ports()
        files = {target: results[port] for port, target in ports.items() if results.get(port)}
        in_template = (
            self.outputs.map(each, atlas.space) for port, each in map_ports().items() if results.get(port)
        )
        files |= dict(zip(in_template, results["template_files"], strict=True))
        sidecar = {
            **{key: metadata[key] for key in _KEPT_METADATA if _is_plain(metadata.get(key))},
            **results["summary"],
            "Sources": _bids_uris(self.sources(), self.bids_dir),
            "Settings": self._choices() | {"template": atlas.template_file.name},
            "Versions": {"adwf": __version__, **_library_versions(), **results["versions"]},
            "Fingerprint": fingerprint,
        }
        self.outputs.publish(files, ScanRecord.of(sidecar))

    def _corrected_ports(self) -> dict[str, Path]:
        return self.outputs.corrected_ports(self.settings.atlas.space) if self.settings.save_corrected else {}

    def _choices(self) -> dict[str, Any]:
        """The settings that bear on the values."""
        choices = {field.name: getattr(self.settings, field.name) for field in fields(self.settings)}
        del choices["save_corrected"]
        return choices | {"atlas": self.settings.atlas.name, "space": self.settings.atlas.space}


@dataclass(frozen=True)
class AnatTask:
    outputs: AnatFiles
    job: AnatJob
    settings: AnatSettings
    bids_dir: Path

    def inputs(self) -> dict[str, Any]:
        """For the inputnode of `init_anat_wf`."""
        job = self.job
        inputs = {"subject_id": job.subject_id, "t1_files": list(job.t1_files), "source_dir": job.source_dir}
        return {port: value for port, value in inputs.items() if value is not None}

    def fingerprint(self) -> Fingerprint:
        return self._fingerprint_of(list(self.job.sources))

    def result(self) -> AnatomyRecord | None:
        """The sidecar, if the task is done."""
        record = self.outputs.finished()
        whole = record and not record.before_volumes and self.job.action == "read"
        return record if record and whole and record.fingerprint == self.fingerprint() else None

    def publish(self, results: Mapping[str, Any], fingerprint: Fingerprint) -> None:
        """Store what the outputnode of `init_anat_wf` gave."""
        if self.job.action == "run":  # the next run will read the finished subject, so compare with that
            subject = self.settings.subjects_dir / self.job.subject_id
            fingerprint = self._fingerprint_of(subject_sources(subject))
        sidecar = {**results["summary"], "Versions": {"adwf": __version__}, "Fingerprint": fingerprint}
        folder = self.job.source_dir
        if self.job.action == "read" and folder and not folder.is_relative_to(self.settings.subjects_dir):
            sidecar["Source"] = os.path.relpath(folder.resolve(), self.bids_dir.resolve())
        self.outputs.publish(_anatomy_tables(self.outputs, results), AnatomyRecord.of(sidecar))

    def _fingerprint_of(self, sources: list[Path]) -> Fingerprint:
        return Fingerprint(anatomy_digest(self.outputs, sources), ANATOMY_VERSION)


@dataclass(frozen=True)
class HippodeepTask:
    outputs: AnatFiles
    t1_files: tuple[Path, ...]
    program: hippodeep.HippodeepCopy
    bids_dir: Path

    def inputs(self) -> dict[str, Any]:
        """For the inputnode of `init_hippodeep_wf`."""
        return {"t1_files": list(self.t1_files)}

    def fingerprint(self) -> Fingerprint:
        images = anatomy_digest(self.outputs, self.t1_files)
        return Fingerprint(images, hippodeep.ALGORITHM_VERSION, self.program.version)

    def result(self) -> AnatomyRecord | None:
        """The sidecar, if the task is done."""
        record = self.outputs.finished()
        return record if record and record.fingerprint == self.fingerprint() else None

    def publish(self, results: Mapping[str, Any], fingerprint: Fingerprint) -> None:
        """Store what the outputnode of `init_hippodeep_wf` gave."""
        files = _anatomy_tables(self.outputs, results)
        made = zip(self.t1_files, results["segmentation_files"], results["crop_files"], strict=True)
        for t1_file, *images in made:
            files |= dict(zip(self.outputs.images(t1_file), images, strict=True))
        sidecar = {
            **results["summary"],
            "Sources": _bids_uris(self.t1_files, self.bids_dir),
            "Versions": {"adwf": __version__},
            "Fingerprint": fingerprint,
        }
        self.outputs.publish(files, AnatomyRecord.of(sidecar))


def anatomy_digest(outputs: AnatFiles, sources: Sequence[Path]) -> str:
    return digest(sorted(zip((path.name for path in sources), source_digests(outputs, sources), strict=True)))


Task = DwiTask | AnatTask | HippodeepTask


def _anatomy_tables(outputs: AnatFiles, results: Mapping[str, Any]) -> dict[Path, str]:
    families = (each for each in families_of(AnatomyFamily) if results.get(each.port))
    return {outputs.table(each): results[each.port] for each in families}


def _bids_uris(paths: Sequence[Path], bids_dir: Path) -> list[str]:
    return [f"bids:raw:{path.relative_to(bids_dir).as_posix()}" for path in paths]


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) or (type(value) in (int, float) and math.isfinite(value))


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}
