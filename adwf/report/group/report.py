"""The group's page: the answer first, then the evidence, the people left out, quality and methods."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from adwf.cohort.exclusions import NAMED_IN
from adwf.files import StrPath
from adwf.measures import FAMILIES
from adwf.phrases import counted, joined
from adwf.report import methods
from adwf.report.group.answer import answer_blocks
from adwf.report.group.change import change_blocks
from adwf.report.group.curves import curve_figures
from adwf.report.group.differences import difference_blocks
from adwf.report.group.errors import error_blocks
from adwf.report.group.features import feature_blocks
from adwf.report.group.folder import GroupFolder
from adwf.report.group.norms import norm_blocks
from adwf.report.group.people import exclusion_blocks, people_blocks
from adwf.report.group.quality import quality_blocks
from adwf.report.group.reading import reading_blocks
from adwf.report.group.results import leakage_blocks, results_blocks
from adwf.report.group.voxelwise import voxelwise_blocks
from adwf.report.page import Block, Page, Paragraph
from adwf.report.plots import report_style

_LOST = {
    "refused": "that could not be processed",
    "failed": "that failed its processing or its checks",
    "excluded": "that the investigators excluded",
    "unused": "that could not be pooled with the others",
    "skipped": "that it did not process",
}


@report_style()
def write_group_report(group_dir: StrPath) -> Path:
    """Draw the group report from the outputs of the group level.

    Nothing is trained or tested again. The report is one HTML file that opens offline, and replaces any
    earlier one. Its figures are also saved as SVG files in `group_dir/figures`.

    Parameters
    ----------
    group_dir : str or path
        The folder `group` of a BIDS run, or the output folder of `adwf classify` or `run_study`.

    Returns
    -------
    pathlib.Path
        The report, `group_dir/report.html`.

    Raises
    ------
    adwf.errors.InputError
        If the folder holds no finished run, or if a newer release of adwf wrote it.
    """
    folder = GroupFolder(Path(group_dir).absolute())
    done = folder.run.status == "done"
    sections: dict[str, Iterable[Block]] = {
        "The answer": answer_blocks(folder),
        "People": people_blocks(folder),
        "Results": results_blocks(folder) if done else (),
        "Curves and tests": curve_figures(folder) if done else (),
        "Errors" if folder.outcome == "score" else "Errors and probabilities": error_blocks(folder)
        if done
        else (),
        folder.words.d_heading: difference_blocks(folder),
        "Change over time": change_blocks(folder),
        "Against the controls": norm_blocks(folder),
        "Voxel by voxel": voxelwise_blocks(folder),
        "Top features": feature_blocks(folder) if folder.rows("top_features") else (),
        "Leakage audit": leakage_blocks(folder),
        "Excluded": exclusion_blocks(folder),
        "How the tables were read": reading_blocks(folder),
        "Quality": quality_blocks(folder),
        "Methods": _methods(folder),
    }
    page = Page("Group report", _subtitle(folder), sections, folder.simulated)
    return folder.files.write_report(page.render(folder.path / "figures", folder.path))


def _subtitle(folder: GroupFolder) -> str:
    people, families = len({row["participant_id"] for row in folder.visits}), folder.cohort.families
    usual = [name for name in families if name not in FAMILIES or not FAMILIES[name].on_request]
    facts = [
        f"{counted(people, 'person', 'people')} with {counted(len(folder.visits), 'visit')} in the tables"
    ]
    if sizes := [contrast.feature_sets["combined"] for contrast in folder.run.contrasts]:
        analysed = {row["participant_id"] for row in folder.files.rows("predictions", ["participant_id"])}
        conditions = folder.run.study.get("where")
        facts.append(f"{len(analysed):,} analysed" + (f", with {joined(conditions)}" if conditions else ""))
        facts.append(f"{'up to ' * (len(set(sizes)) > 1)}{counted(max(sizes), 'feature')} combined")
        facts.append(f"study: {folder.run.study['name']}")
    elif usual:
        facts.append(f"features of {joined(map(folder.set_label, usual))}")
    return "; ".join(facts)


def _what_was_left_out(folder: GroupFolder) -> Iterator[str]:
    if cells := len(folder.rows("rejected_cells")):
        yield (
            f"{counted(cells, 'value was', 'values were')} treated as missing, because each was a code for a "
            "missing value, not a number, or implausible."
        )
    if scans := Counter(row["status"] for row in folder.rows("quality")):
        lost = [f"{counted(scans[status], 'scan')} {what}" for status, what in _LOST.items() if scans[status]]
        yield f"Of {counted(scans.total(), 'scan')}, adwf used {scans['used']:,}." + (
            f" It left out {joined(lost)}." if lost else ""
        )
    asked = [row for row in folder.rows("excluded", modality="all") if NAMED_IN in row["reason"]]
    if asked:
        yield f"{counted(len(asked), 'visit was', 'visits were')} excluded at the investigators' request."


def _methods(folder: GroupFolder) -> list[Block]:
    provenance, data = folder.provenance, [methods.SIMULATED * folder.simulated]
    release = [folder.run.versions["adwf"]] if "adwf" in folder.run.versions else []
    if folder.table_names:
        program = " ".join(["adwf", *release])
        data.append(f"Tabular data were read from {joined(folder.table_names)} with {program}.")
    if "csf_assay" in provenance:
        data.append(
            f"Cerebrospinal fluid (CSF) markers were measured with the {provenance['csf_assay']} assay."
        )
    if "plasma_assay" in provenance:
        data.append(f"Plasma markers were measured with the assays of {provenance['plasma_assay']}.")
    data += _what_was_left_out(folder)
    if folder.rows("demographics"):
        tests = [row["test"].partition(",")[0] for row in folder.rows("demographics") if row["p_value"]]
        tests += ["Welch's t"] * bool(folder.rows("score_tests"))
        if tests:
            data.append(
                "The groups' demographics and clinical scores were compared at each person's "
                f"{folder.described_visit}, by {joined(tests)} tests in SciPy."
            )
    paragraphs = [
        " ".join(data).strip(),
        methods.diffusion_methods(folder.scans) if folder.scans else "",
        methods.anatomy_methods(
            *(provenance.get(key, {}) for key in ("freesurfer_version", "cortical_atlas", "subfield_atlas")),
            families=folder.cohort.families,
            adwf_versions=release,
        ),
        folder.run.methods,
    ]
    software = ", ".join(f"{name} {version}" for name, version in folder.run.versions.items())
    record = Paragraph(f"Software: {software}. The study's settings are in study.toml.", "caption")
    return [*methods.methods_blocks(paragraphs), record]
