"""`init_dataset_wf` does what the command does: the same bytes, refusals, stale results and locks."""

import os
import shutil
import subprocess
import sys
import threading

import pytest

from adwf.anatomy.settings import AnatSettings
from adwf.dataset.index import Selection
from adwf.derivatives.locks import lock_for
from adwf.errors import InputError
from adwf.files import read_json
from adwf.workflows import init_dataset_wf
from benchmarks.datasets import contents
from tests.dataset.builders import put

# A user's script, whose BLAS libraries are free to take several threads.
SCRIPT = """
import sys
from adwf.dataset.index import Selection
from adwf.workflows import init_dataset_wf

workflow = init_dataset_wf(sys.argv[1], "out", selection=Selection(("01",), ("a",)))
workflow.base_dir = "work"
workflow.run()
"""


def run(folder, bids, **options):
    """The sidecars that the graph gives."""
    workflow = init_dataset_wf(bids, folder / "out", **options)
    workflow.base_dir = str(folder)
    return next(node for node in workflow.run().nodes if node.name == "gather").result.outputs.out


def anatomy_of(processed, folder):
    return {"dwi": None, "anat": AnatSettings(folder / "out/sourcedata/freesurfer", processed.subjects)}


def test_it_gives_the_commands_files_byte_for_byte_and_then_has_nothing_to_do(processed, tmp_path):
    threads = {f"{library}_NUM_THREADS": "4" for library in ("OMP", "OPENBLAS", "MKL")}
    script = [sys.executable, "-c", SCRIPT, processed.bids]
    subprocess.run(script, cwd=tmp_path, env=os.environ | threads, check=True)
    made = {name: digest for name, digest in contents(tmp_path / "out").items() if name.startswith("sub-")}
    assert len(made) == 22 and made.items() <= contents(processed.out).items()

    sidecar = tmp_path / "out/sub-01/ses-a/dwi/sub-01_ses-a_dwimap.json"
    written = sidecar.stat().st_mtime_ns
    assert run(tmp_path, processed.bids, selection=Selection(("01",), ("a",))) == [str(sidecar)]
    assert sidecar.stat().st_mtime_ns == written


def test_the_limit_on_threads_reaches_a_blas_that_loads_later():
    script = (
        "from adwf.threads import one_thread\n"
        "with one_thread():\n"
        "    import scipy.optimize, scipy.ndimage, sklearn.svm, dipy.align, threadpoolctl\n"
        "    print({b['num_threads'] for b in threadpoolctl.threadpool_info() if b['user_api'] == 'blas'})"
    )
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "4", "OMP_NUM_THREADS": "4"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "{1}\n"


def test_it_reads_freesurfer_and_records_what_it_leaves_out(processed, tmp_path):
    with pytest.warns(UserWarning, match="FreeSurfer"):
        run(tmp_path, processed.bids, **anatomy_of(processed, tmp_path))
    for folder in ("sub-03/anat", "sub-04/anat"):
        assert contents(tmp_path / "out" / folder) == contents(processed.out / folder) != {}


def test_a_bad_scan_is_refused_as_by_the_command_and_its_earlier_results_go(processed, tmp_path):
    earlier = put(tmp_path, "out/sub-02/dwi/sub-02_atlas-JHU_stats.tsv")
    with pytest.warns(UserWarning, match="sub-02_dwi.nii.gz"):
        assert not run(tmp_path, processed.bids, selection=Selection(("02",)))
    assert contents(earlier.parent) == contents(processed.out / "sub-02/dwi")
    assert read_json(earlier.with_name("sub-02_status.json"))["Status"] == "refused"


def test_the_results_of_a_scan_that_left_the_dataset_go_out_of_use(processed, tmp_path):
    gone = shutil.ignore_patterns("*run-2*")
    bids = shutil.copytree(processed.bids, tmp_path / "bids", ignore=gone)
    shutil.copytree(processed.out, tmp_path / "out")
    assert len(run(tmp_path, bids, selection=Selection(("01",)))) == 2
    sidecars = sorted(path.name for path in tmp_path.glob("out/sub-01/ses-b/dwi/*_run-?_dwimap.*"))
    assert sidecars == ["sub-01_ses-b_run-1_dwimap.json", "sub-01_ses-b_run-2_dwimap.withdrawn"]


def test_it_waits_for_a_visit_that_another_run_has(processed, tmp_path):
    options = anatomy_of(processed, tmp_path) | {"selection": Selection(("03",))}
    sidecar = tmp_path / "out/sub-03/anat/sub-03_morph.json"
    graph = threading.Thread(target=run, args=(tmp_path, processed.bids), kwargs=options)
    with lock_for(tmp_path / "out", "sub-03_anat"):
        graph.start()
        graph.join(timeout=3)
        assert graph.is_alive() and not sidecar.exists()
    graph.join()
    assert sidecar.exists()


def test_it_refuses_an_output_folder_among_the_inputs(processed):
    with pytest.raises(InputError, match="separate output folder"):
        init_dataset_wf(processed.bids, processed.bids)
