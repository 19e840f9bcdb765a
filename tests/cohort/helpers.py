from pathlib import Path

import pandas as pd

from adwf.anatomy.subject import extract_subject
from adwf.files import write_json, write_tsv
from tests.maps import METRICS

EXAMPLES = Path(__file__).parents[2] / "data"
SETTINGS = {"engine": "adwf", "fit_method": "WLS", "neighborhood": 7, "atlas": "JHU", "space": "MNI"}
SETTINGS |= dict.fromkeys(("denoise", "unring", "preprocessed"), False)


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
        "FormatVersion": 2,
        "Protocol": protocol | {"VoxelSize": [2.0, 2.0, 2.7]},
        "DistortionCorrection": "none",
        "Quality": {"mean_motion_mm": motion, "snr": None, "registration_ok": ok},
        "Settings": SETTINGS,
        "VolumesUsed": [],
        "Notes": [],
        "Sources": [],
        "Versions": {},
        "Fingerprint": {"Inputs": "", "Algorithm": 1},
    }
    write_json(folder / f"{stem}_dwimap.json", sidecar | extra)


def write_refusal(out, stem, reason):
    status = {"FormatVersion": 1, "Status": "refused", "Modality": "dwi", "Reason": reason}
    write_json(_folder(out, stem, "dwi") / f"{stem}_status.json", status)


def write_anatomy(out, stem, subject_dir):
    folder = _folder(out, stem, "anat")
    found = extract_subject(subject_dir, folder)
    for table in ("thickness", "subfields", "volumes"):
        if f"{table}_file" in found:
            Path(found[f"{table}_file"]).rename(folder / f"{stem}_desc-{table}_morph.tsv")
    files = [path.name for path in folder.glob("*.tsv")]
    write_json(folder / f"{stem}_morph.json", found["summary"] | {"FormatVersion": 2, "Files": files})
