"""A participant-level output folder as a row a visit, and a row a scan for quality."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from adwf.cohort.exclusions import Exclusions
from adwf.cohort.methods import describe_methods
from adwf.cohort.volumes import COPIED
from adwf.derivatives.participant import AnatFiles, DwiFiles, Values, VisitName, stored_visits
from adwf.derivatives.records import AnatomyRecord, ScanRecord, StatusRecord
from adwf.measures import FAMILIES, QUALITY, Measure
from adwf.tables.headings import HIPPODEEP_HEAD

QUALITY_COLUMNS = (
    "participant_id", "session_id", "scan", "status", "reason", "flags", "outliers", "scanner", "protocol",
    "distortion_correction", *QUALITY, "registration_ok", "modality",
)  # fmt: skip
_MUST_AGREE = ("engine", "fit_method", "neighborhood", "denoise", "unring", "preprocessed", "atlas", "space")
_ALSO_AGREE = {
    "template": "template",
    "setting for distortion correction": "correct_distortion",
    "setting for free water": "free_water",
}

Uses = dict[str, dict[str, list[str]]]  # the scans that have each value of each setting


def list_visits(out_dir: Path, bids_dir: Path) -> list[VisitName]:
    """The visits that have a folder in the derivatives or in the dataset."""
    visits: list[VisitName] = []
    for person in sorted({folder.name for root in (out_dir, bids_dir) for folder in root.glob("sub-*/")}):
        found = {
            *stored_visits(out_dir, person),
            *((person, f.name) for f in (bids_dir / person).glob("ses-*/")),
        }
        visits += sorted(found, key=lambda visit: visit[1] or "") or [(person, None)]
    return visits


@dataclass
class Collected:
    """`rows` has an entry for each visit with a finished scan.

    `diffusion` has the settings that features.json lists, and `unlisted` the others that must agree.
    """

    out_dir: Path
    exclusions: Exclusions
    rows: dict[VisitName, dict[str, Any]] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)
    scans: list[dict[str, Any]] = field(default_factory=list)
    excluded: list[tuple[str, str | None, str, str]] = field(default_factory=list)
    diffusion: Uses = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    unlisted: Uses = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    simulated: bool = False

    def add(self, visit: VisitName) -> None:
        self._add_diffusion(visit)
        for files in AnatFiles.find(self.out_dir, visit)[:1]:
            self._add_anatomy(visit, files)

    def why_no_row(self, visit: VisitName) -> str | None:
        """Of a visit without any measurement. One whose scan failed keeps its empty row, to be counted."""
        if asked := self.exclusions.scans.get(visit):
            return next(iter(asked.values()))
        return None if visit in self.rows else "no scan has been processed"

    def _add_diffusion(self, visit: VisitName) -> None:
        records = {files: files.read() for files in DwiFiles.find(self.out_dir, visit)}
        finished = {files: record for files, record in records.items() if isinstance(record, ScanRecord)}
        scans = {files: _describe(record) for files, record in records.items()}
        for files, scan in scans.items():
            if reason := self.exclusions.reason(*visit, files.stem):
                scan.update(status="excluded", reason=reason)
            elif files in finished and finished[files].failure:
                scan.update(status="failed", reason=finished[files].failure)
        if passed := {
            files: record for files, record in finished.items() if scans[files]["status"] == "used"
        }:
            best = max((record.protocol for record in passed.values()), key=lambda each: each.directions)
            used = {files: record for files, record in passed.items() if record.protocol.name == best.name}
            for files in passed.keys() - used.keys():
                scans[files].update(
                    status="unused",
                    reason=f"this visit's values come from its scans with the protocol {best.name}",
                )
            self.rows[visit] = {"scanner": best.scanner or None, "protocol": best.name} | self._means(used)
        elif finished:
            self.rows[visit] = {}
        self.excluded += [
            (*visit, "dwi", f"{files.stem} {scan['status']}: {scan['reason']}")
            for files, scan in scans.items()
            if not passed or scan["status"] == "excluded"
        ]
        keys = {"participant_id": visit[0], "session_id": visit[1]}
        self.scans += [keys | {"scan": files.stem, "modality": "dwi"} | scan for files, scan in scans.items()]

    def _means(self, records: dict[DwiFiles, ScanRecord]) -> dict[str, float]:
        """Each measure's mean over the scans that have it."""
        measured: dict[str, list[float]] = {}
        for files, record in records.items():
            settings = {key: record.settings[key] for key in _MUST_AGREE}
            for setting, choice in (settings | {"algorithm version": record.fingerprint.algorithm}).items():
                self.diffusion[setting][str(choice)].append(files.stem)
            for setting, key in _ALSO_AGREE.items():
                self.unlisted[setting][str(record.settings.get(key))].append(files.stem)
            content = record.fingerprint.settings[:8]
            self.unlisted["template or atlas files"][content].append(files.stem)
            for column, value in self._columns(files.values(record)).items():
                measured.setdefault(column, []).extend([value] if value == value else [])
        return {
            column: sum(values) / len(values) if values else np.nan for column, values in measured.items()
        }

    def _add_anatomy(self, visit: VisitName, files: AnatFiles) -> None:
        if isinstance(record := files.read(), StatusRecord):
            self.excluded.append((*visit, "anat", f"{record.status}: {record.reason}"))
            return
        row = self.rows.setdefault(visit, {})
        scan = _describe_anatomy(record)
        if reason := self.exclusions.reason(*visit, files.stem, "anat"):
            scan.update(status="excluded", reason=reason)
        if record.quality or record.hippodeep_version:
            self.scans.append(
                {"participant_id": visit[0], "session_id": visit[1], "scan": f"{files.stem}_T1w"} | scan
            )
        if scan["status"] != "used":
            self.excluded.append((*visit, "anat", reason or f"failed: {record.failure}"))
            return
        self.simulated |= record.simulated
        if record.fingerprint:
            setting = f"{'hippodeep' if record.hippodeep_version else 'anatomy'}'s algorithm version"
            self.unlisted[setting][str(record.fingerprint.algorithm)].append(files.stem)
        row |= describe_methods(record) | {"icv": record.intracranial_volume}
        if record.hippodeep_version:
            self.unlisted["copy of hippodeep"][record.hippodeep_version].append(files.stem)
            row[HIPPODEEP_HEAD] = record.intracranial_volume
        else:
            row |= dict(zip(COPIED, map(record.hippocampus_volume.get, ("lh", "rh")), strict=True))
        row |= self._columns(files.values(record))

    def _columns(self, values: Values) -> dict[str, float]:
        columns = {}
        for name, regions in values.items():
            for region, value in regions.items():
                columns[column := FAMILIES[name].column(region)] = value
                if column not in self.measures:
                    self.measures[column] = Measure(FAMILIES[name], region)
        return columns


def _describe(record: ScanRecord | StatusRecord) -> dict[str, Any]:
    if isinstance(record, StatusRecord):
        return {"status": record.status, "reason": record.reason}
    protocol = {"scanner": record.protocol.scanner or None, "protocol": record.protocol.name}
    described = {"status": "used", "flags": ", ".join(record.flags) or None}
    return described | {"distortion_correction": record.distortion_correction} | protocol | record.quality


def _describe_anatomy(record: AnatomyRecord) -> dict[str, Any]:
    """The program stands for the protocol, because only its own figures can be compared."""
    version = describe_methods(record).get("freesurfer_version")
    return {
        "modality": "anat",
        "status": "failed" if record.failure else "used",
        "reason": record.failure or None,
        "flags": ", ".join(record.flags) or None,
        "protocol": f"FreeSurfer {version}" if version else "hippodeep",
        **record.quality,
    }
