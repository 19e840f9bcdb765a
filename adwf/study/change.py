"""change.tsv: each feature's yearly change in each group, and how the groups differ in it."""

from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from adwf.cohort.clocks import HOW_TO_TELL_TIME
from adwf.cohort.labels import order_labels
from adwf.cohort.matrix import categories_in, covariate_matrix, feature_matrix
from adwf.learn.mixed import mixed_slopes
from adwf.learn.parallel import TimedCall
from adwf.phrases import joined, listing
from adwf.study.aims import person_numbers
from adwf.study.contrasts import MIN_PEOPLE, MOST_GROUPS
from adwf.study.covariates import covariate_phrase
from adwf.study.differences import feature_keys, q_values
from adwf.study.features import Features
from adwf.tables.headings import METHOD_COLUMNS

# A change in one of these between a person's visits would pass for a change in the brain.
_EQUIPMENT = ("site", "scanner", "protocol", "field_strength", *METHOD_COLUMNS)
_FEATURES_A_TASK = 50
_SECONDS_A_FEATURE, _SECONDS_A_VALUE = 0.004, 1e-7


@dataclass
class Change:
    """The visits, in the order of their people, with their `years` since the first. `groups` are in order."""

    visits: pd.DataFrame
    years: np.ndarray
    groups: list[str]
    columns: list[str]
    features: Features
    lasting: list[str]  # covariates that take their value at the person's first visit
    equipment: list[str]
    _found: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def _bears_on(self, covariate: str, column: str) -> bool:
        """Head size bears on volumes, a program on its own measures, and a scanner on no fluid or test."""
        measure = self.features.roles.known.get(column)
        if covariate == "icv":
            return column in self.features.roles.volumes
        if covariate in self.lasting or covariate == "site":
            return covariate != column
        if not measure:
            return column in self.features.family_of
        return (
            covariate in measure.family.methods
            if covariate in METHOD_COLUMNS
            else measure.family.modality != "fluid"
        )

    def tasks(self) -> list[TimedCall]:
        visits, lasting = self.visits, self.visits.groupby("participant_id")[self.lasting].transform("first")
        # A visit that does not record its equipment keeps the person's last, or else their first.
        by_person = visits[self.equipment].groupby(visits["participant_id"])
        equipment = by_person.ffill().fillna(by_person.transform("first")).fillna("").astype(str)
        terms = visits[["participant_id"]].join([lasting, equipment])
        names = [*self.lasting, *self.equipment]
        levels = categories_in(terms, self.lasting) | {c: sorted(set(terms[c])) for c in self.equipment}
        covariates, sources = covariate_matrix(terms, names, levels)
        group = pd.Categorical(visits["diagnosis"], self.groups).codes.astype(np.intp)
        person, tasks = person_numbers(visits), []
        for start in range(0, len(self.columns), _FEATURES_A_TASK):
            columns = self.columns[start : start + _FEATURES_A_TASK]
            adjusts = np.array([[self._bears_on(name, c) for c in columns] for name in sources], bool)
            adjusts = adjusts.reshape(len(sources), len(columns))
            model = self.years, group, person, covariates, adjusts
            seconds = len(columns) * (
                _SECONDS_A_FEATURE + _SECONDS_A_VALUE * len(visits) * (10 + len(sources))
            )
            call = partial(mixed_slopes, feature_matrix(visits, columns), *model)
            tasks.append(TimedCall(call, seconds, partial(self._found.__setitem__, start)))
        return tasks

    def table(self) -> pd.DataFrame:
        """Once the `tasks` have run. A row for each group, then one for each pair, the later minus the
        earlier.
        """
        slopes, covariance = (
            np.concatenate(each) for each in zip(*map(self._found.get, sorted(self._found)), strict=True)
        )
        values = pd.DataFrame(feature_matrix(self.visits, self.columns), self.visits.index)
        by_person = values.groupby([self.visits["diagnosis"], self.visits["participant_id"]])
        counts = by_person.count()
        people = (counts > 1).groupby(level=0).sum().loc[self.groups].to_numpy().T
        visits = counts.groupby(level=0).sum().loc[self.groups].to_numpy().T
        first = by_person.first().groupby(level=0).mean().loc[self.groups].to_numpy().T
        slopes[people < MIN_PEOPLE] = np.nan
        freedom = np.maximum(people.sum(axis=1) - len(self.groups), 1)
        keys = feature_keys(self.columns, self.features.roles)
        always_positive = (values > 0).sum() == values.count()
        indices = range(len(self.groups))
        parts = []
        for own in [*([each] for each in indices), *([b, a] for a, b in combinations(indices, 2))]:
            signs = np.array([1, -1])[: len(own)]
            change, error = slopes[:, own] @ signs, np.sqrt(covariance[:, own][:, :, own] @ signs @ signs)
            half, p = stdtrit(freedom, 0.975) * error, 2 * stdtr(freedom, -np.abs(change / error))
            start = first[:, own[0]] if len(own) == 1 else np.nan * change
            part = keys | {
                "group": ":".join(self.groups[index] for index in own),
                "people": people[:, own].sum(axis=1),
                "visits": visits[:, own].sum(axis=1),
                "first_mean": start,
                "slope": change,
                "slope_low": change - half,
                "slope_high": change + half,
                "percent": 100 * change / np.where(always_positive, start, np.nan),
                "p": p,
                "q": q_values(p),
            }
            parts.append(pd.DataFrame(part).dropna(subset="slope"))
        return pd.concat(parts, ignore_index=True)

    def methods(self) -> str:
        terms = [
            "age at the first visit" if name == "age" else covariate_phrase(name)
            for name in (*self.lasting, *self.equipment)
        ]
        return (
            "Each feature's yearly change was estimated with adwf's own implementation of a linear mixed "
            "model (Laird and Ware 1982), fitted by restricted maximum likelihood. The model had a fixed "
            "intercept and slope for each group, and a random intercept and slope for each person."
            + (f" It was adjusted for {joined(terms)}." if terms else "")
            + " People were grouped by their first diagnosis."
        )


