"""Which groups are compared."""

import shlex
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from adwf.cohort.labels import canonical_label, is_sicker, label_members, order_labels
from adwf.cohort.roles import numbers_in
from adwf.errors import InputError
from adwf.learn.outcomes import TwoGroups
from adwf.phrases import counted, group_name, listing
from adwf.study.aims import Aim, NothingToClassify, count_people, earliest
from adwf.study.settings import Study
from adwf.tables.headings import find_columns

MOST_GROUPS = 12
MIN_PEOPLE = 4
USUAL_CONVERSION = "AD:MCI"


@dataclass(frozen=True)
class Contrast(Aim):
    """Two named sides, and the table's labels that each takes in. Nobody is in the `absent` groups.

    `column` is where the labels come from, for messages.
    """

    positive: str
    reference: str
    positive_labels: tuple[str, ...]
    reference_labels: tuple[str, ...]
    absent: tuple[str, ...] = ()
    column: str = "diagnosis"

    @property
    def title(self) -> str:
        return f"the comparison of {self.group(self.positive)} with {self.group(self.reference)}"

    def group(self, label: str) -> str:
        return group_name(label, self.column)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.positive_labels + self.reference_labels

    @property
    def overlaps(self) -> bool:
        return len(set(self.labels)) < len(self.labels)

    def members(self, frame: pd.DataFrame) -> pd.Series:
        return frame["diagnosis"].isin(self.labels)

    def strangers(self, frame: pd.DataFrame) -> dict[str, int]:
        return unconcerned(frame, self.members(frame), "in another group")

    def choose(self, frame: pd.DataFrame, usable: pd.Series, visits: str) -> pd.Series:
        """Each person's earliest usable visit, or all the usable ones that have their first diagnosis."""
        labels = frame["diagnosis"]
        if visits == "all":
            first = labels.groupby(frame["participant_id"]).transform("first")
            return usable & (labels == first) & self.members(frame)
        return earliest(frame, usable & labels.notna()) & self.members(frame)

    def counted_as(self, frame: pd.DataFrame, usable: pd.Series, visits: str) -> pd.Series:
        labels = frame["diagnosis"]
        deciding = earliest(frame, labels.notna() & (usable | (visits == "all")))
        first = labels.where(deciding).groupby(frame["participant_id"]).ffill()
        return first.where(first != labels)

    def shortage(self, visits: pd.DataFrame) -> InputError | None:
        (_, patients), (_, others) = self.analysed(visits)
        if min(patients, others) >= MIN_PEOPLE:
            return None
        cause = (
            f"there are usable data for {counted(patients, 'person', 'people')} in the group "
            f"{self.group(self.positive)} and {others:,} in the group {self.group(self.reference)}"
        )
        remedy = f"Cross-validation needs at least {MIN_PEOPLE} people in each group"
        return NothingToClassify(f"contrast {self.name}", cause, remedy)

    def outcome(self, visits: pd.DataFrame) -> TwoGroups:
        positive = visits["diagnosis"].isin(self.positive_labels)
        return TwoGroups(positive.to_numpy(), (self.positive, self.reference))

    def groups(self, visits: pd.DataFrame) -> pd.Series:
        sides = dict.fromkeys(self.positive_labels, self.positive)
        return visits["diagnosis"].map(sides | dict.fromkeys(self.reference_labels, self.reference))

    def analysed(self, visits: pd.DataFrame) -> list[tuple[str, int]]:
        positive = visits["diagnosis"].isin(self.positive_labels)
        return [
            (self.positive, count_people(visits, positive)),
            (self.reference, count_people(visits, ~positive)),
        ]


def unconcerned(frame: pd.DataFrame, members: pd.Series, reason: str) -> dict[str, int]:
    labelled = count_people(frame, frame["diagnosis"].notna())
    return {"no diagnosis": count_people(frame) - labelled, reason: labelled - count_people(frame, members)}


def contrast_of(positive: str, reference: str, present: list[str]) -> Contrast:
    spelling = {label.casefold(): label for label in present}
    sides = [
        [spelling.get(group.casefold(), group) for group in map(canonical_label, _pooled(side, present))]
        for side in (positive, reference)
    ]
    first, second = (
        tuple(dict.fromkeys(m for group in side for m in label_members(group, present))) for side in sides
    )
    absent = tuple(group for side in sides for group in side if not label_members(group, present))
    return Contrast("+".join(sides[0]), "+".join(sides[1]), first, second, absent)


def _pooled(side: str, present: list[str]) -> list[str]:
    """The groups that `+` joins.

    A label may itself hold that sign, so the longest that is present comes first.
    """
    ends = [len(side), *(index for index in reversed(range(1, len(side) - 1)) if side[index] == "+")]
    end = next((end for end in ends if label_members(side[:end], present)), ends[-1])
    return [side[:end].strip(), *(_pooled(side[end + 1 :], present) if end < len(side) else [])]


