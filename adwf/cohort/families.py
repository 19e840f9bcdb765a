"""Which columns of a foreign table belong to a family. A prefix alone declares nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

from adwf.anatomy.regions import DESIKAN_REGIONS, HEMISPHERES, SUBFIELD_VOLUMES, VOLUMES
from adwf.cohort.kinds import why_named_out, words
from adwf.cohort.labels import severity
from adwf.diffusion.settings import Atlas
from adwf.files import read_rows
from adwf.measures import FAMILIES, Measure, ScanFamily
from adwf.tables.headings import METHOD_COLUMNS, plain

_NOT_A_MARKER = re.compile(r"\b(vol|volume|mm 3|fraction)\b")


def guess_measures(columns: Iterable[str], beside: Mapping[str, Measure] | None = None) -> dict[str, Measure]:
    """The columns named `<family>_<region>` that something bears out.

    That is a region which adwf knows, the same region under another family, or a second column of the family,
    here or `beside` these. The last is too little for `AD_`, which is a diagnosis too.
    """
    found = {column: measure for column in columns if (measure := _by_name(column))}
    named = {column: measure for column, measure in found.items() if not measure.family.on_request}
    all_named = [*named.values(), *(beside or {}).values()]
    in_family = Counter(measure.family.name for measure in all_named)
    in_region = Counter(measure.region.casefold() for measure in all_named)
    # A family is set aside only where it measures adwf's own tracts a second time.
    tracts = (
        each.family for each in found.values() if each.family.modality == "dwi" and _is_known(each.region)
    )
    repeats = {family.on_request for family in tracts} == {False, True}

    def is_borne_out(measure: Measure) -> bool:
        family, region = measure
        if family.on_request:
            return repeats
        several = in_family[family.name] > 1 and severity(family.name) is None
        return region in family.members or several or in_region[region.casefold()] > 1 or _is_known(region)

    return {column: measure for column, measure in found.items() if is_borne_out(measure)}


def _by_name(column: str) -> Measure | None:
    if isinstance(single := FAMILIES.get(column), ScanFamily):
        return Measure(single, "")
    family = next((each for name, each in FAMILIES.items() if column.lower().startswith(f"{name}_")), None)
    if not family or not (region := column[len(family.name) + 1 :]) or column in METHOD_COLUMNS:
        return None
    numbered = re.fullmatch(r"(label|class|group|id)?_?\d+|\w", region)  # as atlases number their regions
    unlike = family.modality == "fluid" and _NOT_A_MARKER.search(words(region))
    declared = region in family.members
    return Measure(family, region) if numbered or declared or not (why_named_out(region) or unlike) else None


def _is_known(region: str) -> bool:
    return plain(region) in _known_regions()


@cache
def _known_regions() -> set[str]:
    sided = [f"{side}_{name}" for side in HEMISPHERES for name in (*DESIKAN_REGIONS, *SUBFIELD_VOLUMES)]
    return set(map(plain, [*sided, *VOLUMES, *(row["name"] for row in read_rows(Atlas.names_file))]))


def by_family(measures: Mapping[str, Measure]) -> dict[str, list[str]]:
    """The columns of each family, with the families in the order of their declaration."""
    families: dict[str, list[str]] = {name: [] for name in FAMILIES}
    for column, measure in measures.items():
        families.setdefault(measure.family.name, []).append(column)
    return {name: columns for name, columns in families.items() if columns}
