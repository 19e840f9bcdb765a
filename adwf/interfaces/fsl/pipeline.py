"""Masking and correcting one series with FSL's programs, in the current folder."""

from dataclasses import dataclass, replace

import numpy as np

from adwf.diffusion import images
from adwf.diffusion.confounds import rotations
from adwf.diffusion.gradients import write_rows
from adwf.diffusion.images import Volume
from adwf.diffusion.series import vectors_to_array_axes, vectors_to_fsl
from adwf.interfaces.fsl import commands, space
from adwf.interfaces.fsl.install import TOPUP_CONFIG, find_fsl

NOMINAL_READOUT = (
    0.05  # only the ratio of two scans' readouts changes the images, and FSL refuses unusual ones
)

# The fewest directions from which eddy can predict a volume, by b-value.
_EDDY_BVALS, _EDDY_DIRECTIONS = (1500, 5000), (12, 35)
_FREE_EDDY_DIRECTIONS = 60  # with fewer, eddy currents are held to be linear in the gradient


@dataclass(frozen=True)
class Series:
    """`bvecs` are (n, 3), along the axes of `image.data`. The first volume is a b0."""

    image: Volume
    bvals: np.ndarray
    bvecs: np.ndarray


@dataclass(frozen=True)
class ReverseB0:
    """A b0 on the series' grid, which a field shifts `ratio` times as far as the series, the other way."""

    data: np.ndarray
    ratio: float


@dataclass(frozen=True)
class Corrected:
    """`transforms` lead from the first volume to each, in mm about the brain's centre."""

    series: Series
    mask: np.ndarray
    transforms: np.ndarray
    replaced: np.ndarray | None  # the slices that eddy found dropped out; it broadcasts against the series
    note: str


def correct_series(series: Series, slices: int, phase: int | None, reverse: ReverseB0 | None) -> Corrected:
    """topup if there is a reverse b0, then bet, then eddy or else eddy_correct.

    `slices` and `phase` are array axes. FSL needs the slices last, and the phase axis before them.
    """
    source = series.image
    staged = space.left_handed(source, (slices + 1) % 3 if slices == phase else slices)
    staged.save("dwi.nii.gz")
    b0 = source.data[..., 0]
    topup: dict[str, str] = {}
    if phase is not None:
        direction = np.abs(staged.stored_axes[:, phase])
        readouts = [1.0, -reverse.ratio] if reverse else [1.0]
        rows = [[*np.sign(time) * direction, NOMINAL_READOUT * abs(time)] for time in readouts]
        write_rows("acqp.txt", np.array(rows))
    if reverse:
        b0, topup = _topup(staged, np.stack([b0, reverse.data], axis=-1))
    mask = _bet(source.like(b0))

    obstacle = _eddy_obstacle(series.bvals, phase)
    series = replace(series, image=staged)
    result = _eddy_correct(series, mask, topup, obstacle) if obstacle else _eddy(series, mask, topup)
    return replace(
        result,
        series=replace(result.series, image=source.like(result.series.image.data)),
        transforms=space.about_brain(result.transforms, staged.like(mask)),
    )


def _topup(staged: Volume, pair: np.ndarray) -> tuple[np.ndarray, dict[str, str]]:
    """The undistorted b0, and the inputs that hand the field to eddy or applytopup."""
    found = commands.TOPUP(
        in_file=staged.save("b0s.nii.gz", pair),
        encoding_file="acqp.txt",
        config=str(find_fsl().config(TOPUP_CONFIG)),
    ).run()
    field = {"in_topup_fieldcoef": found.outputs.out_fieldcoef, "in_topup_movpar": found.outputs.out_movpar}
    return images.load(found.outputs.out_corrected).data.mean(axis=3), field


def _bet(b0: Volume) -> np.ndarray:
    found = commands.BET(in_file=space.left_handed(b0).save("b0.nii.gz"), frac=0.3, mask=True).run()
    return images.load(found.outputs.mask_file).data > 0


def _eddy_obstacle(bvals: np.ndarray, phase: int | None) -> str | None:
    shell = bvals[bvals > 0]
    if not find_fsl().eddy():
        return "this FSL has no eddy that rotates b-vectors"
    if phase is None:
        return "eddy needs the phase-encoding axis, which the sidecar does not give"
    if len(shell) < np.interp(shell.mean(), _EDDY_BVALS, _EDDY_DIRECTIONS).round():
        return f"{len(shell)} directions at b = {shell.mean():.0f} are too few for eddy"
    return None


def _corrected_with(program: str) -> str:
    return f"Motion and eddy currents were corrected with {program} (FSL version {find_fsl().version})"


def _in_view(corrected: Volume, mask: np.ndarray) -> np.ndarray:
    """FSL writes zeros where motion took the head out of view, which a fit would take for fast diffusion."""
    return mask & corrected.data[..., 1:].all(axis=3)


def _eddy(series: Series, mask: np.ndarray, topup: dict[str, str]) -> Corrected:
    staged = series.image
    found = commands.Eddy(
        in_file="dwi.nii.gz",
        in_mask=staged.save("mask.nii.gz", mask),
        in_acqp="acqp.txt",
        in_index=write_rows("index.txt", np.ones(len(series.bvals))),
        in_bval=write_rows("dwi.bval", series.bvals),
        in_bvec=write_rows("dwi.bvec", vectors_to_fsl(series.bvecs, staged).T),
        slm="linear" if np.count_nonzero(series.bvals) < _FREE_EDDY_DIRECTIONS else "none",
        repol=True,
        **topup,
    ).run()
    image = images.load(found.outputs.out_corrected)
    bvecs = vectors_to_array_axes(np.nan_to_num(np.loadtxt(found.outputs.out_rotated_bvecs).T), staged)
    outliers = np.loadtxt(found.outputs.out_outlier_map, skiprows=1) > 0
    return Corrected(
        Series(image, series.bvals, bvecs),
        _in_view(image, mask),
        space.read_eddy_parameters(found.outputs.out_parameter, staged),
        np.moveaxis(outliers.T[None, None], 2, staged.array_axis(2)),
        _corrected_with("eddy") + ".",
    )


def _eddy_correct(series: Series, mask: np.ndarray, topup: dict[str, str], obstacle: str) -> Corrected:
    staged = series.image
    found = commands.EddyCorrect(in_file="dwi.nii.gz").run()
    image = images.load(found.outputs.eddy_corrected)
    transforms = space.read_flirt_log(found.outputs.log_file)
    # flirt can move even the reference by a millimetre, out of the frame of the mask and of topup's field.
    image.data[..., 0], transforms[0] = staged.data[..., 0], np.eye(4)
    mask = _in_view(image, mask)
    if topup:
        unwarped = commands.ApplyTOPUP(
            in_files=image.save("aligned.nii.gz"), encoding_file="acqp.txt", method="jac", **topup
        ).run()
        image = images.load(unwarped.outputs.out_corrected)
    turned_back = np.einsum("nji,nj->ni", rotations(transforms), vectors_to_fsl(series.bvecs, staged))
    bvecs = vectors_to_array_axes(turned_back, staged)
    note = f"{_corrected_with('eddy_correct')}, because {obstacle}. Slice dropout was not looked for."
    return Corrected(Series(image, series.bvals, bvecs), _in_view(image, mask), transforms, None, note)
