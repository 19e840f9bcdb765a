"""`--where`: which visits meet a comparison of a column with a value. Nothing in it is run as code."""

import operator
import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.labels import canonical_label
from adwf.cohort.roles import numbers_in
from adwf.cohort.source import CONVERTED
from adwf.errors import InputError
from adwf.phrases import joined, listing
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
_DATE = re.compile(r"\d{4}-\d\d-\d\d")  # these sort as text


def condition_column(cohort: Cohort, condition: str) -> str:
    """The frame's column. A value under the user's own heading must not be compared with converted ones."""
    name = split_condition(condition)[0]
    column, source = cohort.column(name, "--where"), f"--where {condition!r}"
    for origin in cohort.origins:
        converted = [remark for remark in origin.remarks if remark.startswith(CONVERTED)]
        if name != column and origin.column.casefold() == name.casefold() and (converted or origin.names[1:]):
            cause = f"{origin.column} was {joined([f'read as {joined(origin.names)}', *converted])}"
            raise InputError(
                source,
                cause,
                f"Write the condition with adwf's name and unit for the column: {' or '.join(origin.names)}",
            )
    if cohort.frame[column].isna().all():
        raise InputError(
            source, f"nobody has a value for {name}", "Fill in the column, or remove this condition"
        )
    return column


def unmet(cohort: Cohort, conditions: Sequence[str]) -> pd.Series:
    """For each row of the frame, why it is left out, or None. A missing value meets no condition."""
    reasons = np.full(len(cohort.frame), None)
    for condition in reversed(conditions):
        name, sign, value = split_condition(condition)
        column = cohort.frame[condition_column(cohort, condition)]
        reasons[~_meets(column, sign, value, condition)] = f"does not meet {condition}"
        reasons[column.isna().to_numpy()] = f"no value for {name}"
    return pd.Series(reasons, dtype=object)


def _meets(column: pd.Series, sign: str, value: str, condition: str) -> np.ndarray:
    numbers, number = numbers_in(column), parse_number(value)
    if numbers is not None and number is not None and not np.isnan(number):
        return _OPERATORS[sign](numbers, number) & ~np.isnan(numbers)
    source, known = f"--where {condition!r}", sorted(set(map(str, column.dropna())))
    if all(map(_DATE.fullmatch, [value, *known])):
        return _OPERATORS[sign](column.fillna("").to_numpy(object), value) & column.notna().to_numpy()
    if numbers is not None or sign[0] in "<>":
        cause = f"{value!r} is not a number, and {column.name} holds numbers"
        cause = cause if numbers is not None else f"{column.name} holds text"
        remedy = (
            "Compare a column of numbers with a number, and a column of dates with a date such as "
            "2020-12-31. For text, use only = or !="
        )
        raise InputError(source, f"{cause} ({listing(known, 5)})", remedy)
    wanted = _spelling(value, column.name)
    matches = [cell for cell in known if _spelling(cell, column.name) == wanted]
    if not matches:  # a typing error would silently keep nobody, or everybody
        raise InputError(source, f"nobody has the value {value!r}", f"The values are {listing(known)}")
    return _OPERATORS[sign](column.astype(str).isin(matches).to_numpy(), True)


def _spelling(text: str, column: object) -> str:
    if column == "sex":
        return {"female": "f", "male": "m"}.get(text.casefold(), text.casefold())
    return canonical_label(text).casefold()