def find_contrasts(frame: pd.DataFrame, study: Study, notes: list[str]) -> list[Contrast]:
    """The study's contrasts; if it names none, every pair of groups with the sicker one first."""
    if study.outcome == "score":
        raise NothingToClassify(
            "--outcome score",
            "predicting a score does not compare groups",
            "To compare groups, remove --outcome score",
        )
    present = order_labels(frame.get("diagnosis", ()))
    if not present:
        remedy = "Add the diagnoses, or name the column that holds the groups with --label"
        remedy += ", as in --label CDR" * ("cdr" in frame)
        raise NothingToClassify("the tables", "there is no diagnosis column, or it is empty", remedy)
    if study.outcome == "conversion":
        return [_transition(study, present)]
    if not study.contrasts:
        return _every_pair(frame, present, study.label)

    contrasts, skipped = {}, []
    for name in study.contrasts:
        positive, reference = name.split(":")
        contrast = contrast_of(positive, reference, present)
        if contrast.absent and not study.skip_absent_contrasts:
            cause = f"nobody has the label {contrast.absent[0]!r}"
            raise InputError(f"contrast {name}", cause, f"The labels are {listing(present)}")
        if not (contrast.positive_labels and contrast.reference_labels):
            skipped.append(name)
        elif contrast.overlaps:
            raise InputError(
                f"contrast {name}",
                "the same people would be on both sides of it",
                "Name two groups that do not overlap",
            )
        else:
            contrasts[contrast.name] = replace(contrast, column=study.label)
    if not contrasts:
        cause = (
            f"none of the study's comparisons can be made, because the tables have only {listing(present)}"
        )
        raise NothingToClassify(f"study {study.name}", cause, "Name the groups to compare with --contrast")
    if skipped:
        notes.append(
            f"adwf skipped {counted(len(skipped), 'comparison')} ({listing(skipped)}), because the tables "
            f"have only {listing(present)}."
        )
    return list(contrasts.values())


def _transition(study: Study, present: list[str]) -> Contrast:
    """From the reference to the positive group. That nobody reaches the second is for the caller to say."""
    name = next(iter(study.contrasts), USUAL_CONVERSION)
    positive, reference = name.split(":")
    contrast = contrast_of(positive, reference, present)
    if not contrast.reference_labels:
        remedy = (
            "Name the later diagnosis and then the earlier one, as in --contrast AD:MCI. Your labels are "
            f"{listing(present)}"
        )
        raise InputError(f"contrast {name}", f"nobody has the label {reference!r} to convert from", remedy)
    if contrast.overlaps:
        raise InputError(
            f"contrast {name}",
            "the same people would be on both sides of it",
            "Name two groups that do not overlap",
        )
    return contrast


def _every_pair(frame: pd.DataFrame, present: list[str], label: str) -> list[Contrast]:
    if len(present) > MOST_GROUPS:
        cause = (
            f"it has {len(present)} different values ({listing(present)}), which is too many to compare "
            "every pair as groups"
        )
        remedy = "Name the column that holds the groups with --label, or choose two groups with --contrast"
        if numbers_in(frame["diagnosis"]) is not None:
            remedy = (
                "To predict this number, add --outcome score. To compare some of its values as groups, "
                "name them with --contrast"
            )
        raise InputError(f"column {label!r}", cause, remedy)
    pairs = [contrast_of(sicker, healthier, present) for healthier, sicker in combinations(present, 2)]
    if contrasts := [replace(contrast, column=label) for contrast in pairs if not contrast.overlaps]:
        _require_known_patients(frame, contrasts, label)
        return contrasts
    cause = f"everyone is in the same group ({listing(present)})"
    raise NothingToClassify(
        f"column {label!r}", cause, "Add people from a second group, or name another column with --label"
    )


def _require_known_patients(frame: pd.DataFrame, contrasts: list[Contrast], label: str) -> None:
    """The wrong way round, sensitivity and specificity would be swapped."""
    if "cdr" in find_columns([label]):  # it rises with the disease
        return
    people = frame.groupby("diagnosis")["participant_id"].nunique()
    for contrast in contrasts:
        sides = contrast.positive_labels, contrast.reference_labels
        large = min(people[list(labels)].sum() for labels in sides) >= MIN_PEOPLE
        if large and not is_sicker(contrast.positive, contrast.reference):
            ways = (contrast.name, f"{contrast.reference}:{contrast.positive}")
            raise InputError(
                f"column {label!r}",
                f"adwf cannot tell whether {contrast.positive} or {contrast.reference} is the patients",
                "Name each comparison with the patients first: "
                + " or ".join(f"--contrast {shlex.quote(way)}" for way in ways),
            )
