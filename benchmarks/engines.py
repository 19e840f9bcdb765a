"""The DIPY or FSL engine against the default one on real scans: agreement of regional means, and CPU time.

Needs ADWF_TEST_DATA, and FSLDIR for FSL. Either takes some minutes a scan; with --keep, a second run reuses
its outputs and its time, and repeats only the default engine.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from adwf.files import read_json, read_tsv, write_json
from adwf.measures import MapFamily, families_of
from benchmarks.diffusion_peers import real_scans
from benchmarks.measure import measure, print_table

METRICS = [family.name for family in families_of(MapFamily) if not family.on_request]


def cpu_of(engine: str, participant: str, out_dir: Path) -> float:
    shutil.rmtree(out_dir, ignore_errors=True)
    options = ["--participant-label", participant, "--dwi-engine", engine, "--nprocs", 1]
    return measure([sys.executable, "-m", "adwf", real_scans(), out_dir, "participant", *options]).cpu


def compare(other: str, participant: str, folder: Path) -> Iterator[list[object]]:
    other_dir, default_dir = (folder / f"{engine}-{participant}" for engine in (other, "adwf"))
    if not (timing := folder / f"{other}-{participant}.json").exists():
        write_json(timing, cpu_of(other, participant, other_dir))
    other_cpu = read_json(timing)
    default_cpu = min(cpu_of("adwf", participant, default_dir) for _ in range(2))  # the first may compile
    tables = sorted(other_dir.glob("sub-*/**/*_stats.tsv"))
    for table in tables:
        theirs, ours = read_tsv(table), read_tsv(default_dir / table.relative_to(other_dir))
        yield [
            table.name.partition("_atlas")[0],
            int((theirs.fa.notna() & ours.fa.notna()).sum()),
            *(float(theirs[metric].corr(ours[metric])) for metric in METRICS),
            other_cpu / len(tables),
            default_cpu / len(tables),
            other_cpu / default_cpu,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["dipy", "fsl"])
    parser.add_argument("--participants", nargs="+", default=["bangalore", "xa30"])
    parser.add_argument("--keep", type=Path, help="a folder for both engines' outputs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        rows = [row for name in options.participants for row in compare(options.engine, name, folder)]
    correlations = (f"r, {metric}" for metric in METRICS)
    print_table(
        ["Scan", "Regions", *correlations, f"{options.engine}, CPU s", "Default, CPU s", "Ratio"], rows
    )


if __name__ == "__main__":
    main()
