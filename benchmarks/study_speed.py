"""Every outcome and every command that takes tables, at the usual size and at ten times that, on two cores.

    python -m benchmarks.study_speed [outcomes] [variants] [--people 200 2000]

The tables are simulated and shaped like ADNI's: 400 features in nine families, three sites, about seven
visits a person, and groups that overlap. `outcomes` runs the default study of each outcome with its
permutations, yearly change, z-scores and report. `variants` runs the other classifiers and validation
schemes, with one repeat and no permutations.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from adwf.files import read_tsv, write_tsv
from adwf.learn.recipe import CLASSIFIERS
from adwf.report.brain_views import CORTEX_LABELS, tract_labels
from adwf.simulate.tables import AFFECTED, simulate_follow_up
from benchmarks.datasets import ADWF
from benchmarks.measure import measure, print_table

REGIONS = dict.fromkeys(("fa", "md", "ad", "rd", "ldhs", "ldhk"), tract_labels()) | {
    "thickness": CORTEX_LABELS
}
LEVELS = {"md": 1e-4, "ad": 1e-4, "rd": 1e-4, "thickness": 0.25}  # the simulated values lie near 10
GROUP_DIFFERENCE = 0.4  # standard deviations, in a few features of each family
OUTCOMES = {
    "groups": {"contrasts": ["MCI:CN"]},
    "conversion": {"outcome": "conversion"},
    "score": {"outcome": "score", "label": "mmse"},
}
VARIANTS = [
    *(f"--classifier {name}" for name in CLASSIFIERS),
    *(f"--cv {scheme}" for scheme in ("loo", "site")),
    "--visits all",
    "--audit-leakage",
]
NODE = (
    "from adwf.interfaces import Classify; Classify(tables=[{!r}], out_dir={!r}, num_threads=2, **{}).run()"
)
CORES = ["--nprocs", "2"]


def cohort(people):
    """Two thirds start with MCI, and the rest are controls. Images are taken at three visits at most."""
    families = {family: len(regions) for family, regions in REGIONS.items()} | {"subfield": 29, "csf": 3}
    table = simulate_follow_up(people - people // 3, families, controls=people // 3, sites=3)
    affected = [name for family in families for name in table.filter(regex=f"^{family}_").columns[:AFFECTED]]
    table.loc[table["diagnosis"] != "CN", affected] -= GROUP_DIFFERENCE
    names = {
        f"{family}_region{number:02d}": f"{family}_{region}"
        for family, regions in REGIONS.items()
        for number, region in enumerate(regions, 1)
    }
    table[list(names)] *= [LEVELS.get(name.partition("_")[0], 0.05) for name in names]
    imaged = table["session_id"].isin(["ses-M000", "ses-M012", "ses-M024"])
    table.loc[~imaged, table.columns[7:]] = None
    return table.rename(columns=names)


def outcomes(table, folder):
    """Each case's name and command, in an order that lets `predict` read what `classify` wrote."""
    path = write_tsv(folder / "simulated.tsv", table, "%.5g")
    new = write_tsv(folder / "new.tsv", table.drop_duplicates("participant_id"), "%.5g")
    yield "check", [*ADWF, "check", path]
    for name, settings in OUTCOMES.items():
        study = folder / f"{name}.toml"
        study.write_text("".join(f"{key} = {value!r}\n" for key, value in settings.items()))
        yield f"{name}: classify", [*ADWF, "classify", path, "--out", folder / name, "--study", study, *CORES]
        yield (
            f"{name}: Classify",
            [sys.executable, "-c", NODE.format(str(path), f"{folder}/{name}2", settings)],
        )
        (model,) = (folder / name).glob("models/*_combined_auto.json")
        yield f"{name}: predict", [*ADWF, "predict", model, new, "--out", folder / f"{name}.tsv"]


def variants(table, folder):
    """On the first visits alone, but for `--visits all`, so that the learner's time is what shows."""
    every = write_tsv(folder / "visits.tsv", table, "%.5g")
    first = write_tsv(folder / "first.tsv", table.drop_duplicates("participant_id"), "%.5g")
    for number, flags in enumerate(VARIANTS):
        brief = ["--contrast", "MCI:CN", "--permutations", "0", *["--repeats", "1"] * ("site" not in flags)]
        path, out = every if "visits" in flags else first, folder / f"variant{number}"
        yield flags, [*ADWF, "classify", path, "--out", out, *flags.split(), *brief, *CORES]


def compile_kernels(folder):
    """As a first run does once. Few people and many take different solvers."""
    brief = ["--features", "csf", "--folds", "3", "--repeats", "1", "--permutations", "0"]
    groups = ["--contrast", "MCI:CN", *(f"--classifier={name}" for name in CLASSIFIERS)]
    for number, (people, flags) in enumerate([(60, groups), (450, groups), (90, ["--outcome=conversion"])]):
        path = write_tsv(folder / f"{number}.tsv", cohort(people))
        measure([*ADWF, "classify", path, "--out", folder / str(number), *flags, *brief])


def combined_score(command):
    """The AUC, C-index or R² that a run of `classify` came to, which shows that the task is not easy."""
    if "classify" not in command:
        return ""
    results = read_tsv(command[command.index("--out") + 1] / "results.tsv").set_index("feature_set")
    return float(results.loc["combined", next(name for name in ("c_index", "r2", "auc") if name in results)])


def main():
    parts = {part.__name__: part for part in (outcomes, variants)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--people", type=int, nargs="+", default=[200, 2000])
    args, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        compile_kernels(Path(folder))
    for people in args.people:
        with tempfile.TemporaryDirectory() as folder:
            for part in args.parts:
                for name, command in parts[part](cohort(people), Path(folder)):
                    usage = measure(command)
                    print(name, people, usage, file=sys.stderr)
                    rows.setdefault(name, []).extend([combined_score(command), *usage])
    figures = ("score", "wall s", "CPU s", "peak MB")
    header = ["Case", *(f"{people:,}: {figure}" for people in args.people for figure in figures)]
    print_table(header, ([name, *row] for name, row in rows.items()))


if __name__ == "__main__":
    main()
