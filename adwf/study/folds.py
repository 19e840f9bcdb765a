"""The outer folds of a study's scheme of validation."""

import numpy as np
import pandas as pd

from adwf.cohort.matrix import names_in
from adwf.errors import InputError
from adwf.learn import validation
from adwf.learn.sample import Sample
from adwf.learn.validation import Fold
from adwf.phrases import counted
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
        people = counted(size, "person", "people")
        who = (
            f"the group {contrast.group(group)} has {people}"
            if study.outcome == "groups"
            else f"the study has {people} ({group})"
        )
        cause = f"{who}, which is too few for {study.folds} folds"
        raise InputError(source, cause, "Give --folds a smaller number, or leave it out so that adwf chooses")
    stratified = validation.repeated_kfold(sample, study.folds or DEFAULT_FOLDS, repeats, study.seed)
    if study.cv == "loo":
        return validation.leave_one_out(sample, sample.person), stratified * (study.outcome != "score")
    return stratified, []


def _site_folds(sample: Sample, visits: pd.DataFrame, source: str) -> list[Fold]:
    if "site" not in visits or visits["site"].nunique() < 2:
        raise InputError(
            source, "--cv site needs a site column with two or more sites", "Add one, or use --cv kfold"
        )
    sites = np.asarray(names_in(visits, "site"))
    folds = validation.leave_one_out(sample, sites)
    for fold in folds:
        if min(validation.training_part(sample, fold).people) < 2:
            cause = (
                f"when site {sites[fold.rows[0]]} is held out, one group has fewer than two people left to "
                "train on"
            )
            raise InputError(source, cause, "Use --cv kfold")
    return folds
