"""Collect the tables that the other two examples wrote, and classify them.

    python classify_collected.py OUT_DIR participants.tsv

The clinical table needs one row per person, with an identifier and a diagnosis. Results go in OUT_DIR/group.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
from nipype import Merge, Node, Workflow
from nipype.interfaces.base import (
    BaseInterfaceInputSpec,
    File,
    InputMultiObject,
    SimpleInterface,
    TraitedSpec,
)

from adwf.files import read_tsv, write_tsv
from adwf.interfaces import Classify

TABLES = ("stats.tsv", "thickness.tsv", "subfields.tsv")


def features_of(path: Path) -> dict[str, float]:
    """One table's values, named `<family>_<region>` so that adwf knows their families."""
    table = read_tsv(path)
    if path.name == "stats.tsv":
        metrics = table.set_index("name").drop(columns=["index", "coverage"])
        return {f"{metric}_{name}": value for (metric, name), value in metrics.unstack().items()}
    family = "thickness" if path.name == "thickness.tsv" else "subfield"
    return {f"{family}_{side}_{name}": value for side, name, value in table.to_numpy()}


class CollectInputs(BaseInterfaceInputSpec):
    in_files = InputMultiObject(
        File(exists=True), mandatory=True, desc="tables, each in a folder that is named after its person"
    )


class CollectOutputs(TraitedSpec):
    table_file = File(exists=True, desc="a table with one row per person")


class Collect(SimpleInterface):
    input_spec = CollectInputs
    output_spec = CollectOutputs

    def _run_interface(self, runtime: Any) -> Any:
        people: dict[str, dict[str, float]] = {}
        for path in map(Path, self.inputs.in_files):
            people.setdefault(path.parent.name, {}).update(features_of(path))
        table = pd.DataFrame.from_dict(people, orient="index").reset_index(names="participant_id")
        self._results["table_file"] = str(write_tsv(Path(runtime.cwd, "collected.tsv"), table))
        return runtime


def build(out_dir: Path, clinical_table: Path, permutations: int) -> Workflow:
    in_files = [path for name in TABLES for path in sorted(out_dir.glob(f"*/{name}"))]
    collect = Node(Collect(in_files=in_files), "collect")
    tables = Node(Merge(2), "tables")
    tables.inputs.in2 = str(clinical_table)
    classify = Node(Classify(permutations=permutations, out_dir=out_dir / "group"), "classify")

    workflow = Workflow("classify_collected", base_dir=out_dir / "work")
    workflow.connect(collect, "table_file", tables, "in1")
    workflow.connect(tables, "out", classify, "tables")
    return workflow


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("clinical_table", type=Path)
    parser.add_argument("--permutations", type=int, default=199)
    args = parser.parse_args()
    build(args.out_dir.absolute(), args.clinical_table.absolute(), args.permutations).run()
