"""adwf's whole diffusion command against the fastest tools put together by hand, on one thread.

Needs MRtrix3 on PATH, and for `bangalore` and `prisma` the real scans in ADWF_TEST_DATA. adwf's time counts
everything, from starting Python to the report. The hand assembly's counts only its stages. Stock DIPY is
the same command with `--dwi-engine dipy`.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np

from adwf.diffusion import images
from adwf.diffusion.mask import brain_mask
from adwf.diffusion.settings import Atlas
from adwf.files import read_json, write_json
from adwf.simulate import ADNI_SPEC, PhantomSpec, simulate_scan
from benchmarks.measure import Usage, measure, print_table

ENDINGS = ("nii.gz", "bval", "bvec", "json")
REAL_CASES = {
    "bangalore": "sub-bangalore/ses-01/dwi/sub-bangalore_ses-01_dwi",
    "prisma": "sub-prisma/ses-ortho/dwi/sub-prisma_ses-ortho_dwi",  # 3 mm
}
MOVING = {"motion_mm": 1.0, "motion_deg": 1.0, "eddy": 0.01, "coil_bias": 0.4}
SIMULATED_CASES = {"3mm": PhantomSpec(**MOVING), "adni": replace(ADNI_SPEC, **MOVING)}


def real_scans() -> Path:
    if not (folder := os.environ.get("ADWF_TEST_DATA")):
        sys.exit("Set ADWF_TEST_DATA to the folder whose dwi/ holds the real scans.")
    return Path(folder).resolve() / "dwi"


def scan_files(case: str, folder: Path) -> list[Path]:
    if case in REAL_CASES:
        return [real_scans() / f"{REAL_CASES[case]}.{ending}" for ending in ENDINGS]
    return list(simulate_scan(SIMULATED_CASES[case]).save(folder / case))


def run_adwf(files: list[Path], copies: int, scratch: Path, engine: str = "adwf") -> Usage:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    write_json(folder / "bids/dataset_description.json", {"Name": "Benchmark", "BIDSVersion": "1.10.0"})
    for copy in range(copies):
        (dwi := folder / f"bids/sub-{copy}/dwi").mkdir(parents=True)
        for file, ending in zip(files, ENDINGS, strict=True):
            (dwi / f"sub-{copy}_dwi.{ending}").symlink_to(file)
    options = ["--nprocs", 1, "--dwi-engine", engine]
    return measure([sys.executable, "-m", "adwf", folder / "bids", folder / "out", "participant", *options])


def run_hand_assembly(files: list[Path], scratch: Path) -> tuple[dict[str, float], Usage]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    scan, weighted = images.load(files[0]), np.loadtxt(files[1]) > 50
    means = (scan.data[..., volumes].mean(axis=3) for volumes in (~weighted, weighted))
    scan.save(folder / "mask.nii", brain_mask(*means, scan.zooms))
    template = nib.load(Atlas().template_file).slicer[::2, ::2, ::2]
    images.write_image(folder / "template.nii", template.get_fdata(dtype=np.float32) / 255, template.affine)
    usage = measure([sys.executable, "-m", "benchmarks.hand_assembly", *files[:3], folder])
    return read_json(folder / "stages.json"), usage


def compare(case: str, peers: list[str], cohort: int, scratch: Path) -> Iterator[list[object]]:
    files = scan_files(case, scratch)
    stages, usage = run_hand_assembly(files, scratch)
    peer_seconds, blank = [sum(stages.values())], [""] * len(peers)
    parts = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in stages.items())
    yield [case, f"hand assembly ({parts})", peer_seconds[0], round(usage.peak_mb), *blank]
    if "stock DIPY" in peers:
        usage = run_adwf(files, 1, scratch, "dipy")
        peer_seconds.append(usage.cpu)
        yield [case, "stock DIPY", usage.cpu, round(usage.peak_mb), *blank]
    for copies, title in ((1, "adwf, one scan"), (cohort, f"adwf, cohort of {cohort}")):
        usage = run_adwf(files, copies, scratch)
        seconds = usage.cpu / copies
        yield [case, title, seconds, round(usage.peak_mb), *(peer / seconds for peer in peer_seconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cases = [*REAL_CASES, *SIMULATED_CASES]
    parser.add_argument("--cases", nargs="+", choices=cases, default=["bangalore", "prisma"])
    parser.add_argument("--cohort", type=int, default=5, help="copies of the scan in the cohort")
    parser.add_argument("--stock-dipy", action="store_true", help="also time the DIPY engine: minutes")
    options = parser.parse_args()
    peers = ["hand assembly", *["stock DIPY"] * options.stock_dipy]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run_adwf(scan_files("3mm", scratch), 1, scratch)  # compiles the kernels, as a first run does once
        rows = [row for case in options.cases for row in compare(case, peers, options.cohort, scratch)]
    ratios = (f"Times faster than {peer}" for peer in peers)
    print_table(["Scan", "Pipeline", "CPU s a scan", "Peak MB", *ratios], rows)


if __name__ == "__main__":
    main()
