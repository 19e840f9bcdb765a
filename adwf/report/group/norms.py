"""How far the people of each group lie from the controls."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from adwf.cohort.labels import order_labels
from adwf.cohort.statistics import MAX_GROUPS
from adwf.files import MISSING, unguard_text
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Paragraph, Table
from adwf.report.rows import fixed
from adwf.study.aims import EVERYONE

_KEYS = ["participant_id", "session_id", "diagnosis", "site", "control"]


def norm_blocks(folder: GroupFolder) -> Iterator[Block]:
    if not folder.run.controls:
        return
    table = pd.read_csv(
        folder.files.table("zscores"),
        sep="\t",
        dtype=dict.fromkeys(_KEYS, str),
        na_values=MISSING,
        keep_default_na=False,
    ).drop_duplicates("participant_id")
    keys = table.columns.intersection(_KEYS)
    table[keys] = table[keys].map(unguard_text)  # `read_tsv` would do this, but takes the label 01 for 1
    scores, controls = table.drop(columns=keys), table["control"] == "true"
    who = f"the controls ({folder.group(folder.run.controls)})"
    if folder.run.controls == EVERYONE:
        who = "everyone else, because the tables do not say who is healthy"
    yield Paragraph(
        "A z-score says how many standard deviations a value lies from what is expected in a control. The "
        f"file zscores.tsv compares each visit with {who}. Each control is compared with a norm that was "
        "fitted without them. If the norm fits, the controls' z-scores have a mean near 0 and a standard "
        f"deviation near 1, with about 2% below \N{MINUS SIGN}2 and about 2% above +2."
    )
    members = {"Controls, held out": controls}
    if "site" in table and 1 < table["site"].nunique() <= MAX_GROUPS:
        members |= {
            f"Controls at {site}": controls & (table["site"] == site)
            for site in sorted(set(table["site"].dropna()))
        }
    if "diagnosis" in table and table["diagnosis"].nunique() <= MAX_GROUPS:
        for label in order_labels(table["diagnosis"]):
            members[folder.group(label)] = ~controls & (table["diagnosis"] == label)
    rows = (_row(name, scores[own].to_numpy()) for name, own in members.items() if own.any())
    yield Table.of(
        "The z-scores of each person's first visit, pooled over all the features.", rows, "zscores.tsv"
    )


def _row(name: str, scores: np.ndarray) -> dict[str, str]:
    known = scores[np.isfinite(scores)]
    return {
        "Group": name,
        "People": f"{len(scores):,}",
        "Mean z": fixed(known.mean()),
        "Standard deviation": fixed(known.std()),
        "Below \N{MINUS SIGN}2": f"{np.mean(known < -2):.1%}",
        "Above +2": f"{np.mean(known > 2):.1%}",
    }
