"""Nipype's interfaces to FSL's programs, with their faults mended."""

from pathlib import Path
from typing import Any

from nipype.interfaces import fsl
from nipype.interfaces.base import CommandLine, File, Undefined, isdefined, traits
from nipype.interfaces.fsl import dti, epi
from nipype.interfaces.fsl.base import FSLCommand

from adwf.diffusion.images import open_image
from adwf.interfaces.fsl.install import find_fsl


class _Mended(FSLCommand):
    """Runs from FSLDIR however the shell is set up, and is judged by its exit status and its files alone."""

    _output_type = "NIFTI_GZ"
    _terminal_output = "allatonce"  # the default, a stream, dies on bytes that are not UTF-8

    def _parse_inputs(self, skip: list[str] | None = None) -> list[str]:
        # FSL's scripts split paths at spaces, which the working folder's may hold.
        return [argument.replace(f"{Path.cwd()}/", "") for argument in super()._parse_inputs(skip)]

    def _get_environ(self) -> dict[str, str]:
        return {**find_fsl().environ, **super()._get_environ()}

    def _run_interface(self, runtime: Any) -> Any:
        # Past Nipype's own versions, which take any text on stderr for a failure.
        runtime = CommandLine._run_interface(self, runtime)
        if runtime.returncode:  # outside a node, Nipype only records it
            self.raise_exception(runtime)
        return runtime


class BET(_Mended, fsl.BET):
    """Nipype's BET, which a warning no longer fails."""


class ApplyTOPUP(_Mended, fsl.ApplyTOPUP):
    """Nipype's ApplyTOPUP, run from FSLDIR."""


class _DTIFitInputs(dti.DTIFitInputSpec):
    weighted = traits.Bool(argstr="--wls", desc="weight by the measured signal")


class DTIFit(_Mended, fsl.DTIFit):
    """Nipype's DTIFit, with `weighted` for --wls."""

    input_spec = _DTIFitInputs


class FLIRT(_Mended, fsl.FLIRT):
    """Nipype's FLIRT, run from FSLDIR."""


class FNIRT(_Mended, fsl.FNIRT):
    """Nipype's FNIRT, run from FSLDIR."""


class ApplyWarp(_Mended, fsl.ApplyWarp):
    """Nipype's ApplyWarp, run from FSLDIR."""


class TOPUP(_Mended, fsl.TOPUP):
    """Nipype's TOPUP, which also takes odd dimensions, and writes no warp or Jacobian for each volume."""

    _PER_VOLUME = ("out_warp_prefix", "out_jac_prefix", "out_mat_prefix")

    def _parse_inputs(self, skip: list[str] | None = None) -> list[str]:
        arguments = super()._parse_inputs([*(skip or []), *self._PER_VOLUME])
        if any(size % 2 for size in open_image(self.inputs.in_file).shape[:3]):
            arguments.append("--subsamp=1,1,1,1,1,1,1,1,1")  # b02b0.cnf halves the grid in its nine levels
        return arguments

    def _list_outputs(self) -> dict[str, Any]:
        return super()._list_outputs() | dict.fromkeys(("out_warps", "out_jacs", "out_mats"), Undefined)


class _EddyCorrectInputs(epi.EddyCorrectInputSpec):
    interp = traits.Enum("spline", "trilinear", argstr="%s", position=3, usedefault=True)


class _EddyCorrectOutputs(epi.EddyCorrectOutputSpec):
    log_file = File(exists=True, desc="flirt's matrix for each volume")


class EddyCorrect(_Mended):
    """eddy_correct with splines and its matrices. The script exits 0 when flirt fails; this does not."""

    _cmd = "eddy_correct"
    input_spec = _EddyCorrectInputs
    output_spec = _EddyCorrectOutputs

    def _log_file(self) -> Path:
        return Path(self._filename_from_source("out_file").removesuffix(".nii.gz") + ".ecclog").absolute()

    def _run_interface(self, runtime: Any) -> Any:
        log = self._log_file()
        log.unlink(missing_ok=True)  # the script appends
        runtime = super()._run_interface(runtime)
        if (
            not log.exists()
            or log.read_text().count("Final result") != open_image(self.inputs.in_file).shape[3]
        ):
            self.raise_exception(runtime)
        return runtime

    def _list_outputs(self) -> dict[str, Any]:
        return super()._list_outputs() | {"log_file": str(self._log_file())}


class Eddy(_Mended, fsl.Eddy):
    """Nipype's Eddy on any CPU build from the 5.0.9 patch on, repeatable and on the threads given."""

    def _run_interface(self, runtime: Any) -> Any:
        if not (program := find_fsl().eddy()):
            raise RuntimeError("This FSL has no eddy that rotates b-vectors. Use EddyCorrect.")
        self._cmd, self._flags = program.name, program.flags
        self._num_threads_update()  # Nipype leaves OMP_NUM_THREADS alone unless the count is changed
        return super()._run_interface(runtime)

    def _parse_inputs(self, skip: list[str] | None = None) -> list[str]:
        wanted = {"--nthr": f"={self.inputs.num_threads}", "--initrand": "", "--data_is_shelled": ""}
        known = getattr(self, "_flags", ())
        arguments = super()._parse_inputs([*(skip or []), "initrand", "is_shelled"])
        return arguments + [flag + value for flag, value in wanted.items() if flag in known]

    def _list_outputs(self) -> dict[str, Any]:
        outputs = super()._list_outputs()
        if not isdefined(outputs["out_rotated_bvecs"]):
            raise RuntimeError(f"{self._cmd} wrote no rotated b-vectors.")
        return outputs
