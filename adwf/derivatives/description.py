"""Making a folder a BIDS derivatives dataset, without ever writing over somebody else's."""

import os
from pathlib import Path
from typing import Any

from adwf import __version__
from adwf.derivatives.formats import format_version, migrate
from adwf.errors import InputError
from adwf.files import read_json, write_json, write_text

# What BIDS does not cover yet: derived diffusion files, regional tables, reports and the group level.
_NOT_IN_BIDS = """\
/*.html
/group
/logs
figures
*_dwimap.*
*_desc-preproc_dwi.*
*_dseg.nii.gz
*_stats.tsv
*_timeseries.tsv
*_xfm.nii.gz
*_morph.*
*_status.json
"""


DESCRIPTION = "dataset_description.json"
_DATASETS_OWN = ("sub-", "phenotype", "sourcedata")


def _description(folder: Path) -> dict[str, Any]:
    try:
        return dict(read_json(folder / DESCRIPTION))
    except OSError, ValueError, TypeError:
        return {}


def dataset_name(folder: Path) -> str:
    return str(_description(folder).get("Name", ""))


def is_derivative(folder: Path) -> bool:
    return _description(folder).get("DatasetType") == "derivative"


def recorded_source(out_dir: Path) -> tuple[Path, str | None] | None:
    """Where the dataset of these derivatives lay, and its name if that was recorded."""
    description = _description(out_dir)
    if not isinstance(links := description.get("DatasetLinks"), dict) or "raw" not in links:
        return None
    return Path(os.path.normpath(out_dir / str(links["raw"]))).resolve(), description.get("SourceName")


def refuse_a_datasets_own_folder(out_dir: Path, bids_dir: Path | None = None) -> None:
    """Refuse the top of a raw dataset, or a folder in it that holds its data: `bids_dir`, or any other."""
    out = out_dir.resolve()
    for root in (out, *out.parents):
        is_input = bids_dir is not None and root == bids_dir.resolve()
        is_raw = is_input or ((root / DESCRIPTION).exists() and not is_derivative(root))
        if is_raw and (root == out or out.relative_to(root).parts[0].startswith(_DATASETS_OWN)):
            remedy = f"Choose a separate output folder, such as {root / 'derivatives' / 'adwf'}"
            raise InputError(out_dir, "the outputs would be written among the dataset's own files", remedy)


def check_output_folder(bids_dir: Path, out_dir: Path, subjects_dir: Path | None = None) -> None:
    """Refuse a folder where writing would change the inputs or another program's results."""
    remedy = f"Choose a separate output folder, such as {bids_dir / 'derivatives' / 'adwf'}"
    if subjects_dir and out_dir.resolve().is_relative_to(subjects_dir.resolve()):
        raise InputError(out_dir, "the outputs would be written inside FreeSurfer's subjects folder", remedy)
    if out_dir.exists() and not out_dir.is_dir():
        raise InputError(out_dir, "it is a file, not a folder", remedy)
    description = _description(out_dir)
    try:
        is_ours = description["GeneratedBy"][0]["Name"] == "adwf"
    except LookupError, TypeError:
        # Another program's reports would have the names of adwf's.
        is_ours = not (out_dir / DESCRIPTION).exists() and all(
            b"<footer>Written by adwf " in report.read_bytes() for report in out_dir.glob("sub-*.html")
        )
    if not is_ours and out_dir.resolve() != bids_dir.resolve():
        raise InputError(out_dir, "it holds a dataset that adwf did not make", remedy)
    refuse_a_datasets_own_folder(out_dir, bids_dir)
    migrate("dataset", description.get("FormatVersion", 1), description, out_dir)


def describe_derivatives(bids_dir: Path, out_dir: Path) -> None:
    """Write the top-level files that are missing. Users may add to them."""
    description_file, ignore_file = out_dir / DESCRIPTION, out_dir / ".bidsignore"
    if not description_file.exists():
        description = {
            "Name": "adwf outputs",
            "BIDSVersion": "1.10.0",
            "DatasetType": "derivative",
            "GeneratedBy": [{"Name": "adwf", "Version": __version__}],
            "DatasetLinks": {"raw": os.path.relpath(bids_dir, out_dir)},
            "SourceName": dataset_name(bids_dir),
            "FormatVersion": format_version("dataset"),
        }
        write_json(description_file, description)
    if not ignore_file.exists():
        write_text(ignore_file, _NOT_IN_BIDS)
