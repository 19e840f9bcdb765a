"""Each outcome through `adwf classify` and the `Classify` node on two cores, then `predict` with its pages.

The tables are simulated: 400 features in nine families, three sites, and about seven visits a person, so
that every run also gives yearly change and z-scores. Permutations and the report are included.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from adwf.files import write_tsv
from adwf.report.brain_views import CORTEX_LABELS, tract_labels
from adwf.simulate.tables import simulate_follow_up
from benchmarks.datasets import ADWF
from benchmarks.measure import measure, print_table

REGIONS = dict.fromkeys(("fa", "md", "ad", "rd", "ldhs", "ldhk"), tract_labels()) | {
    "thickness": CORTEX_LABELS
}
LEVELS = {"md": 1e-4, "ad": 1e-4, "rd": 1e-4, "thickness": 0.25}  # the simulated values lie near 10
OUTCOMES = {"conversion": {"outcome": "conversion"}, "score": {"outcome": "score", "label": "mmse"}}
NODE = (
    "from adwf.interfaces import Classify; Classify(tables=[{!r}], out_dir={!r}, num_threads=2, **{}).run()"
)


def cohort(people):
    """So many people with MCI, and a quarter as many controls. Images are taken at three visits at most."""
    families = {family: len(regions) for family, regions in REGIONS.items()} | {"subfield": 29, "csf": 3}
    table = simulate_follow_up(people, families, controls=people // 4, sites=3)
    names = {
        f"{family}_region{number:02d}": f"{family}_{region}"
        for family, regions in REGIONS.items()
        for number, region in enumerate(regions, 1)
    }
    table[list(names)] *= [LEVELS.get(name.partition("_")[0], 0.05) for name in names]
    imaged = table["session_id"].isin(["ses-M000", "ses-M012", "ses-M024"])
    table.loc[~imaged, table.columns[7:]] = None
    return table.rename(columns=names)


def timings(folder, people):
    table = cohort(people)
    path = write_tsv(folder / "simulated.tsv", table, "%.5g")
    for name, settings in OUTCOMES.items():
        flags = [f"--{key}={value}" for key, value in settings.items()]
        yield (
            people,
            name,
            "command",
            *measure([*ADWF, "classify", path, "--out", folder / name, "--nprocs", "2", *flags]),
        )
        code = NODE.format(str(path), str(folder / f"{name}_node"), settings)
        yield people, name, "Classify", *measure([sys.executable, "-c", code])
    new = write_tsv(folder / "new.tsv", table.drop_duplicates("participant_id")[:people], "%.5g")
    model = folder / "conversion/models/AD-vs-MCI_combined_auto.json"
    yield (
        people,
        "conversion",
        "predict",
        *measure([*ADWF, "predict", model, new, "--out", folder / "risks.tsv"]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[200, 2000])
    rows = []
    for people in parser.parse_args().people:
        with tempfile.TemporaryDirectory() as folder:
            rows += timings(Path(folder), people)
    print_table(["People", "Outcome", "Through", "Wall s", "CPU s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
