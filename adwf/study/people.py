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


def family_in_words(family: str) -> str:
    return "the measurements outside any family" if family == OTHER else family


def lacking(present: pd.DataFrame) -> list[str | None]:
    absent = (", ".join(map(family_in_words, present.columns[~has])) for has in present.to_numpy())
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
        cause = shortage.cause
        if len(limits):
            cause += f", after leaving out some visits ({listing(limits)})"
        raise type(shortage)(shortage.source, cause, shortage.remedy)
    chosen = choose(needed)
    if rare := [family_in_words(family) for family in present if family not in needed]:
        notes.append(
            f"In {contrast.title}, adwf does not use {joined(rare)}, because too few people have those "
            "values."
        )

    candidates = [column for column in family_of if family_of[column] in needed]
    columns = _trusted_columns(frame[chosen], candidates, contrast, notes)
    earlier = contrast.counted_as(frame, present[needed].all(axis=1) & barred.isna(), visits)
    earlier = earlier.map(
        lambda label: f"was {contrast.group(label)} at an earlier visit", na_action="ignore"
    )
    left_out = _left_out(frame, in_groups, chosen, present[needed], barred, earlier)
    changed = earlier.loc[left_out.index].notna()
    notes += _left_out_notes(left_out[~changed], int(changed.sum()), contrast)
    return frame[chosen], columns, left_out.assign(contrast=contrast.name)[LEFT_OUT_COLUMNS]


def _left_out_notes(lost: pd.DataFrame, changed: int, contrast: Aim) -> list[str]:
    """People whose diagnosis `changed` are not lost to the study: they belong to their earlier group."""
    notes = []
    if len(lost):
        who = counted(len(lost), "person", "people")
        if lost["diagnosis"].notna().all():
            sizes = lost["diagnosis"].value_counts().items()
            who = joined(
                f"{counted(n, 'person', 'people')} in the group {contrast.group(str(label))}"
                for label, n in sizes
            )
        named = listing(lost["participant_id"].astype(str) + " (" + lost["reason"] + ")", 3)
        notes.append(f"From {contrast.title}, adwf left out {who}: {named}. See left_out.tsv.")
    if changed:
        notes.append(
            f"In {contrast.title}, adwf does not use the later visits of "
            f"{counted(changed, 'person', 'people')} whose diagnosis changed, because each person counts "
            "under their earlier diagnosis. See left_out.tsv."
        )
    return notes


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
        "mostly empty": sparse,
        "empty more often in one group, which would give away the outcome": telling,
    }
    for reason, dropped in reasons.items():
        if dropped.any():
            notes.append(
                f"In {contrast.title}, adwf does not use "
                f"{counted(dropped.sum(), 'column that is', 'columns that are')} {reason}: "
                f"{listing(dropped.index[dropped])}."
            )
    if (sparse | telling).all():
        cause = "every feature is either missing for most people, or missing more often in one group"
        raise NothingToClassify(
            f"contrast {contrast.name}",
            cause,
            "Fill in the missing values, or leave out the people who lack them with --exclude",
        )
    return list(sparse.index[~(sparse | telling)])


def _left_out(
    frame: pd.DataFrame,
    in_contrast: pd.Series,
    chosen: pd.Series,
    present: pd.DataFrame,
    barred: pd.Series,
    earlier: pd.Series,
) -> pd.DataFrame:
    people = frame["participant_id"]
    absent = in_contrast & ~people.isin(people[chosen])
    # The reason is that of the visit that came closest to being usable.
    merit = present.sum(axis=1) - (1 + present.shape[1]) * barred.notna()
    closest = merit[absent].groupby(people[absent]).idxmax()
    known = earlier.astype(object).fillna(barred).loc[closest].fillna("")
    reasons = [why or gap for why, gap in zip(known, lacking(present.loc[closest]), strict=True)]
    return frame.loc[closest].reindex(columns=["participant_id", "diagnosis"]).assign(reason=reasons)
