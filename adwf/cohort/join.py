"""Many tables to one row a visit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from adwf.cohort import names
from adwf.cohort.identifiers import (
    baseline_rank,
    loose_key,
    natural_order,
    person_keys,
    visit_key,
    visit_month,
)
from adwf.cohort.roles import family_columns
from adwf.cohort.source import Source
from adwf.cohort.visits import WINDOW_DAYS, Visit, find_partner, in_time_order
from adwf.errors import InputError

# Where tables overlap, the lowest tier gives the value. Within a tier they must agree.
_PER_VISIT, _FALLBACK, _PER_PERSON = range(3)
# Tables round these, or estimate them in their own ways.
_TOLERANCE = {"age": 1.0, "age_baseline": 1.0, "education": np.inf, "icv": np.inf}
_HOW_JOINED = {
    "date": f"were joined by the nearest date within {WINDOW_DAYS} days",
    "first": "have neither a name nor a date to go by, and took the person's first row",
}


@dataclass
class Joined:
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)


@dataclass
class _Offer:
    """One table's values of one column, a value a visit."""

    source: Source
    values: np.ndarray
    tiers: np.ndarray


def join_sources(sources: Sequence[Source], closed: bool = False) -> Joined:
    """Join on person and visit. If `closed`, the first source lists the visits and no table adds any."""
    result = Joined(pd.DataFrame())
    _choose_identifiers(sources)
    rosters = {number: ptid for source in sources for number, ptid in source.rosters.items()}
    keys = person_keys([source.people for source in sources], rosters)
    members = {keys[name] for name in sources[0].people} if closed else set(keys.values())
    offered = {id(source): _visits_of(source, keys, members, result.problems) for source in sources}
    _note_strangers(sources, keys, closed, result)

    people: dict[str, list[Visit]] = {}
    partners: dict[int, dict[int, Visit]] = {}
    for source in [
        *sources[:closed],
        *sorted(sources[closed:], key=lambda s: _precision(s, closed), reverse=True),
    ]:
        grow = not closed or source is sources[0]
        partners[id(source)] = _attach(source, offered[id(source)], people, grow, result.notes)

    visits = [(person, visit) for person, found in people.items() for visit in found]
    spelling = _spellings(sources, keys, closed)
    frame = {
        "participant_id": np.array([spelling[person] for person, _ in visits], dtype=object),
        "session_id": np.array([visit.session for _, visit in visits], dtype=object),
    }
    if any(visit.day for _, visit in visits):
        frame["visit_date"] = np.array([v.day and v.day.isoformat() for _, v in visits], dtype=object)
    offers: dict[str, list[_Offer]] = {}
    for source in sources:
        for name, offer in _offers(source, visits, partners[id(source)], offered[id(source)], result).items():
            offers.setdefault(name, []).append(offer)
    strict = {*names.SPELLINGS, *(c for columns in family_columns(offers).values() for c in columns)}
    for name, rivals in offers.items():
        frame |= _settle(name, rivals, name in strict, frame, result)
    _fill_ages(frame, visits, people)
    result.frame = pd.DataFrame(frame).iloc[_row_order(people, spelling, frame.get("age"))]
    result.frame = result.frame.reset_index(drop=True)
    return result


def _defines_visits(source: Source) -> bool:
    return any(names.MODALITY_OF[family] != "fluid" for family in family_columns(source.values))


def _only_constants(source: Source) -> bool:
    """Tables such as APOERES file a person's genotype under a visit that means nothing."""
    known = {name for name in source.values if name in names.SPELLINGS}
    return (
        bool(known)
        and known <= set(names.CONSTANT_COLUMNS)
        and bool(source.rosters or "RID" in source.identifiers)
    )


def _precision(source: Source, closed: bool) -> tuple[bool, ...]:
    """Scans define the visits. Tables with both names and dates go next, to bridge those with only one."""
    scans = not closed and _defines_visits(source)
    return scans, not _only_constants(source), any(source.sessions), any(source.dates)


def _choose_identifiers(sources: Sequence[Source]) -> None:
    """Where a table has two identifiers, as SUB_ID and FILE_ID, put first one that other tables share."""
    for source in sources:
        if len(source.identifiers) > 1 and len(sources) > 1 and not source.rosters:
            known = {loose_key(name) for other in sources if other is not source for name in other.people}
            ranked = sorted(
                source.identifiers.items(), key=lambda item: known.isdisjoint(map(loose_key, item[1]))
            )
            source.identifiers = dict(ranked)


def _spellings(sources: Sequence[Source], keys: dict[str, str], closed: bool) -> dict[str, str]:
    """The name to show for each person: the dataset's, else the fullest that a table has."""
    written = [name for source in (sources[:1] if closed else sources) for name in source.people]
    return {keys[name]: name for name in sorted(written, key=lambda n: (n.startswith("sub-"), len(n), n))}


