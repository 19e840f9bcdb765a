"""Parsers of FreeSurfer's text files. Everything is read by name, never by position."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from adwf.anatomy import regions
from adwf.errors import InputError

_MEASURE = re.compile(r"# Measure \S+, ([\w-]+).*, (\d+\.?\d*), \S+\s*")
_REMEDY = "Copy the file again, or let FreeSurfer finish this subject"


@dataclass(frozen=True)
class Stats:
    """A `.stats` file: the first word of each comment with the rest, the measures, and one column.

    A measure goes by its second name, as in `asegstats2table`.
    """

    header: dict[str, str]
    measures: dict[str, float]
    values: dict[str, float]


def _text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})", _REMEDY) from error
    if not text.strip():
        raise InputError(path, "the file is empty", _REMEDY)
    return text


def _number(path: Path, name: str, word: str) -> float:
    try:
        number = float(word.replace(",", "."))  # FreeSurfer's scripts follow the locale
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise InputError(
            path, f"{name} has the value {word!r}, where a number of 0 or more is expected", _REMEDY
        )
    return number


def read_stats(path: Path, column: str) -> Stats:
    """Read `aseg.stats` or `?h.aparc.stats`, taking `column` for each structure."""
    header, measures, rows = {}, {}, []
    for line in _text(path).splitlines():
        if measure := _MEASURE.fullmatch(line):
            measures[measure[1]] = float(measure[2])
        elif line.startswith("#"):
            key, _, rest = line[1:].strip().partition(" ")
            header[key] = rest.strip()
        elif words := line.split():
            rows.append(words)
    names = header.get("ColHeaders", "").split()
    if not rows or not {"StructName", column} <= set(names):
        raise InputError(path, f"the file is cut off, or has no column {column}", _REMEDY)
    expected = header.get("NRows", "")
    if any(len(row) != len(names) for row in rows) or (expected.isdecimal() and len(rows) < int(expected)):
        raise InputError(path, f"the file is cut off or damaged near {' '.join(rows[-1][:5])!r}", _REMEDY)
    name, value = names.index("StructName"), names.index(column)
    return Stats(header, measures, {row[name]: _number(path, row[name], row[value]) for row in rows})


def read_thickness(path: Path) -> tuple[Stats, str]:
    """One hemisphere's mean thicknesses, in the order of their atlas, and that atlas."""
    stats = read_stats(path, "ThickAvg")
    dkt = "DKT" in path.name or stats.values.keys() == set(regions.DKT_REGIONS)
    atlas = regions.DKT if dkt else regions.DESIKAN
    names = regions.CORTICAL_REGIONS[atlas]
    # FreeSurfer leaves out a region with no vertex, but never the insula, which it writes last.
    absent = [name for name in names if name not in stats.values]
    if len(absent) > 2 or "insula" in absent:
        cause = f"the file is cut off: {len(absent)} of {len(names)} {atlas} regions are missing"
        raise InputError(path, cause, _REMEDY)
    return Stats(stats.header, stats.measures, {n: stats.values.get(n) or math.nan for n in names}), atlas


def read_subfields(path: Path) -> tuple[dict[str, float], str]:
    """One side's 12 subfields and whole hippocampus in mm3, and the generation of their atlas."""
    text = _text(path)
    words = {}
    for line in text.splitlines():
        row = line.split()
        if row and not row[0].startswith("#"):
            if len(row) not in (2, 5):
                raise InputError(path, f"the file is cut off or damaged at {line!r}", _REMEDY)
            name, word = row if len(row) == 2 else (row[4], row[3])
            words[name] = word
    parts = regions.subfield_parts(words)
    if absent := [name for name in regions.SUBFIELD_VOLUMES if name not in parts]:
        raise InputError(path, f"the file is cut off: it lacks {', '.join(absent)}", _REMEDY)
    *decimals, last = (len(word.partition(".")[2]) for word in words.values())
    if not text[-1].isspace() and len(set(decimals)) == 1 and last < decimals[0]:
        raise InputError(path, "the file is cut off in its last number", _REMEDY)
    volumes = {name: sum(_number(path, part, words[part]) for part in found) for name, found in parts.items()}
    return volumes, regions.subfield_atlas(words)
