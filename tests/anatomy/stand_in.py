"""Stand-ins for FreeSurfer's programs. They segment nothing, but hold callers to the real ones' contracts.

The arguments, locks and markers follow scripts/recon-all (6.0, 7.1 to 7.4, 8), HippoSF/segmentHA_T1.sh and
subregions/segment_subregions in FreeSurfer's source. STAND_IN_FAULT makes a run fail, lie, hang or die.
"""

import argparse
import gzip
import json
import os
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path

RUNTIMES = {"6.0": "MCRv80", "7.1": "MCRv84", "7.2": "MCRv84"}


def install(home, version, runtime=True):
    """Lay out a release. Its licence file is a placeholder that only these stand-ins accept."""
    programs = [
        "recon-all",
        *["segmentHA_T1.sh"] * (version >= "7"),
        *["segment_subregions"] * (version >= "7.3"),
    ]
    for folder in ("bin", "subjects/fsaverage", "average/HippoSF/atlas", "mni/share/perl5/MNI"):
        (home / folder).mkdir(parents=True)
    if version < "8.2":
        (home / "bin/talairach_avi").touch()
    if runtime and version[:3] in RUNTIMES:
        (home / RUNTIMES[version[:3]]).mkdir()
    for program in programs:
        (home / "bin" / program).write_text(f"#!{sys.executable}\n{Path(__file__).read_text()}")
        (home / "bin" / program).chmod(0o755)
    stamp = f"freesurfer-linux-centos7_x86_64-{version}-20230613-7eb8460"
    if version < "7":
        stamp = f"freesurfer-Linux-centos6_x86_64-stable-pub-v{version}-2beb96c"
    (home / "build-stamp.txt").write_text(stamp + "\n")
    (home / "version").write_text(version)
    (home / "license.txt").write_text("placeholder\n")
    return home


def calls(home):
    """Each call so far: the program, its arguments, and the environment that matters."""
    log = home / "calls.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def require(condition, message):
    if not condition:
        sys.exit(f"ERROR: {message}")


def take_lock(lock, rivals):
    require(not any(lock.parent.glob(rivals)), "it appears that it is already running")
    lock.write_text(f"------\nHOST {socket.gethostname()}\nPROCESSID {os.getpid()} \n")


def simulated(version, pattern, target):
    from adwf.simulate.freesurfer import write_subject

    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(write_subject(folder, seed=1, version=version).glob(pattern)):
            shutil.copy(path, target)
            if fault == "one side" and "hippo" in pattern:
                return


def segment(subject, needs):
    require(all((subject / "mri" / name).exists() for name in needs), "the subject is not processed")
    require(fault != "subfields", "the segmentation failed")
    simulated(version, "mri/*hippo*", subject / "mri")


def recon_all():
    if "-help" in " ".join(sys.argv[1:]):
        sys.exit("USAGE: recon-all")
    if "-version" in " ".join(sys.argv[1:]):
        return print(version)
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("-all", "-cw256", "-hippocampal-subfields-T1"):
        parser.add_argument(flag, action="store_true")
    for option, kind in (("-s", str), ("-sd", Path), ("-openmp", int), ("-itkthreads", int)):
        parser.add_argument(option, type=kind, required=kind is not int)
    parser.add_argument("-i", action="append", default=[], type=Path)
    args = parser.parse_args()
    subject = args.sd / args.s
    require(args.sd.is_absolute() and args.sd.is_dir() and ".long." not in args.s, "bad subject")
    require(not (args.hippocampal_subfields_T1 and version >= "7"), "use segmentHA_T1.sh")
    require(subject.exists() != bool(args.i), "-i is for a new subject, and a new subject needs it")
    for folder in ("scripts", "mri/orig", "mri/transforms", "stats"):
        (subject / folder).mkdir(parents=True, exist_ok=True)
    done, error = subject / "scripts/recon-all.done", subject / "scripts/recon-all.error"
    done.unlink(missing_ok=True)
    error.unlink(missing_ok=True)
    take_lock(lock := subject / "scripts/IsRunning.lh+rh", "IsRunning.*")
    if not (subject / "scripts/build-stamp.txt").exists():
        shutil.copy(home / "build-stamp.txt", subject / "scripts")
    try:
        if args.all:
            reconstruct(subject, args)
        if args.hippocampal_subfields_T1:
            require((home / "MCRv80").is_dir(), "cannot find the Matlab runtime")
            segment(subject, ["norm.mgz", "aseg.mgz", "wmparc.mgz"])
    except SystemExit:
        done.write_text("1\n")
        error.write_text("failed\n")
        raise
    finally:
        lock.unlink()
    done.write_text(f"SUBJECT {args.s}\nSTART_TIME then\nEND_TIME now\nCMDARGS {' '.join(sys.argv[1:])}\n")


