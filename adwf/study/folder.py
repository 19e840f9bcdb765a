"""The folder of a study's outputs. run.json is written last, and vouches for the files beside it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from adwf import __version__
from adwf.errors import InputError
from adwf.files import PARTIAL_PREFIX, StrPath, read_json, write_json, write_text, write_tsv
from adwf.study.design import Comparison, Design
from adwf.study.model import Model, measurement_methods, row_digests, save_model
from adwf.study.record import describe, versions
from adwf.study.schedule import Findings
from adwf.study.settings import FORMAT_VERSION, Study, refuse_newer
from adwf.study.tables import TABLES, study_tables

_COHORT_TABLES = ("features", "excluded", "quality", "demographics", "score_tests", "confounds")
_MODELS = "models/*-vs-*.json"


def refuse_to_overwrite(inputs: Iterable[StrPath], outputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if path.exists()]
    for source in inputs:
        if any(path.samefile(source) for path in existing):
            raise InputError(
                source, "an output would be written over this input", "Give another --out, or a copy"
            )


def output_tables(out_dir: Path) -> list[Path]:
    return [out_dir / f"{name}.tsv" for name in (*_COHORT_TABLES, *TABLES)]


def model_files(out_dir: Path) -> list[Path]:
    return sorted(out_dir.glob(_MODELS))


def finished_run(out_dir: Path) -> dict[str, str]:
    """The fingerprint of the run in the folder; empty unless all of its files are there."""
    run = {}
    with suppress(FileNotFoundError, ValueError):
        run = read_json(out_dir / "run.json")
    refuse_newer(out_dir / "run.json", run.get("FormatVersion"))
    whole = all((out_dir / name).exists() for name in run.get("Files", ()))
    return run.get("Fingerprint", {}) if whole else {}


def clear(out_dir: Path) -> None:
    """Remove an earlier run's results, which would pass for this one's."""
    names = ["run.json", "report.html", *(f"{name}.tsv" for name in TABLES)]
    unfinished = [*out_dir.glob(f"{PARTIAL_PREFIX}*"), *out_dir.glob(f"models/{PARTIAL_PREFIX}*")]
    for path in [
        *(out_dir / name for name in names),
        *model_files(out_dir),
        *filter(Path.is_file, unfinished),
    ]:
        path.unlink(missing_ok=True)


def write_stopped(out_dir: Path, study: Study, reason: str) -> None:
    empty = {"Contrasts": [], "UnusedColumns": [], "Notes": [], "Methods": "", "References": []}
    _write_run(out_dir, study, {"Status": "stopped", "Reason": reason, "Fingerprint": {}} | empty)


def write_results(
    out_dir: Path, design: Design, findings: list[Findings], fingerprint: dict[str, str]
) -> None:
    for name, table in study_tables(design, findings).items():
        write_tsv(out_dir / f"{name}.tsv", table)
    for comparison, found in zip(design.comparisons, findings, strict=True):
        for name in comparison.sets:
            for model in _models(design, comparison, name, found):
                save_model(model, _free_path(out_dir, model))
    _write_run(
        out_dir,
        design.study,
        {"Status": "done", "Reason": None, "Fingerprint": fingerprint} | describe(design),
    )


def _write_run(out_dir: Path, study: Study, facts: dict[str, Any]) -> None:
    study_file = write_text(out_dir / "study.toml", tomli_w.dumps(study.model_dump(exclude_none=True)))
    paths = [study_file, *output_tables(out_dir), *model_files(out_dir)]
    files = [path.relative_to(out_dir).as_posix() for path in paths if path.exists()]
    rest = {"Study": study.model_dump(), "Versions": versions(), "Files": files}
    write_json(out_dir / "run.json", {"FormatVersion": FORMAT_VERSION} | facts | rest)


def _free_path(out_dir: Path, model: Model) -> Path:
    """Labels are users' text, and two of them can come to the same file name."""
    positive, reference, feature_set = (
        re.sub(r"[^\w+-]+", "-", text)[:20] for text in (model.positive, model.reference, model.feature_set)
    )
    path = out_dir / "models" / f"{positive}-vs-{reference}_{feature_set}_{model.classifier}.json"
    while path.exists():
        path = path.with_stem(f"{path.stem}_")
    return path


def _models(design: Design, comparison: Comparison, name: str, found: Findings) -> list[Model]:
    subject, study = comparison.sets[name], design.study
    return [
        Model(
            format_version=1,
            adwf_version=__version__,
            positive=comparison.contrast.positive,
            reference=comparison.contrast.reference,
            feature_set=name,
            classifier=classifier,
            parameters=fit.trained.parameters,
            label=study.label,
            columns=study.columns,
            visits=study.visits,
            features={column: design.features.family_of[column] for column in subject.columns},
            levels=_levels(comparison.visits[list(dict.fromkeys(subject.columns + subject.covariates))]),
            measured_by=measurement_methods(
                design.provenance, map(design.features.family_of.__getitem__, subject.columns)
            ),
            covariates=subject.covariates,
            batch=comparison.batch,
            preparation=fit.preparation,
            selected=fit.trained.columns,
            decision=fit.trained.decision,
            training_digests=sorted(row_digests(subject.sample.features)),
        )
        for classifier, fit in found.final[name].items()
    ]


def _levels(table: pd.DataFrame) -> dict[str, list[str]]:
    """The two words that `feature_matrix` coded as 0 and 1, for each such column."""
    values = {
        column: table[column].dropna().unique() for column in table.select_dtypes(exclude=["number", "bool"])
    }
    return {
        column: sorted(levels)
        for column, levels in values.items()
        if len(levels) == 2 and pd.to_numeric(pd.Series(levels), errors="coerce").isna().all()
    }
