"""A group folder's files, each read once."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePath

from adwf.derivatives.group import GroupFiles, is_simulated
from adwf.derivatives.participant import DwiFiles, report_file
from adwf.derivatives.records import FeaturesRecord, ScanRecord
from adwf.derivatives.run import RunRecord
from adwf.errors import InputError
from adwf.files import Row
from adwf.report import names
from adwf.report.group.outcomes import WORDS
from adwf.report.labels import feature_name, group_name
from adwf.report.page import Cell
from adwf.report.rows import grouped


class GroupFolder:
    """`run` is run.json, and `cohort` is features.json. `metric` is the column that leads the results."""

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, GroupFiles(path)
        for record in (self.files.run, self.files.features):
            if not record.is_file():
                remedy = "Run the group level or `adwf classify` first, and let it finish"
                raise InputError(path, f"it has no {record.name}", remedy)
        self.run, self.cohort = RunRecord.read(self.files.run), FeaturesRecord.read(self.files.features)
        self.provenance, self.metric = self.cohort.provenance, self.run.metric
        self.outcome = self.run.study.get("outcome", "groups")
        self.words = WORDS[self.outcome]
        self.subject = "Contrast" if self.outcome == "groups" else "Outcome"
        self.described_visit = (
            "earliest visit with a diagnosis" if self.outcome == "groups" else "first analysed visit"
        )
        self.metric_label = self.words.metrics.get(self.metric, "")
        self._tables: dict[str, list[Row]] = {}

    def set_label(self, name: str) -> str:
        """Of a feature set or a family, as the feature table declares it."""
        if (
            name == "combined"
            and len(self._twins) == len(self.contrasts)
            and len(sets := {s for _, s in self._twins}) == 1
        ):
            name = sets.pop()
        declared = self.cohort.measures.get(name)
        return declared.label if declared else names.feature_set(name)

    def rows(self, table: str, **wanted: str) -> list[Row]:
        """The rows of `<table>.tsv` that have these values, less those of a set that is `combined` again."""
        if table not in self._tables:
            rows = self.files.rows(table)
            self._tables[table] = [
                r for r in rows if (r.get("contrast"), r.get("feature_set")) not in self._twins
            ]
        return [row for row in self._tables[table] if wanted.items() <= row.items()]

    @cached_property
    def _twins(self) -> set[tuple[str, str]]:
        """The contrasts and feature sets whose results are those of `combined`, as with a single family."""
        rows = self.files.rows("results")
        combined = [row for row in rows if row["feature_set"] == "combined"]
        same = ("contrast", "n_features", *self.words.metrics, "median_dimension")
        return {
            (row["contrast"], row["feature_set"])
            for row in rows
            if row["feature_set"] not in ("combined", "baseline")
            and any(all(row[key] == other[key] for key in same) for other in combined)
        }

    def combined(self, contrast: str, classifier: str) -> Row:
        return self.rows("results", contrast=contrast, classifier=classifier, feature_set="combined")[0]

    def feature(self, row: Row) -> str:
        """The name of the feature in a row of differences.tsv or top_features.tsv."""
        return feature_name(row["feature"], row["family"] and self.set_label(row["family"]), row["region"])

    def group(self, label: str) -> str:
        return group_name(label, self.provenance.get("Label", "diagnosis"))

    def titled(self, title: str, *classifiers: str) -> str:
        """With the classifiers' names, where the study has several."""
        return f"{title}, {names.classifier(*classifiers)}" if len(self.classifiers) > 1 else title

    def figure_stem(self, contrast: str) -> str:
        title = re.sub(r"[^A-Za-z0-9]+", "-", self.contrasts[contrast])[:60].strip("-")
        return f"{list(self.contrasts).index(contrast) + 1}_{title}"

    def alike_classifiers(self, table: str, **wanted: str) -> Iterable[list[str]]:
        """The classifiers, in groups with equal rows: those that share a ranker need only one figure."""
        alike: dict[str, list[str]] = {}
        for classifier, rows in grouped(self.rows(table, **wanted), "classifier").items():
            alike.setdefault(str([row | {"classifier": ""} for row in rows]), []).append(classifier)
        return alike.values()

    @cached_property
    def visits(self) -> list[Row]:
        return self.files.rows("features", ("participant_id", "diagnosis", "scanner"))

    @cached_property
    def contrasts(self) -> dict[str, str]:
        """Each contrast's title, by its name."""
        return {each.name: self.worded(self.words.title, each.name, bare=True) for each in self.run.contrasts}

    def worded(self, text: str, contrast: str, bare: bool = False) -> str:
        """With the contrast's groups in their places. If `bare`, only the first names the label's column."""
        record = next(each for each in self.run.contrasts if each.name == contrast)
        sides = {"positive": record.positive, "reference": record.reference}
        if self.outcome == "score":
            sides["positive"] = names.VARIABLES.get(record.positive) or self.run.study["label"]
        for side in sorted(sides, key=lambda side: text.find(f"{{{side}}}"))[: 1 if bare else 2]:
            sides[side] = self.group(sides[side])
        return text.format(horizon=record.horizon, **sides)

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
        outputs = map(self.scan_files, self.rows("quality", status="used"))
        return list(filter(None, (ScanRecord.read_if_whole(each.sidecar) for each in outputs)))

    def scan_files(self, scan: Row) -> DwiFiles:
        """Of a row of quality.tsv."""
        return DwiFiles.of(self.path.parent, (scan["participant_id"], scan["session_id"]), scan["scan"])

    @cached_property
    def simulated(self) -> bool:
        scanners = (row.get("scanner", "") for row in self.visits)
        return is_simulated(self.provenance) or any(name.startswith("Simulated") for name in scanners)

    def person(self, participant: str, text: str = "") -> Cell:
        """With a link to the participant's report, if there is one."""
        link = f"../{report_file(Path(), participant)}" if participant in self._reported else ""
        return Cell(text or participant, link=link)

    @cached_property
    def _reported(self) -> set[str]:
        return {path.stem for path in self.path.parent.glob("sub-*.html")}
