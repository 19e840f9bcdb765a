"""The feature table and what was learned while making it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd

from adwf.cohort.roles import Roles, column_roles
from adwf.errors import InputError
from adwf.measures import Measure
from adwf.phrases import listing

EXCLUDED_COLUMNS = ["participant_id", "session_id", "modality", "reason"]


@dataclass(frozen=True)
class Cohort:
    """A row a visit in `frame`, by person and then in order of time. The label is always `diagnosis`.

    `excluded` says which visits (modality `all`) or which of their modalities were left out, and why.
    `quality` has a row a diffusion scan. `renamed` leads from each column as written to its columns here.
    `measures` says what each column of a family holds; without it, that is guessed from their names.
    """

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EXCLUDED_COLUMNS))
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    provenance: dict[str, Any] = field(default_factory=dict)
    renamed: dict[str, list[str]] = field(default_factory=dict)
    measures: dict[str, Measure] | None = None

    @property
    def roles(self) -> Roles:
        return column_roles(self.frame, self.measures)

    def match(self, patterns: Sequence[str]) -> list[str]:
        """The columns that `--features` names, in the table's order.

        A pattern is a family, a column (by its name here or in the user's table), or a glob, in any letter
        case. A glob takes no withheld column.
        """
        frame, roles = self.frame, self.roles
        spellings: dict[str, list[str]] = {}
        for written, columns in [*((column, [column]) for column in frame), *self.renamed.items()]:
            spellings.setdefault(written.casefold(), []).extend(c for c in columns if c in frame)
        open_to_globs = {*roles.measures, *roles.known}
        open_to_globs |= {"age", "education", "icv"} & set(roles.covariates)
        if "sex" in roles.covariates and frame["sex"].nunique() == 2:
            open_to_globs.add("sex")
        chosen: set[str] = set()
        for pattern in patterns:
            key = pattern.casefold()
            globbed = [c for name, cs in spellings.items() if fnmatchcase(name, key) for c in cs]
            found = [pattern] if pattern in frame else roles.families.get(key) or spellings.get(key)
            found = found or [column for column in globbed if column in open_to_globs]
            if not found:
                remedy = f"Name these one by one: {listing(dict.fromkeys(globbed))}"
                remedy = remedy if globbed else f"The table has {listing(frame.columns[2:], 20)}"
                raise InputError("--features", f"no feature matches {pattern!r}", remedy)
            chosen.update(found)
        if "diagnosis" in chosen:
            raise InputError("--features", "the label cannot be a feature", "Leave it out")
        return [column for column in frame if column in chosen]
