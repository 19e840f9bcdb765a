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
    """Build the workflow that joins feature tables, runs a study on them and writes its report.

    Parameters
    ----------
    study : adwf.study.Study, str or path-like, optional
        The study's settings, the name of a study that ships with adwf, or a TOML file. If not given, the
        default study runs.
    out_dir : str or path-like, optional
        The folder for the results. If not given, they stay in Nipype's working folder.
    nprocs : int, default=1
        The number of worker processes.
    name : str, default="classification_wf"
        The name of the workflow.

    Returns
    -------
    nipype.Workflow
        Its ``inputnode`` takes ``tables``, the files with the features and the diagnoses. Its ``outputnode``
        has the outputs of `adwf.interfaces.Classify`: ``out_dir``, ``features_file``, ``results_file``,
        ``predictions_file``, ``report_file`` and ``model_files``.
    """
    classify = Node(Classify(num_threads=nprocs), name="classify", n_procs=nprocs)
    if isinstance(study, Study):
        classify.inputs.settings = asdict(study)
    elif study is not None:
        classify.inputs.study = str(study)
    if out_dir is not None:
        classify.inputs.out_dir = str(Path(out_dir).absolute())

    return chain(name, ["tables"], classify)
