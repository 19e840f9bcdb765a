"""The units of work: one diffusion scan, or one visit's anatomy. Each knows its inputs and its outputs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from adwf import __version__
from adwf.anatomy import AnatJob, AnatSettings, subject_sources
from adwf.anatomy.settings import ALGORITHM_VERSION as ANATOMY_VERSION
from adwf.dataset.derivatives import AnatFiles, DwiFiles
from adwf.dataset.fingerprint import digest, file_digest, source_digests
from adwf.dataset.index import Scan
from adwf.diffusion.settings import ALGORITHM_VERSION, METRICS, DwiSettings

Fingerprint = dict[str, Any]

# A list of what to copy, since sidecars can hold names, dates and addresses.
_KEPT_METADATA = (
    "Manufacturer",
    "ManufacturersModelName",
    "MagneticFieldStrength",
    "EchoTime",
    "RepetitionTime",
    "PhaseEncodingDirection",
    "TotalReadoutTime",
)
_LIBRARIES = ("nipype", "nibabel", "numpy", "scipy", "numba", "dipy", "picsl-greedy")


@dataclass(frozen=True)
class DwiTask:
    outputs: DwiFiles
    scan: Scan
    settings: DwiSettings
    bids_dir: Path
    program_versions: tuple[tuple[str, str], ...] = ()

    def inputs(self) -> dict[str, Any]:
        """For the inputnode of `init_dwi_wf`; files are still paths."""
        scan = self.scan
        inputs: dict[str, Any] = {
            "dwi_file": scan.path,
            "bval_file": scan.image.bval_file,
            "bvec_file": scan.bvec_file,
            "metadata": scan.image.metadata,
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
        return [path for port, path in inputs.items() if port.endswith("_file")] + inputs.get(
            "fieldmap_files", []
        )

    def input_digest(self) -> str:
        metadata = {port: value for port, value in self.inputs().items() if port.endswith("metadata")}
        return digest([source_digests(self.outputs, self.sources()), metadata])

    def fingerprint(self) -> Fingerprint:
        atlas = self.settings.atlas
        atlas_digests = [
            file_digest(path) for path in (atlas.template_file, atlas.labels_file, atlas.names_file)
        ]
        return {
            "Inputs": self.input_digest(),
            "Settings": digest([self._choices(), atlas_digests]),
            "Algorithm": ALGORITHM_VERSION,
        }

    def is_done(self) -> bool:
        sidecar = self.outputs.read_sidecar()
        if not sidecar or (
            self.settings.save_corrected and self.outputs.transform.name not in sidecar["Files"]
        ):
            return False
        return bool(sidecar["Fingerprint"] == self.fingerprint())

    def publish(self, results: Mapping[str, Any], fingerprint: Fingerprint) -> None:
        """Store what the outputnode of `init_dwi_wf` gave."""
        outputs = self.outputs
        ports = {outputs.native(metric): f"{metric}_file" for metric in METRICS} | {
            outputs.color_fa: "color_fa_file",
            outputs.mask: "mask_file",
            outputs.regions: "regions_file",
            outputs.stats: "stats_file",
            outputs.confounds: "confounds_file",
        }
        if self.settings.save_corrected:
            ports[outputs.corrected(".nii.gz")] = "corrected_file"
            ports[outputs.corrected(".bval")] = "corrected_bval_file"
            ports[outputs.corrected(".bvec")] = "corrected_bvec_file"
            ports[outputs.transform] = "transform_file"
        files = {target: results[port] for target, port in ports.items()}
        files |= dict(zip(map(outputs.template, METRICS), results["template_files"], strict=True))
        metadata = self.scan.image.metadata
        sidecar = {
            **{key: metadata[key] for key in _KEPT_METADATA if _is_plain(metadata.get(key))},
            **results["summary"],
            "Sources": [f"bids:raw:{path.relative_to(self.bids_dir).as_posix()}" for path in self.sources()],
            "Settings": self._choices() | {"template": self.settings.atlas.template_file.name},
            "Versions": {"adwf": __version__, **_library_versions(), **dict(self.program_versions)},
            "Fingerprint": fingerprint,
        }
        outputs.publish(files, sidecar)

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

    def inputs(self) -> dict[str, Any]:
        """For the inputnode of `init_anat_wf`; files are still paths."""
        job = self.job
        inputs = {"subject_id": job.subject_id, "t1_files": list(job.t1_files), "source_dir": job.source_dir}
        return {port: value for port, value in inputs.items() if value is not None}

    def fingerprint(self) -> Fingerprint:
        return self._fingerprint_of(list(self.job.sources))

    def is_done(self) -> bool:
        sidecar = self.job.action == "read" and self.outputs.read_sidecar()
        return bool(sidecar and sidecar["Fingerprint"] == self.fingerprint())

    def publish(self, results: Mapping[str, Any], fingerprint: Fingerprint) -> None:
        """Store what the outputnode of `init_anat_wf` gave."""
        if self.job.action == "run":  # the next run will read the finished subject, so compare with that
            fingerprint = self._fingerprint_of(
                subject_sources(self.settings.subjects_dir / self.job.subject_id)
            )
        files = {self.outputs.thickness: results["thickness_file"]}
        if results.get("subfields_file"):
            files[self.outputs.subfields] = results["subfields_file"]
        sidecar = {**results["summary"], "Versions": {"adwf": __version__}, "Fingerprint": fingerprint}
        self.outputs.publish(files, sidecar)

    def _fingerprint_of(self, sources: list[Path]) -> Fingerprint:
        named = zip((path.name for path in sources), source_digests(self.outputs, sources), strict=True)
        return {"Inputs": digest(sorted(named)), "Algorithm": ANATOMY_VERSION}


Task = DwiTask | AnatTask


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, int | float) and math.isfinite(value))


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}
