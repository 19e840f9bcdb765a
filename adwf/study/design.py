"""A cohort and a study to the arrays and folds of each comparison. Refusals come before any work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.clocks import Timeline, timeline
from adwf.cohort.kinds import why_named_out
from adwf.cohort.matrix import feature_matrix, names_in
from adwf.cohort.twins import refuse_twins
from adwf.errors import InputError
from adwf.learn.auto import AutoRegressor, AutoSurvival, learner_for
from adwf.learn.combat import MIN_PEOPLE_TO_FIT
from adwf.learn.learners import Learner
from adwf.learn.outcomes import Outcome
from adwf.learn.sample import Sample
from adwf.learn.validation import Fold
from adwf.phrases import counted, joined, listing
from adwf.study.aims import Aim, NothingToClassify, person_numbers, why_stopped
from adwf.study.columns import describe_columns
from adwf.study.conditions import condition_column, unmet
from adwf.study.contrasts import Contrast, find_contrasts
from adwf.study.conversion import Conversion, conversion_of
from adwf.study.covariates import FeatureSet, adjusted_set, baseline_set
from adwf.study.features import Features, choose_features
from adwf.study.folds import choose_folds
from adwf.study.giveaways import giveaway_notes
from adwf.study.people import choose_participants
from adwf.study.questions import ask_early, require_known_order, require_one_method, require_one_shell
from adwf.study.scores import ScoreAim, score_column
from adwf.study.settings import BASELINE, COMBINED, Study

MOST_VISITS = 20_000
MOST_VISITS_BY_DISTANCE = 5_000  # rbf and knn hold a matrix of visits by visits
_LARGEST_VALUE = 1e100  # its square must stay finite


@dataclass(frozen=True)
class Comparison:
    """One contrast. All of its sets have the same rows, `visits`, and the same folds."""

    contrast: Aim
    outcome: Outcome
    visits: pd.DataFrame
    everything: FeatureSet  # the columns of all the sets
    sets: dict[str, FeatureSet]
    folds: list[Fold]
    auc_folds: list[Fold]  # where `folds` hold one person each, and so no pair to order
    batch: str | None
    permuted_within: str | None
    baseline: list[str]
    left_out: pd.DataFrame

    @property
    def blocks(self) -> np.ndarray | None:
        return names_in(self.visits, self.permuted_within)


@dataclass(frozen=True)
class Design:
    study: Study
    learner: Learner
    features: Features
    comparisons: list[Comparison]
    notes: list[str]
    provenance: dict[str, Any]
    times: Timeline

    @property
    def metric(self) -> str:
        return self.comparisons[0].outcome.metric

    def described_visits(self, cohort: Cohort) -> pd.DataFrame:
        """For the demographics: all that meet `where` or, for another outcome than groups, those analysed."""
        first = self.comparisons[0]
        if not isinstance(first.contrast, Contrast):
            return first.visits.assign(diagnosis=first.contrast.groups(first.visits))
        return self.pooled(cohort.frame[unmet(cohort, self.study.where).isna().to_numpy()])

    def pooled(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Under the sides of a lone contrast that pools groups."""
        contrast, *others = (each.contrast for each in self.comparisons)
        if others or not isinstance(contrast, Contrast) or len(contrast.labels) == 2:
            return visits
        return visits.assign(diagnosis=contrast.groups(visits))

    def columns(self, cohort: Cohort) -> pd.DataFrame:
        """How each column of the cohort's tables was read, and whether it is used."""
        features, covariates = set[str](), set[str]()
        for each in self.comparisons:
            measured = [subject for name, subject in each.sets.items() if name != BASELINE]
            features.update(*(subject.columns for subject in measured))
            covariates.update(
                each.baseline, [each.batch or ""], *(subject.covariates for subject in measured)
            )
        conditions = [condition_column(cohort, each) for each in self.study.where]
        contrasts = [each.contrast for each in self.comparisons]
        return describe_columns(
            cohort,
            self.features.roles,
            contrasts,
            features,
            covariates - {""},
            conditions,
            self.times.columns,
            self.features.family_of,
        )


