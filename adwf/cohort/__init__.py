"""Clinical tables and derivatives to one feature table, and the statistics that describe it."""

from adwf.cohort.assemble import TableCheck, check_tables, collect_cohort, load_cohort
from adwf.cohort.cohort import Cohort
from adwf.cohort.exclusions import read_exclusions
from adwf.cohort.labels import canonical_label, label_members, order_labels
from adwf.cohort.methods import mixed_subject_notes
from adwf.cohort.names import FAMILIES, MODALITY_OF
from adwf.cohort.output import write_cohort
from adwf.cohort.reader import read_table
from adwf.cohort.roles import Roles, column_roles, feature_matrix, match_features

__all__ = [
    "FAMILIES",
    "MODALITY_OF",
    "Cohort",
    "Roles",
    "TableCheck",
    "canonical_label",
    "check_tables",
    "collect_cohort",
    "column_roles",
    "feature_matrix",
    "label_members",
    "load_cohort",
    "match_features",
    "mixed_subject_notes",
    "order_labels",
    "read_exclusions",
    "read_table",
    "write_cohort",
]
