"""LDH, tensor maps and regional means of scans that another pipeline has corrected.

    python ldh_after_preprocessing.py PREPROCESSED_DIR OUT_DIR sub-01 sub-02

TEMPLATES follow QSIPrep's names, for one scan per participant: change them to fit your files, or put your
own preprocessing nodes in place of `select`. Denoising and resampling raise LDH, so treat all scans alike.
"""

import argparse
from pathlib import Path

from nipype import DataSink, Node, SelectFiles, Workflow

from adwf.interfaces import LDH, RegionMeans, RegisterToTemplate, TensorFit

TEMPLATES = {
    "dwi_file": "{participant}/dwi/*_desc-preproc_dwi.nii.gz",
    "bval_file": "{participant}/dwi/*_desc-preproc_dwi.bval",
    "bvec_file": "{participant}/dwi/*_desc-preproc_dwi.bvec",
    "mask_file": "{participant}/dwi/*_desc-brain_mask.nii.gz",
}


def same(*ports: str) -> list[tuple[str, str]]:
    return [(port, port) for port in ports]


def build(preprocessed_dir: Path, out_dir: Path, participants: list[str]) -> Workflow:
    select = Node(SelectFiles(TEMPLATES, base_directory=preprocessed_dir), "select")
    select.iterables = ("participant", participants)
    tensor = Node(TensorFit(), "tensor", mem_gb=1)
    ldh = Node(LDH(neighborhood=7), "ldh", mem_gb=1)
    register = Node(RegisterToTemplate(), "register", mem_gb=1)
    regions = Node(RegionMeans(), "regions")
    sink = Node(DataSink(base_directory=str(out_dir), substitutions=[("/_participant_", "/")]), "sink")

    workflow = Workflow("ldh_after_preprocessing", base_dir=out_dir / "work")
    workflow.connect([
        (select, tensor, same(*TEMPLATES)),
        (select, ldh, same(*TEMPLATES)),
        (tensor, register, same("fa_file", "mask_file")),
        (tensor, regions, same("fa_file", "md_file", "ad_file", "rd_file", "mask_file")),
        (ldh, regions, same("ldhs_file", "ldhk_file")),
        (register, regions, same("transform_file")),
        (ldh, sink, [("ldhs_file", "@ldhs"), ("ldhk_file", "@ldhk")]),
        (regions, sink, [("stats_file", "@stats")]),
    ])  # fmt: skip
    return workflow


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("preprocessed_dir", type=Path)
    parser.add_argument(
        "out_dir", type=Path, help="the folder for <participant>/stats.tsv, ldhs.nii.gz and ldhk.nii.gz"
    )
    parser.add_argument("participants", nargs="+")
    parser.add_argument("--plugin", default="MultiProc")
    args = parser.parse_args()
    build(args.preprocessed_dir.absolute(), args.out_dir.absolute(), args.participants).run(args.plugin)
