"""A group folder's files, each read once."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePath

from adwf.cohort.labels import order_labels
from adwf.cohort.statistics import SCORES
from adwf.derivatives.group import GroupFiles
from adwf.derivatives.participant import DwiFiles, report_file
from adwf.derivatives.records import FeaturesRecord, RunRecord, ScanRecord
from adwf.errors import InputError
from adwf.files import Row
from adwf.report import names
from adwf.report.page import Cell
from adwf.report.rows import grouped


class GroupFolder:
    """`run` is run.json, and `cohort` is features.json. `metric` is the column that leads the results."""

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, GroupFiles(path)
        for record in (self.files.run, self.files.features):
            if not record.is_file():
                remedy = "Run the group level or `adwf classify` to its end"
                raise InputError(path, f"it has no {record.name}", remedy)
        self.run, self.cohort = RunRecord.read(self.files.run), FeaturesRecord.read(self.files.features)
        self.provenance, self.metric = self.cohort.provenance, self.run.metric
        self.metric_label = names.METRICS[self.metric]
        self._tables: dict[str, list[Row]] = {}

    def set_label(self, name: str) -> str:
        """Of a feature set or a family, as the feature table declares it."""
        declared = self.cohort.measures.get(name)
        return declared.label if declared else names.feature_set(name)

    def rows(self, table: str, **wanted: str) -> list[Row]:
        """The rows of `<table>.tsv` that have these values."""
        if table not in self._tables:
            self._tables[table] = self.files.rows(table)
        return [row for row in self._tables[table] if wanted.items() <= row.items()]

    def alike_classifiers(self, table: str, **wanted: str) -> Iterable[list[str]]:
        """The classifiers, in groups with equal rows: those that share a ranker need only one figure."""
        alike: dict[str, list[str]] = {}
        for classifier, rows in grouped(self.rows(table, **wanted), "classifier").items():
            alike.setdefault(str([row | {"classifier": ""} for row in rows]), []).append(classifier)
        return alike.values()

    @cached_property
    def visits(self) -> list[Row]:
        return self.files.rows("features", ("participant_id", "diagnosis", "scanner", *SCORES))

    @cached_property
    def labels(self) -> list[str]:
        return order_labels(row["diagnosis"] for row in self.visits if row.get("diagnosis"))

    @cached_property
    def contrasts(self) -> dict[str, str]:
        """Each contrast's title, by its name."""
        return {each.name: f"{each.positive} vs {each.reference}" for each in self.run.contrasts}

    @cached_property
    def classifiers(self) -> list[str]:
        return list(dict.fromkeys(row["classifier"] for row in self.rows("results")))

    @cached_property
    def table_names(self) -> list[str]:
        return [PurePath(name).name for name in self.provenance.get("Tables", ())]

    def without_folders(self, text: str) -> str:
        """Reports are passed on, and where the tables lay is no business of their readers."""
        for table in sorted(self.provenance.get("Tables", ()), key=len, reverse=True):
            text = text.replace(table, PurePath(table).name)
        return text

    @cached_property
    def scans(self) -> list[ScanRecord]:
        """Those in use, where the participant level's outputs lie beside this folder."""
        used = self.rows("quality", status="used")
        outputs = (
            DwiFiles.of(self.path.parent, (r["participant_id"], r["session_id"]), r["scan"]) for r in used
        )
        return list(filter(None, (ScanRecord.read_if_whole(each.sidecar) for each in outputs)))

    @cached_property
    def simulated(self) -> bool:
        return (
            "Simulated" in self.provenance
            or any(row.get("scanner", "").startswith("Simulated") for row in self.visits)
            or any("simulated" in name.lower() for name in self.table_names)
        )

    def person(self, participant: str, text: str = "") -> Cell:
        """With a link to the participant's report, if there is one."""
        link = f"../{report_file(Path(), participant)}" if participant in self._reported else ""
        return Cell(text or participant, link=link)

    @cached_property
    def _reported(self) -> set[str]:
        return {path.stem for path in self.path.parent.glob("sub-*.html")}