def plan_change(
    visits: pd.DataFrame, months: pd.Series, features: Features, also: list[str], notes: list[str]
) -> Change | None:
    """None unless enough people were measured more than once.

    `diagnosis` has each person's group, and `also` are columns that are no features.
    """
    people = visits["participant_id"]
    if people[people.duplicated()].nunique() < MIN_PEOPLE:
        return None
    candidates = visits[[*features.family_of, *also]].select_dtypes("number")
    by_person = candidates.groupby(people)
    repeated, moved = (by_person.count() > 1).sum(), (by_person.max() > by_person.min()).sum()
    # A value that was given once for the person stands on each of their rows, and was not measured again.
    columns = [c for c in candidates.columns[(moved >= MIN_PEOPLE) & (3 * moved > repeated)] if c != "age"]
    if columns and months.isna().all():
        notes.append(
            "Yearly change (change.tsv) was not estimated, because the tables do not give the time between "
            f"visits. {HOW_TO_TELL_TIME}."
        )
    months = months.loc[visits.index].mask(~people.duplicated(keep=False), 0)
    measured = visits[columns].notna().any(axis=1) & months.notna() & visits["diagnosis"].notna()
    visits = visits[measured].sort_values("participant_id", kind="stable")
    sizes = visits[visits["participant_id"].duplicated()].groupby("diagnosis")["participant_id"].nunique()
    groups = order_labels(sizes.index[sizes >= MIN_PEOPLE])
    if not 0 < len(groups) <= MOST_GROUPS:
        return None
    if small := order_labels(set(visits["diagnosis"]) - set(groups)):
        notes.append(
            f"Yearly change (change.tsv) was not estimated for {listing(small)}, because fewer than "
            f"{MIN_PEOPLE} people in each were measured more than once."
        )
    visits = visits[visits["diagnosis"].isin(groups)]
    people, months = visits["participant_id"], months.loc[visits.index]
    equipment = [c for c in _EQUIPMENT if c in visits and visits[c].groupby(people).nunique().max() > 1]
    lasting = [c for c in features.adjusted if c in features.covariates and c not in equipment]
    lasting = [
        c
        for c in lasting
        if visits[c].nunique() > 1 and (c != "icv" or set(columns) & set(features.roles.volumes))
    ]
    years = (months - months.groupby(people).transform("min")).to_numpy() / 12
    return Change(visits, years, groups, columns, features, lasting, equipment)
