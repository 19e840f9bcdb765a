"""A saved model on new people, and its external validation where they have labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from adwf.cohort import Cohort, load_cohort, read_table
from adwf.cohort.assemble import visit_names
from adwf.cohort.labels import order_labels
from adwf.cohort.matrix import covariate_matrix, feature_matrix, names_in
from adwf.cohort.screening import CORRUPT
from adwf.derivatives.model import Model
from adwf.errors import InputError
from adwf.files import StrPath
from adwf.phrases import counted, joined, listing, span
from adwf.study.contrasts import contrast_of
from adwf.study.external import validate
from adwf.study.familiarity import out_of_range, require_same_program, trained_on
from adwf.study.models import measurement_methods
from adwf.study.norms import unlike_notes, z_scores, z_table
from adwf.study.people import families_present, family_in_words, lacking

_CHECK_UNITS = "Check these values, and check that they are in the same units as the model's training data"
_ANOTHER_MODEL = "choose a model that was trained only on measurements that you have"


@dataclass(frozen=True)
class Prediction:
    """What a saved model says about new people.

    Attributes
    ----------
    table : DataFrame
        One row for each visit. For groups it has ``predicted``, ``score`` and ``probability``; for a score,
        ``predicted`` in that score's unit; for conversion, ``score`` and the ``probability`` of converting
        within ``horizon`` months. Where a visit has no prediction, ``note`` says why.
    validation : DataFrame or None
        One row with the model's accuracy on these people, if anyone's true outcome is known.
    notes : list of str
        What the user should know about these predictions.
    z_scores : DataFrame or None
        The visits that can be compared with the model's controls, under the index of `table`.
    cautions : list of str
        Those of the `notes` that concern every person.
    seen : ndarray of bool of shape (n_visits,)
        Which visits belong to people that the model was trained on.
    """

    table: pd.DataFrame
    validation: pd.DataFrame | None
    notes: list[str]
    z_scores: pd.DataFrame | None
    cautions: list[str]
    seen: np.ndarray


def load_for_model(model: Model, tables: Sequence[StrPath], label: str | None = None) -> Cohort:
    """New tables under the study's label and column names, as far as they have those columns."""
    written = {column.casefold() for table in tables for column in read_table(table)}
    columns = {name: column for name, column in model.columns.items() if column.casefold() in written}
    if model.outcome == "score":  # a score stays a column of its own
        label = label or (model.label if model.label.casefold() in written else None)
        return load_cohort(tables, columns=columns | ({model.positive: label} if label else {}))
    if label is None:
        known = model.label == "diagnosis_baseline" or model.label.casefold() in written
        label = model.label if known else "diagnosis"
    return load_cohort(tables, label=label, columns=columns, follow_up=model.outcome == "conversion")


def predict(model: Model, cohort: Cohort, prevalence: float | None = None) -> Prediction:
    """Apply a saved model to new people, and validate it on those whose outcome is known.

    A visit gets no prediction if it lacks a whole family of features, or has a value far outside the
    model's training range.

    Parameters
    ----------
    model : Model
        From `load_model`.
    cohort : Cohort
        The new people, with the model's features, covariates and batch, in the units of its training data.
    prevalence : float, optional
        For a model of groups, the share of patients that the probabilities assume, between 0 and 1. By
        default, their share among the people that the model was trained on.

    Returns
    -------
    Prediction
        Its ``table`` has a row for each visit. Nothing is written to disk.

    Raises
    ------
    InputError
        If the cohort lacks one of the model's columns, or no visit can be predicted.

    Examples
    --------
    >>> from adwf.cohort import load_cohort
    >>> from adwf.study import load_model
    >>> model = load_model("results/models/AD-vs-CN_combined_auto.json")  # doctest: +SKIP
    >>> predict(model, load_cohort("new.csv"), prevalence=0.2).table  # doctest: +SKIP
    """
    if prevalence is not None and model.outcome != "groups":
        raise InputError(
            "--prevalence",
            f"it applies only to a model that predicts a group, and this model's outcome is {model.outcome}",
            "Leave out --prevalence",
        )
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError(
            "--prevalence",
            f"{prevalence:g} cannot be the share of patients",
            "Give a number between 0 and 1, such as 0.2 for 20%",
        )
    require_same_program(model, cohort.frame)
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
        cause = (
            "no visit has every kind of measurement that the model needs "
            f"({listing(map(family_in_words, present.columns))})"
        )
        raise InputError("the tables", cause, f"Add the missing values, or {_ANOTHER_MODEL}")

    scores, harmonised = np.full(len(frame), np.nan), np.zeros(len(frame), bool)
    batch = names_in(frame[usable], model.batch)
    scores[usable], harmonised[usable] = model.score(features[usable], covariates[usable], batch)
    table = frame[["participant_id", "session_id"]].assign(
        **_predicted(model, frame, scores),
        harmonised=np.where(harmonised, "true", "false") if model.batch else None,
        note=[
            f"far outside the training range: {listing(values.columns[cells])}"
            if cells.any()
            else why or other
            for cells, why, other in zip(
                strange.to_numpy(), lacking(present), _misfits(model, frame), strict=True
            )
        ],
        **_probabilities(model, scores, prevalence),
    )

    notes = [
        f"The predictions may be wrong: {key} is {listing(ours)} in these tables, but was "
        f"{listing(model.measured_by[key])} in the model's training data."
        for key, ours in measurement_methods(cohort.provenance, model.features.values()).items()
        if not set(ours) <= set(model.measured_by.get(key, ours))
    ]
    if model.where:
        notes.append(
            f"The model was trained only on visits with {joined(model.where)}. Its predictions may not hold "
            "for other visits."
        )
    cautions = list(notes)
    if refused.any():
        visits = counted(int(refused.sum()), "visit")
        notes.append(f"No prediction for {visits}: {_unseen(model, values, strange)}. {_CHECK_UNITS}.")
    if incomplete := (~usable & ~refused).sum():
        notes.append(
            f"No prediction for {counted(incomplete, 'visit')}: a whole kind of measurement that the model "
            "needs is missing. The column `note` of the predictions says which."
        )
    if model.batch and (left := (usable & ~harmonised).sum()):
        notes.append(
            f"{counted(left, 'visit')} could not be harmonised. The model has not seen that {model.batch} "
            "before, and needs at least ten visits from a new one to estimate its effect."
        )
    seen = trained_on(model, frame, features, notes)
    validation = validate(model, frame, scores, table.get("probability", scores), seen, notes)
    return Prediction(
        table, validation, notes, _against_controls(model, frame[~refused], notes), cautions, seen
    )


