"""A finished FreeSurfer subject to its tables. Needs no FreeSurfer, and no markers."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adwf.anatomy import stats
from adwf.anatomy.regions import HEMISPHERES, volume_names
from adwf.errors import InputError
from adwf.files import MISSING, StrPath, write_text
from adwf.measures import AnatomyFamily, families_of

# FreeSurfer's own first; the others are FastSurfer's.
_PARCELLATIONS = ("aparc", "aparc.DKTatlas.mapped")
_SUBFIELD_FILE = re.compile(r"[lr]h\.hippoSfVolumes-?(.*)\.txt|hipposubfields\.[lr]h\.(.+)\.stats")

Regional = dict[tuple[str, ...], float]


@dataclass(frozen=True)
class Morphometry:
    """The values of each family that a subject has, by the family's keys, and a summary for the sidecar."""

    values: dict[str, Regional]
    summary: dict[str, Any]


def thickness_files(subject_dir: Path) -> list[Path]:
    """The left and right cortical stats files, or nothing if either is absent."""
    for parcellation in _PARCELLATIONS:
        files = [subject_dir / "stats" / f"{side}.{parcellation}.stats" for side in HEMISPHERES]
        if all(file.exists() for file in files):
            return files
    return []


def _subfield_runs(subject_dir: Path) -> dict[tuple[str, str], list[Path]]:
    """The volume files of each run of a subfield program, by its tag (such as `T1.v21`) and folder."""
    runs: dict[tuple[str, str], list[Path]] = {}
    for folder, pattern in (("mri", "?h.hippoSfVolumes*"), ("stats", "hipposubfields.*")):
        for path in sorted((subject_dir / folder).glob(pattern)):
            if match := _SUBFIELD_FILE.fullmatch(path.name):
                runs.setdefault(((match[1] or match[2] or "").strip("."), folder), []).append(path)
    return runs


def subfield_files(subject_dir: Path) -> list[Path]:
    """The left and right volume files of one run, or nothing."""
    return _best_subfield_run(subject_dir)[1]


def _best_subfield_run(subject_dir: Path) -> tuple[str, list[Path]]:
    """Its tag and files. A longitudinal run comes first, then one of T1 alone, then the newest program's."""

    def merit(run: tuple[str, str]) -> tuple[bool, bool, bool, str, bool]:
        tag, folder = run
        t1_alone = re.fullmatch(r"(T1\.)?(long\.?)?(v\d+)?", tag) is not None
        return "long" in tag, t1_alone, tag in ("", "long"), tag, folder == "mri"

    complete = {run: files for run, files in _subfield_runs(subject_dir).items() if len(files) == 2}
    best = max(complete, key=merit, default=("", ""))
    return best[0], complete.get(best, [])


def subject_sources(subject_dir: StrPath) -> list[Path]:
    """The files that `read_subject` takes its values from."""
    subject_dir = Path(subject_dir)
    aseg = subject_dir / "stats" / "aseg.stats"
    return [*thickness_files(subject_dir), *([aseg] if aseg.exists() else []), *subfield_files(subject_dir)]


def require_thickness_files(subject_dir: Path) -> list[Path]:
    if not (files := thickness_files(subject_dir)):
        absent = [f"stats/{h}.aparc.stats" for h in HEMISPHERES]
        absent = [name for name in absent if not (subject_dir / name).exists()]
        remedy = "Let FreeSurfer finish this subject, or copy its stats folder again"
        raise InputError(subject_dir, f"it has no {' or '.join(absent)}", remedy)
    return files


