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
    """A feature table, and what adwf learned while making it.

    `load_cohort` and `collect_cohort` make one from files. ``Cohort(frame)`` makes one from your own data
    frame, which must already have adwf's column names.

    Attributes
    ----------
    frame : DataFrame of shape (n_visits, n_columns)
        One row for each visit, sorted by person and then by time. It has ``participant_id`` and
        ``session_id``, and the label is always in ``diagnosis``. Ages are in years, head size in mm³, and
        fluid markers in pg/mL where the table stated a unit.
    notes : list of str
        What the user should know about how the tables were read.
    excluded : DataFrame
        The visits (``modality`` is "all") or parts of visits that were left out, each with its ``reason``.
    quality : DataFrame
        One row for each scan, as in quality.tsv. Empty for a cohort made from tables.
    provenance : dict
        The tables, settings, program versions, atlases and assays behind the values.
    origins : list of Origin
        Every column of every input table, and the columns of `frame` that it went into.
    measures : dict of str to Measure, or None
        The family and region of each column that has one. With None, they are guessed from the names.
    aside : dict of str to str
        The columns that are not features by default, each with the reason.
    rejected : list of RejectedCell
        The cells that are treated as empty, such as codes for a missing value.
    questions : list of InputError
        What only the user can settle. A study raises the first of them.
    unordered : list of (str, str, str)
        A person and two of their visits whose order is unknown. A study stops if that order matters.
    collected : bool
        Whether the cohort comes from a BIDS dataset and its derivatives.

    Examples
    --------
    >>> from adwf.simulate.tables import simulate_table
    >>> cohort = Cohort(simulate_table({"CN": 20, "AD": 20}, {"fa": 2}))
    >>> cohort.roles.families
    {'fa': ['fa_region01', 'fa_region02']}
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
        """Roles: what each column of `frame` is for, as `column_roles` decides it."""
        return column_roles(self.frame, self.measures, self.aside)

    def screened(self) -> Self:
        """Empty the missing codes and corrupt cells of a cohort that was made from a data frame.

        Returns
        -------
        Cohort
            A copy that lists those cells in `rejected` and `notes`. A cohort that has `measures`, as any
            read from files has, was screened already and is returned as it is.
        """
        if self.measures is not None:
            return self
        frame, rejected = reject_corrupt(self.frame, {}, codes_too=True)
        return replace(self, frame=frame, rejected=rejected, notes=self.notes + rejection_notes(rejected))

    def spellings(self) -> dict[str, list[str]]:
        """List the names by which a user may call each column.

        Returns
        -------
        dict of str to list of str
            From a name in lower case, either adwf's or that in the user's table, to the columns of `frame`.
        """
        spellings: dict[str, list[str]] = {}
        written = ((origin.column, origin.names) for origin in self.origins)
        bare = freesurfer_spellings(self.measures or {})
        for name, columns in [*((column, [column]) for column in self.frame), *written, *bare]:
            spellings.setdefault(name.casefold(), []).extend(c for c in columns if c in self.frame)
        return spellings

    def column(self, name: str, flag: str) -> str:
        """Find the column of `frame` that a user's name stands for.

        Parameters
        ----------
        name : str
            adwf's name for the column, or its heading in the user's table, in any letter case.
        flag : str
            The option that the name was given to, such as "--adjust", for the error message.

        Returns
        -------
        str
            The column's name in `frame`.

        Raises
        ------
        InputError
            If no table has such a column.
        """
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
        """Find the columns that the patterns of ``--features`` stand for.

        Parameters
        ----------
        patterns : sequence of str
            Each is a family such as "fa", a column (by adwf's name or the user's), or a glob such as
            "csf_*", in any letter case. A glob skips the columns that are not features by default.
        roles : Roles, optional
            By default, the cohort's own `roles`.
        strict : bool, default=True
            Whether every pattern must match something.
        flag : str, default="--features"
            The option that the patterns were given to, for the error message.

        Returns
        -------
        list of str
            The columns, in the order of `frame`.

        Raises
        ------
        InputError
            If a pattern matches the label or, with `strict`, matches nothing.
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
