"""The folder of a study's outputs. run.json is written last, and vouches for the files beside it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
import tomli_w

from adwf import __version__
from adwf.derivatives.formats import format_version
from adwf.derivatives.ledger import Ledger
from adwf.derivatives.records import FamilyRecord, FeaturesRecord
from adwf.derivatives.run import RunRecord
from adwf.errors import InputError
from adwf.files import PARTIAL_PREFIX, Row, StrPath, read_rows, tsv_text
from adwf.measures import FAMILIES, Family, Measure

COHORT_TABLES = (
    "features",
    "excluded",
    "quality",
    "demographics",
    "clinical_scores",
    "score_tests",
    "confounds",
    "rejected_cells",
)
STUDY_TABLES = (
    "columns",
    "results",
    "predictions",
    "auc_predictions",
    "roc",
    "calibration",
    "subgroups",
    "differences",
    "voxelwise",
    "flow",
    "curves",
    "top_features",
    "recurring_regions",
    "comparisons",
    "permutations",
    "leakage",
    "left_out",
    "survival",
    "conversion",
    "change",
    "zscores",
)
_DECLARED = [name for name in FamilyRecord.__struct_fields__ if name != "columns"]


def refuse_to_overwrite(inputs: Iterable[StrPath], outputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if path.exists()]
    for source in inputs:
        if any(path.samefile(source) for path in existing):
            cause = "an output would be written over this input"
            raise InputError(source, cause, "Choose another --out, or use a copy of this file as the input")


def declarations(measures: Mapping[str, Measure]) -> dict[str, FamilyRecord]:
    """What features.json says of the columns that hold measures."""
    found: dict[str, FamilyRecord] = {}
    for column, (family, region) in measures.items():
        if family.name not in found:
            found[family.name] = FamilyRecord(columns={}, **{key: getattr(family, key) for key in _DECLARED})
        found[family.name].columns[column] = region
    return found


def declared_measures(record: FeaturesRecord) -> dict[str, Measure]:
    """The reverse of `declarations`. A family that this adwf does not know is as the file describes it."""
    measures: dict[str, Measure] = {}
    for name, declared in record.measures.items():
        family = FAMILIES.get(name) or Family(name, **{key: getattr(declared, key) for key in _DECLARED})
        measures |= {column: Measure(family, region) for column, region in declared.columns.items()}
    return measures


def is_simulated(provenance: Mapping[str, Any]) -> bool:
    tables = (PurePath(table).name.lower() for table in provenance.get("Tables", ()))
    return "Simulated" in provenance or any("simulated" in name for name in tables)


def features_beside(table: Path) -> FeaturesRecord | None:
    """The features.json of a feature table that adwf wrote; None for any other table."""
    files = GroupFiles(table.parent)
    ours = table == files.table("features") and files.features.exists()
    return FeaturesRecord.read_if_whole(files.features) if ours else None


class GroupFiles:
    """`report` is removed whenever the results change, so one that exists is current."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.run, self.features = path / "run.json", path / "features.json"
        self.study, self.report = path / "study.toml", path / "report.html"

    def table(self, name: str) -> Path:
        return self.path / f"{name}.tsv"

    def tables(self) -> list[Path]:
        return [self.table(name) for name in (*COHORT_TABLES, *STUDY_TABLES)]

    def rows(self, name: str, only: Iterable[str] | None = None) -> list[Row]:
        """No rows if the table is absent, as those are that do not apply."""
        return read_rows(self.table(name), only) if self.table(name).exists() else []

    def models(self) -> list[Path]:
        run = self.finished()
        return [self.path / name for name in run.files if name.startswith("models/")] if run else []

    def permutations(self, digest: str, block: range) -> Path:
        return self.path / "permutations" / digest / f"{block.start:06d}-{block[-1]:06d}.json"

    def fingerprint(self) -> dict[str, str]:
        """Of the run in the folder; empty unless all of its files are there."""
        run = RunRecord.read_if_whole(self.run)
        return run.fingerprint if run and all((self.path / name).exists() for name in run.files) else {}

    def finished(self) -> RunRecord | None:
        """The record of the folder's results, if it has any."""
        run = RunRecord.read_if_whole(self.run)
        return run if run and run.status == "done" and self.table("results").exists() else None

    def require_free(self, models: Iterable[str] = ()) -> None:
        """Refuse a file that adwf did not write under any name that it writes or reads here."""
        self._ledger().require_free([*self._own_names(), *models])

    def cohort_texts(self, record: FeaturesRecord, tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
        return {self.features.name: record.text()} | self.table_texts(tables)

    def table_texts(self, tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
        return {self.table(name).name: tsv_text(table) for name, table in tables.items()}

    def replace(self, texts: Mapping[str, str | bytes], overwrite: bool) -> None:
        """Put `texts` in the place of all that an earlier run left, which would pass for this run's."""
        ledger = self._ledger()
        if not overwrite:
            ledger.require_free([*self._own_names(), *texts])
        for path in [
            path
            for top in ("", "models/", "voxelwise/")
            for path in self.path.glob(f"{top}{PARTIAL_PREFIX}*")
        ]:
            path.unlink(missing_ok=True)  # a killed run's
        outdated = [*self._own_names(), *filter(ledger.is_free, ledger.names)]
        ledger.replace(texts, [name for name in outdated if name not in texts or name == self.run.name])

    def finish(
        self, texts: Mapping[str, str | bytes], run: RunRecord, study: Mapping[str, Any], overwrite: bool
    ) -> None:
        run.study = {"format_version": format_version("study"), **study}
        texts = {
            self.study.name: tomli_w.dumps({k: v for k, v in run.study.items() if v is not None}),
            **texts,
        }
        run.files = list(texts)
        libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "pandas")}
        run.versions = {"adwf": __version__} | libraries
        self.replace({**texts, self.run.name: run.text()}, overwrite)

    def write_report(self, page: str) -> Path:
        ledger = self._ledger()
        ledger.require_free([self.report.name])
        ledger.replace({self.report.name: page})
        return self.report

    def _own_names(self) -> list[str]:
        return [path.name for path in (self.run, self.report, self.study, self.features, *self.tables())]

    def _ledger(self) -> Ledger:
        return Ledger(self.path / ".adwf-files", self._vouched_for())

    def _vouched_for(self) -> Iterator[str]:
        """The files of a release that kept no ledger."""
        if run := RunRecord.read_if_whole(self.run):
            yield from (*run.files, self.run.name, self.report.name, self.features.name)
        elif FeaturesRecord.read_if_whole(self.features):
            yield from (self.features.name, *(self.table(name).name for name in COHORT_TABLES))


def result_names(
    folder: str, ending: str, keys: Iterable[tuple[str, str, str, str]]
) -> dict[tuple[str, str, str, str], str]:
    """A file for each positive class, reference, set of features and kind of result.

    Two labels can give one name.
    """
    names: dict[tuple[str, str, str, str], str] = {}
    for key in keys:
        first, second, feature_set = (re.sub(r"[^\w+-]+", "-", text)[:20] for text in key[:3])
        stem = f"{folder}/{first}{f'-vs-{second}' * bool(second)}_{feature_set}_{key[3]}"
        while stem + ending in names.values():
            stem += "_"
        names[key] = stem + ending
    return names