def read_subject(subject_dir: StrPath) -> Morphometry:
    subject_dir = Path(subject_dir)
    (left, atlas), (right, right_atlas) = map(stats.read_thickness, require_thickness_files(subject_dir))
    if atlas != right_atlas:
        cause = (
            f"the left cortex was measured with the {atlas} atlas, but the right with the {right_atlas} atlas"
        )
        raise InputError(subject_dir, cause, "Copy the subject's stats folder again")
    aseg_file = subject_dir / "stats" / "aseg.stats"
    aseg = stats.read_stats(aseg_file, "Volume_mm3") if aseg_file.exists() else stats.Stats({}, {}, {})
    thickness = _by_side(left.values, right.values)
    measures = left.measures | aseg.measures
    notes = [
        f"FreeSurfer gave no thickness for the region {side} {name}."
        for (side, name), mm in thickness.items()
        if math.isnan(mm)
    ]
    if not aseg.values:
        notes.append("There is no stats/aseg.stats, so the volumes of brain structures are missing.")
    if (subject_dir / "scripts" / "recon-all.error").exists():
        notes.append(
            "The last run of recon-all on this subject failed, but its stats files are complete and were "
            "used."
        )
    subfields, subfield_atlas = read_subfield_volumes(subject_dir)
    if subfields is None and _subfield_runs(subject_dir):
        notes.append("Hippocampal subfields were found for one side only, so they are not used.")
    summary: dict[str, Any] = {
        "FreeSurferVersion": _version(subject_dir, left),
        "Stream": _stream(subject_dir, aseg),
        "Atlas": atlas,
        "SubfieldAtlas": subfield_atlas,
        "IntracranialVolume": measures.get("eTIV", measures.get("ICV")),
        "HippocampusVolume": {
            "lh": aseg.values.get("Left-Hippocampus"),
            "rh": aseg.values.get("Right-Hippocampus"),
        },
        "Notes": notes,
    }
    if "Simulated" in left.header:
        summary["Simulated"] = True
    if (holes := aseg.measures.get("SurfaceHoles")) is not None:
        summary["Quality"] = {"euler_number": 4 - 2 * holes}  # each of the two surfaces has 2 - 2 x its holes
    listed = aseg.measures | aseg.values
    volumes: Regional = {(name,): listed[written] for name, written in volume_names(listed).items()}
    families = {"thickness": thickness, "subfield": subfields, "volume": volumes}
    return Morphometry({name: values for name, values in families.items() if values}, summary)


def read_subfield_volumes(subject_dir: Path) -> tuple[Regional | None, str | None]:
    """Both sides' volumes, and the atlas with the tag of the program that made them."""
    tag, files = _best_subfield_run(subject_dir)
    if not files:
        return None, None
    (left, atlas), (right, _) = map(stats.read_subfields, files)
    return _by_side(left, right), f"{atlas} {tag if 'v' in tag else f'segment_subregions {tag}'}".strip()


def _by_side(left: dict[str, float], right: dict[str, float]) -> Regional:
    sides = zip(HEMISPHERES, (left, right), strict=True)
    return {(side, name): value for side, values in sides for name, value in values.items()}


def stamped_version(stamp_file: Path) -> str | None:
    """The release that a build-stamp.txt names."""
    stamp = stamp_file.read_text(errors="replace") if stamp_file.is_file() else ""
    match = re.search(r"(?<![\w.])v?([5-9]\.\d+(\.\d+)?)", stamp)
    return match[1] if match else None


def _version(subject_dir: Path, cortex: stats.Stats) -> str:
    written = cortex.header.get("cvs_version", "")
    if revision := re.search(r",v 1\.(\d+)", written):  # before 7, the header has only a file's CVS revision
        if int(revision[1]) > 75:
            return "6.0"
        stamped = stamped_version(subject_dir / "scripts" / "build-stamp.txt") or ""
        return stamped[:3] if stamped.startswith("5") else "5.3"
    release = re.search(r"\d+\.\d+\.\d+", written)
    return release[0] if release else written or "unknown"


def _stream(subject_dir: Path, aseg: stats.Stats) -> str:
    ways = {
        "FastSurfer": (subject_dir / "stats" / f"lh.{_PARCELLATIONS[1]}.stats").exists(),
        "SynthSeg": "sTIV" in aseg.measures,  # the default from FreeSurfer 8
        "longitudinal": ".long." in subject_dir.name,
    }
    return " ".join(name for name, used in ways.items() if used) or "classic"


def extract_subject(subject_dir: StrPath, out_dir: StrPath) -> dict[str, Any]:
    """Write a table for each family that the subject has. Returns the outputs of `init_anat_wf`, by port."""
    found = read_subject(subject_dir)
    return {"summary": found.summary} | write_tables(found.values, out_dir)


def write_tables(values: Mapping[str, Mapping[Any, float]], out_dir: StrPath) -> dict[str, str]:
    """The values of each family, by its keys. Returns the files by their ports."""
    files = {}
    for family in (each for each in families_of(AnatomyFamily) if each.name in values):
        rows = [(*keys, MISSING if v != v else f"{v:.13g}") for keys, v in values[family.name].items()]
        text = "".join("\t".join(row) + "\n" for row in [(*family.keys, family.quantity), *rows])
        files[family.port] = str(write_text(Path(out_dir, f"{family.table}.tsv"), text))
    return files
