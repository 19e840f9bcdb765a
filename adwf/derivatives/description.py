"""Making a folder a BIDS derivatives dataset, without ever writing over somebody else's."""

import os
from pathlib import Path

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


def check_output_folder(bids_dir: Path, out_dir: Path, subjects_dir: Path | None = None) -> None:
    """Refuse a folder where writing would change the inputs or another program's results."""
    remedy = f"Give a folder of its own, such as {bids_dir / 'derivatives' / 'adwf'}"
    out, bids = out_dir.resolve(), bids_dir.resolve()
    if out == bids or (out.is_relative_to(bids) and out.relative_to(bids).parts[0].startswith("sub-")):
        raise InputError(out_dir, "outputs would go among the dataset's own files", remedy)
    if subjects_dir and out.is_relative_to(subjects_dir.resolve()):
        raise InputError(out_dir, "outputs would go among FreeSurfer's subjects", remedy)
    if out_dir.exists() and not out_dir.is_dir():
        raise InputError(out_dir, "it is a file", remedy)
    description_file = out_dir / "dataset_description.json"
    if not description_file.exists():
        return
    try:
        description = read_json(description_file)
        is_ours = description["GeneratedBy"][0]["Name"] == "adwf"
    except (ValueError, LookupError, TypeError):
        is_ours = False
    if not is_ours:
        raise InputError(out_dir, "it holds a dataset that adwf did not make", remedy)
    migrate("dataset", description.get("FormatVersion", 1), description, out_dir)


def describe_derivatives(bids_dir: Path, out_dir: Path) -> None:
    """Write the top-level files that are missing. Users may add to them."""
    description_file, ignore_file = out_dir / "dataset_description.json", out_dir / ".bidsignore"
    if not description_file.exists():
        description = {
            "Name": "adwf outputs",
            "BIDSVersion": "1.10.0",
            "DatasetType": "derivative",
            "GeneratedBy": [{"Name": "adwf", "Version": __version__}],
            "DatasetLinks": {"raw": os.path.relpath(bids_dir, out_dir)},
            "FormatVersion": format_version("dataset"),
        }
        write_json(description_file, description)
    if not ignore_file.exists():
        write_text(ignore_file, _NOT_IN_BIDS)
