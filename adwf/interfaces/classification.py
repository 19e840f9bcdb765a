"""The group level as one node."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from nipype.interfaces.base import (
    BaseInterfaceInputSpec,
    Directory,
    File,
    InputMultiObject,
    SimpleInterface,
    TraitedSpec,
    isdefined,
    traits,
)

from adwf import __version__
from adwf.study.settings import ALGORITHM_VERSION

_STUDY_KEYS = (
    "label",
    "contrasts",
    "classifiers",
    "features",
    "cv",
    "folds",
    "repeats",
    "permutations",
    "visits",
    "seed",
)


class _ClassifyInputs(BaseInterfaceInputSpec):
    tables = InputMultiObject(
        File(exists=True), mandatory=True, desc="tables to join: features and diagnoses"
    )
    study = traits.Either(
        traits.Enum("default", "dti", "multimodal"), File(exists=True), desc="a shipped study or a TOML file"
    )
    settings = traits.Dict(traits.Str, desc="keys of a study file, which override the study's")
    label = traits.Str(desc="the column with the groups")
    contrasts = InputMultiObject(traits.Str, desc="such as AD:CN, the positive class first")
    classifiers = InputMultiObject(traits.Str, desc="of svm, lr, rbf, knn and nb")
    features = InputMultiObject(traits.Str, desc="globs for the combined set")
    cv = traits.Str(desc="kfold, loo, holdout or site")
    folds = traits.Int(desc="outer folds")
    repeats = traits.Int(desc="repeats of the outer validation")
    permutations = traits.Int(desc="0 for none")
    visits = traits.Str(desc="first or all")
    seed = traits.Int(desc="one seed gives one result")
    out_dir = Directory(hash_files=False, desc="where the files go; by default, in the node's folder")
    version = traits.Str(
        f"{__version__}-{ALGORITHM_VERSION}", usedefault=True, desc="keeps Nipype's cache to one version"
    )
    num_threads = traits.Int(1, usedefault=True, nohash=True, desc="worker processes")


class _ClassifyOutputs(TraitedSpec):
    out_dir = Directory(exists=True, desc="the folder of all the files")
    features_file = File(exists=True, desc="the joined table")
    results_file = File(exists=True, desc="a row per contrast, feature set and classifier")
    predictions_file = File(exists=True, desc="every held-out prediction")
    report_file = File(exists=True, desc="the group report")
    model_files = traits.List(File(exists=True), desc="models for adwf predict")


class Classify(SimpleInterface):
    """Join tables and run a study on them: feature elimination inside nested validation, and a report."""

    input_spec = _ClassifyInputs
    output_spec = _ClassifyOutputs
    _can_resume = True  # after a kill, keeps the node's folder and so the permutations that are done

    @property
    def always_run(self) -> bool:
        """Another run may have changed `out_dir`, unknown to Nipype. The study checks it itself."""
        return bool(isdefined(self.inputs.out_dir))

    def _run_interface(self, runtime: Any) -> Any:
        from adwf.cohort import load_cohort
        from adwf.report import write_group_report
        from adwf.study import folder, load_study, run_study

        given = self.inputs.get_traitsfree()
        overrides = given.get("settings", {}) | {key: given[key] for key in _STUDY_KEYS if key in given}
        study = load_study(given.get("study"), **overrides)
        out_dir = Path(runtime.cwd, self.inputs.out_dir if isdefined(self.inputs.out_dir) else "group")
        folder.refuse_to_overwrite(self.inputs.tables, folder.output_tables(out_dir))
        cohort = load_cohort(self.inputs.tables, label=study.label, columns=study.columns)
        run_study(cohort, study, out_dir, self.inputs.num_threads)
        if not (report := out_dir / "report.html").exists():
            write_group_report(out_dir)
        self._results.update(
            {f"{name}_file": str(out_dir / f"{name}.tsv") for name in ("features", "results", "predictions")},
            out_dir=str(out_dir),
            report_file=str(report),
            model_files=[str(path) for path in folder.model_files(out_dir)],
        )
        return runtime
