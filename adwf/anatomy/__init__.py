"""FreeSurfer's files to features."""

from adwf.anatomy.plan import AnatJob, AnatPlan, plan_anatomy
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import Extracted, Morphometry, extract_subject, read_subject, subject_sources

__all__ = [
    "AnatJob",
    "AnatPlan",
    "AnatSettings",
    "Extracted",
    "Morphometry",
    "extract_subject",
    "plan_anatomy",
    "read_subject",
    "subject_sources",
]