def reconstruct(subject, args):
    import nibabel as nib

    named = os.environ.get("FS_LICENSE") if version != "6.0.0" else None
    require(Path(named or home / "license.txt").exists(), "license file not found")
    images = [nib.load(path) for path in args.i]
    require(all(image.ndim == 3 and image.shape == images[0].shape for image in images), "bad inputs")
    require(args.cw256 or all(i.shape[0] * i.header.get_zooms()[0] <= 256 for i in images), "FOV > 256")
    for number, path in enumerate(args.i, 1):
        content = gzip.compress(path.read_bytes())
        (subject / f"mri/orig/{number:03d}.mgz").write_bytes(
            content[:30] if fault == "killed early" else content
        )
    require((subject / "mri/orig/001.mgz").exists(), "no run data found")
    if fault.startswith("killed"):
        os._exit(137)  # no handler runs, so the lock stays
    if fault == "hangs":
        time.sleep(600)
    first_library = Path(os.environ.get("PERL5LIB", "").split(":")[0])
    require((first_library / "MNI").is_dir(), "Can't locate MNI/Startup.pm in @INC")
    synthmorph = version >= "8" and os.environ.get("FS_V8_XOPTS") != "0"
    require(synthmorph or (home / "bin/talairach_avi").exists(), "cannot run talairach_avi")
    require(fault != "error", "talairach_afd: Talairach Transform: ***FAILED***")
    if fault != "no outputs":
        for name in ("norm.mgz", "aseg.mgz", "wmparc.mgz", "transforms/talairach.xfm"):
            (subject / "mri" / name).write_text("stand-in")
        simulated(version, "stats/*", subject / "stats")


def segment_ha():
    require((home / RUNTIMES.get(version[:3], "MCRv97")).is_dir(), "cannot find the Matlab runtime")
    require(len(sys.argv) == 3, "usage: segmentHA_T1.sh SUBJECT_ID SUBJECT_DIR")
    subject = Path(sys.argv[2], sys.argv[1])
    take_lock(lock := subject / "scripts/IsRunningHPsubT1.lh+rh", lock.name)
    try:
        segment(subject, ["norm.mgz", "aseg.mgz", "wmparc.mgz", "transforms/talairach.xfm"])
    finally:
        lock.unlink()


def segment_subregions():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("structure", choices=["hippo-amygdala"])
    parser.add_argument("--cross", required=True)
    parser.add_argument("--sd", required=True, type=Path)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    segment(args.sd / args.cross, ["norm.mgz", "aseg.mgz", "wmparc.mgz"])


if __name__ == "__main__":
    home, fault = Path(os.environ["FREESURFER_HOME"]), os.environ.get("STAND_IN_FAULT", "")
    version, program = (home / "version").read_text(), Path(sys.argv[0]).name
    require(os.environ["FREESURFER"] == str(home) and str(home / "bin") in os.get_exec_path(), "not set up")
    require(not any(" " in word for word in sys.argv), "arguments are not quoted")
    settings = {"v8": os.environ.get("FS_V8_XOPTS"), "perl": os.environ.get("PERL5LIB")}
    with (home / "calls.jsonl").open("a") as log:
        print(json.dumps({"argv": [program, *sys.argv[1:]], **settings}), file=log)
    {"recon-all": recon_all, "segmentHA_T1.sh": segment_ha, "segment_subregions": segment_subregions}[
        program
    ]()