def _visits_of(
    source: Source, keys: dict[str, str], members: set[str], problems: list[InputError]
) -> dict[str, list[Visit]]:
    rows: dict[tuple[str, object], list[int]] = {}
    visit_keys = {session: visit_key(session) for session in set(source.sessions)}
    for row, (name, session, day) in enumerate(
        zip(source.people, source.sessions, source.dates, strict=True)
    ):
        if keys[name] in members:
            unscheduled = row if session else None
            rows.setdefault((keys[name], visit_keys[session] or day or unscheduled), []).append(row)
    visits: dict[str, list[Visit]] = {}
    repeated = []
    for (person, _), found in rows.items():
        if len(found) > 1:
            found.sort(key=lambda row: baseline_rank(source.sessions[row]))
            if len({baseline_rank(source.sessions[row]) for row in found}) < len(found):
                who = _visit_name(source.people[found[0]], source.sessions[found[0]])
                repeated.append(f"{who} ({' and '.join(source.places[row] for row in found[:4])})")
        session = source.sessions[found[0]]
        day = next((source.dates[row] for row in found if source.dates[row]), None)
        visits.setdefault(person, []).append(Visit(visit_keys[session], session, day, found))
    if repeated and not _only_constants(source):
        remedy = "Keep one row a visit, or tell visits apart in a session_id column"
        problems.append(InputError(source.name, f"duplicate rows for {names.listing(repeated)}", remedy))
    return visits


def _visit_name(person: str, session: str | None) -> str:
    return f"{person} {session}" if session else person


def _note_strangers(sources: Sequence[Source], keys: dict[str, str], closed: bool, result: Joined) -> None:
    present = [{keys[name] for name in source.people} for source in sources]
    tables_with = Counter(person for found in present for person in found)
    for source, found in list(zip(sources, present, strict=True))[closed:]:
        alone = found - present[0] if closed else {person for person in found if tables_with[person] == 1}
        others = {name for other in sources if other is not source for name in other.values}
        if not alone or len(sources) == 1 or (not closed and source.values.keys() <= others):
            continue  # the last is a table stacked under another
        strangers = names.listing(dict.fromkeys(name for name in source.people if keys[name] in alone))
        where = "are not in the dataset" if closed else "are in no other table"
        result.notes.append(f"{source.name}: {len(alone)} unmatched people {where}: {strangers}.")
        if alone == found and not closed and others.isdisjoint(source.values):
            cause = f"none of its identifiers ({names.listing(source.people, 3)}) is in another table"
            remedy = (
                "Name people alike in all tables, or map participant_id to the right column in a study file"
            )
            result.problems.append(InputError(source.name, cause, remedy))


def _attach(
    source: Source,
    offered: dict[str, list[Visit]],
    people: dict[str, list[Visit]],
    grow: bool,
    notes: list[str],
) -> dict[int, Visit]:
    """Each visit's partner in this source, by the visit's `id`. With `grow`, spare rows become visits."""
    partners, spare = {}, []
    ways: Counter[str] = Counter()
    for person, rows in offered.items():
        visits = people.setdefault(person, [])
        used = set()
        for visit in visits:
            partner, how = find_partner(visit, len(visits), rows)
            if partner:
                partners[id(visit)] = partner
                used.add(id(partner))
                ways[how] += 1
                visit.day = visit.day or (partner.day if how != "person" or len(visits) == 1 else None)
                if visit.key is None and partner.key:
                    visit.key, visit.session = partner.key, partner.session if grow else visit.session
        if visits and _only_constants(source):
            continue
        for row in rows:
            if id(row) not in used and grow:
                visits.append(Visit(row.key, row.session, row.day, []))
                partners[id(visits[-1])] = row
            elif id(row) not in used:
                spare.append(_visit_name(source.people[row.rows[0]], row.session or str(row.day or "")))
    notes += [f"{source.name}: {ways[how]} visits {text}." for how, text in _HOW_JOINED.items() if ways[how]]
    if spare:
        what = f"unmatched rows meet no visit of the dataset by name or within {WINDOW_DAYS} days"
        notes.append(f"{source.name}: {len(spare)} {what}: {names.listing(spare)}.")
    return partners


