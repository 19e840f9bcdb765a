"""The tables of `aparcstats2table`, `asegstats2table` and `quantifyHAsubregions.sh` as features."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from adwf.anatomy import regions
from adwf.measures import FAMILIES, Measure
from adwf.tables.headings import is_group_table, plain
from adwf.tables.reader import TypedTable

_THICKNESS = re.compile(r"([lr]h)[_ ](?!meanthickness)(.+)[_ ]thickness", re.IGNORECASE)
_SIDES = {"lh": "(?:left|lh)", "rh": "(?:right|rh)"}

_SIDE_WORDS = {"lh": ("left", "lh", "l"), "rh": ("right", "rh", "r")}
_MANY_REGIONS = 20

_Found = dict[Measure | str, tuple[list[str], np.ndarray]]


def read_group_table(table: TypedTable) -> _Found:
    """Each feature that the table holds under FreeSurfer's names, with the columns it was made from."""
    return _thickness(table) | _subfields(table)


def _thickness(table: TypedTable) -> _Found:
    features: _Found = {}
    spellings = {name.casefold(): name for name in regions.DESIKAN_REGIONS}
    for column in table.columns:
        if match := _THICKNESS.fullmatch(column):
            thickness = table.numbers(column)
            thickness[thickness == 0] = np.nan  # FreeSurfer's filler for a region that a subject lacks
            region = spellings.get(match[2].casefold(), match[2])
            features[Measure(FAMILIES["thickness"], f"{match[1].lower()}_{region}")] = ([column], thickness)
    if features:
        features["cortical_atlas"] = ([], _cortical_atlas(table, features))
    return features


def thickness_by_region(columns: Mapping[str, np.ndarray]) -> dict[str, Measure]:
    """Columns such as `left.entorhinal`, as ANTs writes them, if many hold thicknesses in mm."""
    names = {
        f"{word}{region}": f"{side}_{region}"
        for side, words in _SIDE_WORDS.items()
        for word in words
        for region in regions.DESIKAN_REGIONS
    }
    found = {column: names[plain(column)] for column in columns if plain(column) in names}
    values = [columns[column] for column in found if columns[column].dtype != object]
    if (
        len(set(found.values())) < max(len(found), _MANY_REGIONS)
        or not values
        or not 2 < np.nanmedian(values) < 4
    ):
        return {}
    return {column: Measure(FAMILIES["thickness"], region) for column, region in found.items()}


def _cortical_atlas(table: TypedTable, features: _Found) -> np.ndarray:
    corner = table.cells.header[0].casefold()
    measured = {
        measure.region.partition("_")[2]: ~np.isnan(values)
        for measure, (_, values) in features.items()
        if isinstance(measure, Measure)
    }
    atlas = np.full(len(table.cells.rows), None, dtype=object)
    anything = np.any(list(measured.values()), axis=0)
    if "a2009s" in corner or not measured.keys() & set(regions.DESIKAN_REGIONS):
        atlas[anything] = "Destrieux" if "a2009s" in corner else "other"
    elif "dkt" in corner:
        atlas[anything] = regions.DKT
    else:
        atlas[anything] = regions.DESIKAN
        if set(regions.DKT_REGIONS) <= measured.keys():
            extra = [found for name, found in measured.items() if name not in regions.DKT_REGIONS]
            atlas[anything & ~np.any([np.zeros_like(anything), *extra], axis=0)] = regions.DKT
    return atlas


def _subfields(table: TypedTable) -> _Found:
    features: _Found = {}
    for hemisphere, side in _SIDES.items():
        prefix = re.compile(rf"{side}[_. -](.+)", re.IGNORECASE)
        columns = {match[1]: name for name in table.columns if (match := prefix.fullmatch(name))}
        # asegstats2table --statsfile names the side nowhere but in the name that the user gave the file.
        words = re.split(r"[\W_]+", Path(table.cells.source).name.casefold())
        if (
            not columns
            and is_group_table(table.cells.header[0])
            and any(re.fullmatch(side, w) for w in words)
        ):
            columns = {name: name for name in table.columns}
        for subfield, parts in regions.subfield_parts(columns).items():
            sources = [columns[part] for part in parts]
            volume = np.sum([table.numbers(source) for source in sources], axis=0)
            volume[volume == 0] = np.nan
            features[Measure(FAMILIES["subfield"], f"{hemisphere}_{subfield}")] = (sources, volume)
            if subfield == "CA1":
                atlas = np.where(np.isnan(volume), np.array(None), regions.subfield_atlas(columns))
                features["subfield_atlas"] = ([], atlas)
    return features
