"""Feature tables to validated classifiers and a report."""

from dataclasses import asdict
from pathlib import Path

from nipype import Node, Workflow

from adwf.files import StrPath
from adwf.interfaces.classification import Classify
from adwf.study.settings import Study
from adwf.workflows.wiring import chain


def init_classification_wf(
    study: Study | StrPath | None = None,
    *,
    out_dir: StrPath | None = None,
    nprocs: int = 1,
    name: str = "classification_wf",
) -> Workflow:
    """Run a study (settings, a shipped name or a TOML file) on `inputnode.tables`.

    `outputnode` has out_dir, features_file, results_file, predictions_file, report_file and model_files.
    Without `out_dir` the files stay in the working directory.
    """
    classify = Node(Classify(num_threads=nprocs), name="classify", n_procs=nprocs)
    if isinstance(study, Study):
        classify.inputs.settings = asdict(study)
    elif study is not None:
        classify.inputs.study = str(study)
    if out_dir is not None:
        classify.inputs.out_dir = str(Path(out_dir).absolute())

    return chain(name, ["tables"], classify)
