"""The group level as one node."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import (
    BaseInterfaceInputSpec,
    Directory,
    File,
    InputMultiObject,
    TraitedSpec,
    traits,
)

from adwf import __version__
from adwf.interfaces.base import Computation, spec_of
from adwf.options import Option
from adwf.study.settings import ALGORITHM_VERSION, SHIPPED, Study, load_study


def _trait(option: Option) -> Any:
    single = {int: traits.Int, bool: traits.Bool, str: traits.Str}[option.kind]
    return InputMultiObject(single, desc=option.meaning) if option.several else single(desc=option.meaning)


_StudyInputs = spec_of({option.name: _trait(option) for option in Study.flags()}, BaseInterfaceInputSpec)


class Classify(Computation):
    """Join tables and run a study on them: feature elimination inside nested validation, and a report."""

    class input_spec(_StudyInputs):  # type: ignore[misc, valid-type]
        tables = InputMultiObject(File(exists=True), mandatory=True, desc="features and diagnoses, to join")
        study = traits.Either(traits.Enum("default", *SHIPPED), File(exists=True), desc="a name or TOML file")
        settings = traits.Dict(traits.Str, desc="keys of a study file, which override the study's")
        estimator = traits.Any(nohash=True, desc="a scikit-learn classifier, in place of the study's")
        out_dir = Directory(hash_files=False, desc="where the files go; by default, in the node's folder")
        overwrite = traits.Bool(
            desc="replace another study's results in out_dir, or files that are not adwf's"
        )
        version = traits.Str(
            f"{__version__}-{ALGORITHM_VERSION}", usedefault=True, desc="keeps Nipype's cache to one version"
        )
        num_threads = traits.Int(1, usedefault=True, nohash=True, desc="worker processes")

    class output_spec(TraitedSpec):
        out_dir = Directory(exists=True, desc="the folder of all the files")
        features_file = File(exists=True, desc="the joined table")
        results_file = File(exists=True, desc="a row per contrast, feature set and classifier")
        predictions_file = File(exists=True, desc="every held-out prediction")
        report_file = File(exists=True, desc="the group report")
        model_files = traits.List(File(exists=True), desc="models for adwf predict")

    can_resume = True  # after a kill, keeps the node's folder and so the permutations that are done

    @property
    def always_run(self) -> bool:
        """Nipype can see neither into an estimator nor what another run did to `out_dir`. The study can."""
        return bool(self.optional("out_dir")) or self.optional("estimator") is not None

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.derivatives.group import GroupFiles
        from adwf.run.group import GroupLevel

        flags = {option.name: self.optional(option.name) for option in Study.flags()}
        overrides = {**self.optional("settings", {}), **{k: v for k, v in flags.items() if v is not None}}
        study = load_study(source := self.optional("study"), **overrides)
        files = GroupFiles(folder / self.optional("out_dir", "group"))
        overwrite = self.optional("overwrite", False) or not self.optional(
            "out_dir"
        )  # a node's folder is its own
        level = GroupLevel(
            study,
            source,
            nprocs=self.inputs.num_threads,
            estimator=self.optional("estimator"),
            overwrite=overwrite,
        )
        level.on_tables(self.inputs.tables, files.path)
        tables = {f"{name}_file": str(files.table(name)) for name in ("features", "results", "predictions")}
        models = list(map(str, files.models()))
        return tables | {"out_dir": str(files.path), "report_file": str(files.report), "model_files": models}
