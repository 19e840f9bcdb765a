"""Compile adwf's kernels into the image, by running a little of everything on simulated data."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from launch import IMAGE_CACHE, cache_environment


def warm_up(folder: Path) -> None:
    from adwf.cli.main import main
    from adwf.files import write_json, write_tsv
    from adwf.learn.recipe import CLASSIFIERS
    from adwf.simulate import PhantomSpec, simulate_scan
    from adwf.simulate.tables import simulate_follow_up, simulate_table

    def run(*arguments: object) -> None:
        if status := main([*map(str, arguments), "--nprocs", "1"]):
            sys.exit(status)

    write_json(folder / "bids/dataset_description.json", {"Name": "Simulated", "BIDSVersion": "1.10.0"})
    still = PhantomSpec(voxel_mm=4, directions=12)
    troubled = replace(still, b0s=2, motion_mm=1, distortion_mm=5, dropout=0.02, zero_fill=2)
    scans = {
        "sub-1/dwi/sub-1_dwi": still,
        "sub-2/dwi/sub-2_dir-PA_dwi": troubled,
        "sub-2/dwi/sub-2_dir-AP_dwi": replace(troubled, phase_encoding="j-", session=1),
    }
    for name, spec in scans.items():
        simulate_scan(spec).save(folder / "bids" / name)
    run(folder / "bids", folder / "derivatives", "participant")

    # More features than people, and many more people than features, take different solvers.
    options = [f"--classifier={name}" for name in CLASSIFIERS] + [
        "--folds=3",
        "--repeats=1",
        "--permutations=0",
    ]
    for people, features in ((15, 40), (250, 4)):
        table = simulate_table({"CN": people, "AD": people}, {"fa": features})
        run("classify", write_tsv(folder / "table.tsv", table), "--out", folder / f"group-{people}", *options)
    visits = write_tsv(folder / "visits.tsv", simulate_follow_up(40, {"fa": 4}, converting=0.5))
    run("classify", visits, "--out", folder / "conversion", "--outcome=conversion", *options[-3:])


if __name__ == "__main__":
    os.environ.update(cache_environment(IMAGE_CACHE))  # Numba reads it on import
    with tempfile.TemporaryDirectory() as scratch:
        warm_up(Path(scratch))