def _predicted(model: Model, frame: pd.DataFrame, scores: np.ndarray) -> dict[str, Any]:
    if model.outcome == "score":
        return {"label": frame.get(model.positive), "predicted": scores}
    if model.outcome == "conversion":
        return {"label": frame.get("diagnosis"), "score": scores}
    groups = np.where(scores > 0, model.positive, model.reference)
    predicted = np.where(np.isnan(scores), np.array(None), groups)
    return {"label": frame.get("diagnosis"), "predicted": predicted, "score": scores}


def _probabilities(model: Model, scores: np.ndarray, prevalence: float | None) -> dict[str, Any]:
    if model.risk:
        return {"probability": model.risk.probabilities(scores), "horizon": model.risk.horizon}
    if calibration := model.calibration:
        probabilities = calibration.probabilities(scores, prevalence)
        return {"probability": probabilities, "prevalence": prevalence or calibration.prevalence}
    return {"probability": np.nan, "prevalence": np.nan} if model.outcome == "groups" else {}


def _misfits(model: Model, frame: pd.DataFrame) -> list[str | None]:
    """A risk of conversion holds for people who have the diagnosis that it starts from."""
    if model.outcome != "conversion" or "diagnosis" not in frame:
        return [None] * len(frame)
    starts = contrast_of(model.positive, model.reference, order_labels(frame["diagnosis"])).reference_labels
    others = frame["diagnosis"].notna() & ~frame["diagnosis"].isin(starts)
    return [f"the model is for people with {model.reference}" if other else None for other in others]


def _against_controls(model: Model, visits: pd.DataFrame, notes: list[str]) -> pd.DataFrame | None:
    if not (controls := model.controls):
        return None
    if absent := [name for name in controls.covariates if name not in visits]:
        notes.append(f"Some z-scores are n/a, because the tables do not give {joined(absent)}.")
    notes += unlike_notes(controls, visits)
    table = z_table(
        visits[["participant_id", "session_id"]], z_scores(controls, visits, model.features), controls.columns
    )
    if controls.batch:
        batches = names_in(visits.reindex(columns=[controls.batch]), controls.batch)
        known = pd.Series(np.isin(np.asarray(batches), controls.norm.batches), visits.index)
        table.insert(2, "known_batch", known.map({True: "true", False: "false"}))
    return table


def _under_models_names(model: Model, cohort: Cohort) -> tuple[pd.DataFrame, dict[str, str]]:
    """The frame, and the model's name for each column. A few rows may be read otherwise than a cohort was."""
    needed = dict.fromkeys([*model.features, *model.covariates, *([model.batch] if model.batch else [])])
    spellings = cohort.spellings()
    found = {name: [name] if name in cohort.frame else spellings.get(name.casefold()) for name in needed}
    if absent := [name for name, columns in found.items() if not columns]:
        cause = f"they lack {len(absent)} of the model's columns: {listing(absent)}"
        raise InputError("the tables", cause, f"Add the missing columns, or {_ANOTHER_MODEL}")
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
        trained = (
            f"trained on {span(model.ranges[column])}" if column in model.ranges else "not a plausible value"
        )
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
        raise InputError(f"column {column!r}", cause, "Recode the column with the model's values")
    return frame[column].map({level: code for code, level in enumerate(levels)}).astype(float)
