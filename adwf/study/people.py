"""Who takes part in a contrast, with which visits, and which of their columns can be trusted.

Every feature set of a contrast gets the same people: those who have every family. A whole modality is never
imputed, since who went without a scan or a puncture often follows the diagnosis.
"""

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from adwf.phrases import counted, joined, listing
from adwf.study.aims import Aim, NothingToClassify
from adwf.study.features import OTHER

LEFT_OUT_COLUMNS = ["contrast", "participant_id", "diagnosis", "reason"]
_RARE_FAMILY = 1 / 3


def families_present(observed: pd.DataFrame, family_of: dict[str, str]) -> pd.DataFrame:
    """Whether each visit has each family: at least half of its columns."""
    families = pd.Series([family_of[column] for column in observed], observed.columns)
    return observed.T.groupby(families, sort=False).mean().T >= 0.5


def _in_words(family: str) -> str:
    return "the measurements outside any family" if family == OTHER else family


def lacking(present: pd.DataFrame) -> list[str | None]:
    absent = (", ".join(map(_in_words, present.columns[~has])) for has in present.to_numpy())
    return [f"no data for {names}" if names else None for names in absent]


def choose_participants(
    frame: pd.DataFrame,
    family_of: dict[str, str],
    contrast: Aim,
    visits: str,
    barred: pd.Series,
    notes: list[str],
) -> tuple[pd.DataFrame, list[str], pd.DataFrame]:
    """The visits and the columns to use, and the people who are left out.

    `barred` says why a visit may not be used.
    """
    people, in_groups = frame["participant_id"], contrast.members(frame)
    limits, barred = barred.dropna().unique(), barred.fillna(contrast.barred(frame))
    in_contrast = in_groups & barred.isna()
    observed = frame[list(family_of)].notna()
    # Columns that hardly anyone has must not count against the people who have the rest of the family.
    counts = observed[in_contrast].sum()
    best = counts.groupby(pd.Series(family_of)).transform("max")
    observed = observed.loc[:, counts >= best / 2]
    present = families_present(observed, family_of)

    coverage = present[in_contrast].groupby(people).any().mean().sort_values(ascending=False, kind="stable")

    def choose(families: list[str]) -> pd.Series:
        return contrast.choose(frame, present[families].all(axis=1) & barred.isna(), visits)

    needed: list[str] = []
    for family in coverage.index[coverage >= _RARE_FAMILY * coverage.iloc[0]]:
        if not contrast.shortage(frame[choose([*needed, family])]):
            needed.append(family)
    if not needed:
        shortage = contrast.shortage(frame[choose(list(coverage.index[:1]))])
        assert shortage
        cause = shortage.cause + f" once some visits are left out ({listing(limits)})" * bool(len(limits))
        raise type(shortage)(shortage.source, cause, shortage.remedy)
    chosen = choose(needed)
    if rare := [_in_words(family) for family in present if family not in needed]:
        notes.append(
            f"{contrast.name}: left out for everyone, because too few people have it: {listing(rare)}."
        )

    candidates = [column for column in family_of if family_of[column] in needed]
    columns = _trusted_columns(frame[chosen], candidates, contrast, notes)
    left_out = _left_out(frame, in_groups, chosen, present[needed], barred).assign(contrast=contrast.name)
    if len(left_out):
        counts = left_out["diagnosis"].value_counts().items()
        by_group = [f"{counted(n, 'person', 'people')} of the group {label}" for label, n in counts]
        who = (
            joined(by_group)
            if left_out["diagnosis"].notna().all()
            else counted(len(left_out), "person", "people")
        )
        what = "contrast" if contrast.reference else "prediction of"
        notes.append(f"The {what} {contrast.name} leaves out {who}. left_out.tsv says why.")
    return frame[chosen], columns, left_out[LEFT_OUT_COLUMNS]


def _trusted_columns(visits: pd.DataFrame, columns: list[str], contrast: Aim, notes: list[str]) -> list[str]:
    """The columns whose gaps can be imputed. A filled gap is recognisable, so it must not mark a group."""
    people = visits["participant_id"]
    has_gap = visits[columns].isna().groupby(people).any()
    positive = pd.Series(contrast.outcome(visits).strata() == 1, visits.index).groupby(people).first()
    gaps = list(zip(has_gap[positive].sum(), has_gap[~positive].sum(), strict=True))
    n_positive, n_reference = positive.sum(), (~positive).sum()
    p_value = {(a, b): fisher_exact([[a, n_positive - a], [b, n_reference - b]]).pvalue for a, b in set(gaps)}

    sparse = visits[columns].isna().mean() > 0.5
    telling = ~sparse & np.array([p_value[pair] < 0.05 for pair in gaps])
    reasons = {
        "most people lack them": sparse,
        "they are missing more often in one group, which would give away the outcome": telling,
    }
    for reason, dropped in reasons.items():
        if dropped.any():
            notes.append(
                f"{contrast.name}: columns left out because {reason}: {listing(dropped.index[dropped])}."
            )
    if (sparse | telling).all():
        cause = "every feature is missing for most people, or more often in one group"
        raise NothingToClassify(
            f"contrast {contrast.name}", cause, "Complete the table, or --exclude those people"
        )
    return list(sparse.index[~(sparse | telling)])


def _left_out(
    frame: pd.DataFrame, in_contrast: pd.Series, chosen: pd.Series, present: pd.DataFrame, barred: pd.Series
) -> pd.DataFrame:
    people = frame["participant_id"]
    absent = in_contrast & ~people.isin(people[chosen])
    # The reason is that of the visit that came closest to being usable.
    merit = present.sum(axis=1) - (1 + present.shape[1]) * barred.notna()
    closest = merit[absent].groupby(people[absent]).idxmax()
    found = zip(barred.loc[closest].fillna(""), lacking(present.loc[closest]), strict=True)
    reasons = [ban or gap or "an earlier visit has another diagnosis" for ban, gap in found]
    return frame.loc[closest].reindex(columns=["participant_id", "diagnosis"]).assign(reason=reasons)
