"""How the input tables were read: every guess, for the reader to check."""

from collections.abc import Iterator

from adwf.files import Row
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Table
from adwf.study.columns import KEYS

_MOST_ROWS = 2000


def reading_blocks(folder: GroupFolder) -> Iterator[Block]:
    def table(caption: str, rows: list[Row], source: str, folded: bool = True) -> Table:
        cells = (
            {
                key.replace("_", " ").capitalize(): folder.without_folders(cell)
                for key, cell in row.items()
                if key != "used"
            }
            for row in rows[:_MOST_ROWS]
        )
        size = f": {len(rows):,}" + f" (the first {_MOST_ROWS:,} are shown)" * (len(rows) > _MOST_ROWS)
        return Table.of(caption + size * folded, cells, f"{source}.tsv", labels=5, folded=folded)

    used = folder.rows("columns", used="true")
    keys = [row for row in used if row["read_as"] in KEYS]
    yield table(
        "The columns that adwf took to identify the people, their visits and their groups. Check that these "
        "are the ones you meant.",
        keys,
        "columns",
        False,
    )
    yield table(
        "Columns that were used as features or covariates",
        [r for r in used if r["read_as"] not in KEYS],
        "columns",
    )
    yield table("Columns that were not used", folder.rows("columns", used="false"), "columns")
    if not folder.rows("columns"):  # results of an earlier release
        yield table(
            "Columns that were not features", [{"column": c} for c in folder.run.unused_columns], "features"
        )
    yield table("Cells that were treated as missing values", folder.rows("rejected_cells"), "rejected_cells")
