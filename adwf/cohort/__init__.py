"""Clinical tables and derivatives to one feature table, and the statistics that describe it."""

from adwf.cohort.cohort import Cohort
from adwf.cohort.loading import collect_cohort, load_cohort
from adwf.cohort.output import write_cohort
from adwf.cohort.roles import column_roles
from adwf.tables.reader import read_table

__all__ = ["Cohort", "collect_cohort", "column_roles", "load_cohort", "read_table", "write_cohort"]
