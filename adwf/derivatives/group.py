"""The folder of a study's outputs. run.json is written last, and vouches for the files beside it."""

import re
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from adwf import __version__
from adwf.derivatives.formats import format_version
from adwf.derivatives.records import FamilyRecord, FeaturesRecord, RunRecord
from adwf.errors import InputError
from adwf.files import PARTIAL_PREFIX, Row, StrPath, read_rows, write_text, write_tsv
from adwf.measures import FAMILIES, Family, Measure

COHORT_TABLES = ("features", "excluded", "quality", "demographics", "score_tests", "confounds")
STUDY_TABLES = (
    "results",
    "predictions",
    "auc_predictions",
    "roc",
    "curves",
    "top_features",
    "recurring_regions",
    "comparisons",
    "permutations",
    "leakage",
    "left_out",
)
_DECLARED = [name for name in FamilyRecord.__struct_fields__ if name != "columns"]


def refuse_to_overwrite(inputs: Iterable[StrPath], outputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if path.exists()]
    for source in inputs:
        if any(path.samefile(source) for path in existing):
            cause = "an output would be written over this input"
            raise InputError(source, cause, "Give another --out, or a copy")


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
        return sorted(self.path.glob("models/*-vs-*.json"))

    def free_model(self, positive: str, reference: str, feature_set: str, classifier: str) -> Path:
        """Labels are users' text, and two of them can come to the same file name."""
        first, second, name = (re.sub(r"[^\w+-]+", "-", t)[:20] for t in (positive, reference, feature_set))
        path = self.path / "models" / f"{first}-vs-{second}_{name}_{classifier}.json"
        while path.exists():
            path = path.with_stem(f"{path.stem}_")
        return path

    def permutations(self, digest: str, block: range) -> Path:
        return self.path / "permutations" / digest / f"{block.start:06d}-{block[-1]:06d}.json"

    def fingerprint(self) -> dict[str, str]:
        """Of the run in the folder; empty unless all of its files are there."""
        run = RunRecord.read_if_whole(self.run)
        return run.fingerprint if run and all((self.path / name).exists() for name in run.files) else {}

    def clear(self) -> None:
        """Remove an earlier run's files, which would pass for this one's."""
        partial = (path for top in ("", "models/") for path in self.path.glob(f"{top}{PARTIAL_PREFIX}*"))
        for path in [self.run, self.report, *self.tables(), *self.models(), *filter(Path.is_file, partial)]:
            path.unlink(missing_ok=True)

    def write_tables(self, tables: Mapping[str, pd.DataFrame]) -> None:
        for name, table in tables.items():
            write_tsv(self.table(name), table)

    def finish(self, run: RunRecord, study: Mapping[str, Any]) -> None:
        run.study = {"format_version": format_version("study"), **study}
        write_text(self.study, tomli_w.dumps({k: v for k, v in run.study.items() if v is not None}))
        paths = [self.study, *self.tables(), *self.models()]
        run.files = [path.relative_to(self.path).as_posix() for path in paths if path.exists()]
        libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "pandas")}
        run.versions = {"adwf": __version__} | libraries
        run.write(self.run)
