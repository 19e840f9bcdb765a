"""Feature tables to validated classifiers and a report."""

from pathlib import Path

from nipype import IdentityInterface, Node, Workflow

from adwf.files import StrPath
from adwf.interfaces.classification import Classify
from adwf.study.settings import Study

_OUTPUTS = ["out_dir", "features_file", "results_file", "predictions_file", "report_file", "model_files"]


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
    inputnode = Node(IdentityInterface(["tables"]), name="inputnode")
    outputnode = Node(IdentityInterface(_OUTPUTS), name="outputnode")
    classify = Node(Classify(num_threads=nprocs), name="classify", n_procs=nprocs)
    if isinstance(study, Study):
        classify.inputs.settings = study.model_dump(exclude_unset=True)
    elif study is not None:
        classify.inputs.study = str(study)
    if out_dir is not None:
        classify.inputs.out_dir = str(Path(out_dir).absolute())

    workflow = Workflow(name=name)
    workflow.connect(
        [
            (inputnode, classify, [("tables", "tables")]),
            (classify, outputnode, [(port, port) for port in _OUTPUTS]),
        ]
    )
    return workflow
