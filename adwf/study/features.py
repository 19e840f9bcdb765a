"""Which columns are features, and in which sets."""

from dataclasses import dataclass, replace

import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.labels import canonical_label
from adwf.cohort.roles import Roles
from adwf.errors import InputError
from adwf.measures import FAMILIES
from adwf.phrases import counted, listing
from adwf.study.aims import NothingToClassify
from adwf.study.conversion import later_columns
from adwf.study.scores import kindred_columns, score_column
from adwf.study.settings import COMBINED, USUAL_BASELINE, USUAL_COVARIATES, Study

MOST_FEATURES = 50_000
OTHER = "other"


@dataclass(frozen=True)
class Features:
    """`sets` ends with `combined`. `family_of` has every column of any set, in the table's order.

    `adjusted` and `baseline` are the columns that the study removes, and those that it compares with.
    """

    sets: dict[str, list[str]]
    family_of: dict[str, str]
    roles: Roles
    covariates: list[str]
    adjusted: list[str]
    baseline: list[str]
    unused: list[str]


def choose_features(cohort: Cohort, study: Study, notes: list[str]) -> Features:
    score = score_column(cohort, study.label) if study.outcome == "score" else None
    frame, roles = cohort.frame, _roles(cohort, study, score)
    family_of = {column: measure.family.name for column, measure in roles.known.items()}
    sets = {
        name: _matched(cohort, roles, name, patterns, notes) for name, patterns in study.feature_sets.items()
    }
    adjusted = _adjusted(cohort, study)
    baseline = cohort.match(study.compare_with, roles, flag="--compare-with") or list(USUAL_BASELINE)
    if study.features:
        chosen = set(cohort.match(study.features, roles))
    elif sets:
        chosen = {column for columns in sets.values() for column in columns}
    else:
        chosen = _by_default(cohort, roles, study, notes).difference(adjusted)
    covariates = [
        c for c in dict.fromkeys([*roles.covariates, study.batch, *adjusted, *baseline]) if c in frame
    ]
    is_label = {score} if score else {c for c in covariates if _is_the_label(frame, c, study)}
    combined = [column for column in frame if column in chosen and column not in is_label]
    _check_size(combined, study, roles)

    sets = sets or {family: [c for c in columns if c in chosen] for family, columns in roles.families.items()}
    sets = {name: [c for c in columns if c not in is_label] for name, columns in sets.items()}
    sets = {name: columns for name, columns in sets.items() if columns} | {COMBINED: combined}
    used = {column for columns in sets.values() for column in columns}
    if named := [column for column in combined if column in roles.withheld]:
        reasons = listing(f"{column} ({roles.withheld[column]})" for column in named)
        notes.append(
            f"{counted(len(named), 'column')} that adwf would normally leave out "
            f"{'is' if len(named) == 1 else 'are'} used, because the study's features name "
            f"{'it' if len(named) == 1 else 'them'}: {reasons}."
        )
    not_features = {*used, *covariates, "participant_id", "session_id", "diagnosis", study.label, score}
    unused = [column for column in frame if column not in not_features]
    # adwf's own tables always have hundreds of these, and columns.tsv says so.
    aside = (
        {c for c, each in roles.known.items() if each.family.on_request}
        if "Diffusion" in cohort.provenance
        else ()
    )
    if idle := [column for column in unused if column not in aside]:
        notes.append(
            f"{counted(len(idle), 'column is not used as a feature', 'columns are not used as features')}: "
            f"{listing(idle)}. columns.tsv says why. To use a column, name it with --features."
        )
    return Features(
        sets=sets,
        family_of={column: family_of.get(column, OTHER) for column in frame if column in used},
        roles=roles,
        covariates=[column for column in covariates if column not in is_label],
        adjusted=[column for column in adjusted if column != score],
        baseline=[column for column in baseline if column != score],
        unused=unused,
    )


def _roles(cohort: Cohort, study: Study, score: str | None) -> Roles:
    """The cohort's, with the columns withheld that would give this outcome away."""
    roles, found = cohort.roles, dict[str, str]()
    if score:
        found = kindred_columns(roles, score, study.label)
    elif study.outcome == "conversion":
        found = later_columns([*roles.measures, *roles.known])
    return replace(
        roles, withheld=roles.withheld | found, measures=[c for c in roles.measures if c not in found]
    )


def _adjusted(cohort: Cohort, study: Study) -> list[str]:
    columns = [name if name in USUAL_COVARIATES else cohort.column(name, "--adjust") for name in study.adjust]
    if keys := {"diagnosis", "participant_id", "session_id"}.intersection(columns):
        raise InputError(
            "--adjust", f"the features cannot be adjusted for {keys.pop()}", "Remove it from --adjust"
        )
    if empty := [c for c in columns if c not in USUAL_COVARIATES and cohort.frame[c].isna().all()]:
        raise InputError(
            "--adjust",
            f"nobody has a value for {listing(empty)}",
            "Fill in the values, or adjust for other columns",
        )
    return list(dict.fromkeys(columns))


def _by_default(cohort: Cohort, roles: Roles, study: Study, notes: list[str]) -> set[str]:
    """A dataset's tables hold all kinds of things beside the families, which are what its study is of."""
    if saved := cohort.match(study.used_features, roles, strict=False):
        known = {*cohort.spellings(), *FAMILIES}
        if absent := [name for name in study.used_features if name.casefold() not in known]:
            notes.append(f"The saved study used columns that these tables lack: {listing(absent)}.")
        return set(saved)
    open_to_use = roles.known.keys() - roles.withheld.keys()
    usual = {column for column in open_to_use if not roles.known[column].family.on_request}
    return (usual if cohort.collected and usual else {*usual, *roles.measures}) or open_to_use


def _matched(
    cohort: Cohort, roles: Roles, name: str, patterns: tuple[str, ...], notes: list[str]
) -> list[str]:
    """A cohort may lack a modality, so a set's pattern that matches nothing is noted and not an error."""
    columns = set()
    for pattern in patterns:
        try:
            columns.update(cohort.match([pattern], roles))
        except InputError as error:
            notes.append(f"In the feature set {name}, {error.cause}.")
    return [column for column in cohort.frame if column in columns]


def _is_the_label(frame: pd.DataFrame, column: str, study: Study) -> bool:
    """Whether --label named this covariate, as in a classification of sex or site."""
    if study.label in ("diagnosis", "diagnosis_baseline"):
        return False
    values = frame[column].map(lambda cell: canonical_label(str(cell)), na_action="ignore")
    return values.dropna().tolist() == frame["diagnosis"].dropna().tolist()


def _check_size(combined: list[str], study: Study, roles: Roles) -> None:
    if not combined:
        remedy = f"Name some with --features, such as {listing(roles.measures)}"
        if not roles.measures:
            remedy = (
                "Add a table of measurements, or run the participant level first. Columns of flags or "
                "codes are used only if you name them with --features"
            )
        raise NothingToClassify(
            "the tables", f"there are no features for the {study.name} study to use", remedy
        )
    if len(combined) > MOST_FEATURES:
        cause = f"there are {len(combined):,} features, and adwf can take at most {MOST_FEATURES:,}"
        raise InputError("the tables", cause, "Choose fewer with --features")
