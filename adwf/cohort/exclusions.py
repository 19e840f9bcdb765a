"""The people, visits and scans that `--exclude` names."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from adwf.cohort.identifiers import loose_key, roster_number, split_identifier, visit_key
from adwf.errors import InputError
from adwf.files import StrPath
from adwf.phrases import counted, listing
from adwf.tables.cells import WORKBOOKS, read_cells, read_text
from adwf.tables.headings import columns_named, identifier_columns, plain
from adwf.tables.reader import TypedTable

_ENTITY = re.compile(r"_((?!ses-)[a-z]+-[A-Za-z0-9]+)")
_SUFFIX = re.compile(r"_(dwi|T1w)(\.nii(\.gz)?)?$")
# What follows the person in a scan's name. Reports show these names with spaces between the parts.
_SCAN_PART = re.compile(r"(ses|acq|ce|rec|dir|run|echo|part|chunk|task)-[A-Za-z0-9]+")
NAMED_IN = "named in "  # how the reason of every exclusion begins


@dataclass(frozen=True)
class Exclusion:
    """`entities` (such as `run-2`) and `modality` narrow it from a visit to some of its scans."""

    written: str
    visit: str | None
    entities: frozenset[str]
    modality: str | None
    reason: str


@dataclass
class Exclusions:
    """`scans` gathers, for each visit, the scans that have matched by themselves, with their reasons."""

    source: str = ""
    by_person: dict[str, list[Exclusion]] = field(default_factory=dict)
    scans: dict[tuple[str, str | None], dict[str, str]] = field(default_factory=dict)
    _used: set[Exclusion] = field(default_factory=set)

    def reason(
        self,
        participant_id: str,
        session_id: str | None = None,
        scan: str | None = None,
        modality: str = "dwi",
    ) -> str | None:
        """Why this visit is excluded or, given its name, this scan; None if it is not."""
        if not self.by_person:
            return None
        keys: tuple[str, ...] = (loose_key(participant_id), roster_number(participant_id) or "")
        keys += (loose_key(f"{participant_id} {session_id}"),) * bool(session_id)  # as in OAS1_0061_MR2
        found = None
        for entry in (entry for key in keys for entry in self.by_person.get(key, ())):
            whole_visit = not entry.entities and entry.modality is None
            this_scan = (
                scan and entry.entities <= set(_ENTITY.findall(scan)) and entry.modality in (None, modality)
            )
            if entry.visit in (None, visit_key(session_id)) and (whole_visit or this_scan):
                self._used.add(entry)
                found = found or entry.reason
                if scan and not whole_visit:
                    name = scan if modality == "dwi" else f"{scan}_T1w"
                    self.scans.setdefault((participant_id, session_id), {})[name] = entry.reason
        return found

    def notes(self) -> list[str]:
        """Names the scans that went, and the entries that matched nothing: a typing error excludes nobody."""
        gone = [scan for scans in self.scans.values() for scan in scans]
        count = counted(len(gone), "scan was", "scans were")
        done = f"{count} left out, as {self.source} asks: {listing(gone)}."
        idle = [e.written for entries in self.by_person.values() for e in entries if e not in self._used]
        entries = counted(len(idle), "entry matches", "entries match")
        note = f"{self.source}: {entries} no person, visit or scan: {listing(idle)}. Check the spelling."
        return [done] * bool(gone) + [note] * bool(idle)

    def add(self, name: str, session: str | None, reason: str | None) -> None:
        suffix = _SUFFIX.search(name)
        stem = _SUFFIX.sub("", name.rstrip("/").split("/")[-1] if suffix else name)
        entities = frozenset(_ENTITY.findall(stem)) if stem.startswith("sub-") else frozenset()
        person, named_session = split_identifier(_ENTITY.sub("", stem) if entities else stem)
        modality = suffix and ("dwi" if suffix[1] == "dwi" else "anat")
        why = f"{NAMED_IN}{Path(self.source).name}" + (f": {reason}" if reason else "")
        entry = Exclusion(name, visit_key(named_session or session), entities, modality, why)
        self.by_person.setdefault(loose_key(person), []).append(entry)


def read_exclusions(path: StrPath | None) -> Exclusions:
    """Read a list with a person, visit or scan a line, or a table of them with an identifier column."""
    exclusions = Exclusions(str(path or ""))
    if path is None:
        return exclusions
    if Path(path).suffix.lower() not in WORKBOOKS:
        lines = [words for line in read_text(path).splitlines() if (words := _words(line))]
        if not any(identifier_columns(words) and not re.search(r"\d|sub-", words[0]) for words in lines[:10]):
            for words in lines:
                _add_line(exclusions, words)
            return exclusions
    table = TypedTable(read_cells(path))
    header = table.cells.header
    if not (people := identifier_columns(header)):
        raise InputError(
            path, "no column names the people", "Rename the column of identifiers to participant_id"
        )
    wanted = [
        [name for name in header if plain(name) == "scan"] or people,
        people,
        columns_named("session_id", header),
        [name for name in header if plain(name) in ("reason", "comment", "note", "notes")],
    ]
    columns = [table.text(found[0]) if found else [None] * len(table.cells.rows) for found in wanted]
    for row, (scan, person, session, reason) in enumerate(zip(*columns, strict=True)):
        if not (name := scan or person):
            raise table.error(
                people[0], row, "does not identify a person", "Fill in the identifier, or delete the row"
            )
        exclusions.add(name, session, reason)
    return exclusions


def _words(line: str) -> list[str]:
    return re.findall(r"[^\s,;\"]+", line.partition("#")[0])


def _add_line(exclusions: Exclusions, words: list[str]) -> None:
    """One or more names, then perhaps a session, then a reason."""
    name, *rest = words
    while name.startswith("sub-") and rest and _continues(rest):
        name += f"_{rest.pop(0)}"
    if name != words[0]:
        exclusions.add(name, None, " ".join(rest))
        return
    numbered = bool(rest) and rest[0].isdecimal()
    if numbered and len(rest) > 1 and not all(word.isdecimal() for word in words):
        cause = f"in the line {' '.join(words)!r}, {rest[0]} may be a session or a part of the reason"
        raise InputError(exclusions.source, cause, f"Write ses-{rest[0]}, or put # before the reason")
    alike = list(takewhile(lambda word: word.startswith("sub-") or _shape(word) == _shape(name), rest))
    rest = rest[len(alike) :]
    session = rest.pop(0) if rest and re.fullmatch(r"ses-\w+|bl|sc|[mM]?\d+", rest[0]) else None
    for each in (name, *alike):
        exclusions.add(each, session, " ".join(rest))


def _continues(words: list[str]) -> bool:
    """A kind of scan counts only at the end of the line, because a reason may begin with it."""
    return bool(_SCAN_PART.fullmatch(words[0])) or words in (["dwi"], ["T1w"])


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)
