"""How long a fold will take, found within a second or two however long that is."""

import time
from dataclasses import replace

import numpy as np

from adwf.learn.learners import Learner
from adwf.learn.sample import Sample
from adwf.learn.splits import Stream, generator
from adwf.learn.validation import as_folds, run_fold
from adwf.threads import one_thread

_FIRST_PEOPLE, _FIRST_FEATURES = 250, 500
_LONG_ENOUGH = 0.5  # seconds


def fold_seconds(sample: Sample, learner: Learner, seed: int) -> float:
    """Times ever larger parts of the sample, and goes on from the last at the rate at which the time grew."""
    people, features = int(sample.people.sum()), sample.features.shape[1]
    size, last, growth = [min(people, _FIRST_PEOPLE), min(features, _FIRST_FEATURES)], None, 1.5
    with one_thread():
        learner.warm_up(len(sample.person))
        while True:
            seconds = _timed(_part(sample, size[0], size[1], seed), learner, seed)
            share = size[0] * size[1] / (people * features)
            if last:
                growth = float(np.clip(np.log(seconds / last[0]) / np.log(share / last[1]), 1, 3))
            if share == 1 or seconds > _LONG_ENOUGH:
                return seconds / share**growth
            last = seconds, share
            if size[0] < people:
                size[0] = min(people, 2 * size[0])
            else:
                size[1] = min(features, 2 * size[1])


def _part(sample: Sample, people: int, features: int, seed: int) -> Sample:
    if people < sample.people.sum():
        rng, strata = generator(seed, Stream.OUTER), sample.outcome.strata()
        members = (np.unique(sample.person[strata == stratum]) for stratum in np.unique(strata))
        share = people / sample.people.sum()
        drawn = [rng.permutation(each)[: max(round(share * len(each)), 10)] for each in members]
        sample = sample.take(np.isin(sample.person, np.concatenate(drawn)))
    family = None if sample.family is None else sample.family[:features]
    return replace(
        sample, features=sample.features[:, :features], adjusts=sample.adjusts[:, :features], family=family
    )


def _timed(sample: Sample, learner: Learner, seed: int) -> float:
    fold = as_folds(sample.outcome.folds(sample.person, 10, generator(seed, Stream.OUTER)))[0]
    start = time.perf_counter()
    run_fold(sample, learner, fold, seed, calibrated=False)
    return time.perf_counter() - start
