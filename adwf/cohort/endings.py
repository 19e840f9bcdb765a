"""Identifiers that hold the visit too, such as `OAS1_0061_MR2`. Unsplit, they would make one person two."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from adwf.cohort.identifiers import is_adni, loose_key
from adwf.cohort.order import STAGE_OF
from adwf.cohort.source import Source
from adwf.errors import InputError

_COUNTED = (
    "mri?|pet|dwi|dti|scan|ses|session|visit|vis|v|tp|timepoint|time|t|wave|run|fu|follow[-_ ]?up"
    "|m|mo|months?|y|yr|years?|w|wk|weeks?|d|days?"
)
_VISIT = (
    rf"(?:{_COUNTED})[-_ ]?\d+|(?:{'|'.join(STAGE_OF)}|fu|follow[-_ ]?up|post|retest|rescan|repeat)"
    r"|(?<=[-_. ])(?:\d+[-_ ]?(?:m|mo|months?|y|yr|years?|w|wk|weeks?)|(?:19|20)\d\d-?[01]\d-?[0-3]\d)"
)
_NAMED_ENDING = re.compile(rf"(?P<person>.*?\d[a-z]*?)(?:[-_. ]+|(?<=\d))(?P<visit>{_VISIT})", re.IGNORECASE)
_NAMED_START = re.compile(rf"(?P<visit>{_VISIT})[-_. ]+(?P<person>.*\d.*)", re.IGNORECASE)
_ANY_ENDING = re.compile(r"(?P<person>.*\d.*?)(?:[-_. ]+|(?<=\d)(?=[^\W\d_]+\d*$))(?P<visit>[^\W_]+)")
_MOST_ENDINGS = 12

Splits = dict[str, tuple[str, str]]  # from an identifier to its person and visit


def person_in(identifier: str) -> str:
    """The identifier without any ending that names a visit."""
    match = _NAMED_ENDING.fullmatch(identifier)
    return match["person"] if match else identifier


def split_visits(sources: Sequence[Source], closed: bool, endings: str) -> list[InputError]:
    """Move the visit from each identifier to the session. Returns the questions that remain.

    `endings` is the user's word on it: `visit`, `person` or `auto`. If `closed`, the first source is a
    dataset, whose folders fix its people.
    """
    if endings == "person":
        return []
    names = {name for source in sources for name in source.people if not is_adni(name)}
    sexes = {
        name: sex
        for source in sources
        for name, sex in zip(source.people, source.values.get("sex", ()), strict=False)
        if sex
    }
    splits = _splits(names, _NAMED_ENDING, sexes) or _splits(names, _NAMED_START, sexes)
    doubtful = _splits(names - splits.keys(), _ANY_ENDING, sexes, sure=endings == "visit")
    if endings == "visit":
        splits, doubtful = splits | doubtful, {}
    if closed:
        own = {loose_key(name) for name in sources[0].people}
        doubtful = {name: split for name, split in (splits | doubtful).items() if loose_key(name) in own}
        splits = {name: split for name, split in splits.items() if name not in doubtful}
    for source in sources:
        _apply(source, splits)
    return [
        question
        for source in sources[: 1 if closed else None]
        if (question := _ask(source, doubtful, closed))
    ][:1]


def _splits(
    names: Iterable[str], pattern: re.Pattern, sexes: Mapping[str, str], sure: bool = False
) -> Splits:
    """The split of each name, if that brings rows together as the visits of people would."""
    matches = {name: pattern.fullmatch(name) for name in names}
    splits = {name: (match["person"], match["visit"]) for name, match in matches.items() if match}
    members = defaultdict(list)
    for name in matches if splits else ():
        members[loose_key(splits[name][0] if name in splits else name)].append(name)
    shared = [found for found in members.values() if len(found) > 1 and any(name in splits for name in found)]
    if sure or not shared:
        return splits if shared else {}
    # Many endings to few stems number the people of a site. So do stems that hold both sexes.
    visits = Counter(visit.casefold() for _, visit in splits.values())
    stems = {person for person, _ in splits.values()}
    numbered = len(visits) > max(len(stems), 3) or max(map(len, shared)) > 2 * _MOST_ENDINGS
    if pattern is _ANY_ENDING:
        numbered = len(visits) > min(max(len(stems) / 2, 2), _MOST_ENDINGS)
    elif pattern is _NAMED_ENDING:
        numbered &= len(stems) < _MOST_ENDINGS or max(map(len, shared)) > 2 * _MOST_ENDINGS
    mixed = sum(len({sexes[name] for name in found if name in sexes}) > 1 for found in shared)
    return {} if numbered or mixed > len(shared) / 5 else splits


def _apply(source: Source, splits: Splits) -> None:
    people = source.people
    if not (found := [name for name in people if name in splits]):
        return
    with_visits = {splits[name][0] for name in found}
    for row, name in enumerate(people):
        people[row], visit = splits.get(name, (name, "first" if name in with_visits else None))
        source.sessions[row] = source.sessions[row] or visit
    person, visit = splits[found[0]]
    remark = (
        f"{found[0]} is read as the visit {visit} of {person}, and similar identifiers are split in the "
        "same way"
    )
    source.remark(source.identifier, remark)
    source.notes.append(f"{source.name}: {remark}. If these are different people, add --id-endings person.")


def _ask(source: Source, doubtful: Splits, closed: bool) -> InputError | None:
    first: dict[str, str] = {}
    for name in source.people:
        other = first.setdefault(doubtful[name][0] if name in doubtful else name, name)
        if other != name:
            if_one = (
                "store them as two sessions of one participant, or run `adwf classify` on features.tsv with"
                if closed
                else "add"
            )
            return InputError(
                source.name,
                f"{other} and {name} may be two visits of one person. Counting one person as two would make "
                "the accuracy look too high",
                f"If they are one person, {if_one} --id-endings visit. If they are two people, add "
                "--id-endings person",
            )
    return None
