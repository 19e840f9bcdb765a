"""Which columns of a foreign table belong to a family. A prefix alone declares nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

from adwf.anatomy.regions import DESIKAN_REGIONS, HEMISPHERES, SUBFIELD_VOLUMES
from adwf.cohort.kinds import why_named_out, words
from adwf.cohort.labels import severity
from adwf.diffusion.settings import Atlas
from adwf.files import read_rows
from adwf.measures import FAMILIES, Measure
from adwf.tables.headings import METHOD_COLUMNS, plain

_NOT_A_MARKER = re.compile(r"\b(vol|volume|mm 3|fraction)\b")


def guess_measures(columns: Iterable[str], beside: Mapping[str, Measure] | None = None) -> dict[str, Measure]:
    """The columns named `<family>_<region>` that something bears out.

    That is a region which adwf knows, the same region under another family, or a second column of the family,
    here or `beside` these. The last is too little for `AD_`, which is a diagnosis too.
    """
    named = {column: measure for column in columns if (measure := _by_name(column))}
    all_named = [*named.values(), *(beside or {}).values()]
    in_family = Counter(measure.family.name for measure in all_named)
    in_region = Counter(measure.region.casefold() for measure in all_named)
    return {
        column: measure
        for column, measure in named.items()
        if measure.region in measure.family.members
        or (in_family[measure.family.name] > 1 and severity(measure.family.name) is None)
        or in_region[measure.region.casefold()] > 1
        or plain(measure.region) in _known_regions()
    }


def _by_name(column: str) -> Measure | None:
    prefix, _, region = column.partition("_")
    if not region or not (family := FAMILIES.get(prefix.lower())) or column in METHOD_COLUMNS:
        return None
    numbered = re.fullmatch(r"(label|class|group|id)?_?\d+|\w", region)  # as atlases number their regions
    unlike = family.modality == "fluid" and _NOT_A_MARKER.search(words(region))
    return Measure(family, region) if numbered or not (why_named_out(region) or unlike) else None


@cache
def _known_regions() -> set[str]:
    sided = [f"{side}_{name}" for side in HEMISPHERES for name in (*DESIKAN_REGIONS, *SUBFIELD_VOLUMES)]
    return set(map(plain, [*sided, *(row["name"] for row in read_rows(Atlas.names_file))]))


def by_family(measures: Mapping[str, Measure]) -> dict[str, list[str]]:
    """The columns of each family, with the families in the order of their declaration."""
    families: dict[str, list[str]] = {name: [] for name in FAMILIES}
    for column, measure in measures.items():
        families.setdefault(measure.family.name, []).append(column)
    return {name: columns for name, columns in families.items() if columns}