def _first_known(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each line of `rows` (padded with -1), the first of its values that is not missing."""
    padded = np.append(values, np.array([None]).astype(values.dtype))[rows]
    return padded[np.arange(len(rows)), np.argmax(~pd.isna(padded), axis=1)]


def _padded(rows: list[list[int]]) -> np.ndarray:
    width = max(map(len, rows), default=0) or 1
    return np.array([found + [-1] * (width - len(found)) for found in rows], dtype=int).reshape(-1, width)


def _offers(
    source: Source,
    visits: list[tuple[str, Visit]],
    partners: dict[int, Visit],
    offered: dict[str, list[Visit]],
    result: Joined,
) -> dict[str, _Offer]:
    matched = [partners.get(id(visit)) for _, visit in visits]
    by_visit = _padded([partner.rows if partner else [] for partner in matched])
    tiers = np.array([_PER_VISIT if p and (p.key or p.day) else _PER_PERSON for p in matched], dtype=int)
    rows_of = {person: [row for visit in found for row in visit.rows] for person, found in offered.items()}
    by_person = _padded([rows_of.get(person, []) for person, _ in visits])
    offers = {}
    for name, values in source.values.items():
        if name in names.CONSTANT_COLUMNS:
            _check_constant(source, name, rows_of, result.problems)
            offers[name] = _Offer(source, _first_known(values, by_person), np.full_like(tiers, _PER_PERSON))
        else:
            own = np.maximum(tiers, _FALLBACK) if name in source.fallback else tiers
            offers[name] = _Offer(source, _first_known(values, by_visit), own)
    return offers


def _check_constant(
    source: Source, name: str, rows_of: dict[str, list[int]], problems: list[InputError]
) -> None:
    if name not in ("sex", *names.APOE_COLUMNS):
        return
    values, known = source.values[name], ~pd.isna(source.values[name])
    torn = [rows[0] for rows in rows_of.values() if len({values[row] for row in rows if known[row]}) > 1]
    if torn:
        cause = f"rows conflict on the {name} of {names.listing(source.people[row] for row in torn)}"
        problems.append(InputError(source.name, cause, "Correct the rows that are wrong"))


def _differ(name: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    both = ~pd.isna(first) & ~pd.isna(second)
    if first.dtype == object or second.dtype == object:
        pairs = zip(first, second, strict=True)
        return both & np.array([str(a).casefold() != str(b).casefold() for a, b in pairs], dtype=bool)
    return both & ~np.isclose(first, second, rtol=1e-3, atol=min(_TOLERANCE.get(name, 0.0), 1e300))


def _settle(
    name: str, rivals: list[_Offer], strict: bool, frame: dict[str, np.ndarray], result: Joined
) -> dict[str, np.ndarray]:
    """One column from all tables that have it. Unknown columns are kept apart if they differ."""
    values, tiers, apart = rivals[0].values, rivals[0].tiers, {}
    origin = np.zeros(len(values), dtype=int)
    for index, rival in enumerate(rivals[1:], 1):
        differ = _differ(name, values, rival.values)
        if differ.any() and not strict:
            apart[f"{name}_{Path(rival.source.name).stem}"] = rival.values
            continue
        clashes = np.flatnonzero(differ & (tiers == rival.tiers))
        if clashes.size:
            cases = [
                f"{_visit_name(frame['participant_id'][i], frame['session_id'][i])} "
                f"({rival.values[i]} against {values[i]})"
                for i in clashes
            ]
            cause = (
                f"{name} conflicts with {rivals[origin[clashes[0]]].source.name} for {names.listing(cases)}"
            )
            result.problems.append(
                InputError(rival.source.name, cause, "Correct one table, or drop the column")
            )
        elif name == "diagnosis" and differ.any():
            result.notes.append(f"At {differ.sum()} visits the visit's own diagnosis replaces the person's.")
        better = ~pd.isna(rival.values) & (pd.isna(values) | (rival.tiers < tiers))
        values, tiers = np.where(better, rival.values, values), np.where(better, rival.tiers, tiers)
        origin[better] = index
    return {name: values, **apart}


def _fill_ages(
    frame: dict[str, np.ndarray], visits: list[tuple[str, Visit]], people: dict[str, list[Visit]]
) -> None:
    """Where a visit has no age, count on from the age at baseline, or from the year of birth."""
    unknown = np.full(len(visits), np.nan)
    baseline, born = frame.pop("age_baseline", unknown), frame.get("birth_year", unknown)
    age = frame.get("age", unknown).copy()
    for index in np.flatnonzero(np.isnan(age) & ~(np.isnan(baseline) & np.isnan(born))):
        person, visit = visits[index]
        start = min((other.day for other in people[person] if other.day), default=None)
        if np.isnan(baseline[index]):
            age[index] = visit.day.year + (visit.day.month - 6.5) / 12 - born[index] if visit.day else np.nan
        elif (month := visit_month(visit.key)) is not None:
            age[index] = baseline[index] + month / 12
        else:
            age[index] = baseline[index] + ((visit.day - start).days / 365.25 if visit.day and start else 0)
    if not np.isnan(age).all():
        frame["age"] = age


def _row_order(
    people: dict[str, list[Visit]], spelling: dict[str, str], ages: np.ndarray | None
) -> list[int]:
    blocks, start = {}, 0
    for person, visits in people.items():
        own_ages = [] if ages is None else ages[start : start + len(visits)].tolist()
        blocks[person] = [start + index for index in in_time_order(visits, own_ages)]
        start += len(visits)
    # By key, not by spelling or row, so that the folds do not depend on how a table was saved or sorted.
    return [
        row
        for person in sorted(blocks, key=lambda p: (natural_order(p), spelling[p]))
        for row in blocks[person]
    ]
