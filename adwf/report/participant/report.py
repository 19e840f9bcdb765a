"""A participant's page: what became of each scan, then the scans, the anatomy and the methods."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from adwf.dataset.derivatives import AnatFiles, Derivatives, DwiFiles, report_file
from adwf.errors import InputError
from adwf.files import StrPath, read_json
from adwf.report import methods
from adwf.report.page import Block, Cell, Page, Paragraph, Table, section
from adwf.report.participant.anatomy import anatomy_blocks
from adwf.report.participant.scan import scan_blocks
from adwf.report.rows import counted
from adwf.report.sidecars import files_ending, finished, is_simulated

_MODALITIES = {"dwi": "Diffusion", "anat": "Anatomy"}

Scans = list[tuple[DwiFiles, dict[str, Any]]]
Visits = list[tuple[AnatFiles, dict[str, Any]]]


def write_participant_report(out_dir: StrPath, participant_id: str) -> Path:
    """Write `out_dir/sub-X.html`, whose path is returned, and its figures in `out_dir/sub-X/figures`."""
    out_dir, participant = Path(out_dir), f"sub-{participant_id.removeprefix('sub-')}"
    folder = out_dir / participant
    if not folder.is_dir():
        raise InputError(folder, "this participant has no outputs", "Run the participant level first")
    scans = [
        (replace(files, atlas=sidecar["Settings"]["atlas"]), sidecar)
        for files, sidecar in finished(folder, DwiFiles)
    ]
    visits = list(finished(folder, AnatFiles))
    simulated = any(is_simulated(sidecar) for _, sidecar in (*scans, *visits))
    sections = [
        section("Summary", _summary(folder, scans, visits)),
        *(section(_title(files), scan_blocks(files, sidecar)) for files, sidecar in scans),
        *(section(_title(files), anatomy_blocks(files, sidecar)) for files, sidecar in visits),
        section("Methods", _methods(scans, visits, simulated)),
    ]
    subtitle = (
        f"{counted(len(scans), 'diffusion scan')}; {counted(len(visits), 'visit')} with FreeSurfer measures"
    )
    page = Page(participant, subtitle, sections, simulated)
    return page.write(report_file(out_dir, participant), folder / "figures")


def _title(files: Derivatives) -> str:
    entities = files.stem.split("_")[1:]
    return f"{_MODALITIES[files.modality]}{': ' if entities else ''}{' '.join(entities)}"


def _summary(folder: Path, scans: Scans, visits: Visits) -> Iterator[Block]:
    rows: list[list[str | Cell]] = []
    for files, sidecar in scans:
        if sidecar["Quality"]["registration_ok"]:
            rows.append([files.stem, "Diffusion", "done", ""])
        else:
            reason = "The registration to the template failed, so no region has a value."
            rows.append([files.stem, "Diffusion", Cell("failed", mark="flag"), reason])
    for visit, sidecar in visits:
        rows.append([visit.stem, "Anatomy", "done", "" if sidecar["SubfieldAtlas"] else "Thickness alone."])
    for modality, title in _MODALITIES.items():
        for path in files_ending(folder, modality, "status.json"):
            record = read_json(path)
            status = Cell(record["Status"], mark="" if record["Status"] == "skipped" else "flag")
            rows.append([path.name.removesuffix("_status.json"), title, status, record["Reason"]])
    yield Table("", ["Input", "Branch", "Status", "Remark"], rows, "", labels=4)
    if absent := [title.lower() for title in _MODALITIES.values() if all(row[1] != title for row in rows)]:
        yield Paragraph(f"No {' or '.join(absent)}: there was no such input, or the run left it out.")


def _methods(scans: Scans, visits: Visits, simulated: bool) -> list[Block]:
    alike: dict[str, list[dict[str, Any]]] = {}
    for _, sidecar in scans:
        alike.setdefault(str(sidecar["Settings"]), []).append(sidecar)
    versions, atlases, subfield_atlases = (
        Counter(sidecar[key] for _, sidecar in visits if sidecar[key])
        for key in ("FreeSurferVersion", "Atlas", "SubfieldAtlas")
    )
    return methods.methods_blocks(
        [
            methods.SIMULATED * simulated,
            *map(methods.diffusion_methods, alike.values()),
            methods.anatomy_methods(versions, atlases, subfield_atlases),
        ]
    )
