"""Many tables to one row a visit."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from adwf.cohort.identifiers import baseline_rank, natural_order, person_keys, visit_key
from adwf.cohort.merge import Merger
from adwf.cohort.order import TableVisit, in_time_order
from adwf.cohort.source import Source
from adwf.cohort.visits import WINDOW_DAYS, find_partner
from adwf.errors import InputError
from adwf.phrases import counted, listing

_HOW_JOINED = {
    "date": f"the row with the nearest date, within {WINDOW_DAYS} days",
    "first": "the person's first row, because there was no matching visit name or date",
}

Unordered = tuple[str, str, str]  # a person, and two of their sessions of which either may be the earlier


class Joined(NamedTuple):
    """`names` leads from each spelling of a person to the one in the `frame`."""

    frame: pd.DataFrame
    names: dict[str, str]
    unordered: list[Unordered]


def join_sources(
    sources: Sequence[Source],
    closed: bool,
    follow_up: bool,
    order: Sequence[str],
    notes: list[str],
    problems: list[InputError],
) -> Joined:
    """Join on person and visit. If `closed`, the first source lists the visits and no table adds any.

    To `follow_up` people, a table of diagnoses adds its visits even then, and a diagnosis that is given for
    the person holds for their first visit alone. `order` has the visits' names as the user has ordered them.
    """
    rosters = {number: ptid for source in sources for number, ptid in source.rosters.items()}
    keys = person_keys(
        [[*source.people, *(visit[0] for visit in source.failed)] for source in sources], rosters
    )
    members = {keys[name] for name in sources[0].people} if closed else set(keys.values())
    offered = {id(source): _visits_of(source, keys, members, problems) for source in sources}
    _note_strangers(sources, keys, closed, notes, problems)

    people: dict[str, list[TableVisit]] = {}
    partners: dict[int, dict[int, TableVisit]] = {}
    tables = sorted(sources[closed:], key=lambda source: _precision(source, closed), reverse=True)
    for source in [*sources[:closed], *tables]:
        names_visits = not closed or source is sources[0]
        grow = names_visits or (follow_up and "diagnosis" in source.values)
        partners[id(source)] = _attach(source, offered[id(source)], people, grow, names_visits, notes)

    visits = [(person, visit) for person, found in people.items() for visit in found]
    spelling = _spellings(sources, keys, closed)
    titles = [_visit_name(spelling[person], visit.session) for person, visit in visits]
    merger = Merger(visits, titles, notes, problems)
    for source in sources:
        merger.add(source, partners[id(source)], offered[id(source)])
    columns, inherited = merger.columns()
    frame = {
        "participant_id": np.array([spelling[person] for person, _ in visits], dtype=object),
        "session_id": np.array([visit.session for _, visit in visits], dtype=object),
    }
    if any(visit.day for _, visit in visits):
        frame["visit_date"] = np.array([v.day and v.day.isoformat() for _, v in visits], dtype=object)
    rows, unordered = _row_order(people, spelling, columns.get("age"), order)
    joined = pd.DataFrame(frame | columns).iloc[rows].reset_index(drop=True)
    if inherited.any():
        _forget_outdated_diagnoses(joined, inherited[rows])
        if follow_up:
            joined.loc[inherited[rows] & joined["participant_id"].duplicated(), "diagnosis"] = None
    names = {name: spelling.get(key, name) for name, key in keys.items() if key in members}
    return Joined(joined, names, unordered)


def _forget_outdated_diagnoses(frame: pd.DataFrame, inherited: np.ndarray) -> None:
    """A person's diagnosis does not fill a visit that comes after one with another diagnosis."""
    last_own = frame["diagnosis"].mask(inherited).groupby(frame["participant_id"]).ffill()
    frame.loc[inherited & last_own.notna() & (last_own != frame["diagnosis"]), "diagnosis"] = None


def _precision(source: Source, closed: bool) -> tuple[bool, ...]:
    """Scans define the visits. Tables with both names and dates go next, to bridge those with only one."""
    scans = not closed and any(measure.family.modality != "fluid" for measure in source.measures.values())
    return scans, not source.per_person, any(source.sessions), any(source.dates)


def _spellings(sources: Sequence[Source], keys: dict[str, str], closed: bool) -> dict[str, str]:
    """The name to show for each person: the dataset's, else the fullest that a table has."""
    written = [name for source in (sources[:1] if closed else sources) for name in source.people]
    return {keys[name]: name for name in sorted(written, key=lambda n: (n.startswith("sub-"), len(n), n))}


