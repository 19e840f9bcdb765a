"""What each column of a feature table is for, and which columns may be features."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adwf.cohort.families import by_family, guess_measures
from adwf.cohort.kinds import IDENTIFIER, flag_or_code, why_named_out, why_no_measurement
from adwf.cohort.volumes import COPY
from adwf.measures import Measure
from adwf.tables import headings, values

_COVARIATES = ("age", "sex", "education", "site", "scanner", "protocol", "field_strength", "icv")
_VOLUME = re.compile(
    r"(left|right)[-_.](?!.*thickness).+|[345]\w\w.ventricle|brain.stem|csf|cc_.+|optic.chiasm"
    r"|.*hypointensities|.*vol(ume)?(notvent\w*)?|hippocampus|ventricles|wholebrain",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Roles:
    """What each column of a feature table is for.

    Attributes
    ----------
    known : dict of str to Measure
        The columns that belong to a family, each with its family and region. They may be features.
    families : dict of str to list of str
        The same columns, by the name of their family, such as "fa" or "csf".
    measures : list of str
        The other measurements. They may be features too.
    covariates : list of str
        Those of age, sex, education, site, scanner, protocol, field strength and head size that have values.
    withheld : dict of str to str
        The columns that are features only when named one by one, each with the reason.
    volumes : list of str
        The columns that grow with head size, and so are adjusted for it.
    """

    known: dict[str, Measure]
    families: dict[str, list[str]]
    measures: list[str]
    covariates: list[str]
    withheld: dict[str, str]
    volumes: list[str]


def numbers_in(column: pd.Series) -> np.ndarray | None:
    """The column as floats, if it mostly holds numbers. `feature_matrix` names any cells of text."""
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(float, na_value=np.nan)
        return None if np.isnan(numbers).all() else numbers
    parsed = {cell: values.parse_number(str(cell).replace(",", ".")) for cell in column.dropna().unique()}
    numbers = column.map(parsed).to_numpy(float, na_value=np.nan)
    return numbers if 2 * (~np.isnan(numbers)).sum() > column.count() else None


def column_roles(
    frame: pd.DataFrame, declared: Mapping[str, Measure] | None = None, aside: Mapping[str, str] | None = None
) -> Roles:
    """Sort the columns of a feature table into features, covariates and bookkeeping.

    Parameters
    ----------
    frame : DataFrame of shape (n_visits, n_columns)
        A table with adwf's column names, such as ``Cohort.frame``.
    declared : mapping of str to Measure, optional
        The family and region of each column that has one. By default they are guessed from the names.
    aside : mapping of str to str, optional
        Columns that are already known not to be features, each with the reason.

    Returns
    -------
    Roles
        Its ``families`` and ``measures`` may be features, and its ``withheld`` says why others are not.

    Examples
    --------
    >>> from adwf.simulate.tables import simulate_table
    >>> roles = column_roles(simulate_table({"CN": 20, "AD": 20}, {"fa": 2}))
    >>> roles.withheld["mmse"]
    'a score that defines the diagnosis'
    """
    numeric = {str(name): found for name, cells in frame.items() if (found := numbers_in(cells)) is not None}
    if declared is None:
        declared = guess_measures(
            c for c in numeric if c in headings.APOE_COLUMNS or not flag_or_code(numeric[c])
        )
    known = {column: declared[column] for column in numeric if column in declared}
    covariates = [column for column in _COVARIATES if column in frame and frame[column].notna().any()]
    withheld = {"participant_id": IDENTIFIER, "session_id": IDENTIFIER, **(aside or {})}
    withheld |= dict.fromkeys(headings.METHOD_COLUMNS, "a record of the method")
    withheld[headings.HIPPODEEP_HEAD] = "a record of the method"
    person = pd.factorize(frame.get("participant_id", frame.index))[0]
    group = pd.factorize(frame["diagnosis"])[0] if "diagnosis" in frame else np.full(len(frame), -1)
    for column in frame:
        if column not in known and column not in covariates and column not in withheld:
            why = why_named_out(column)
            if not why and column in numeric:
                why = why_no_measurement(column, numeric[column], person, group)
            if why:
                withheld[column] = why
    taken = {*known, *covariates, *withheld}
    measures = [column for column in numeric if column not in taken]
    volumes = [column for column, measure in known.items() if measure.family.grows_with_head]
    volumes += filter(_VOLUME.fullmatch, measures)
    volumes += [column for column, why in withheld.items() if why == COPY and column in numeric]
    withheld = {column: why for column, why in withheld.items() if column in frame}
    return Roles(known, by_family(known), measures, covariates, withheld, volumes)
