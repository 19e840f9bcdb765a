"""The outer folds of a study's scheme of validation."""

import numpy as np
import pandas as pd

from adwf.cohort.matrix import names_in
from adwf.errors import InputError
from adwf.learn import validation
from adwf.learn.sample import Sample
from adwf.learn.validation import Fold
from adwf.study.aims import Aim
from adwf.study.settings import Study

DEFAULT_FOLDS = 10


def choose_folds(
    sample: Sample, visits: pd.DataFrame, contrast: Aim, study: Study
) -> tuple[list[Fold], list[Fold]]:
    """The folds of the study's scheme, and any further ones for the figures that compare pairs of people."""
    repeats, source = study.repeats or 1, f"contrast {contrast.name}"
    if study.cv == "holdout":
        return validation.repeated_holdout(sample, study.holdout_fraction, repeats, study.seed), []
    if study.cv == "site":
        return _site_folds(sample, visits, source), []
    if study.folds and sample.outcome.most_folds(sample.person) < study.folds:
        group, size = min(contrast.analysed(visits), key=lambda kind: kind[1])
        who = (
            f"the class {group} has {size} people,"
            if study.outcome == "groups"
            else f"{size} people ({group}) are"
        )
        cause = f"{who} too few for {study.folds} folds"
        raise InputError(source, cause, "Lower --folds, or leave it out to get as many as fit")
    stratified = validation.repeated_kfold(sample, study.folds or DEFAULT_FOLDS, repeats, study.seed)
    if study.cv == "loo":
        return validation.leave_one_out(sample, sample.person), stratified * (study.outcome != "score")
    return stratified, []


def _site_folds(sample: Sample, visits: pd.DataFrame, source: str) -> list[Fold]:
    if "site" not in visits or visits["site"].nunique() < 2:
        raise InputError(
            source, "--cv site needs a site column with two or more sites", "Add one, or use kfold"
        )
    sites = np.asarray(names_in(visits, "site"))
    folds = validation.leave_one_out(sample, sites)
    for fold in folds:
        if min(validation.training_part(sample, fold).people) < 2:
            cause = f"without site {sites[fold.rows[0]]}, one class has fewer than two people to train on"
            raise InputError(source, cause, "Use --cv kfold")
    return folds
