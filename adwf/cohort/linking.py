"""Choosing the column that joins each table to the others, where a table has several identifiers."""

from collections.abc import Sequence
from pathlib import Path

from adwf.cohort.identifiers import loose_key
from adwf.cohort.source import Source
from adwf.errors import InputError
from adwf.phrases import joined
from adwf.tables.headings import names_a_person, plain

_REMEDY = "Name the column that identifies the people with --id-column"


def choose_identifiers(sources: Sequence[Source], problems: list[InputError]) -> list[InputError]:
    """Put each table's joining column first. Returns the questions that remain.

    A name that another table shares is joined on. Without one, so is the only column whose values are found
    in another table. Two columns that would pair the rows differently are refused.
    """
    several = [source for source in sources if len(source.identifiers) > 1 and not source.from_adni]
    for source in several:
        others = [other for other in sources if other is not source]
        names = {plain(column) for other in others for column in other.identifiers}
        shared = [column for column in source.identifiers if plain(column) in names]
        if rivals := _rivals_by_name(source, shared, others) if shared else _rivals_by_value(source, others):
            cause = (
                f"its columns {joined(rivals)} could each identify the people, but they match different "
                "rows of the other tables"
            )
            problems.append(InputError(source.name, cause, _REMEDY))
        elif len(shared) == 1 and len(_keys(source, shared[0])) <= len(_keys(source, source.identifier)):
            _put_first(source, shared[0])
    for source in sources:
        for bridge in several:
            if bridge is not source:
                _translate(source, bridge, problems)
    return [question for source in several if (question := _coarser_identifier(source))]


def _keys(source: Source, column: str) -> set[str]:
    return set(map(loose_key, source.identifiers[column]))


def _named(source: Source, name: str) -> str | None:
    return next((column for column in source.identifiers if plain(column) == plain(name)), None)


def _pairs(source: Source, first: str, second: str) -> set[tuple[str, str]]:
    columns = (map(loose_key, source.identifiers[_named(source, name) or ""]) for name in (first, second))
    return set(zip(*columns, strict=True))


def _rivals_by_name(source: Source, shared: list[str], others: Sequence[Source]) -> list[str]:
    """Two columns that another table has too, with values that the two tables pair differently."""
    best, *rest = shared
    for other, column in ((other, column) for other in others for column in rest):
        if plain(best) != "participantid" and _named(other, best) and _named(other, column):
            person_of = dict(_pairs(source, column, best))
            if any(person_of.get(key, person) != person for key, person in _pairs(other, column, best)):
                return [best, column]
    return []


def _rivals_by_value(source: Source, others: Sequence[Source]) -> list[str]:
    known = {key for other in others for column in other.identifiers for key in _keys(other, column)}
    found = [column for column in source.identifiers if not known.isdisjoint(_keys(source, column))]
    if found:
        _put_first(source, found[0])
    if not found or plain(found[0]) == "participantid":
        return []
    rivals = [column for column in found[1:] if any(a != b for a, b in _pairs(source, found[0], column))]
    return [found[0], *rivals] if rivals else []


def _put_first(source: Source, column: str) -> None:
    if column != (earlier := source.identifier):
        source.identifiers = {column: source.identifiers[column]} | source.identifiers
        for name in source.renamed[column]:
            del source.values[name]
        source.renamed[column], source.renamed[earlier] = ["participant_id"], []


def _translate(source: Source, bridge: Source, problems: list[InputError]) -> None:
    """Rename the people of a table that has only the bridge's second identifier, such as a sample's."""
    column = _named(bridge, source.identifier)
    if column in (None, bridge.identifier) or _named(source, bridge.identifier):
        return
    keys = list(map(loose_key, bridge.identifiers[column or ""]))
    if len(_pairs(bridge, column or "", bridge.identifier)) > len(set(keys)):
        cause = (
            f"the same {column} appears with several values of {bridge.identifier}, so adwf cannot tell "
            f"whose rows {Path(source.name).name} holds"
        )
        problems.append(InputError(bridge.name, cause, _REMEDY))
        return
    rows = {key: row for row, key in enumerate(keys)}
    for own, name in enumerate(source.people):
        if (row := rows.get(loose_key(name))) is None:
            source.people[own] = f"{column} {name}"  # it must not meet a person who has this number
            continue
        source.people[own] = bridge.people[row]
        if len(rows) == len(keys):  # each names one visit
            source.sessions[own] = source.sessions[own] or bridge.sessions[row]
            source.dates[own] = source.dates[own] or bridge.dates[row]
    source.remark(
        source.identifier, f"adwf looks up the matching {bridge.identifier} in {Path(bridge.name).name}"
    )
    bridge.remark(column or "", f"it joins {Path(source.name).name} to this table")


def _coarser_identifier(source: Source) -> InputError | None:
    """A second name for people that repeats where the chosen one does not may be the true one."""
    for column in filter(names_a_person, source.identifiers):
        people = len(_keys(source, column))
        if (
            len(_keys(source, source.identifier)) / 12
            < people
            < len(_pairs(source, column, source.identifier))
        ):
            cause = f"rows with the same {column} have different values of {source.identifier}"
            return InputError(source.name, f"{cause}, so one person may count as two", _REMEDY)
    return None
