"""`--where`: which visits meet a comparison of a column with a value. Nothing in it is run as code."""

import operator
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.labels import canonical_label
from adwf.cohort.roles import numbers_in
from adwf.errors import InputError
from adwf.phrases import listing
from adwf.study.settings import split_condition
from adwf.tables.values import parse_number

_OPERATORS: dict[str, Callable] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}
NOT_MET = "does not meet"


def unmet(cohort: Cohort, conditions: Sequence[str]) -> pd.Series:
    """For each row of the frame, why it is left out, or None. A missing value meets no condition."""
    reasons = np.full(len(cohort.frame), None)
    for condition in reversed(conditions):
        name, sign, value = split_condition(condition)
        column = cohort.frame[cohort.column(name, "--where")]
        reasons[~_meets(column, sign, value, condition)] = f"{NOT_MET} {condition}"
        reasons[column.isna().to_numpy()] = f"no value for {name}"
    return pd.Series(reasons, dtype=object)


def _meets(column: pd.Series, sign: str, value: str, condition: str) -> np.ndarray:
    numbers, number = numbers_in(column), parse_number(value)
    if numbers is not None and number is not None and not np.isnan(number):
        return _OPERATORS[sign](numbers, number) & ~np.isnan(numbers)
    source, known = f"--where {condition!r}", sorted(set(map(str, column.dropna())))
    if numbers is not None or sign[0] in "<>":
        cause = (
            f"{value!r} is not a number"
            if numbers is not None
            else f"the column holds text ({listing(known, 5)})"
        )
        raise InputError(
            source, cause, "Compare numbers with a number, and text by = or !=. Give one comparison a flag"
        )
    wanted = _spelling(value, column.name)
    matches = [cell for cell in known if _spelling(cell, column.name) == wanted]
    if not matches:  # a typing error would silently keep nobody, or everybody
        raise InputError(source, f"nobody has the value {value!r}", f"The values are {listing(known)}")
    return _OPERATORS[sign](column.astype(str).isin(matches).to_numpy(), True)


def _spelling(text: str, column: object) -> str:
    if column == "sex":
        return {"female": "f", "male": "m"}.get(text.casefold(), text.casefold())
    return canonical_label(text).casefold()
