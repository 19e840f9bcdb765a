"""Scans whose quality figures stand out from those of other scans of the same protocol."""

import numpy as np
import pandas as pd

from adwf.measures import QUALITY
from adwf.phrases import counted, listing

FEWEST_ALIKE = 5
MAX_DEVIATIONS = 4.0
OUTLIER = "outlier"


def oddness(quality: pd.DataFrame) -> pd.DataFrame:
    """How far each figure of each scan is on the bad side of its protocol's median; past 1 is an outlier.

    The limit is four robust standard deviations, and at least the figure's slack. Failed scans set no norm,
    and the diagnosis plays no part.
    """
    figures = quality.reindex(columns=list(QUALITY)).astype(float)
    found = figures * np.nan
    for rows in quality.groupby(["scanner", "protocol"], dropna=False).indices.values():
        own = figures.iloc[rows]
        norm = own[quality["status"].iloc[rows] != "failed"]
        norm = norm.loc[:, norm.count() >= FEWEST_ALIKE]
        limits = MAX_DEVIATIONS * 1.4826 * (norm - norm.median()).abs().median()
        for name, middle in norm.median().items():
            figure, off = QUALITY[str(name)], own[name] - middle
            found.loc[own.index, name] = (off * figure.worse if figure.worse else off.abs()) / max(
                limits[name], figure.slack
            )
    return found


def with_outliers(quality: pd.DataFrame) -> pd.DataFrame:
    """`outliers` names the figures that stand out, and such a scan gets one more flag."""
    far = oddness(quality) > 1
    outliers = [", ".join(far.columns[row]) or None for row in far.to_numpy()]
    own = quality["flags"].astype(object).where(quality["flags"].notna(), None)
    flags = [
        ", ".join(filter(None, (flag, odd and OUTLIER))) or None
        for flag, odd in zip(own, outliers, strict=True)
    ]
    return quality.assign(flags=flags, outliers=outliers)


def flag_notes(quality: pd.DataFrame) -> list[str]:
    flagged = quality[quality["flags"].notna() & (quality["status"] == "used")]
    names = listing(
        f"{scan} ({flags})" for scan, flags in zip(flagged["scan"], flagged["flags"], strict=True)
    )
    note = f"{counted(len(flagged), 'scan')} in use {'is' if len(flagged) == 1 else 'are'} flagged: {names}."
    return (
        [f"{note} Look at each in the report. You can leave a scan out with --exclude."]
        if len(flagged)
        else []
    )
