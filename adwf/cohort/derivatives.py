"""A participant-level output folder as a row a visit, and a row a scan for quality."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from adwf.cohort.cohort import refuse_newer_format
from adwf.cohort.exclusions import Exclusions
from adwf.diffusion.settings import METRICS, Atlas
from adwf.errors import InputError
from adwf.files import MISSING, read_json, unguard_text

QUALITY_FIGURES = (
    "mean_motion_mm",
    "max_motion_mm",
    "dropout_percent",
    "snr",
    "registration_fit",
    "coverage",
)
QUALITY_COLUMNS = (
    "participant_id", "session_id", "scan", "status", "reason", "scanner", "protocol",
    "distortion_correction", *QUALITY_FIGURES, "registration_ok",
)  # fmt: skip

VisitName = tuple[str, str | None]

_MUST_AGREE = ("engine", "fit_method", "neighborhood", "denoise", "unring", "preprocessed", "atlas", "space")
_REDO = "Delete the scan's outputs and run the participant level again"


@dataclass
class Derivatives:
    """`rows` has an entry for each visit with a finished scan. `methods` lists each setting's values."""

    rows: dict[VisitName, dict[str, Any]] = field(default_factory=dict)
    scans: list[dict[str, Any]] = field(default_factory=list)
    excluded: list[tuple[str, str | None, str, str]] = field(default_factory=list)
    methods: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    simulated: bool = False


def list_visits(out_dir: Path, bids_dir: Path) -> list[VisitName]:
    """The visits that have a folder in the derivatives or in the dataset."""
    people = {folder.name for root in (out_dir, bids_dir) for folder in root.glob("sub-*") if folder.is_dir()}
    visits: list[VisitName] = []
    for person in sorted(people):
        folders = (folder for root in (out_dir, bids_dir) for folder in (root / person).glob("ses-*"))
        sessions = sorted({folder.name for folder in folders if folder.is_dir()})
        if not sessions or any((out_dir / person / name).is_dir() for name in ("dwi", "anat")):
            visits.append((person, None))
        visits += [(person, session) for session in sessions]
    return visits


def read_derivatives(out_dir: Path, visits: list[VisitName], exclusions: Exclusions) -> Derivatives:
    found = Derivatives()
    for visit in visits:
        folder = out_dir.joinpath(*filter(None, visit))
        _read_diffusion(found, visit, folder / "dwi", exclusions)
        _read_anatomy(found, visit, folder / "anat", exclusions)
    return found


def _sidecars(folder: Path, ending: str) -> dict[str, Any]:
    """The content of each `<entities><ending>` file, by its entities."""
    sidecars = {}
    for path in sorted(folder.glob(f"sub-*{ending}")):
        try:
            content = read_json(path)
        except (OSError, ValueError) as error:
            raise InputError(path, f"it cannot be read ({error})", _REDO) from error
        refuse_newer_format(path, content)
        if "FormatVersion" in content:
            sidecars[path.name.removesuffix(ending)] = content
    return sidecars


def _rows(path: Path, measures: tuple[str, ...]) -> list[dict[str, Any]]:
    # The csv module, because pandas would spend ten times as long on each of thousands of small files.
    try:
        with path.open(encoding="utf-8", newline="") as lines:
            rows = list(csv.DictReader(lines, delimiter="\t"))
        return [row | {m: np.nan if row[m] == MISSING else float(row[m]) for m in measures} for row in rows]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(path, f"it is missing or damaged ({error})", _REDO) from error


def _describe_scan(sidecar: dict[str, Any]) -> dict[str, Any]:
    protocol = sidecar.get("Protocol", {})
    parts = []
    if shell := protocol.get("Shell"):
        parts.append(f"b{50 * round(shell / 50)}")
    if directions := protocol.get("Directions"):
        parts.append(f"{directions}dir")
    if sizes := protocol.get("VoxelSize"):
        parts.append("x".join(f"{round(size, 1):g}" for size in sorted(sizes)) + "mm")
    return {
        "scanner": " ".join(filter(None, (protocol.get("Manufacturer"), protocol.get("Model")))) or None,
        "protocol": " ".join(parts) or None,
        "distortion_correction": sidecar.get("DistortionCorrection"),
        **sidecar.get("Quality", {}),
    }


