"""The table that names an atlas's regions, as users save it."""

import pandas as pd

from adwf.diffusion.settings import Atlas
from adwf.errors import InputError
from adwf.files import StrPath, read_tsv

_REMEDY = "Give one row for each region, with its number in the column `index` and its name in `name`"


def read_region_names(path: StrPath) -> pd.DataFrame:
    """The columns `index` and `name`, without the background's row."""
    if str(path) == str(
        Atlas.names_file
    ):  # every scan reads it, and need not load the readers of users' files
        return read_tsv(path)
    from adwf.tables.reader import read_table

    table = read_table(path).rename(columns=str.lower)
    if lacking := [column for column in ("index", "name") if column not in table]:
        raise InputError(path, f"it has no column {lacking[0]!r}", _REMEDY)
    if table.empty:
        raise InputError(path, "it has no rows", _REMEDY)
    index = pd.to_numeric(table["index"], errors="coerce")
    if (index % 1 != 0).any():
        raise InputError(
            path, f"the index {table['index'][index % 1 != 0].iloc[0]} is not a whole number", _REMEDY
        )
    table = pd.DataFrame({"index": index.astype(int), "name": table["name"]})[index != 0]
    for column, cells in table.items():
        if len(faulty := cells[cells.duplicated() | cells.isna()]):
            raise InputError(path, f"the {column} {str(faulty.iloc[0])!r} is empty or repeated", _REMEDY)
    return table.astype({"name": str}).reset_index(drop=True)
