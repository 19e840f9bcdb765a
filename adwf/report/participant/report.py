"""A participant's page: what became of each scan, then the scans, the anatomy and the methods."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from adwf.derivatives.participant import AnatFiles, DwiFiles, Outputs, report_file, stored_visits
from adwf.derivatives.records import AnatomyRecord, ScanRecord, StatusRecord
from adwf.errors import InputError
from adwf.files import StrPath, write_text
from adwf.phrases import counted
from adwf.report import methods
from adwf.report.page import Block, Cell, Page, Paragraph, Table
from adwf.report.participant.anatomy import anatomy_blocks
from adwf.report.participant.scan import scan_blocks

_MODALITIES = {"dwi": "Diffusion", "anat": "Anatomy"}

Scans = dict[DwiFiles, ScanRecord]
Visits = dict[AnatFiles, AnatomyRecord]


def write_participant_report(out_dir: StrPath, participant_id: str) -> Path:
    """Draw one participant's report from the outputs of the participant level.

    Nothing is processed again. The report is one HTML file that opens offline, and replaces any earlier
    one. Its figures are also saved as SVG files in `out_dir/sub-X/figures`.

    Parameters
    ----------
    out_dir : str or path
        The output folder of the participant level, which holds a folder `sub-X` for each participant.
    participant_id : str
        The participant's label, with or without `sub-`.

    Returns
    -------
    pathlib.Path
        The report, `out_dir/sub-X.html`.

    Raises
    ------
    adwf.errors.InputError
        If the participant has no outputs, or if a newer release of adwf wrote them.
    """
    out_dir, participant = Path(out_dir), f"sub-{participant_id.removeprefix('sub-')}"
    if not (folder := out_dir / participant).is_dir():
        raise InputError(folder, "this participant has no outputs", "Run the participant level first")
    stored = stored_visits(out_dir, participant)
    dwi = [files for visit in stored for files in DwiFiles.find(out_dir, visit)]
    anat = [files for visit in stored for files in AnatFiles.find(out_dir, visit)]
    scans = {files: scan for files in dwi if (scan := files.finished())}
    visits = {files: anatomy for files in anat if (anatomy := files.finished())}
    simulated = any(scan.simulated for scan in scans.values()) or any(v.simulated for v in visits.values())
    sections: dict[str, Iterable[Block]] = {
        "Summary": _summary(scans, visits, [*dwi, *anat]),
        **{_title(files): scan_blocks(files, record) for files, record in scans.items()},
        **{_title(files): anatomy_blocks(files, record) for files, record in visits.items()},
        "Methods": _methods(scans, visits, simulated),
    }
    subtitle = (
        f"{counted(len(scans), 'diffusion scan')}; {counted(len(visits), 'visit')} with measures of anatomy"
    )
    page = Page(participant, subtitle, sections, simulated)
    return write_text(report_file(out_dir, participant), page.render(folder / "figures", out_dir))


def _title(files: Outputs) -> str:
    entities = files.stem.split("_")[1:]
    return f"{_MODALITIES[files.modality]}{': ' if entities else ''}{' '.join(entities)}"


def _summary(scans: Scans, visits: Visits, outputs: list[Outputs]) -> Iterator[Block]:
    rows: list[list[str | Cell]] = []
    for files, scan in scans.items():
        rows.append([files.stem, "Diffusion", *_verdict(scan, "")])
    for visit, anatomy in visits.items():
        lacks = (
            "Only the hippocampus was measured, with hippodeep."
            if anatomy.hippodeep_version
            else "There are no volumes of hippocampal subfields."
        )
        rows.append([visit.stem, "Anatomy", *_verdict(anatomy, "" if anatomy.subfield_atlas else lacks)])
    for each in outputs:
        if record := StatusRecord.read_if_whole(each.status):
            status = Cell(record.status, mark="" if record.status == "skipped" else "flag")
            rows.append([each.stem, _MODALITIES[each.modality], status, record.reason])
    marked = {status.text for _, _, status, _ in rows if isinstance(status, Cell)}
    caption = "What happened to each input."
    if "flagged" in marked:
        caption += (
            " A flagged one has a possible fault, and the group level uses it unless it is excluded there."
        )
    if lost := sorted(marked - {"flagged"}):
        caption += f" One that is marked {' or '.join(lost)} gives no values."
    yield Table(caption, ["Input", "Modality", "Status", "Remark"], rows, "", labels=4)
    if absent := [title.lower() for title in _MODALITIES.values() if all(row[1] != title for row in rows)]:
        yield Paragraph(
            f"There are no results for {' or '.join(absent)}. Either this participant has no such input, or "
            "the run left it out."
        )


def _verdict(record: ScanRecord | AnatomyRecord, remark: str) -> tuple[str | Cell, str]:
    if record.failure:
        return Cell("failed", mark="flag"), f"No region has a value, because {record.failure}."
    if record.flags:
        return Cell("flagged", mark="flag"), " ".join(record.flags.values())
    return "done", remark


def _methods(scans: Scans, visits: Visits, simulated: bool) -> list[Block]:
    alike: dict[str, list[ScanRecord]] = {}
    for scan in scans.values():
        alike.setdefault(str(scan.settings), []).append(scan)
    anatomy = methods.anatomy_methods(
        Counter(record.freesurfer_version for record in visits.values() if record.freesurfer_version),
        Counter(record.atlas for record in visits.values() if record.atlas),
        Counter(record.subfield_atlas for record in visits.values() if record.subfield_atlas),
        families={family for files, record in visits.items() for family in files.values(record)},
        adwf_versions=[record.versions["adwf"] for record in visits.values() if "adwf" in record.versions],
    )
    diffusion = map(methods.diffusion_methods, alike.values())
    return methods.methods_blocks([methods.SIMULATED * simulated, *diffusion, anatomy])