def design_study(cohort: Cohort, study: Study, estimator: Any = None) -> Design:
    notes: list[str] = []
    learner = _learner(study, estimator, notes)
    frame = cohort.frame.reset_index(drop=True)
    if "sex" in frame and len(rare := frame["sex"].value_counts().index[2:]):
        notes.append(
            "adwf can adjust for only two values of sex, so it keeps the two commonest and treats "
            f"{listing(rare)} as unknown."
        )
        frame["sex"] = frame["sex"].mask(frame["sex"].isin(rare))
    ask_early(cohort, study)
    times = timeline(frame)
    contrasts = find_aims(replace(cohort, frame=frame), study, times, notes)
    features = choose_features(cohort, study, notes)
    barred = unmet(cohort, study.where)
    for column in features.baseline if study.compare_with else ():  # a filled gap would weaken the baseline
        barred = barred.mask(barred.isna() & frame[column].isna(), f"no value for {column}")
    comparisons, obstacles, resolved = [], [], study.resolved(len(contrasts))
    for contrast in contrasts:
        try:
            comparisons.append(_compare(frame, barred, features, contrast, resolved, learner, notes))
        except NothingToClassify as obstacle:
            if study.contrasts and not study.skip_absent_contrasts:
                raise
            obstacles.append((contrast, obstacle))
    if not comparisons:
        raise obstacles[0][1]
    labelled = replace(cohort, frame=frame.assign(diagnosis=contrasts[0].labels_in(frame)))
    for comparison in comparisons:
        require_known_order(labelled, comparison.visits.drop_duplicates("participant_id"), study)
    _refuse_twins(frame[labelled.frame["diagnosis"].notna()], features)
    if not study.features and not study.feature_sets:
        study = replace(study, used_features=tuple(features.sets[COMBINED]))
    notes += [f"adwf skipped {aim.title}: {why_stopped(obstacle)}" for aim, obstacle in obstacles]
    if study.permutations and study.permutations < 20 * len(comparisons) - 1:
        notes.append(
            f"With only {counted(study.permutations, 'permutation')}, no corrected p-value can reach 0.05. "
            f"That needs --permutations {20 * len(comparisons) - 1} or more."
        )
    resolved, notes = study.resolved(len(comparisons)), list(dict.fromkeys(notes))
    return Design(resolved, learner, features, comparisons, notes, cohort.provenance, times)


def find_aims(cohort: Cohort, study: Study, times: Timeline, notes: list[str]) -> Sequence[Aim]:
    if study.outcome == "score":
        return [ScoreAim(score_column(cohort, study.label))]
    contrasts = find_contrasts(cohort.frame, study, notes)
    if study.outcome == "conversion":
        return [conversion_of(cohort.frame, contrasts[0], times, study.label)]
    return contrasts


def require_conversions(cohort: Cohort, study: Study) -> None:
    """Refuse diagnoses that would show too few conversions even if every visit had its features."""
    frame = cohort.frame
    (aim,) = find_aims(cohort, study, timeline(frame), [])
    if shortage := aim.shortage(frame[aim.choose(frame, pd.Series(True, frame.index), study.visits)]):
        raise shortage


def _refuse_twins(visits: pd.DataFrame, features: Features) -> None:
    """A person may have the same scan under two names, and other values under only one."""
    columns = [column for column in features.family_of if pd.api.types.is_numeric_dtype(visits[column])]
    families = np.array([features.family_of[column] for column in columns])
    groups = [np.flatnonzero(families == family) for family in dict.fromkeys(families)]
    everything = [np.arange(len(columns))] * (len(groups) > 1)
    refuse_twins(visits, visits[columns].to_numpy(float), [*groups, *everything])


def _learner(study: Study, estimator: Any, notes: list[str]) -> Learner:
    if estimator is None:
        forms = {"score": AutoRegressor(), "conversion": AutoSurvival()}
        return forms.get(study.outcome) or learner_for(study.recipe())
    if study.outcome != "groups":
        cause = f"your own estimator can only be used to compare groups, but the outcome is {study.outcome}"
        raise InputError("estimator", cause, "Leave out the estimator")
    if study.audit_leakage:
        cause = "the leakage audit examines adwf's own feature elimination, which your estimator replaces"
        raise InputError("audit_leakage", cause, "Leave out either the audit or the estimator")
    from adwf.learn.foreign import EstimatorLearner  # scikit-learn is slow to import

    notes.append("Your own estimator takes the place of the study's classifiers. Its models are not saved.")
    return EstimatorLearner(estimator)


