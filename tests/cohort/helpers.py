from pathlib import Path

import pandas as pd

from adwf.anatomy import extract_subject
from adwf.diffusion.settings import METRICS
from adwf.files import write_json, write_tsv

EXAMPLES = Path(__file__).parents[2] / "data"


def cells(cohort, column):
    return [None if pd.isna(cell) else cell for cell in cohort.frame[column]]


def said(cohort):
    return "\n".join(cohort.notes)


def _folder(out, stem, modality):
    return out.joinpath(*(part for part in stem.split("_") if part.startswith(("sub-", "ses-"))), modality)


def write_scan(out, stem, fa, *, directions=30, motion=0.3, ok=True, model="Prisma", **extra):
    """One diffusion scan's derivatives, with two regions whose FA is given."""
    folder = _folder(out, stem, "dwi")
    stats = pd.DataFrame({"index": [1, 2], "name": ["Fornix", "Tapetum_L"], "coverage": 1.0})
    write_tsv(folder / f"{stem}_atlas-JHU_stats.tsv", stats.assign(**dict.fromkeys(METRICS, fa)))
    protocol = {"Manufacturer": "Siemens", "Model": model, "Shell": 995, "Directions": directions}
    sidecar = {
        "FormatVersion": 1,
        "Protocol": protocol | {"VoxelSize": [2.0, 2.0, 2.7]},
        "DistortionCorrection": "none",
        "Quality": {"mean_motion_mm": motion, "snr": None, "registration_ok": ok},
        "Settings": {"atlas": "JHU", "neighborhood": 7},
    }
    write_json(folder / f"{stem}_dwimap.json", sidecar | extra)


def write_refusal(out, stem, reason):
    status = {"FormatVersion": 1, "Status": "refused", "Modality": "dwi", "Reason": reason}
    write_json(_folder(out, stem, "dwi") / f"{stem}_status.json", status)


def write_anatomy(out, stem, subject_dir):
    folder = _folder(out, stem, "anat")
    found = extract_subject(subject_dir, folder)
    found.thickness_file.rename(folder / f"{stem}_desc-thickness_morph.tsv")
    if found.subfields_file:
        found.subfields_file.rename(folder / f"{stem}_desc-subfields_morph.tsv")
    write_json(folder / f"{stem}_morph.json", found.summary | {"FormatVersion": 1})
