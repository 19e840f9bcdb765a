"""Putting the label that the user asked for into the `diagnosis` column."""

from collections.abc import Collection, Mapping

import pandas as pd

from adwf.cohort.identifiers import visit_key, visit_month
from adwf.cohort.labels import canonical_label, order_labels
from adwf.cohort.screening import MISSING_CODE, cells_of, unknown_labels
from adwf.cohort.source import RejectedCell
from adwf.cohort.statistics import MAX_GROUPS
from adwf.errors import InputError
from adwf.phrases import counted, listing
from adwf.tables import headings

_LIKELY_LABELS = ("group", "class", "label", "status", "outcome", "condition", "cohort")


def apply_label(
    frame: pd.DataFrame, column: str, measures: Collection[str], rejected: list[RejectedCell]
) -> tuple[pd.DataFrame, list[str]]:
    """The frame with `column` as its diagnosis, and notes on the visits that have none."""
    frame = _unify_spellings(frame)
    if column in ("participant_id", "session_id"):
        raise InputError(
            "--label",
            f"the column {column!r} names people or visits",
            "Name the column that holds the groups instead",
        )
    recorded = frame.get("diagnosis", pd.Series(None, frame.index, dtype=object))
    baseline = frame.get("diagnosis_baseline", pd.Series(None, frame.index, dtype=object))
    people = frame["participant_id"]
    notes = []
    if column == "diagnosis":
        # The baseline's label holds at baseline, and later only if nothing is known of later visits.
        sessions = [session if isinstance(session, str) else None for session in frame["session_id"]]
        at_baseline = pd.Series([visit_month(visit_key(s)) == 0 for s in sessions], frame.index, dtype=bool)
        labels = recorded.where(recorded.notna() | ~(at_baseline | recorded.isna().all()), baseline)
        if finer := order_labels(set(baseline.dropna()) - set(labels.dropna())):
            notes.append(
                f"Only the column of baseline diagnoses has {listing(finer)}. To take the groups from that "
                "column, add --label diagnosis_baseline."
            )
    elif column == "diagnosis_baseline":
        labels = baseline.where(baseline.notna(), recorded.groupby(people).transform("first"))
    else:
        labels = frame[column].map(lambda cell: canonical_label(str(cell)), na_action="ignore")
        unknown = labels.isin(unknown_labels(labels)) & (labels.nunique() <= MAX_GROUPS)
        rejected += cells_of(frame, column, unknown.to_numpy(), MISSING_CODE)
        labels = labels.mask(unknown)
        if column in headings.APOE_COLUMNS:  # what is predicted can be no feature or covariate
            frame = frame.drop(columns=frame.columns.intersection(headings.APOE_COLUMNS))
        elif column in headings.SPELLINGS or column in measures:
            frame = frame.drop(columns=column)
        else:
            frame[column] = labels
    if labels.isna().all():
        likely = [name for name in frame if headings.plain(name) in _LIKELY_LABELS]
        hints = [
            f"No column is named diagnosis. If the column {name} holds the groups, add --label {name}."
            for name in likely
        ]
        return frame.drop(columns="diagnosis", errors="ignore"), hints
    if column != "diagnosis" and "diagnosis" in frame:
        frame = frame.rename(columns={"diagnosis": "diagnosis_recorded"})
    frame = pd.concat([frame.drop(columns="diagnosis", errors="ignore"), labels.rename("diagnosis")], axis=1)
    return _unify_spellings(frame), notes


def unlabelled_notes(frame: pd.DataFrame) -> list[str]:
    if "diagnosis" not in frame:
        return []
    rows = frame.loc[frame["diagnosis"].isna(), ["participant_id", "session_id"]].fillna("").to_numpy()
    visits = listing(" ".join(row).strip() for row in rows)
    return [f"{counted(len(rows), 'visit has', 'visits have')} no diagnosis: {visits}."] if len(rows) else []


def label_column(frame: pd.DataFrame, label: str, renamed: Mapping[str, list[str]]) -> str:
    """The frame's name for the column that the user calls `label`."""
    if label in ("diagnosis", "diagnosis_baseline") or label in frame:
        return label
    spellings = {name.casefold(): [name] for name in frame} | {k.casefold(): v for k, v in renamed.items()}
    found = [*spellings.get(label.casefold(), []), *headings.find_columns([label])]
    if column := next((name for name in found if name in frame), None):
        return column
    few_values = [name for name in frame.columns[2:] if 1 < frame[name].nunique() <= 10]
    remedy = "Add a column that holds the groups"
    if few_values:
        remedy = f"Choose a column that holds the groups, such as {listing(few_values)}"
    raise InputError("--label", f"no table has a column {label!r}", remedy)


def _unify_spellings(frame: pd.DataFrame) -> pd.DataFrame:
    """Labels and sites that differ only in letter case take their commonest spelling."""
    frame = frame.copy()
    for column in frame.columns.intersection(headings.TEXT_COLUMNS):
        counts = frame[column].value_counts()
        rarest_first = sorted(counts.index, key=lambda cell: (counts[cell], cell))
        spelling = {cell.casefold(): cell for cell in rarest_first}
        frame[column] = frame[column].map({cell: spelling[cell.casefold()] for cell in rarest_first})
    return frame