def _visits_of(
    source: Source, keys: dict[str, str], members: set[str], problems: list[InputError]
) -> dict[str, list[TableVisit]]:
    rows: dict[tuple[str, object], list[int]] = {}
    visit_keys = {session: visit_key(session) for session in set(source.sessions)}
    named = zip(source.people, source.sessions, source.dates, strict=True)
    for row, (name, session, day) in enumerate(named):
        if keys[name] in members:
            unscheduled = row if session else None
            rows.setdefault((keys[name], visit_keys[session] or day or unscheduled), []).append(row)
    visits: dict[str, list[TableVisit]] = {}
    repeated = []
    for (person, _), found in rows.items():
        if len(found) > 1:
            found.sort(key=lambda row: baseline_rank(source.sessions[row]))
            if len({baseline_rank(source.sessions[row]) for row in found}) < len(found):
                who = _visit_name(source.people[found[0]], source.sessions[found[0]])
                repeated.append(f"{who} ({' and '.join(source.places[row] for row in found[:4])})")
        session = source.sessions[found[0]]
        day = next((source.dates[row] for row in found if source.dates[row]), None)
        visits.setdefault(person, []).append(TableVisit(visit_keys[session], session, day, found))
    if repeated and not source.per_person:
        remedy = (
            "Keep one row for each visit. If these are different visits, name them in a column session_id"
        )
        problems.append(InputError(source.name, f"there are duplicate rows for {listing(repeated)}", remedy))
    return visits


def _visit_name(person: str, session: str | None) -> str:
    return f"{person} {session}" if session else person


def _note_strangers(
    sources: Sequence[Source],
    keys: dict[str, str],
    closed: bool,
    notes: list[str],
    problems: list[InputError],
) -> None:
    present = [{keys[name] for name in source.people} for source in sources]
    tables_with = Counter(person for found in present for person in found)
    for source, found in list(zip(sources, present, strict=True))[closed:]:
        alone = found - present[0] if closed else {person for person in found if tables_with[person] == 1}
        others = {name for other in sources if other is not source for name in other.values}
        stacked = not closed and source.values and source.values.keys() <= others
        if not alone or len(sources) == 1 or stacked:
            continue
        strangers = listing(dict.fromkeys(name for name in source.people if keys[name] in alone))
        who = counted(len(alone), "person in this table is", "people in this table are")
        where = "not among the participants of this run" if closed else "in no other table"
        notes.append(f"{source.name}: {who} {where}: {strangers}.")
        if alone == found and not closed and others.isdisjoint(source.values):
            cause = f"none of its identifiers ({listing(source.people, 3)}) is in another table"
            remedy = "Use the same identifiers in all tables, or name the right column with --id-column"
            problems.append(InputError(source.name, cause, remedy))


def _attach(
    source: Source,
    offered: dict[str, list[TableVisit]],
    people: dict[str, list[TableVisit]],
    grow: bool,
    names_visits: bool,
    notes: list[str],
) -> dict[int, TableVisit]:
    """Each visit's partner in this source, by the visit's `id`. With `grow`, spare rows become visits."""
    partners, spare = {}, []
    ways: Counter[str] = Counter()
    for person, rows in offered.items():
        visits = people.setdefault(person, [])
        used = set()
        for visit in visits:
            partner, how = find_partner(visit, visits, rows)
            if partner:
                partners[id(visit)] = partner
                used.add(id(partner))
                ways[how] += 1
                visit.day = visit.day or (partner.day if how != "person" or len(visits) == 1 else None)
                if visit.key is None and partner.key:
                    visit.key, visit.session = partner.key, partner.session if names_visits else visit.session
        if visits and source.per_person:
            continue
        for row in rows:
            if id(row) not in used and grow:
                visits.append(TableVisit(row.key, row.session, row.day, []))
                partners[id(visits[-1])] = row
            elif id(row) not in used:
                spare.append(_visit_name(source.people[row.rows[0]], row.session or str(row.day or "")))
    notes += [
        f"{source.name}: for {counted(ways[how], 'visit')}, adwf used {row}."
        for how, row in _HOW_JOINED.items()
        if ways[how]
    ]
    if spare:
        notes.append(
            f"{source.name}: {counted(len(spare), 'row is', 'rows are')} not used, because no visit in the "
            f"dataset has the same name or a date within {WINDOW_DAYS} days: {listing(spare)}."
        )
    return partners


def _row_order(
    people: dict[str, list[TableVisit]],
    spelling: dict[str, str],
    ages: np.ndarray | None,
    given: Sequence[str],
) -> tuple[list[int], list[Unordered]]:
    blocks, start, unordered = {}, 0, []
    for person, visits in people.items():
        own_ages = [] if ages is None else ages[start : start + len(visits)].tolist()
        order, guessed = in_time_order(visits, own_ages, given)
        blocks[person] = [start + index for index in order]
        unordered += [
            (spelling[person], visits[a].session or "", visits[b].session or "") for a, b in guessed
        ]
        start += len(visits)
    # By key, not by spelling or row, so that the folds do not depend on how a table was saved or sorted.
    in_order = sorted(blocks, key=lambda person: (natural_order(person), spelling[person]))
    return [row for person in in_order for row in blocks[person]], unordered
