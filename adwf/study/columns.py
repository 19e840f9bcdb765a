"""columns.tsv: how each column of each input table was read, and what the study made of it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePath

import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.cohort import Origin
from adwf.cohort.kinds import IDENTIFIER, why_named_out
from adwf.cohort.roles import Roles
from adwf.files import MISSING
from adwf.phrases import counted, joined, listing
from adwf.study.aims import Aim
from adwf.tables import headings

KEYS = ("participant_id", "session_id", "visit_date", "diagnosis")


def describe_columns(
    cohort: Cohort,
    roles: Roles,
    contrasts: Sequence[Aim],
    features: Collection[str],
    covariates: Collection[str],
    conditions: Collection[str] = (),
    clocks: Collection[str] = (),
    wanted: Collection[str] = (),
) -> pd.DataFrame:
    """The last five are the frame's columns that the study uses as such, or `wanted` to use as features."""
    origins = cohort.origins or [Origin(MISSING, column, [column], []) for column in cohort.frame]
    tables = dict.fromkeys(origin.table for origin in origins)
    files = Counter(PurePath(table).name for table in tables)
    shown = {table: PurePath(table).name if files[PurePath(table).name] == 1 else table for table in tables}
    uses = dict.fromkeys(clocks, "it gives the time between visits")
    uses |= dict.fromkeys(conditions, "--where uses it to choose the visits")
    uses |= dict.fromkeys(covariates, "a covariate") | dict.fromkeys(features, "a feature")
    uses |= _key_uses(cohort, contrasts, len(tables) > 1 or cohort.collected)
    if "age" in uses:
        uses |= dict.fromkeys(("age_baseline", "birth_year"), "it gives the age where a visit has none")
    rejected, measures = Counter(cell.column for cell in cohort.rejected), set(roles.measures)
    rows = []
    for table, column, names, remarks in origins:
        name = next((name for name in names if name in uses), names[0] if names else "")
        read_as, reason = _reading(name, column, roles, name in measures, name in wanted)
        if name in roles.withheld and name in features:
            reason = "a feature, because the study names it"
        else:
            reason = uses.get(name, reason)
        emptied = (
            [f"{counted(rejected[name], 'cell is', 'cells are')} treated as empty"] if rejected[name] else []
        )
        read_as = ", ".join(names) if len(names) > 1 else read_as
        rows.append(
            (
                shown[table],
                column,
                read_as,
                str(name in uses).lower(),
                "; ".join([reason, *remarks, *emptied]),
            )
        )
    return pd.DataFrame(rows, columns=["table", "column", "read_as", "used", "reason"])


def _key_uses(cohort: Cohort, contrasts: Sequence[Aim], joins: bool) -> dict[str, str]:
    named = cohort.frame[["participant_id", "session_id"]].dropna()
    sizes = named["participant_id"].value_counts(sort=False)
    uses = {"participant_id": "it names the people" + ", and joins this table to the others" * joins}
    uses |= {"session_id": "it names the visits", "visit_date": "it dates the visits"}
    if (sizes > 1).any():
        fullest = named.loc[named["participant_id"] == sizes.idxmax(), "session_id"]
        uses["session_id"] += f", which are in the order {listing(fullest, 30)}"
    if contrasts and not contrasts[0].reference:
        uses |= {"diagnosis": "it holds the groups", contrasts[0].positive: "it is the score to predict"}
    elif contrasts:
        uses["diagnosis"] = (
            f"it holds the groups, and the study looks at {joined(each.phrase for each in contrasts)}"
        )
    return uses


def _reading(name: str, written: str, roles: Roles, is_measure: bool, wanted: bool) -> tuple[str, str]:
    """What a column was read as, and why it is not used, should it not be."""
    if name in roles.known and name not in roles.withheld and (family := roles.known[name].family).on_request:
        return name, f"it is a feature only if --features names it or its family, {family.name}"
    passed_over = "too many people lack a value for it" if wanted else "it is not among the study's features"
    if name == "icv" and not roles.volumes:
        return name, "head size adjusts only volumes, and the tables have none"
    if name in roles.known and name not in roles.withheld:
        kind = roles.known[name].family.name  # a column that keeps its own name is shown by its family
        return name if name.startswith(kind) else kind, passed_over
    if is_measure:
        return name if name in roles.known else "measurement", passed_over
    why = roles.withheld.get(name) or (None if name else why_named_out(written) or IDENTIFIER)
    if name in KEYS or name in headings.SPELLINGS or name in roles.known:
        return (
            name,
            f"it is {why}, so it is not a feature by default"
            if why and name not in KEYS
            else "the study does not need it",
        )
    if why:
        return re.sub(
            r"^(an?|the) |,.*", "", why
        ), f"it is {why}, so it is a feature only if you name it with --features"
    return "text", "it holds no numbers"
