"""Reading missing codes and corrupt values as empty cells, and naming them."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from adwf.cohort.kinds import why_named_out
from adwf.cohort.source import RejectedCell, Source
from adwf.measures import Measure
from adwf.phrases import counted, listing
from adwf.tables import faulty, headings, values

MISSING_CODE = "a code for a missing value"
NO_NUMBER = "not a number"
CORRUPT = "impossible, or far from the rest of its column"


def reject_missing_codes(source: Source) -> None:
    """Before the join, so that a code yields to another table's value, and before any change of unit."""
    for name, numbers in source.values.items():
        if numbers.dtype != object and name not in headings.APOE_COLUMNS:
            codes = faulty.missing_codes(numbers)
            if source.from_adni and name in source.measures and name in source.assays:
                codes |= numbers < 0  # each of ADNI's laboratories has negative codes of its own
            source.reject(name, codes, numbers, MISSING_CODE)
            numbers[codes] = np.nan
    for name, factor in source.factors.items():
        source.values[name] *= factor


def unknown_labels(labels: Iterable[object]) -> set[str]:
    """Those that stand for no group, such as `unknown` or -9. One of two groups is never taken for a code."""
    written = {label for label in labels if isinstance(label, str)}
    words = set(filter(values.says_unknown, written))
    numbers = {label: values.parse_number(label) for label in written - words}
    present = set(numbers.values())
    codes = {
        label
        for label, number in numbers.items()
        # A code does not carry on from the groups' own numbers.
        if number is not None
        and faulty.is_code(number)
        and not any(n in present and not faulty.is_code(n) for n in (number - 1, number + 1))
    }
    groups = numbers.keys() - codes
    return words | (codes if len(groups) > 1 or None in map(numbers.get, groups) else set())


def without_unknown_labels(source: Source, name: str, labels: np.ndarray) -> np.ndarray:
    unknown = pd.Series(labels).isin(unknown_labels(labels)).to_numpy()
    source.reject(name, unknown, labels.tolist(), MISSING_CODE)
    return np.where(unknown, np.array(None), labels)


def reject_corrupt(
    frame: pd.DataFrame, measures: Mapping[str, Measure], codes_too: bool = False
) -> tuple[pd.DataFrame, list[RejectedCell]]:
    """The frame without its corrupt cells, and those cells."""
    rejected, cleaned = [], dict[str, np.ndarray]()
    for name, column in frame.select_dtypes("float").items():
        numbers = column.to_numpy()
        codes = faulty.missing_codes(numbers) if codes_too else np.zeros(len(numbers), bool)
        rest = np.where(codes, np.nan, numbers)
        plausible = measures[name].family.plausible if name in measures else headings.PLAUSIBLE.get(str(name))
        bad = faulty.outside(rest, plausible) if plausible else np.zeros_like(codes)
        if name not in headings.PLAUSIBLE and (far := faulty.corrupt(rest)).any():
            bad |= far & (name in measures or not why_named_out(str(name)))
        for reason, rows in ((MISSING_CODE, codes), (CORRUPT, bad & np.isfinite(numbers))):
            if rows.any():
                rejected += cells_of(frame, str(name), rows, reason)
                cleaned[str(name)] = numbers = np.where(rows, np.nan, numbers)
    return frame.assign(**cleaned) if cleaned else frame, rejected


def cells_of(frame: pd.DataFrame, column: str, rows: np.ndarray, reason: str) -> list[RejectedCell]:
    cells = frame.loc[rows, ["participant_id", "session_id", column]].to_numpy()
    return [
        RejectedCell(person, session if isinstance(session, str) else None, column, _shown(value), reason)
        for person, session, value in cells
    ]


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def rejection_notes(rejected: Sequence[RejectedCell]) -> list[str]:
    notes = []
    for reason in dict.fromkeys(cell.reason for cell in rejected):
        cells = [cell for cell in rejected if cell.reason == reason]
        by_column: dict[str, list[str]] = {}
        for cell in cells:
            who = " ".join(filter(None, (cell.participant_id, cell.session_id)))
            by_column.setdefault(cell.column, []).append(f"{cell.value} for {who}")
        named = listing((f"{name} ({listing(found, 3)})" for name, found in by_column.items()), 15)
        subject = "it" if len(cells) == 1 else "each"
        notes.append(
            f"adwf treats {counted(len(cells), 'cell')} as empty, because {subject} is {reason}: {named}."
        )
    return notes
