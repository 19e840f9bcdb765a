"""What only the user can settle. Each is a refusal that names the flag to add."""

from collections.abc import Iterable
from contextlib import suppress

import pandas as pd

from adwf.cohort import Cohort
from adwf.errors import InputError
from adwf.measures import FAMILIES
from adwf.phrases import joined, listing
from adwf.study.contrasts import Contrast, NothingToClassify, find_contrasts
from adwf.study.settings import Study

_LIKE_SHELLS = 1.25  # from b = 800 to 1000, tissue's MD falls by about 3%


def ask_early(cohort: Cohort, study: Study) -> list[Contrast]:
    """Raise the first question that the clinical tables alone pose. Returns any contrasts that they allow."""
    if cohort.questions:
        raise cohort.questions[0]
    with suppress(NothingToClassify):
        contrasts = find_contrasts(cohort.frame, study, [])
        labelled = cohort.frame[["participant_id", "session_id", "diagnosis"]].dropna(subset="diagnosis")
        require_known_order(cohort, labelled.drop_duplicates("participant_id"), study)
        return contrasts
    return []


def require_known_order(cohort: Cohort, earliest: pd.DataFrame, study: Study) -> None:
    """Refuse if one of these visits was taken for a person's earliest by a guess."""
    if not cohort.unordered:
        return
    visits = cohort.frame[["participant_id", "session_id", "diagnosis"]].dropna().to_numpy()
    label_of = {(person, session): label for person, session, label in visits}
    taken = set(zip(earliest["participant_id"], earliest["session_id"], strict=True))
    for person, first, second in cohort.unordered:
        labels = [label_of.get((person, session)) for session in (first, second)]
        if (
            (person, first) in taken
            and None not in labels
            and (study.visits == "first" or len(set(labels)) > 1)
        ):
            names = listing(dict.fromkeys(name for _, *pair in cohort.unordered for name in pair))
            raise InputError(
                "the tables",
                f"adwf cannot tell whether {person} had the visit {first} or the visit {second} first",
                f"Add a column of dates, or list these visits, earliest first, after --visit-order: {names}",
            )


def require_one_method(visits: pd.DataFrame, families: Iterable[str], batch: str | None) -> None:
    """Refuse values of different programs or versions, unless harmonising by `batch` keeps them apart."""
    methods = {key for name in families if name in FAMILIES for key in FAMILIES[name].methods}
    for column in sorted(methods & {"freesurfer_version", "subfield_atlas"} & set(visits)):
        mixed = (
            visits.groupby(batch, dropna=False)[column].nunique().max() if batch else visits[column].nunique()
        )
        if mixed > 1:
            raise InputError(
                "the tables",
                f"the people differ in their {column} ({joined(visits[column].dropna())}), so their values "
                "cannot be compared directly",
                f"Process everyone in the same way, or add --batch {column} to harmonise them",
            )


def require_one_shell(visits: pd.DataFrame, families: Iterable[str], batch: str | None) -> None:
    """Refuse diffusion values of clearly different b-values, unless `batch` keeps them apart."""
    if "protocol" not in visits or all(
        FAMILIES[name].modality != "dwi" for name in families if name in FAMILIES
    ):
        return
    shells = visits["protocol"].astype(str).str.extract(r"^b(\d+) ")[0].astype(float)
    for _, alike in shells.groupby(visits[batch] if batch else lambda _: 0, dropna=False):
        if alike.max() > _LIKE_SHELLS * alike.min():
            raise InputError(
                "the tables",
                f"the people were scanned at different b-values ({alike.min():.0f} to {alike.max():.0f}), "
                "at which the same brain gives different values",
                "Add --batch protocol to harmonise them, or keep one protocol with --where or --exclude",
            )
