"""The external validation of a saved model, on new people whose outcome is known."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from adwf.cohort.clocks import timeline
from adwf.cohort.labels import order_labels
from adwf.derivatives.model import Model
from adwf.errors import InputError
from adwf.phrases import listing
from adwf.study.aims import Aim, person_numbers
from adwf.study.contrasts import contrast_of
from adwf.study.conversion import conversion_of
from adwf.study.performance import Performance
from adwf.study.scores import ScoreAim


def validate(
    model: Model,
    frame: pd.DataFrame,
    scores: np.ndarray,
    probabilities: np.ndarray | pd.Series,
    seen: np.ndarray,
    notes: list[str],
) -> pd.DataFrame | None:
    """One row. `seen` marks the visits of people who trained the model."""
    if not (aim := _aim(model, frame, notes)):
        return None
    rows = np.flatnonzero(aim.choose(frame, pd.Series(~np.isnan(scores)), model.visits))
    if not len(rows):
        return None
    visits = frame.iloc[rows]
    person = person_numbers(visits)
    if known := len(np.unique(person[seen[rows]])):
        notes.append(f"{known} of these people trained the model, so this is NOT an external validation.")
    scored, chances = ([(np.arange(len(rows)), np.asarray(each)[rows])] for each in (scores, probabilities))
    found = Performance(aim.outcome(visits), person, scored, scored, chances, inflation=1.0)
    head = {"contrast": aim.name, "feature_set": model.feature_set, "classifier": model.classifier}
    return pd.DataFrame([head | found.metric_columns() | found.further_columns() | {"n_in_training": known}])


def _aim(model: Model, frame: pd.DataFrame, notes: list[str]) -> Aim | None:
    if model.outcome == "score":
        return ScoreAim(model.positive) if model.positive in frame else None
    if "diagnosis" not in frame:
        return None
    labels = order_labels(frame["diagnosis"])
    contrast = contrast_of(model.positive, model.reference, labels)
    if model.risk:
        with suppress(InputError):  # new people seldom have later visits yet
            conversion = conversion_of(frame, contrast, timeline(frame), model.label)
            return replace(conversion, horizon=model.risk.horizon)
        return None
    if others := [label for label in labels if label not in contrast.labels]:
        notes.append(
            f"The validation leaves out the people labelled {listing(others)}, because the model only tells "
            f"{model.positive} from {model.reference}."
        )
    return contrast
