"""The three steps of the diffusion branch that `--dwi-engine fsl` replaces: wiring only."""

from collections.abc import Sequence

from nipype import IdentityInterface, Node, Workflow

from adwf.diffusion.settings import DwiSettings
from adwf.interfaces.fsl import FslCorrection, FslRegistration, FslTensorFit
from adwf.interfaces.fsl.install import find_fsl
from adwf.interfaces.fsl.tensor import DTIFIT_METHODS
from adwf.interfaces.maps import TensorFit
from adwf.workflows.dwi import FIELD_SOURCES, SERIES
from adwf.workflows.wiring import link


def init_fsl_correction_wf(settings: DwiSettings, name: str = "fsl_correction_wf") -> Workflow:
    """From the outputs of `PrepareSeries`, and perhaps a reverse scan, to those of `CorrectSeries`."""
    unused = () if settings.correct_distortion else FIELD_SOURCES
    node = Node(FslCorrection(), "correct", mem_gb=2)
    return _stage(name, node, [*SERIES, "metadata", *FIELD_SOURCES], unused)


def init_fsl_tensor_wf(settings: DwiSettings, name: str = "fsl_tensor_wf") -> Workflow:
    """The ports of `TensorFit`. dtifit has no non-linear or robust fit, so DIPY serves for those."""
    interface = FslTensorFit if settings.fit_method in DTIFIT_METHODS else TensorFit
    node = Node(interface(fit_method=settings.fit_method), "tensor", mem_gb=1)
    return _stage(name, node, [*SERIES, "mask_file", "valid_file"])


def init_fsl_registration_wf(settings: DwiSettings, name: str = "fsl_registration_wf") -> Workflow:
    """The ports of `RegisterToTemplate`."""
    node = Node(FslRegistration(template_file=settings.atlas.template_file), "register", mem_gb=2)
    return _stage(name, node, ["fa_file", "mask_file"])


def _stage(name: str, node: Node, ports: Sequence[str], unused: Sequence[str] = ()) -> Workflow:
    """Offer the default engine's ports, and pass on those that the node has a use for."""
    find_fsl()  # a missing FSL is an error now, not after the first steps have run
    workflow, outputs = Workflow(name), list(node.outputs.get())
    taken = [port for port in ports if port in node.inputs.get() and port not in unused]
    link(workflow, Node(IdentityInterface(list(ports)), "inputnode"), node, *taken)
    link(workflow, node, Node(IdentityInterface(outputs), "outputnode"), *outputs)
    return workflow
