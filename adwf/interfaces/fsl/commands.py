"""Nipype's interfaces to FSL's programs, with their faults mended."""

from pathlib import Path
from typing import Any

from nipype.interfaces import fsl
from nipype.interfaces.base import CommandLine, File, Undefined, isdefined, traits
from nipype.interfaces.fsl import dti, epi
from nipype.interfaces.fsl.base import FSLCommand

from adwf.diffusion.fsl_install import EddyProgram, find_fsl
from adwf.diffusion.images import open_image


class _Mended(FSLCommand):
    """Runs from FSLDIR however the shell is set up, and is judged by its exit status and its files alone."""

    def __init__(self, **inputs: Any) -> None:
        # The default for the output, a stream, dies on bytes that are not UTF-8.
        super().__init__(**{"output_type": "NIFTI_GZ", "terminal_output": "allatonce"} | inputs)

    @property
    def cmdline(self) -> str:
        # FSL's scripts split paths at spaces, which the working folder's may hold.
        return " ".join([super().cmdline, *self.further_arguments()]).replace(f"{Path.cwd()}/", "")

    def further_arguments(self) -> list[str]:
        return []

    def _run_interface(self, runtime: Any) -> Any:
        self.inputs.environ = find_fsl().environ | self.inputs.environ
        # Past Nipype's own versions, which take any text on stderr for a failure.
        runtime = CommandLine._run_interface(self, runtime)
        if runtime.returncode:  # outside a node, Nipype only records it
            self.raise_exception(runtime)
        return runtime


class BET(_Mended, fsl.BET):
    """Nipype's BET, run from FSLDIR. A warning on stderr does not count as a failure."""


class ApplyTOPUP(_Mended, fsl.ApplyTOPUP):
    """Nipype's ApplyTOPUP, run from FSLDIR."""


class DTIFit(_Mended, fsl.DTIFit):
    """Nipype's DTIFit, with `weighted` for --wls."""

    class input_spec(dti.DTIFitInputSpec):
        weighted = traits.Bool(argstr="--wls", desc="weight by the measured signal")


class FLIRT(_Mended, fsl.FLIRT):
    """Nipype's FLIRT, run from FSLDIR."""


class FNIRT(_Mended, fsl.FNIRT):
    """Nipype's FNIRT, run from FSLDIR."""


class ApplyWarp(_Mended, fsl.ApplyWarp):
    """Nipype's ApplyWarp, run from FSLDIR."""


class TOPUP(_Mended, fsl.TOPUP):
    """Nipype's TOPUP, which also takes odd dimensions, and writes no warp or Jacobian for each volume."""

    class input_spec(epi.TOPUPInputSpec):
        out_warp_prefix = out_jac_prefix = out_mat_prefix = traits.Str(desc="not used")

    def further_arguments(self) -> list[str]:
        odd = any(size % 2 for size in open_image(self.inputs.in_file).shape[:3])
        return ["--subsamp=1,1,1,1,1,1,1,1,1"] * odd  # b02b0.cnf halves the grid in its nine levels

    def _list_outputs(self) -> dict[str, Any]:
        return super()._list_outputs() | dict.fromkeys(("out_warps", "out_jacs", "out_mats"), Undefined)


class EddyCorrect(_Mended):
    """FSL's eddy_correct, with spline interpolation by default and its matrices as an output.

    The script exits with status 0 even when flirt fails. This interface raises an error then.
    """

    _cmd = "eddy_correct"

    class input_spec(epi.EddyCorrectInputSpec):
        interp = traits.Enum(
            "spline", "trilinear", argstr="%s", position=3, usedefault=True, desc="how volumes are resampled"
        )

    class output_spec(epi.EddyCorrectOutputSpec):
        log_file = File(exists=True, desc="flirt's matrix for each volume")

    def _log_file(self) -> Path:
        return Path(super()._list_outputs()["eddy_corrected"].removesuffix(".nii.gz") + ".ecclog")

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
    """Nipype's Eddy, for any CPU build of eddy from the 5.0.9 patch on.

    Where the installed eddy has the flags, it fixes the random seed so that runs repeat, and uses
    ``num_threads`` threads.
    """

    class input_spec(epi.EddyInputSpec):
        initrand = is_shelled = traits.Bool(
            desc="has no effect: the flag is always passed if the installed eddy has it"
        )

    program = EddyProgram("eddy_openmp", frozenset())  # until a run has asked the installed FSL

    @property
    def cmd(self) -> str:
        return self.program.name

    def further_arguments(self) -> list[str]:
        wanted = {"--nthr": f"={self.inputs.num_threads}", "--initrand": "", "--data_is_shelled": ""}
        return [flag + value for flag, value in wanted.items() if flag in self.program.flags]

    def _run_interface(self, runtime: Any) -> Any:
        if not (program := find_fsl().eddy()):
            raise RuntimeError(
                "This FSL has no version of eddy that rotates b-vectors. Use EddyCorrect instead."
            )
        self.program = program
        # Nipype leaves it alone unless the count is changed.
        self.inputs.environ["OMP_NUM_THREADS"] = str(self.inputs.num_threads)
        return super()._run_interface(runtime)

    def _list_outputs(self) -> dict[str, Any]:
        outputs = super()._list_outputs()
        if not isdefined(outputs["out_rotated_bvecs"]):
            raise RuntimeError(f"{self.cmd} wrote no rotated b-vectors.")
        return outputs
