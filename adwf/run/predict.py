"""The driver of `adwf predict`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from adwf import report
from adwf.derivatives.description import refuse_a_datasets_own_folder
from adwf.derivatives.group import is_simulated, refuse_to_overwrite
from adwf.derivatives.people import PeopleFiles
from adwf.errors import InputError
from adwf.files import write_tsv
from adwf.phrases import Say, group_name
from adwf.study.models import load_model
from adwf.study.prediction import load_for_model, predict

# A table of adwf's has the first of these sets of columns, and no others than the second.
_PREDICTION_COLUMNS = {"participant_id", "session_id", "label", "harmonised", "note"}
_ALL_PREDICTION_COLUMNS = {*_PREDICTION_COLUMNS, "predicted", "score", "probability", "prevalence", "horizon"}
_VALIDATION_COLUMNS = {"contrast", "feature_set", "classifier", "n_in_training"}


def predict_tables(
    model_file: Path,
    tables: Sequence[Path],
    out: Path,
    label: str | None,
    prevalence: float | None,
    overwrite: bool,
    say: Say,
    pages: bool = True,
) -> pd.DataFrame | None:
    """Write the predictions and each person's page, and return the validation if their outcomes are known."""
    model, validation_file = load_model(model_file), out.with_name(f"{out.stem}_validation.tsv")
    refuse_to_overwrite([model_file, *tables], [out, validation_file, PeopleFiles(out, ()).z_scores])
    if out.is_dir():
        raise InputError(out, "it is a folder", "Give --out the name of a file, such as predictions.tsv")
    refuse_a_datasets_own_folder(out)
    cohort = load_for_model(model, tables, label)
    prediction = predict(model, cohort, prevalence)
    if not overwrite:
        _require_own(out, lambda header: _PREDICTION_COLUMNS <= header <= _ALL_PREDICTION_COLUMNS)
        _require_own(validation_file, _VALIDATION_COLUMNS.issubset)
    people = PeopleFiles(out, prediction.table["participant_id"] if pages else ())
    if not overwrite:
        people.require_free()
    for note in (*cohort.notes, *prediction.notes):
        say(note)
    if model.calibration:
        share = prevalence or model.calibration.prevalence
        patients, others = (group_name(label, model.label) for label in (model.positive, model.reference))
        say(
            f"The probabilities assume that {share:.0%} of people like these are in the group {patients}, "
            f"and that the rest are in the group {others}. To assume another share, use --prevalence."
        )
    elif model.risk:
        say(
            f"Each probability is the chance of going from {model.reference} to {model.positive} within "
            f"{model.risk.horizon:g} months. Among the people that the model was trained on, that chance "
            f"averaged {model.risk.prevalence:.0%}."
        )
    elif model.outcome == "groups":
        say(
            "This model gives no probabilities, because an older adwf saved it. To get them, run its study "
            "again."
        )
    simulated = model.simulated or is_simulated(cohort.provenance)
    people.replace(prediction.z_scores, report.person_pages(model, prediction, simulated) if pages else ())
    if pages:
        say(f"A page for each person: {people.path}")
    say(f"Predictions: {write_tsv(out, prediction.table)}")
    if prediction.validation is None:
        validation_file.unlink(missing_ok=True)
    else:
        say(f"Validation: {write_tsv(validation_file, prediction.validation)}")
    return prediction.validation


def _require_own(path: Path, is_own_header: Callable[[set[str]], bool]) -> None:
    if path.exists():
        with path.open(encoding="utf-8", errors="replace", newline="\n") as lines:
            if not is_own_header(set(lines.readline(10_000).removesuffix("\n").split("\t"))):
                cause = (
                    "this file already exists and does not look like an output of `adwf predict`, so adwf "
                    "will not replace it"
                )
                raise InputError(path, cause, "Choose another name with --out, or add --overwrite")