def _read_diffusion(found: Derivatives, visit: VisitName, folder: Path, exclusions: Exclusions) -> None:
    sidecars = _sidecars(folder, "_dwimap.json")
    scans = {name: _describe_scan(sidecar) | {"status": "used"} for name, sidecar in sidecars.items()}
    for name, status in _sidecars(folder, "_status.json").items():
        scans.setdefault(name, {"status": status["Status"], "reason": status["Reason"]})
    for name, scan in scans.items():
        if reason := exclusions.reason(*visit, name):
            scan.update(status="excluded", reason=reason)
        elif scan.get("registration_ok") is False:
            scan.update(status="failed", reason="the registration to the template failed")
    passed = [name for name, scan in scans.items() if scan["status"] == "used"]
    if passed:
        best = scans[max(passed, key=lambda name: sidecars[name].get("Protocol", {}).get("Directions") or 0)]
        for name in passed:
            if scans[name]["protocol"] != best["protocol"]:
                scans[name].update(status="unused", reason=f"the visit's row is of {best['protocol']}")
        used = {name: sidecars[name] for name in passed if scans[name]["status"] == "used"}
        row = {"scanner": best["scanner"], "protocol": best["protocol"]} | _mean_regions(found, folder, used)
        found.rows.setdefault(visit, {}).update(row)
    else:
        found.excluded += [(*visit, "dwi", f"{n} {s['status']}: {s['reason']}") for n, s in scans.items()]
        if sidecars:
            found.rows.setdefault(visit, {})
    keys = {"participant_id": visit[0], "session_id": visit[1]}
    found.scans += [keys | {"scan": name} | scan for name, scan in scans.items()]


def _mean_regions(found: Derivatives, folder: Path, sidecars: dict[str, Any]) -> dict[str, float]:
    """Each region's mean over the scans that cover it."""
    measured: dict[str, list[float]] = {}
    for name, sidecar in sidecars.items():
        settings = {key: value for key, value in sidecar.get("Settings", {}).items() if key in _MUST_AGREE}
        settings["algorithm version"] = sidecar.get("Fingerprint", {}).get("Algorithm")
        rows = _rows(folder / f"{name}_atlas-{settings.get('atlas', Atlas.name)}_stats.tsv", METRICS)
        for setting, value in settings.items():
            found.methods.setdefault(setting, {}).setdefault(str(value), []).append(name)
        regions = [re.sub(r"\s+", "_", unguard_text(row["name"])) for row in rows]
        for metric in METRICS:
            for region, row in zip(regions, rows, strict=True):
                measured.setdefault(f"{metric}_{region}", []).append(row[metric])
    known = {column: [value for value in values if value == value] for column, values in measured.items()}
    return {column: sum(values) / len(values) if values else np.nan for column, values in known.items()}


def describe_methods(summary: Mapping[str, Any]) -> dict[str, str | None]:
    stream = "" if summary["Stream"] == "classic" else f" {summary['Stream']}"
    return {
        "freesurfer_version": summary["FreeSurferVersion"] + stream,
        "cortical_atlas": summary["Atlas"],
        "subfield_atlas": summary["SubfieldAtlas"],
    }


def _read_anatomy(found: Derivatives, visit: VisitName, folder: Path, exclusions: Exclusions) -> None:
    sidecars = _sidecars(folder, "_morph.json")
    if not sidecars:
        statuses = _sidecars(folder, "_status.json").values()
        found.excluded += [(*visit, "anat", f"{status['Status']}: {status['Reason']}") for status in statuses]
        return
    name, sidecar = next(iter(sidecars.items()))
    row = found.rows.setdefault(visit, {})
    if reason := exclusions.reason(*visit, name, "anat"):
        found.excluded.append((*visit, "anat", reason))
        return
    row |= describe_methods(sidecar)
    found.simulated |= sidecar.get("Simulated", False)
    row["icv"] = sidecar["IntracranialVolume"]
    row["Left-Hippocampus"], row["Right-Hippocampus"] = map(sidecar["HippocampusVolume"].get, ("lh", "rh"))
    tables = [("thickness", "thickness", "thickness")]
    if sidecar["SubfieldAtlas"]:
        tables.append(("subfield", "subfields", "volume"))
    for family, description, measure in tables:
        for region in _rows(folder / f"{name}_desc-{description}_morph.tsv", (measure,)):
            row[f"{family}_{region['hemisphere']}_{region['name']}"] = region[measure]
