"""The report on a cohort and its study."""