def _compare(
    frame: pd.DataFrame,
    barred: pd.Series,
    features: Features,
    contrast: Aim,
    study: Study,
    learner: Learner,
    notes: list[str],
) -> Comparison:
    visits, usable, left_out = choose_participants(
        frame, features.family_of, contrast, study.visits, barred, notes
    )
    if isinstance(contrast, Conversion):
        contrast = contrast.at_horizon(visits, study.horizon, notes)
    usable = _without_copies(visits, usable, features, contrast, study, notes)
    limit = MOST_VISITS_BY_DISTANCE if {"rbf", "knn"} & set(learner.names) else MOST_VISITS
    if len(visits) > limit:
        cause = f"it has {len(visits):,} visits, and the chosen classifiers can take at most {limit:,}"
        raise InputError(f"contrast {contrast.name}", cause, "Choose fewer visits with --where or --exclude")
    varying = [column for column in features.covariates if visits[column].nunique() > 1]
    covariates = [column for column in features.adjusted if column in varying and column != "site"]
    batch = _batch_column(visits, varying, contrast, study, notes) if "site" in features.adjusted else None
    if not study.pool_versions:
        for require in (require_one_method, require_one_shell):
            require(visits, {features.family_of[column] for column in usable}, batch)
    if study.outcome != "score":
        notes += giveaway_notes(visits, _suspects(features, usable), contrast)
    outcome = contrast.outcome(visits)
    everything = Sample(
        features=feature_matrix(visits, usable),
        outcome=outcome,
        person=person_numbers(visits),
        covariates=np.zeros((len(visits), 0)),
        adjusts=np.zeros((0, len(usable)), bool),
        batch=names_in(visits, batch),
    )
    if (huge := (np.abs(everything.features) > _LARGEST_VALUE).any(axis=0)).any():
        column = usable[huge.argmax()]
        raise InputError(
            f"column {column!r}",
            "it has a value that is too large to be a real measurement",
            "Correct it, or write n/a",
        )
    place = {column: index for index, column in enumerate(usable)}
    families = np.array([features.family_of[column] for column in usable])

    def feature_set(columns: list[str]) -> FeatureSet:
        kept = [place[column] for column in columns]
        sample = replace(everything, features=everything.features[:, kept], family=families[kept])
        return adjusted_set(visits, sample, columns, covariates, features.roles.volumes, learner)

    wanted = {
        name: [column for column in columns if column in place] for name, columns in features.sets.items()
    }
    sets = {name: feature_set(columns) for name, columns in wanted.items() if columns}
    whole = sets[COMBINED] if wanted[COMBINED] == usable else feature_set(usable)
    if baseline := [column for column in features.baseline if column in varying]:
        sets[BASELINE] = baseline_set(visits, everything, baseline, learner)
    elif features.baseline:
        notes.append(
            "There is no baseline model to compare with, because the columns for it "
            f"({joined(features.baseline)}) are missing or the same for everyone."
        )

    folds, auc_folds = choose_folds(everything, visits, contrast, study)
    within = batch or ("site" if study.cv == "site" else None)
    sides = pd.Series(outcome.strata(), visits.index)
    if within and study.permutations and (sides.groupby(visits[within]).nunique() == 1).all():
        notes.append(
            f"In {contrast.title}, no {within} has people from both groups, so a difference between the "
            f"groups cannot be told from an effect of the {within}."
        )
    return Comparison(
        contrast, outcome, visits, whole, sets, folds, auc_folds, batch, within, baseline, left_out
    )


def _without_copies(
    visits: pd.DataFrame, usable: list[str], features: Features, aim: Aim, study: Study, notes: list[str]
) -> list[str]:
    """Measures of a family are what they say, and so is a column that the study names."""
    doubted = [c for c in usable if c not in features.roles.known and c not in study.features]
    if not (copies := aim.repeating(visits, doubted)):
        return usable
    found = listing(f"{column} ({what})" for column, what in copies.items())
    if len(copies) == len(usable):
        raise InputError(
            "the tables",
            f"every feature is nearly a copy of the outcome that is to be predicted: {found}",
            "Add other measurements",
        )
    notes.append(
        f"adwf left out {counted(len(copies), 'column that nearly copies', 'columns that nearly copy')} the "
        f"outcome: {found}. To use such a column anyway, name it with --features."
    )
    return [column for column in usable if column not in copies]


def _suspects(features: Features, usable: list[str]) -> dict[str, bool]:
    """Measures of images are what they say, and a column whose name gives it away is no news."""
    known = features.roles.known
    idle = (c for c in features.roles.withheld if c in features.unused and not why_named_out(c))
    open_to_doubt = (c for c in usable if c not in known or known[c].family.modality == "fluid")
    return dict.fromkeys(idle, False) | dict.fromkeys(open_to_doubt, True)


def _batch_column(
    visits: pd.DataFrame, varying: list[str], contrast: Aim, study: Study, notes: list[str]
) -> str | None:
    if study.batch != "site" and study.batch not in visits:
        raise InputError(
            "--batch",
            f"no table has a column {study.batch!r}",
            "Add that column, or name another one with --batch",
        )
    if study.batch not in varying:
        return None
    sizes = visits.groupby(names_in(visits, study.batch))["participant_id"].nunique()
    if len(small := sizes.index[sizes <= MIN_PEOPLE_TO_FIT]):
        notes.append(
            f"In {contrast.title}, some people's values are not always harmonised, because their "
            f"{study.batch} is too small: {listing(small)}. Harmonising a {study.batch} needs at least "
            f"{MIN_PEOPLE_TO_FIT} of its people in the training fold. The column `harmonised` of "
            "predictions.tsv shows which rows this affects."
        )
    return study.batch
