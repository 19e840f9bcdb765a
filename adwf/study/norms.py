"""zscores.tsv: each visit against the controls, given age, sex, head size and site."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace

from adwf.cohort.labels import order_labels, severity
from adwf.cohort.matrix import feature_matrix, names_in
from adwf.derivatives.model import Controls
from adwf.learn.norms import MIN_NORM_PEOPLE, Norm, fit_norm
from adwf.learn.splits import Stream, generator
from adwf.measures import FAMILIES
from adwf.phrases import counted, joined, listing
from adwf.study.aims import EVERYONE, Aim, earliest
from adwf.study.covariates import covariate_phrase
from adwf.study.features import Features
from adwf.study.settings import Study
from adwf.tables.headings import find_columns

_FOLDS = 10
_PEOPLE_FOR_A_CURVE = 50
_LEAST_VALUES = 5  # fewer make a code, for which a z-score means nothing
_NO_NORM = Norm([], *[np.zeros(0)] * 7)


@dataclass(frozen=True)
class Norms:
    """`controls` was fitted on the `training` rows of `visits`, which are one for each control."""

    visits: pd.DataFrame
    training: np.ndarray
    controls: Controls
    adjusts: np.ndarray
    family_of: dict[str, str]
    seed: int

    def table(self) -> pd.DataFrame:
        """Every visit of a control is scored by a norm that was fitted without that person."""
        visits, controls = self.visits, self.controls
        features, terms, batch = _arrays(controls, visits, self.family_of)
        scores, rows = controls.norm.z_scores(features, terms, batch), np.flatnonzero(self.training)
        people = visits["participant_id"]
        # Each batch is spread over the folds, so that every norm knows every batch.
        order = np.lexsort((generator(self.seed, Stream.NORM).random(len(rows)), batch[rows]))
        for fold in range(_FOLDS):
            held = people.isin(people.iloc[rows[order[fold::_FOLDS]]]).to_numpy()
            kept = self.training & ~held
            norm = fit_norm(features[kept], terms[kept], self.adjusts, batch[kept])
            scores[held] = norm.z_scores(features[held], terms[held], batch[held])
        keys = visits[visits.columns.intersection(["participant_id", "session_id", "diagnosis", "site"])]
        keys = keys.assign(control=np.where(people.isin(people[self.training]), "true", "false"))
        return z_table(keys, scores, controls.columns)

    def for_model(self, columns: list[str]) -> Controls | None:
        place = {column: index for index, column in enumerate(self.controls.columns)}
        kept = [column for column in columns if column in place]
        norm = self.controls.norm.of_features([place[column] for column in kept])
        return replace(self.controls, columns=kept, norm=norm) if kept else None

    def methods(self) -> str:
        controls = self.controls
        terms = [
            "age and its square" if name == "age" and controls.ages else covariate_phrase(name)
            for name in (*controls.covariates, *filter(None, [controls.batch]))
        ]
        return (
            f"Each visit was expressed as z-scores against {counted(controls.people, 'control')} "
            f"({controls.group})"
            + (f", using a linear model of {joined(terms)}" if terms else "")
            + ". The z-scores allow for the uncertainty of this norm, in adwf's own implementation of the "
            "approach of Crawford and Garthwaite 2006. "
            + f"The controls' own z-scores came from {_FOLDS}-fold cross-validation."
        )


def z_table(keys: pd.DataFrame, scores: np.ndarray, columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(scores.round(3) + 0, keys.index, columns)
    return keys.drop(columns=table.columns, errors="ignore").join(table)[table.notna().any(axis=1)]


def z_scores(controls: Controls, visits: pd.DataFrame, family_of: dict[str, str]) -> np.ndarray:
    """Of new visits (rows, the controls' columns). They are NaN where the norm does not hold."""
    return controls.norm.z_scores(*_arrays(controls, visits, family_of))


def _measured_otherwise(controls: Controls, visits: pd.DataFrame) -> dict[str, pd.Series]:
    """For each record of the method, the visits whose value no control had."""
    known = (name for name in controls.methods if name in visits)
    return {c: visits[c].notna() & ~visits[c].astype(str).isin(controls.methods[c]) for c in known}


def unlike_notes(controls: Controls, visits: pd.DataFrame) -> list[str]:
    return [
        f"Some z-scores of {counted(strange.sum(), 'visit')} are n/a, because no control was measured with "
        f"the same {method} ({listing(visits.loc[strange, method].unique())})."
        for method, strange in _measured_otherwise(controls, visits).items()
        if strange.any()
    ]


def _methods_of(family: str) -> tuple[str, ...]:
    known = FAMILIES.get(family)
    return () if not known else ("protocol",) if known.modality == "dwi" else known.methods


def _arrays(
    controls: Controls, visits: pd.DataFrame, family_of: dict[str, str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features, the covariates and the batch, as the norm takes them."""
    features = feature_matrix(visits, controls.columns)
    for method, strange in _measured_otherwise(controls, visits).items():
        features[np.ix_(strange, [method in _methods_of(family_of[c]) for c in controls.columns])] = np.nan
    given = visits.reindex(columns=["participant_id", *controls.covariates, *filter(None, [controls.batch])])
    if "sex" in controls.covariates:
        given["sex"] = (
            given["sex"].map({name: code for code, name in enumerate(controls.sexes)}).astype(float)
        )
    terms = feature_matrix(given, controls.covariates)
    if controls.ages:  # a curve is not carried on beyond the ages that drew it
        bend = (terms[:, controls.covariates.index("age")].clip(*controls.ages) - np.mean(controls.ages)) ** 2
        terms = np.column_stack([terms, bend])
    batch = names_in(given, controls.batch)
    return features, terms, np.full(len(visits), "") if batch is None else batch


def plan_norms(
    visits: pd.DataFrame, features: Features, study: Study, aims: list[Aim], notes: list[str]
) -> Norms | None:
    """None where the cohort has too few controls."""
    numeric = visits[list(features.family_of)].select_dtypes("number")
    columns = [
        c for c in numeric.columns[numeric.nunique() >= _LEAST_VALUES] if c not in features.roles.covariates
    ]
    group, is_control = _controls(visits, study, aims)
    counts = visits[columns].notna().sum(axis=1)
    fullest = counts.where(is_control).groupby(visits["participant_id"]).transform("max")
    training = earliest(visits, is_control & (counts > 0) & (counts >= 0.9 * fullest)).to_numpy()
    people = visits[training]
    if len(people) < MIN_NORM_PEOPLE:
        if len(people):
            who = "the cohort" if group == EVERYONE else f"the group {group}"
            notes.append(
                f"No z-scores (zscores.tsv) were computed, because they need at least {MIN_NORM_PEOPLE} "
                f"people to compare with, and {who} has only {len(people)}."
            )
        return None
    usable = [c for c in ("age", "sex", "icv", study.batch) if c in people and people[c].nunique() > 1]
    usable = [c for c in usable if 2 * people[c].count() > len(people)]
    is_volume = np.isin(columns, features.roles.volumes)
    covariates = [c for c in usable if c != study.batch and (c != "icv" or is_volume.any())]
    curved = "age" in covariates and len(people) >= _PEOPLE_FOR_A_CURVE
    methods = {name for column in columns for name in _methods_of(features.family_of[column])}
    controls = Controls(
        group=group,
        people=len(people),
        columns=columns,
        covariates=covariates,
        sexes=sorted(people["sex"].value_counts().index[:2]) if "sex" in covariates else [],
        ages=(float(people["age"].min()), float(people["age"].max())) if curved else None,
        batch=study.batch if study.batch in people and people[study.batch].count() else None,
        methods={
            c: sorted(set(map(str, people[c].dropna())))
            for c in sorted(methods)
            if c in people and people[c].count()
        },
        norm=_NO_NORM,
    )
    adjusts = np.ones((len(covariates) + curved, len(columns)), bool)
    adjusts[[index for index, name in enumerate(covariates) if name == "icv"]] = is_volume
    values, terms, batch = _arrays(controls, people, features.family_of)
    controls = replace(controls, norm=fit_norm(values, terms, adjusts, batch))
    notes += unlike_notes(controls, visits)
    return Norms(visits, training, controls, adjusts, features.family_of, study.seed)


def _controls(visits: pd.DataFrame, study: Study, aims: list[Aim]) -> tuple[str, pd.Series]:
    """The name of the controls, and which visits are theirs.

    They have a healthy label, else they are the study's reference group. Without diagnoses they have a CDR
    of 0, or else they are everyone.
    """
    named = next(iter(find_columns([study.label])), "") if study.outcome != "score" else ""
    columns = visits.columns.intersection(["diagnosis", "diagnosis_recorded"])
    if columns.empty and "cdr" in visits and visits["cdr"].count():
        return "CDR 0", visits["cdr"] == 0
    if columns.empty:
        return EVERYONE, pd.Series(True, visits.index)
    for column in columns:
        if healthy := [label for label in order_labels(visits[column]) if severity(label) == 0]:
            return "+".join(healthy), visits[column].isin(healthy)
    references = {aim.reference for aim in aims} - {aim.positive for aim in aims} - {""}
    if named == "cdr":
        return "CDR 0", visits["diagnosis"] == "0"
    if len(references) == 1 and named in ("", "diagnosis") and severity(group := references.pop()) is None:
        return group, visits["diagnosis"] == group
    return "", pd.Series(False, visits.index)
