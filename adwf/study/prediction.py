"""A saved model on new people, and its external validation where they have labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from adwf.cohort import Cohort, load_cohort, read_table
from adwf.cohort.assemble import visit_names
from adwf.cohort.labels import order_labels
from adwf.cohort.matrix import covariate_matrix, feature_matrix
from adwf.cohort.screening import CORRUPT
from adwf.derivatives.model import Model
from adwf.errors import InputError
from adwf.files import StrPath
from adwf.phrases import counted, joined, listing, span
from adwf.study.contrasts import contrast_of
from adwf.study.design import names_in
from adwf.study.familiarity import out_of_range, trained_on
from adwf.study.models import measurement_methods
from adwf.study.people import choose_visits, families_present, lacking
from adwf.study.performance import error_columns, metric_columns, probability_columns

_CHECK_UNITS = "Check these values, and that their units are those of the training table"


@dataclass(frozen=True)
class Prediction:
    """`table` has a row a visit. `validation` has one row, if anyone has a label of the model's contrast."""

    table: pd.DataFrame
    validation: pd.DataFrame | None
    notes: list[str]


def load_for_model(model: Model, tables: Sequence[StrPath], label: str | None = None) -> Cohort:
    """New tables under the study's label and column names, as far as they have those columns."""
    written = {column.casefold() for table in tables for column in read_table(table)}
    columns = {name: column for name, column in model.columns.items() if column.casefold() in written}
    if label is None:
        known = model.label == "diagnosis_baseline" or model.label.casefold() in written
        label = model.label if known else "diagnosis"
    return load_cohort(tables, label=label, columns=columns)


def predict(model: Model, cohort: Cohort, prevalence: float | None = None) -> Prediction:
    """The probabilities assume the share `prevalence` of patients, by default that in training."""
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError("--prevalence", f"{prevalence:g} is no share", "Give a number between 0 and 1")
    frame, spellings = _under_models_names(model, cohort)
    coded = frame.assign(**{column: _codes(frame, column, levels) for column, levels in model.levels.items()})
    features = feature_matrix(coded, list(model.features))
    covariates, sources = covariate_matrix(coded, model.covariates, model.categories)
    numeric = [name not in model.categories for name in sources]
    values = pd.DataFrame(
        np.hstack([features, covariates[:, numeric]]), columns=[*model.features, *compress(sources, numeric)]
    )
    values = values.loc[:, ~values.columns.duplicated()]  # a covariate may be a feature too
    strange = out_of_range(model, values) | _corrupt_cells(cohort, frame, spellings).reindex(
        columns=values.columns, fill_value=False
    )
    refused = strange.any(axis=1).to_numpy()
    present = families_present(frame[list(model.features)].notna(), model.features)
    usable = present.all(axis=1).to_numpy() & ~refused
    if not usable.any() and refused.any():
        raise InputError("the tables", _unseen(model, values, strange), _CHECK_UNITS)
    if not usable.any():
        cause = f"no visit has values for all of {listing(present.columns)}"
        raise InputError("the tables", cause, "Use the model of a feature set that you have")

    scores, harmonised = np.full(len(frame), np.nan), np.zeros(len(frame), bool)
    batch = names_in(frame[usable], model.batch)
    scores[usable], harmonised[usable] = model.score(features[usable], covariates[usable], batch)
    calibration = model.calibration
    probabilities = calibration.probabilities(scores, prevalence) if calibration else np.nan * scores
    prevalence = (prevalence or calibration.prevalence) if calibration else np.nan
    table = frame[["participant_id", "session_id"]].assign(
        label=frame.get("diagnosis"),
        predicted=np.where(usable, np.where(scores > 0, model.positive, model.reference), np.array(None)),
        score=scores,
        harmonised=np.where(harmonised, "true", "false") if model.batch else None,
        note=[
            f"far outside the training range: {listing(values.columns[cells])}" if cells.any() else why
            for cells, why in zip(strange.to_numpy(), lacking(present), strict=True)
        ],
        probability=probabilities,
        prevalence=prevalence,
    )

    notes = [
        f"Scores may be wrong: {key} is {listing(ours)}, and the model's {listing(model.measured_by[key])}."
        for key, ours in measurement_methods(cohort.provenance, model.features.values()).items()
        if not set(ours) <= set(model.measured_by.get(key, ours))
    ]
    if model.where:
        notes.append(f"The model was trained only on visits with {joined(model.where)}. Others may differ.")
    if refused.any():
        visits = counted(int(refused.sum()), "visit")
        notes.append(f"No prediction for {visits}: {_unseen(model, values, strange)}. {_CHECK_UNITS}.")
    if incomplete := (~usable & ~refused).sum():
        notes.append(f"{incomplete} visits lack a whole family of features, and have no prediction.")
    if model.batch and (left := (usable & ~harmonised).sum()):
        notes.append(f"{left} visits are not harmonised: their {model.batch} is new and has under ten rows.")
    seen = trained_on(model, frame, features, notes)
    validation = _validate(model, frame, scores, probabilities, seen, notes) if "diagnosis" in frame else None
    return Prediction(table, validation, notes)


