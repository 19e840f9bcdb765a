"""Masking and correcting one series with FSL's programs, in the current folder."""

import numpy as np

from adwf.diffusion import images
from adwf.diffusion.confounds import rotations
from adwf.diffusion.fsl_install import TOPUP_CONFIG, find_fsl
from adwf.diffusion.gradients import write_rows
from adwf.diffusion.images import Volume
from adwf.diffusion.series import vectors_to_array_axes, vectors_to_fsl
from adwf.interfaces.fsl import commands, space

# Only the ratio of two scans' readouts changes the images, and FSL refuses unusual ones.
NOMINAL_READOUT = 0.05

# The fewest directions from which eddy can predict a volume, by b-value.
_EDDY_BVALS, _EDDY_DIRECTIONS = (1500, 5000), (12, 35)
_FREE_EDDY_DIRECTIONS = 60  # with fewer, eddy currents are held to be linear in the gradient


class FslSeries:
    """A series that starts with a b0, as FSL's programs change it. Vectors and axes are the array's.

    `transforms` lead from the first volume to each, in mm about the brain's centre. `replaced` are the slices
    that eddy found dropped out, and broadcasts against the series.
    """

    def __init__(self, image: Volume, bvals: np.ndarray, bvecs: np.ndarray) -> None:
        self.image, self.bvals, self.bvecs = image, bvals, bvecs
        self.replaced: np.ndarray | None = None
        self._field: dict[str, str] = {}  # the inputs that hand topup's field to eddy or applytopup

    def correct(self, slices: int, phase: int | None, reverse: tuple[np.ndarray, float] | None) -> None:
        """topup if there is a reverse b0, then bet, then eddy or else eddy_correct.

        `reverse` is that b0 on the series' grid, and how many times as far a field shifts it, the other way.
        """
        source, b0 = self.image, self.image.data[..., 0]
        # FSL needs the slices last, and the phase axis before them.
        self._staged = space.left_handed(source, (slices + 1) % 3 if slices == phase else slices)
        self._staged.save("dwi.nii.gz")
        if phase is not None:
            direction = np.abs(self._staged.stored_axes[:, phase])
            readouts = [1.0, -reverse[1]] if reverse else [1.0]
            rows = [[*np.sign(time) * direction, NOMINAL_READOUT * abs(time)] for time in readouts]
            write_rows("acqp.txt", np.array(rows))
        if reverse:
            b0 = self._topup(np.stack([b0, reverse[0]], axis=-1))
        brain = commands.BET(
            in_file=space.left_handed(source.like(b0)).save("b0.nii.gz"), frac=0.3, mask=True
        )
        self.mask = images.load(brain.run().outputs.mask_file).data > 0
        whole_brain = self._staged.like(self.mask)

        obstacle = _eddy_obstacle(self.bvals, phase)
        self.program = "eddy_correct" if obstacle else "eddy"
        self.transforms = space.about_brain(self._eddy_correct() if obstacle else self._eddy(), whole_brain)
        why = (
            f", because {obstacle}. This program does not look for slices that lost signal"
            if obstacle
            else ""
        )
        version = f"(FSL version {find_fsl().version})"
        self.note = f"Motion and eddy currents were corrected with {self.program} {version}{why}."

    def _topup(self, pair: np.ndarray) -> np.ndarray:
        """Returns the undistorted b0."""
        b0s, config = self._staged.save("b0s.nii.gz", pair), str(find_fsl().config(TOPUP_CONFIG))
        found = commands.TOPUP(in_file=b0s, encoding_file="acqp.txt", config=config).run().outputs
        self._field = {"in_topup_fieldcoef": found.out_fieldcoef, "in_topup_movpar": found.out_movpar}
        return images.load(found.out_corrected).data.mean(axis=3)

    def _take(self, corrected_file: str) -> None:
        """FSL writes zeros where the head moved out of view, which a fit would take for fast diffusion."""
        self.image = self.image.like(images.load(corrected_file).data)
        self.mask = self.mask & self.image.data[..., 1:].all(axis=3)

    def _eddy(self) -> np.ndarray:
        """Returns FSL's matrices, as `_eddy_correct` does."""
        staged = self._staged
        found = commands.Eddy(
            in_file="dwi.nii.gz",
            in_mask=staged.save("mask.nii.gz", self.mask),
            in_acqp="acqp.txt",
            in_index=write_rows("index.txt", np.ones(len(self.bvals))),
            in_bval=write_rows("dwi.bval", self.bvals),
            in_bvec=write_rows("dwi.bvec", vectors_to_fsl(self.bvecs, staged).T),
            slm="linear" if np.count_nonzero(self.bvals) < _FREE_EDDY_DIRECTIONS else "none",
            repol=True,
            **self._field,
        ).run()
        self._take(found.outputs.out_corrected)
        self.bvecs = vectors_to_array_axes(
            np.nan_to_num(np.loadtxt(found.outputs.out_rotated_bvecs).T), staged
        )
        outliers = np.loadtxt(found.outputs.out_outlier_map, skiprows=1) > 0
        self.replaced = np.moveaxis(outliers.T[None, None], 2, staged.array_axis(2))
        return space.read_eddy_parameters(found.outputs.out_parameter, staged)

    def _eddy_correct(self) -> np.ndarray:
        staged, found = self._staged, commands.EddyCorrect(in_file="dwi.nii.gz").run()
        self._take(found.outputs.eddy_corrected)
        transforms = space.read_flirt_log(found.outputs.log_file)
        # flirt can move even the reference by a millimetre, out of the frame of the mask and of the field.
        self.image.data[..., 0], transforms[0] = staged.data[..., 0], np.eye(4)
        if self._field:
            aligned = staged.save("aligned.nii.gz", self.image.data)
            unwarp = commands.ApplyTOPUP(
                in_files=aligned, encoding_file="acqp.txt", method="jac", **self._field
            )
            self._take(unwarp.run().outputs.out_corrected)
        turned_back = np.einsum("nji,nj->ni", rotations(transforms), vectors_to_fsl(self.bvecs, staged))
        self.bvecs = vectors_to_array_axes(turned_back, staged)
        return transforms


def _eddy_obstacle(bvals: np.ndarray, phase: int | None) -> str | None:
    shell = bvals[bvals > 0]
    if not find_fsl().eddy():
        return "this FSL has no version of eddy that rotates b-vectors"
    if phase is None:
        return "eddy needs the phase-encoding axis, which the sidecar does not give"
    if len(shell) < np.interp(shell.mean(), _EDDY_BVALS, _EDDY_DIRECTIONS).round():
        return f"{len(shell)} directions at b = {shell.mean():.0f} are too few for eddy"
    return None
