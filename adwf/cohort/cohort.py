"""The feature table and what was learned while making it."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from adwf.cohort.join import Unordered
from adwf.cohort.roles import Roles, column_roles
from adwf.cohort.screening import reject_corrupt, rejection_notes
from adwf.cohort.source import RejectedCell
from adwf.cohort.volumes import freesurfer_spellings
from adwf.errors import InputError
from adwf.measures import Measure
from adwf.phrases import listing

EXCLUDED_COLUMNS = ["participant_id", "session_id", "modality", "reason"]


class Origin(NamedTuple):
    """A column of an input table, the columns of the frame that it went into, and how it was read."""

    table: str
    column: str
    names: list[str]
    remarks: list[str]


@dataclass(frozen=True)
class Cohort:
    """A row a visit in `frame`, by person and then in order of time. The label is always `diagnosis`.

    `excluded` says which visits (modality `all`) or which of their modalities were left out, and why.
    `quality` has a row a scan. `origins` has every column of every input table.
    `measures` says what each column of a family holds; without it, that is guessed from their names.
    Columns that are `aside` are no features by default, and the `rejected` cells were read as empty.
    `questions` and `unordered` visits stop a study until the user has settled them.
    A `collected` cohort comes from a dataset's derivatives.
    """

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EXCLUDED_COLUMNS))
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    provenance: dict[str, Any] = field(default_factory=dict)
    origins: list[Origin] = field(default_factory=list)
    measures: dict[str, Measure] | None = None
    aside: dict[str, str] = field(default_factory=dict)
    rejected: list[RejectedCell] = field(default_factory=list)
    questions: list[InputError] = field(default_factory=list)
    unordered: list[Unordered] = field(default_factory=list)
    collected: bool = False

    @property
    def roles(self) -> Roles:
        return column_roles(self.frame, self.measures, self.aside)

    def screened(self) -> Self:
        """A cohort that was made from a data frame, without its missing codes and corrupt cells."""
        if self.measures is not None:
            return self
        frame, rejected = reject_corrupt(self.frame, {}, codes_too=True)
        return replace(self, frame=frame, rejected=rejected, notes=self.notes + rejection_notes(rejected))

    def spellings(self) -> dict[str, list[str]]:
        """The frame's columns under their names here and in the user's tables, in lower case."""
        spellings: dict[str, list[str]] = {}
        written = ((origin.column, origin.names) for origin in self.origins)
        bare = freesurfer_spellings(self.measures or {})
        for name, columns in [*((column, [column]) for column in self.frame), *written, *bare]:
            spellings.setdefault(name.casefold(), []).extend(c for c in columns if c in self.frame)
        return spellings

    def column(self, name: str, flag: str) -> str:
        """The frame's name for the column that the user gave to `flag`."""
        if found := [name] if name in self.frame else self.spellings().get(name.casefold()):
            return found[0]
        raise InputError(
            flag,
            f"no table has a column {name!r}",
            f"Choose from these columns: {listing(self.frame.columns[2:], 20)}",
        )

    def match(
        self,
        patterns: Sequence[str],
        roles: Roles | None = None,
        strict: bool = True,
        flag: str = "--features",
    ) -> list[str]:
        """The columns that `--features` names, in the table's order.

        A pattern is a family, a column (by its name here or in the user's table), or a glob, in any letter
        case. A glob takes no withheld column. If `strict`, each pattern must match.
        """
        frame, roles, spellings = self.frame, roles or self.roles, self.spellings()
        open_to_globs = {*roles.measures, *roles.known}
        open_to_globs |= {"age", "education", "icv"} & set(roles.covariates)
        if "sex" in roles.covariates and frame["sex"].nunique() == 2:
            open_to_globs.add("sex")
        chosen: set[str] = set()
        for pattern in patterns:
            key = pattern.casefold()
            found = [pattern] if pattern in frame else roles.families.get(key) or spellings.get(key)
            globbed = [] if found else [c for name in fnmatch.filter(spellings, key) for c in spellings[name]]
            found = found or [column for column in globbed if column in open_to_globs]
            if strict and not found:
                remedy = f"Choose from these columns: {listing(frame.columns[2:], 20)}"
                if globbed:
                    remedy = (
                        "A pattern skips columns that are not measurements. To use these, name them one by "
                        f"one: {listing(dict.fromkeys(globbed))}"
                    )
                raise InputError(flag, f"no feature matches {pattern!r}", remedy)
            chosen.update(found)
        if "diagnosis" in chosen:
            raise InputError(
                flag,
                "the label cannot be a feature, because it is what adwf predicts",
                f"Remove it from {flag}",
            )
        return [column for column in frame if column in chosen]
