"""Reading and checking a large table, beside any other checkout of adwf.

    python -m benchmarks.table_reading [--against CHECKOUT] [--visits 2000]

The tables are simulated and have 400 columns: once named as families, and once under names that adwf does not
know, which it has to judge by their values. Each figure is the range of CPU seconds over three runs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from adwf.files import write_tsv
from adwf.simulate.tables import simulate_table
from benchmarks.measure import measure, print_table

FAMILIES = dict.fromkeys(("fa", "md", "rd", "thickness"), 100)
STEPS = {
    "load_cohort and column_roles": "import adwf.cohort as c; c.load_cohort(table).roles",
    "adwf check BIDS_DIR --clinical": (
        "from adwf.cli.main import main; main(['check', bids, '--clinical', table])"
    ),
}


def seconds(checkout: Path, code: str, bids: Path, table: Path) -> str:
    start = f"import sys; sys.path.insert(0, {str(checkout)!r}); bids, table = {str(bids)!r}, {str(table)!r}"
    runs = [measure([sys.executable, "-c", f"{start}; {code}"])[1] for _ in range(3)]
    return f"{min(runs):.1f} to {max(runs):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, nargs="*", default=[])
    parser.add_argument("--visits", type=int, default=2000)
    args = parser.parse_args()
    known = simulate_table({"CN": args.visits // 2, "AD": args.visits // 2}, FAMILIES).drop(
        columns="session_id"
    )
    foreign = known.rename(columns=lambda name: name.replace("_region", "Marker"))
    checkouts, rows = [Path(__file__).parents[1], *args.against], []
    with tempfile.TemporaryDirectory() as folder:
        bids = Path(folder, "bids")
        for person in known["participant_id"]:
            (bids / person).mkdir(parents=True)
        for names, frame in (("families", known), ("unknown", foreign)):
            table = write_tsv(Path(folder, f"{names}.tsv"), frame)
            for step, code in STEPS.items():
                rows.append([step, names, *(seconds(checkout, code, bids, table) for checkout in checkouts)])
    print_table(["Step", "Names", "This checkout", *map(str, args.against)], rows)


if __name__ == "__main__":
    main()
