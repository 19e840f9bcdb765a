"""ADNI's tables sometimes give one person and visit code twice, and users cannot be asked to mend them."""

import numpy as np
import pandas as pd

from adwf.cohort.identifiers import baseline_rank, loose_key, visit_key
from adwf.cohort.kinds import why_named_out
from adwf.cohort.source import Source
from adwf.tables import headings


def settle_repeats(source: Source) -> list[str]:
    """Make one row of rows that agree, and tell others apart by date.

    Returns the people for whom that fails.
    """
    visits: dict[tuple, list[int]] = {}
    for row, (person, session, day) in enumerate(
        zip(source.people, source.sessions, source.dates, strict=True)
    ):
        name = visit_key(session) or day or (row if session else None)
        visits.setdefault((loose_key(person), name, baseline_rank(session)), []).append(row)
    repeated = [rows for rows in visits.values() if len(rows) > 1]
    if not repeated or source.per_person:
        return []
    compared = [
        values
        for name, values in source.values.items()
        if name in source.measures
        or name in headings.SPELLINGS
        or (values.dtype != object and name not in source.withheld and not why_named_out(name))
    ]
    kept, unclear = np.ones(len(source.places), bool), []
    for rows in repeated:
        rows.sort(key=lambda row: (source.dates[row] is None, source.dates[row] or 0))
        days = [source.dates[row] for row in rows]
        by_day = [[row for row in rows if source.dates[row] == day] for day in dict.fromkeys(days)]
        parts = [rows] if _agree(compared, rows) or None in days else by_day
        if not all(_agree(compared, part) for part in parts):
            unclear.append(source.people[rows[0]])
        for number, (first, *others) in enumerate(parts):
            kept[others] = False
            for values in source.values.values():
                values[first] = next((v for v in values[[first, *others]] if not pd.isna(v)), values[first])
            if number:  # the earliest keeps the visit's code, and the others are known by their dates
                source.sessions[first] = None
    source.keep_rows(kept)
    return unclear


def _agree(columns: list[np.ndarray], rows: list[int]) -> bool:
    return all(len({value for value in values[rows] if not pd.isna(value)}) <= 1 for values in columns)
