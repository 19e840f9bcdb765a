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
    """Join tables, run a study on them and write its report, as ``adwf classify`` does.

    Validation is nested: features are chosen and models are tuned on the training people alone, and then
    tested on people who were held out. An input such as ``permutations`` overrides the same key in
    ``settings``, which in turn overrides ``study``.

    Examples
    --------
    >>> classify = Classify(tables=["features.tsv", "participants.tsv"], contrasts=["AD:CN"])
    >>> classify.run().outputs.report_file
    """

    class input_spec(_StudyInputs):  # type: ignore[misc, valid-type]
        tables = InputMultiObject(
            File(exists=True),
            mandatory=True,
            desc="the tables with the features and the diagnoses; they are joined by person and visit",
        )
        study = traits.Either(
            traits.Enum("default", *SHIPPED),
            File(exists=True),
            desc="the name of a study that ships with adwf, or a TOML file",
        )
        settings = traits.Dict(
            traits.Str, desc="settings, named as in a study file, that override those of the study"
        )
        estimator = traits.Any(nohash=True, desc="a scikit-learn classifier to use instead of the study's")
        out_dir = Directory(
            hash_files=False, desc="the folder for the results; by default, one inside the node's folder"
        )
        overwrite = traits.Bool(
            desc="allow replacing another study's results in out_dir, or files that adwf did not write"
        )
        version = traits.Str(
            f"{__version__}-{ALGORITHM_VERSION}",
            usedefault=True,
            desc="adwf's version, so that Nipype runs the node again after an upgrade; do not set it",
        )
        num_threads = traits.Int(1, usedefault=True, nohash=True, desc="the number of worker processes")

    class output_spec(TraitedSpec):
        out_dir = Directory(exists=True, desc="the folder that holds all the results")
        features_file = File(exists=True, desc="the joined table, with one row per visit")
        results_file = File(
            exists=True, desc="a table of performance, with one row per contrast, feature set and classifier"
        )
        predictions_file = File(
            exists=True, desc="a table of every prediction for a person whom the model was not trained on"
        )
        report_file = File(exists=True, desc="the group report, an HTML page")
        model_files = traits.List(
            File(exists=True), desc="the models trained on everyone, as JSON files for `adwf predict`"
        )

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
