"""Stand-ins for FSL's correction programs: they hold callers to the documented arguments and files.

They correct nothing. eddy reports that volume 1 moved and that its slice 2 dropped out; eddy_correct, that
every volume moved, the reference too.
Usage: stand_in.py VERSION PROGRAM ARGUMENTS...
"""

import os
import shutil
import sys
from pathlib import Path

version, program, *arguments = sys.argv[1:]

REQUIRED = {"--imain", "--mask", "--acqp", "--index", "--bvecs", "--bvals", "--out"}
OLD = REQUIRED | {"--topup", "--flm", "--fwhm", "--niter", "--resamp"}
PATCH = OLD | {"--slm", "--interp", "--nvoxhp", "--ff", "--repol", "--fep"}
SIX = PATCH | {"--data_is_shelled", "--initrand", "--ol_nstd", "--ol_nvox", "--ol_type", "--field", "--mb"}
EDDY_FLAGS = {"5.0.9": OLD, "5.0.9-patch": PATCH, "6.0.5": SIX, "6.0.7": SIX | {"--nthr"}}[version]
SWITCHES = {"--repol", "--fep", "--data_is_shelled", "--initrand"}
CHOICES = {
    "--flm": {"movement", "linear", "quadratic", "cubic"},
    "--slm": {"none", "linear", "quadratic"},
    "--interp": {"spline", "trilinear"},
    "--resamp": {"jac", "lsr"},
}

if arguments == ["--help"]:
    sys.exit("\n".join(f"\t{flag}\tan option" for flag in EDDY_FLAGS))

import nibabel as nib  # noqa: E402
import numpy as np  # noqa: E402


def demand(condition, message):
    if not condition:
        sys.stdout.buffer.write(f"{program}: {message} ".encode() + b"\xff\n")
        sys.exit(1)


def options(known):
    given = dict(argument.partition("=")[::2] for argument in arguments)
    for flag, value in given.items():
        demand(flag in known, f"{flag}: Option doesn't exist!")
        demand(bool(value) != (flag in SWITCHES), f"{flag}: Missing or needless argument!")
        demand(value in CHOICES.get(flag, [value]), f"Invalid {flag} parameter")
    return given


def stem(path):
    return path.removesuffix(".nii.gz")


def read_acqp(path):
    rows = np.loadtxt(path, ndmin=2)
    demand(rows.shape[1] == 4 and (np.abs(rows[:, :2]).sum(axis=1) == 1).all(), "bad phase-encode vector")
    demand(not rows[:, 2].any(), "third element of pe-vec must be zero")
    demand(((rows[:, 3] >= 0.01) & (rows[:, 3] <= 0.2)).all(), "unrealistic read-out time")
    return rows


def demand_field(base):
    demand(all(Path(base + end).exists() for end in ("_fieldcoef.nii.gz", "_movpar.txt")), "bad --topup")


def bet():
    image = nib.load(arguments[0])
    demand(image.ndim == 3 and "-m" in arguments, "needs a 3D image and -m")
    shutil.copy(arguments[0], arguments[1])
    mask = (image.get_fdata() > 500).astype(np.uint8)
    nib.Nifti1Image(mask, image.affine).to_filename(stem(arguments[1]) + "_mask.nii.gz")


def topup():
    given = options({"--imain", "--datain", "--config", "--out", "--iout", "--fout", "--logout", "--subsamp"})
    shape = nib.load(given["--imain"]).shape
    demand(len(read_acqp(given["--datain"])) == shape[3], "--datain needs a row for each volume")
    demand(Path(given["--config"]).exists(), "no such configuration")
    whole = given.get("--subsamp") == ",".join("1" * 9)
    demand(
        whole or not any(size % 2 for size in shape[:3]), "Subsampling levels incompatible with image data"
    )
    for name in (given["--iout"], given["--fout"], given["--out"] + "_fieldcoef.nii.gz"):
        shutil.copy(given["--imain"], name)
    for name in (given["--logout"], given["--out"] + "_movpar.txt"):
        Path(name).touch()


def applytopup():
    given = options({"--imain", "--datain", "--inindex", "--topup", "--out", "--method"})
    demand_field(given["--topup"])
    demand(given.get("--method") == "jac", "lsr needs both polarities")
    shutil.copy(given["--imain"], given["--out"])


def eddy_correct():
    source, target, _reference, _interpolation = arguments
    shutil.copy(source, target)
    with Path(stem(target) + ".ecclog").open("a") as log:
        for volume in range(nib.load(source).shape[3]):
            log.write(f"processing volume{volume:04}\n")
            if not (volume == 3 and os.environ.get("STAND_IN_FLIRT_FAILS")):  # it still exits 0
                log.write("\nFinal result: \n1 0 0 1.5\n0 1 0 0\n0 0 1 0\n0 0 0 1\n\n")


def eddy():
    demand((program, version) != ("eddy", "6.0.7"), "the launcher chose a GPU build, which is absent")
    given = options(EDDY_FLAGS)
    demand(set(given) >= REQUIRED, "a compulsory argument is missing")
    image, mask = nib.load(given["--imain"]), nib.load(given["--mask"])
    count, out = image.shape[3], given["--out"]
    demand(
        mask.shape == image.shape[:3] and np.allclose(mask.affine, image.affine), "--mask is on another grid"
    )
    index, bvals, bvecs = (np.loadtxt(given[flag]) for flag in ("--index", "--bvals", "--bvecs"))
    demand(
        index.shape == bvals.shape == (count,) and bvecs.shape == (3, count), "tables do not match --imain"
    )
    demand(set(index) <= set(range(1, len(read_acqp(given["--acqp"])) + 1)), "--index does not match --acqp")
    demand(100 <= int(given["--nvoxhp"]) <= 50000 and 1 <= float(given["--ff"]) <= 10, "value out of range")
    if "--topup" in given:
        demand_field(given["--topup"])
        demand(bvals[0] == 0, "the first volume is not topup's b0")

    shutil.copy(given["--imain"], out + ".nii.gz")
    parameters, outliers = np.zeros((count, 16)), np.zeros((count, image.shape[2]))
    parameters[1, [0, 5]], outliers[1, 2] = (2.0, 0.1), 1
    np.savetxt(out + ".eddy_parameters", parameters)
    header = "One row per scan, one column per slice. Outlier: 1, Non-outlier: 0"
    np.savetxt(out + ".eddy_outlier_map", outliers, "%d", header=header, comments="")
    bvecs[:, 1] = (0.6, 0, 0.8)
    if not os.environ.get("STAND_IN_NO_BVECS"):
        np.savetxt(out + ".eddy_rotated_bvecs", bvecs)


with Path(os.environ["FSLDIR"], "calls").open("a") as calls:
    print(program, *arguments, f"threads={os.environ.get('OMP_NUM_THREADS')}", file=calls)
demand(os.environ["FSLOUTPUTTYPE"] == "NIFTI_GZ", "FSLOUTPUTTYPE is wrong")
demand(not any(" " in argument for argument in arguments), "a path holds a space")
print("Warning: a harmless warning", file=sys.stderr)
{"bet": bet, "topup": topup, "applytopup": applytopup, "eddy_correct": eddy_correct}.get(program, eddy)()
