"""Simulated FreeSurfer subjects: the stats and subfield files alone, laid out as each release writes them."""

from pathlib import Path

import numpy as np

from adwf.anatomy import regions
from adwf.files import StrPath, write_text

# The share of thickness or volume that is lost at a severity of 1.
THINNING = {"entorhinal": 0.2, "middletemporal": 0.09, "inferiortemporal": 0.08, "fusiform": 0.07}
THINNING |= {"parahippocampal": 0.08, "inferiorparietal": 0.06, "precuneus": 0.06, "temporalpole": 0.08}
SHRINKING = {
    "CA1": 0.24,
    "subiculum": 0.26,
    "presubiculum": 0.25,
    "molecular_layer_HP": 0.2,
    regions.FISSURE: 0.0,
}

_THICKNESS_MM = {"entorhinal": 3.4, "temporalpole": 3.6, "insula": 3.0, "pericalcarine": 1.6, "cuneus": 1.9}
_VOLUME_MM3 = dict(
    zip(regions.SUBFIELDS, (300, 430, 630, 210, 250, 290, 560, 62, 60, 80, 165, 540), strict=True)
)
# The volume in mm³, of a side if there are two, its spread between people, and its change at a severity of 1.
_STRUCTURES = {
    "Amygdala": (1550, 0.09, -0.22),
    "Lateral-Ventricle": (14_000, 0.35, 0.6),
    "Inf-Lat-Vent": (550, 0.35, 1.2),
    "Thalamus": (6800, 0.07, -0.05),
    "Caudate": (3500, 0.1, -0.02),
    "Putamen": (4700, 0.09, -0.05),
    "3rd-Ventricle": (1500, 0.25, 0.3),
    "Brain-Stem": (21_000, 0.08, 0.0),
    "WM-hypointensities": (3000, 0.6, 0.5),
}
_RETEST_ERROR = 0.015
_CVS_REVISIONS = {"5": "1.72 2011/03/02 00:04:26", "6": "1.79 2016/03/14 15:15:34"}


def write_subject(
    subject_dir: StrPath,
    *,
    seed: int,
    severity: float = 0.0,
    version: str = "7.4.1",
    subfields: bool = True,
    visit: int = 0,
) -> Path:
    """Write one subject. `severity` is 0 for a control and 1 for dementia; `version` is from 5.3 to 8.

    One `seed` gives one person, and each later `visit` of theirs has an error of measurement of its own.
    """
    errors = np.random.default_rng([seed, visit])

    def measured(values: dict[str, float]) -> dict[str, float]:
        return {name: value * errors.normal(1, _RETEST_ERROR * bool(visit)) for name, value in values.items()}

    subject_dir, random = Path(subject_dir), np.random.default_rng(seed)
    head = random.normal(1, 0.08)
    cortex, hippocampus = random.normal(1, 0.025), head**0.5 * random.normal(1, 0.06)
    written = version
    if version[0] in _CVS_REVISIONS:
        written = f"$Id: mris_anatomical_stats.c,v {_CVS_REVISIONS[version[0]]} simulated Exp $"
    header = (
        f"# Simulated by adwf\n# cvs_version {written}\n# subjectname {subject_dir.name}\n"
        "# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated Total Intracranial Volume, "
        f"{1.5e6 * head:.6f}, mm^3\n"
    )
    whole = {}
    for side in regions.HEMISPHERES:
        thickness = {
            name: _THICKNESS_MM.get(name, 2.5) * cortex * (1 - severity * THINNING.get(name, 0.02)) * noise
            for name, noise in zip(regions.DESIKAN_REGIONS, random.normal(1, 0.04, 34), strict=True)
        }
        write_text(subject_dir / "stats" / f"{side}.aparc.stats", header + _cortex_table(measured(thickness)))
        volumes = {
            name: size * hippocampus * (1 - severity * SHRINKING.get(name, 0.12)) * random.normal(1, 0.06)
            for name, size in _VOLUME_MM3.items()
        }
        volumes = measured(volumes)
        whole[side] = sum(volumes.values()) - volumes[regions.FISSURE]
        if subfields and version[0] != "5":
            _write_subfields(subject_dir, side, volumes | {regions.WHOLE_HIPPOCAMPUS: whole[side]}, version)
    write_text(
        subject_dir / "stats" / "aseg.stats",
        header + _volume_table(measured(_structures(whole, head, severity, random)), version),
    )
    return subject_dir


def _cortex_table(thickness: dict[str, float]) -> str:
    columns = "StructName NumVert SurfArea GrayVol ThickAvg ThickStd MeanCurv GausCurv FoldInd CurvInd"
    rows = [
        f"{n:<40} 3000 2000 {2000 * mm:.0f} {mm:.3f} 0.500 0.120 0.025 30 3.0\n"
        for n, mm in thickness.items()
    ]
    return f"# ColHeaders {columns}\n{''.join(rows)}"


def _structures(
    whole: dict[str, float], head: float, severity: float, random: np.random.Generator
) -> dict[str, float]:
    volumes = {"Left-Hippocampus": 1.12 * whole["lh"], "Right-Hippocampus": 1.12 * whole["rh"]}
    for name, (size, spread, change) in _STRUCTURES.items():
        own = size * head * random.lognormal(0, spread) * (1 + severity * change)
        for side in ("",) if name in regions.VOLUMES else ("Left-", "Right-"):
            volumes[side + name] = own * random.normal(1, 0.04)
    return volumes


def _volume_table(volumes: dict[str, float], version: str) -> str:
    """Without the structures' numbers in the colour table, which nothing reads."""
    rows = [
        f"{index} 0 {mm3:.0f} {mm3:.1f} {regions.volume_spellings(name)[-1 if version < '7' else 0]} 70.0\n"
        for index, (name, mm3) in enumerate(volumes.items(), 1)
    ]
    columns = "Index SegId NVoxels Volume_mm3 StructName normMean"
    return f"# NRows {len(rows)}\n# ColHeaders {columns}\n{''.join(rows)}"


def _write_subfields(subject_dir: Path, side: str, volumes: dict[str, float], version: str) -> None:
    tag = "-T1.v10" if version < "7" else "-T1.v21" if version < "7.3" else ""
    if version >= "7":
        for name in regions.SPLIT_SUBFIELDS:
            volume = volumes.pop(name)
            volumes |= {f"{name}-head": 0.6 * volume, f"{name}-body": 0.4 * volume}
    rows = [f"{name} {volume:.6f}\n" for name, volume in volumes.items()]
    write_text(subject_dir / "mri" / f"{side}.hippoSfVolumes{tag}.txt", "".join(rows))
