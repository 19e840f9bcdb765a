"""Running the manual's commands, in a folder where they find the inputs that they name."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
from filelock import FileLock

from adwf.files import write_tsv
from adwf.simulate import simulate_scan
from adwf.simulate.tables import simulate_follow_up, simulate_table
from tests.cli.running import SMALL, adwf
from tests.dataset.builders import put
from tests.docs.manual import ROOT, blocks, commands

# Other programs, other people's data, and paths that stand for the reader's own. Such lines are only parsed.
OUT_OF_REACH = re.compile(
    r"docker|apptainer|fsl|slurm|sbatch|qsiprep|ADNI|DXSUM| /\w|[A-Z]+_DIR| freesurfer\b"
)


def shared_demo(tmp_path_factory):
    """The folder of the session's one run of `adwf demo`. It takes minutes, so it must be asked for."""
    if "ADWF_TEST_DEMO" not in os.environ:
        pytest.skip("ADWF_TEST_DEMO is not set")
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root  # the workers share one run
    folder = root / "shared" / "demo"
    with FileLock(root / "demo.lock"):
        if not (folder / "derivatives/group/report.html").exists():
            run = adwf("demo", folder)
            assert run.returncode == 0, run.stdout
    return folder


def furnish(folder):
    """The repository's examples, and simulated stand-ins for a reader's own dataset and tables."""
    for name in ("data", "workflows"):
        shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
    simulate_scan(SMALL).save(folder / "bids/sub-01/dwi/sub-01_dwi")
    (folder / "exclude.txt").write_text("sub-02_dwi    too noisy\n")
    put(folder, "bids/dataset_description.json", {"Name": "Simulated", "BIDSVersion": "1.10.0"})
    table = simulate_table({"CN": 6, "AD": 6}, {"csf": 3})
    measures = table.filter(regex="^(participant_id|csf_)")
    write_tsv(folder / "features.tsv", measures)
    table[["participant_id", "diagnosis", "age", "sex"]].to_csv(folder / "clinical.csv", index=False)
    measures.assign(Class=table["diagnosis"]).to_csv(folder / "assays.csv", index=False)
    staged = simulate_table({"0": 6, "0.5": 2, "1": 2, "2": 2}, {"csf": 3})
    staged.rename(columns={"diagnosis": "CDR"}).to_csv(folder / "memory_clinic.csv", index=False)
    simulate_follow_up(40, {"csf": 3}, converting=0.5, controls=12).to_csv(folder / "visits.csv", index=False)
    simulate_table({"CN": 3, "AD": 3}, {"csf": 3}, seed=1).to_csv(folder / "new.csv", index=False)


def steps(page, on_demo):
    """The command line of each thing that can be run here, in the page's order."""
    found = []
    for language, block in blocks(page):
        if language == "python":
            found.append([sys.executable, "-c", block])
        elif language == "sh":
            found += [["sh", "-c", line] for line, _ in commands(block) if not OUT_OF_REACH.search(line)]
    return [step for step in found if (" demo" in step[-1]) == on_demo]


def run(steps, folder):
    environment = os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    for step in steps:
        done = subprocess.run(step, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{step[-1]}\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
