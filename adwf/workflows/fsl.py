"""The stages of the diffusion branch under `--dwi-engine fsl`: wiring only."""

from nipype import Node, Workflow

from adwf.diffusion.fsl_install import find_fsl
from adwf.diffusion.settings import DwiSettings
from adwf.interfaces.fsl import FslCorrection, FslRegistration, FslTensorFit
from adwf.interfaces.fsl.tensor import DTIFIT_METHODS
from adwf.interfaces.maps import TensorFit
from adwf.workflows.stages import FIELD_SOURCES, RAW, SERIES, Stages, own_stages
from adwf.workflows.wiring import chain


def init_fsl_correction_wf(settings: DwiSettings, name: str = "fsl_correction_wf") -> Workflow:
    """Build the workflow that masks and corrects a diffusion series with FSL.

    Parameters
    ----------
    settings : adwf.diffusion.settings.DwiSettings
        Only ``correct_distortion`` is used. If it is false, a reverse scan is ignored.
    name : str, default="fsl_correction_wf"
        The name of the workflow.

    Returns
    -------
    nipype.Workflow
        Its ``inputnode`` takes ``dwi_file``, ``bval_file``, ``bvec_file`` and ``metadata`` from
        `adwf.interfaces.PrepareSeries`, and optionally ``reverse_file``, ``reverse_bval_file`` and
        ``reverse_metadata``. Its ``outputnode`` has the outputs of `adwf.interfaces.CorrectSeries`.
    """
    unused = () if settings.correct_distortion else FIELD_SOURCES
    return chain(name, RAW, Node(FslCorrection(), "correct", mem_gb=2), hidden=unused)


def init_fsl_tensor_wf(settings: DwiSettings, name: str = "fsl_tensor_wf") -> Workflow:
    """Build the workflow that fits the diffusion tensor with FSL's dtifit.

    Parameters
    ----------
    settings : adwf.diffusion.settings.DwiSettings
        Only ``fit_method`` is used. dtifit has neither NLLS nor RESTORE, so DIPY fits those.
    name : str, default="fsl_tensor_wf"
        The name of the workflow.

    Returns
    -------
    nipype.Workflow
        Its ``inputnode`` takes ``dwi_file``, ``bval_file``, ``bvec_file``, ``mask_file`` and optionally
        ``valid_file``. Its ``outputnode`` has the outputs of `adwf.interfaces.TensorFit`.
    """
    interface = FslTensorFit if settings.fit_method in DTIFIT_METHODS else TensorFit
    node = Node(interface(fit_method=settings.fit_method), "tensor", mem_gb=1)
    return chain(name, [*SERIES, "mask_file", "valid_file"], node)


def init_fsl_registration_wf(settings: DwiSettings, name: str = "fsl_registration_wf") -> Workflow:
    """Build the workflow that registers an FA map to the template with FSL's flirt and fnirt.

    Parameters
    ----------
    settings : adwf.diffusion.settings.DwiSettings
        Only ``atlas.template_file`` is used.
    name : str, default="fsl_registration_wf"
        The name of the workflow.

    Returns
    -------
    nipype.Workflow
        Its ``inputnode`` takes ``fa_file`` and optionally ``mask_file``. Its ``outputnode`` has
        ``transform_file``, as `adwf.interfaces.RegisterToTemplate` does.
    """
    node = Node(FslRegistration(template_file=settings.atlas.template_file), "register", mem_gb=2)
    return chain(name, ["fa_file", "mask_file"], node)


def fsl_stages(settings: DwiSettings) -> Stages:
    find_fsl()  # a missing FSL is an error now, not after the first steps have run
    correct = own_stages(settings).correct if settings.preprocessed else init_fsl_correction_wf(settings)
    return Stages(correct, init_fsl_tensor_wf(settings), init_fsl_registration_wf(settings))
