"""Cortical thickness and hippocampal subfields of every subject in a FreeSurfer folder.

    python freesurfer_tables.py SUBJECTS_DIR OUT_DIR

The folder is only read, and FreeSurfer need not be installed. A subject without subfields gets thickness
alone; `adwf.workflows.init_anat_wf` would run FreeSurfer to make them.
"""

import argparse
from pathlib import Path

from nipype import DataSink, Node, SelectFiles, Workflow

from adwf.interfaces import CorticalThickness, HippocampalSubfields


def build(subjects_dir: Path, out_dir: Path) -> Workflow:
    finished = (path.parents[1].name for path in subjects_dir.glob("*/stats/rh.aparc.stats"))
    select = Node(SelectFiles({"subject_dir": "{subject}"}, base_directory=subjects_dir), "select")
    select.iterables = ("subject", sorted(finished))
    thickness = Node(CorticalThickness(), "thickness")
    subfields = Node(HippocampalSubfields(), "subfields")
    sink = Node(DataSink(base_directory=str(out_dir), substitutions=[("/_subject_", "/")]), "sink")

    workflow = Workflow("freesurfer_tables", base_dir=out_dir / "work")
    workflow.connect([
        (select, thickness, [("subject_dir", "subject_dir")]),
        (select, subfields, [("subject_dir", "subject_dir")]),
        (thickness, sink, [("thickness_file", "@thickness")]),
        (subfields, sink, [("subfields_file", "@subfields")]),
    ])  # fmt: skip
    return workflow


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("subjects_dir", type=Path)
    parser.add_argument("out_dir", type=Path, help="the folder for <subject>/thickness.tsv and subfields.tsv")
    parser.add_argument("--plugin", default="Linear")
    args = parser.parse_args()
    build(args.subjects_dir.absolute(), args.out_dir.absolute()).run(args.plugin)
