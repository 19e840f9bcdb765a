"""A group folder's files, each read once."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from adwf.cohort.cohort import refuse_newer_format
from adwf.cohort.labels import order_labels
from adwf.cohort.statistics import SCORES
from adwf.dataset.derivatives import DwiFiles, report_file
from adwf.errors import InputError
from adwf.files import read_json
from adwf.report.rows import Row, grouped, read_rows
from adwf.report.sidecars import is_simulated


class GroupFolder:
    """`run` is run.json, and `cohort` is features.json."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.run, self.cohort = self._record("run.json"), self._record("features.json")
        self.provenance: dict[str, Any] = self.cohort["Provenance"]
        self._tables: dict[str, list[Row]] = {}

    def _record(self, name: str) -> dict[str, Any]:
        if not (self.path / name).is_file():
            raise InputError(
                self.path, f"it has no {name}", "Run the group level or `adwf classify` to its end"
            )
        record = read_json(self.path / name)
        refuse_newer_format(self.path / name, record)
        return dict(record)

    def rows(self, table: str, **wanted: str) -> list[Row]:
        """The rows of `<table>.tsv` that have these values."""
        if table not in self._tables:
            self._tables[table] = read_rows(self.path / f"{table}.tsv")
        return [row for row in self._tables[table] if wanted.items() <= row.items()]

    def alike_classifiers(self, table: str, **wanted: str) -> Iterable[list[str]]:
        """The classifiers, in groups with equal rows: those that share a ranker need only one figure."""
        alike: dict[str, list[str]] = {}
        for classifier, rows in grouped(self.rows(table, **wanted), "classifier").items():
            alike.setdefault(str([row | {"classifier": ""} for row in rows]), []).append(classifier)
        return alike.values()

    @cached_property
    def visits(self) -> list[Row]:
        return read_rows(self.path / "features.tsv", ("participant_id", "diagnosis", "scanner", *SCORES))

    @cached_property
    def labels(self) -> list[str]:
        return order_labels(row["diagnosis"] for row in self.visits if row.get("diagnosis"))

    @cached_property
    def contrasts(self) -> dict[str, str]:
        """Each contrast's title, by its name."""
        return {c["Name"]: f"{c['Positive']} vs {c['Reference']}" for c in self.run["Contrasts"]}

    @cached_property
    def classifiers(self) -> list[str]:
        return list(dict.fromkeys(row["classifier"] for row in self.rows("results")))

    @cached_property
    def table_names(self) -> list[str]:
        return [PurePath(name).name for name in self.provenance["Tables"]]

    def without_folders(self, text: str) -> str:
        """Reports are passed on, and where the tables lay is no business of their readers."""
        for table in sorted(self.provenance["Tables"], key=len, reverse=True):
            text = text.replace(table, PurePath(table).name)
        return text

    @cached_property
    def scan_sidecars(self) -> list[dict[str, Any]]:
        """Of the scans in use, where the participant level's outputs lie beside this folder."""
        sidecars = (
            DwiFiles(
                self.path.parent / row["participant_id"] / row["session_id"] / "dwi", row["scan"]
            ).sidecar
            for row in self.rows("quality", status="used")
        )
        return [read_json(path) for path in sidecars if path.is_file()]

    @cached_property
    def simulated(self) -> bool:
        return (
            is_simulated(self.provenance)
            or any(row.get("scanner", "").startswith("Simulated") for row in self.visits)
            or any("simulated" in name.lower() for name in self.table_names)
        )

    def link_to(self, participant: str) -> str:
        """To the participant's report, or empty if there is none."""
        return f"../{report_file(Path(), participant)}" if participant in self._reported else ""

    @cached_property
    def _reported(self) -> set[str]:
        return {path.stem for path in self.path.parent.glob("sub-*.html")}
