"""flow.tsv: from everyone in the tables to the people of each contrast."""

import pandas as pd

from adwf.cohort import Cohort
from adwf.study.design import Comparison


def flow_table(cohort: Cohort, comparison: Comparison) -> pd.DataFrame:
    """A row for each step. Those who were left out and those who were analysed add up to the first row."""
    frame, contrast = cohort.frame, comparison.contrast
    everyone = set(frame["participant_id"])
    gone = cohort.excluded[~cohort.excluded["participant_id"].isin(everyone)].drop_duplicates(
        "participant_id", keep="last"
    )
    reasons = {
        **gone["reason"].str.partition(":").get(0, pd.Series(dtype=str)).value_counts().to_dict(),
        **contrast.strangers(frame),
        **comparison.left_out["reason"].value_counts().to_dict(),
    }
    rows = [
        ("start", "in the tables", len(everyone) + len(gone)),
        *(("left out", reason, count) for reason, count in reasons.items() if count),
        *(("analysed", *kind) for kind in contrast.analysed(comparison.visits)),
    ]
    return pd.DataFrame(
        [(contrast.name, *row) for row in rows], columns=["contrast", "stage", "who", "people"]
    )
