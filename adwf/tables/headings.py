"""The names under which tables bring the columns that adwf knows."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from adwf.measures import FAMILIES
from adwf.tables.units import Quantity, split_unit

# Spellings are in `plain` form, best first.
_SPELLINGS = {
    "session_id": "sessionid session viscode2 viscode visitcode visitid visit timepoint redcapeventname ses",
    "diagnosis": "diagnosis dx dxchange dxcurren clinicaldiagnosis diagnosticgroup dxgroup researchgroup",
    "diagnosis_baseline": "diagnosisbaseline baselinediagnosis dxbl diagnosisbl diagnosissc",
    "visit_date": "visitdate examdate examinationdate scandate acqtime acqdate visdate drawdate drawdte date",
    "age": "age ageatscan ageatvisit ageatmri ageyears ageyrs ageinyears",
    "age_baseline": "agebaseline agebl baselineage ageatbaseline",
    "birth_year": "ptdob dob dateofbirth birthdate birthyear yearofbirth yob ptdobyy",
    "sex": "sex gender ptgender mf male female",
    "education": "education pteducat educationyears yearsofeducation educationlevel educ",
    "site": "site siteid sitename center centre",
    "scanner": "scanner",
    "protocol": "protocol",
    "field_strength": "fieldstrength fldstreng magneticfieldstrength",
    "mmse": "mmse mmscore mmsetotal mmsescore mms",
    "cdr": "cdr cdrglobal cdglobal globalcdr",
    "cdr_sb": "cdrsb cdrsob cdrsum",
    "icv": "icv etiv estimatedtotalintracranialvol intracranialvol intracranialvolume tiv adniicv",
    "icv_hippodeep": "icvhippodeep",
    "freesurfer_version": "freesurferversion fsver",
    "hippodeep_version": "hippodeepversion",
    "cortical_atlas": "corticalatlas",
    "subfield_atlas": "subfieldatlas",
    "apoe_allele1": "apoeallele1 apgen1 apoegen1 apoe1 apoea1 allele1",
    "apoe_allele2": "apoeallele2 apgen2 apoegen2 apoe2 apoea2 allele2",
    "apoe": "apoe apoegenotype apoegen genotype apoestatus",
    "apoe_e4_count": "apoee4count apoe4count apoe4 apoee4 e4count e4alleles apoe4alleles apoee4alleles",
    "apoe_e4_carrier": "apoee4carrier apoe4carrier e4carrier apoecarrier apoe4status apoee4status",
}
SPELLINGS = {name: spellings.split() for name, spellings in _SPELLINGS.items()}
QUANTITIES: dict[str, Quantity] = {
    "age": "time",
    "age_baseline": "time",
    "education": "time",
    "icv": "volume",
}
PLAUSIBLE = {"age": (0, 120), "education": (0, 40), "mmse": (0, 30), "cdr": (0, 5), "cdr_sb": (0, 24)}

TEXT_COLUMNS = ("diagnosis", "diagnosis_baseline", "sex", "site", "scanner", "protocol", "field_strength")
METHOD_COLUMNS = ("freesurfer_version", "cortical_atlas", "subfield_atlas", "hippodeep_version")
# It tells which values of `icv` are hippodeep's, after tables have been joined.
HIPPODEEP_HEAD = "icv_hippodeep"
NUMBER_COLUMNS = ("age", "age_baseline", "birth_year", "education", "mmse", "cdr", "cdr_sb", "icv")
APOE_COLUMNS = FAMILIES["apoe"].columns
# True of a person at every visit.
CONSTANT_COLUMNS = ("sex", "education", "birth_year", "age_baseline", "diagnosis_baseline", *APOE_COLUMNS)
# The order of the feature table's first columns.
CLINICAL_COLUMNS = (
    "participant_id", "session_id", "diagnosis", "diagnosis_baseline", "visit_date", "age", "sex",
    "education", "site", "scanner", "protocol", "mmse", "cdr", "cdr_sb", "icv", *METHOD_COLUMNS,
)  # fmt: skip

_PERSON = "(participant|subject|subj|sub|patient|person|individual|proband)"
_NUMBER = "(id|identifier|no|nr|num|number|code|label|name|key)"
_GROUP_TABLE = r"[lr]haparc.*|measure(volume|mean|area.*)"
_IDENTIFIERS = [
    re.compile(pattern)
    for pattern in (
        "participantid",
        _GROUP_TABLE,
        "ptid",
        "rid",
        f"{_PERSON}s?{_NUMBER}?",
        "(file|bids|study|record|case|pat|p|s|nacc|oasis)id|eid|mrn",
        f"id|identifier|(sample|case|record){_NUMBER}?",
        "name",
    )
]
_CODING = re.compile(r"\s*[(\[](0-30|m/f|f/m)[)\]]$")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without case, punctuation or a trailing note on its coding."""
    spelled_out = (
        _CODING.sub("", unicodedata.normalize("NFKC", name).casefold()).replace("β", "beta").replace("ε", "e")
    )
    return re.sub(r"[\W_]+", "", spelled_out)


def columns_named(canonical: str, header: Iterable[str]) -> list[str]:
    """The columns of `header` that spell a canonical name, best first."""
    return find_columns(header).get(canonical, [])


_CANONICAL = {s: (rank, name) for name, spellings in SPELLINGS.items() for rank, s in enumerate(spellings)}


def _spelling(column: str) -> str:
    """Without its unit, if that is one of the right quantity."""
    bare, unit = split_unit(column)
    if unit and QUANTITIES.get(_CANONICAL.get(plain(bare), (0, ""))[1]) == unit.quantity:
        return plain(bare)
    return plain(column)


def find_columns(header: Iterable[str]) -> dict[str, list[str]]:
    """Each canonical name that `header` spells, with its columns, best first."""
    spelled = {column: _spelling(column) for column in header if column != "SES"}  # socioeconomic status
    known = sorted((*_CANONICAL[key], column) for column, key in spelled.items() if key in _CANONICAL)
    found: dict[str, list[str]] = {}
    for _, canonical, column in known:
        found.setdefault(canonical, []).append(column)
    return found


def names_a_person(column: str) -> bool:
    """Unlike `id` or `record_id`, which may count samples or visits."""
    return re.fullmatch(f"{_PERSON}s?{_NUMBER}?", plain(column)) is not None


def identifier_columns(header: Iterable[str]) -> list[str]:
    """The columns that may name the person, best first."""
    names = {column: plain(column) for column in header}
    return [column for pattern in _IDENTIFIERS for column, name in names.items() if pattern.fullmatch(name)]


def is_group_table(first_column: str) -> bool:
    """Whether this is the corner cell of a table from `aparcstats2table` or `asegstats2table`."""
    return re.fullmatch(_GROUP_TABLE, plain(first_column)) is not None