def _under_models_names(model: Model, cohort: Cohort) -> tuple[pd.DataFrame, dict[str, str]]:
    """The frame, and the model's name for each column. A few rows may be read otherwise than a cohort was."""
    needed = dict.fromkeys([*model.features, *model.covariates, *([model.batch] if model.batch else [])])
    spellings = cohort.spellings()
    found = {name: [name] if name in cohort.frame else spellings.get(name.casefold()) for name in needed}
    if absent := [name for name, columns in found.items() if not columns]:
        cause = f"they lack {len(absent)} of the model's columns: {listing(absent)}"
        raise InputError("the tables", cause, "Add them, or use the model of a feature set that you have")
    names = {columns[0]: name for name, columns in found.items() if columns}
    return cohort.frame.rename(columns=names).reset_index(drop=True), names


def _corrupt_cells(cohort: Cohort, frame: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """The cells that were emptied as corrupt when the tables were read. They must not be filled in."""
    rows = {visit: row for row, visit in enumerate(visit_names(frame))}
    cells = pd.DataFrame(False, frame.index, list(names.values()))
    for person, session, column, _, reason in cohort.rejected:
        if reason == CORRUPT and column in names and (person, session) in rows:
            cells.loc[rows[person, session], names[column]] = True
    return cells


def _unseen(model: Model, values: pd.DataFrame, strange: pd.DataFrame) -> str:
    def described(column: str) -> str:
        found = values.loc[strange[column], column].dropna()
        trained = f"trained on {span(model.ranges[column])}" if column in model.ranges else "corrupt"
        return f"{column} ({f'{span(found)} here; ' if len(found) else ''}{trained})"

    return (
        "values lie far outside the model's training range in "
        f"{listing(map(described, values.columns[strange.any()]))}"
    )


def _codes(frame: pd.DataFrame, column: str, levels: list[str]) -> pd.Series:
    """A third value among the model's two counts as missing; another coding altogether is refused."""
    unknown = frame[column].dropna().loc[lambda cells: ~cells.isin(levels)]
    if 2 * len(unknown) > frame[column].count():
        known, found = listing(levels), listing(sorted(set(map(str, unknown))))
        cause = f"it holds {found}, and the model was trained on {known}"
        raise InputError(f"column {column!r}", cause, "Code it the same way")
    return frame[column].map({level: code for code, level in enumerate(levels)}).astype(float)


def _validate(
    model: Model,
    frame: pd.DataFrame,
    scores: np.ndarray,
    probabilities: np.ndarray,
    seen: np.ndarray,
    notes: list[str],
) -> pd.DataFrame | None:
    labels = order_labels(frame["diagnosis"])
    contrast = contrast_of(model.positive, model.reference, labels)
    if others := [label for label in labels if label not in contrast.labels]:
        notes.append(f"{listing(others)}: not a group of {contrast.name}, so not in the validation.")
    chosen = choose_visits(frame, pd.Series(~np.isnan(scores)), model.visits)
    rows = np.flatnonzero(chosen & frame["diagnosis"].isin(contrast.labels))
    if not len(rows):
        return None
    outcome = contrast.outcome(frame["diagnosis"].iloc[rows])
    person = pd.factorize(frame["participant_id"].iloc[rows])[0]
    if known := len(np.unique(person[seen[rows]])):
        notes.append(f"{known} of these people trained the model, so this is NOT an external validation.")
    scored = [(np.arange(len(rows)), scores[rows])]
    estimates = outcome.estimates(scored, person) | outcome.pair_estimates(scored, person)
    head = {"contrast": contrast.name, "feature_set": model.feature_set, "classifier": model.classifier}
    people, chances = outcome.people(person), [(np.arange(len(rows)), probabilities[rows])]
    figures = metric_columns(estimates, people, 1.0) | probability_columns(
        chances, outcome.positive, person, 1.0
    )
    figures |= error_columns(estimates, people, 1.0)
    return pd.DataFrame([head | figures | {"n_in_training": known}])
