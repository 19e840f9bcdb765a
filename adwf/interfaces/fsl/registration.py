"""The FSL engine's registration to the template."""

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage

from adwf.diffusion.fsl_install import FNIRT_CONFIG, find_fsl
from adwf.diffusion.images import Volume, load, write_image
from adwf.diffusion.warp import Warp, grid_points
from adwf.interfaces.fsl import commands, space
from adwf.interfaces.template import RegisterToTemplate

_TEMPLATE_PEAK = 9000.0  # fnirt's settings were made for a template that holds FA x 10,000
_RULER_NODES, _RULER_STEP_MM, _RULER_START_MM = 16, 100.0, -600.0


class FslRegistration(RegisterToTemplate):
    """Register an FA map to the template with FSL. It has the ports of `RegisterToTemplate`.

    FA is eroded by one voxel, as in TBSS. ``flirt`` fits an affine transform, and ``fnirt`` a warp with FSL's
    settings for FA at 1 mm. ``applywarp`` then turns the result into a displacement field. ``FSLDIR`` must be
    set.

    Examples
    --------
    >>> FslRegistration(fa_file="fa.nii.gz").run().outputs.transform_file
    """

    def register(self, fa: Volume, mask: np.ndarray, template: Volume) -> Warp:
        fa, grid = space.left_handed(fa), space.left_handed(template)
        # The brain's rim has a high FA from noise alone, which TBSS also erodes.
        moving = fa.save("fa.nii.gz", np.nan_to_num(fa.data) * ndimage.binary_erosion(mask, border_value=1))
        fixed = _write_fine_template(load(self.inputs.template_file), grid)
        affine = commands.FLIRT(in_file=moving, reference=fixed).run()
        warp = commands.FNIRT(
            in_file=moving,
            ref_file=fixed,
            affine_file=affine.outputs.out_matrix_file,
            config_file=str(find_fsl().config(FNIRT_CONFIG)),
            fieldcoeff_file=True,
        ).run()
        return Warp(_warp_positions(warp.outputs.fieldcoeff_file, fa, grid), grid.affine)


def _write_fine_template(template: Volume, grid: Volume) -> str:
    """The template at 1 mm from the grid's first voxel on, so that both have the same FSL coordinates."""
    affine = space.fsl_to_world(grid)
    shape = tuple(np.rint(grid.shape * grid.zooms).astype(int))
    data = np.nan_to_num(template.data).clip(0)
    to_template = np.linalg.solve(template.affine, affine).round(6)
    data = ndimage.affine_transform(data, to_template, output_shape=shape, order=1)
    return write_image("template.nii.gz", data * (_TEMPLATE_PEAK / data.max()), affine)


def _warp_positions(warp_file: str, scan: Volume, grid: Volume) -> np.ndarray:
    """The scan's world position under each voxel of the grid.

    applywarp carries over a ruler: an image whose voxels hold their own position. It reaches far past the
    scan, so that what a partial scan leaves out has a position too.
    """
    to_scan = from_matvec(np.eye(3), np.full(3, _RULER_START_MM))
    steps = np.diag([*[_RULER_STEP_MM] * 3, 1])
    positions = grid_points((_RULER_NODES,) * 3, space.fsl_to_world(scan) @ to_scan @ steps)
    np.savetxt("ruler.mat", to_scan)
    warped = commands.ApplyWarp(
        in_file=write_image("ruler.nii.gz", positions, steps * (-1, 1, 1, 1)),
        ref_file=grid.save("grid.nii.gz"),
        field_file=warp_file,
        premat="ruler.mat",
        interp="trilinear",
    ).run()
    return load(warped.outputs.out_file).data
