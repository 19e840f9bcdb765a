"""The three stages in which the diffusion engines differ, as adwf's and DIPY's engines have them."""

from collections.abc import Sequence
from typing import NamedTuple

from nipype import Node

from adwf.diffusion.settings import DwiSettings
from adwf.interfaces.correction import AcceptCorrected, BrainMask, CorrectSeries, FieldSourcesInputSpec
from adwf.interfaces.dipy import DipyCorrection, DipyMask, DipyRegistration, DipyTensorFit
from adwf.interfaces.maps import TensorFit
from adwf.interfaces.template import RegisterToTemplate
from adwf.workflows.wiring import Step, chain

SERIES = ("dwi_file", "bval_file", "bvec_file")
FIELD_SOURCES = tuple(FieldSourcesInputSpec().copyable_trait_names())
RAW = (*SERIES, "metadata", "mask_file", *FIELD_SOURCES)
_ADWF = (BrainMask, CorrectSeries, TensorFit, RegisterToTemplate)


class Stages(NamedTuple):
    """They have the ports of `CorrectSeries`, `TensorFit` and `RegisterToTemplate`."""

    correct: Step
    tensor: Step
    register: Step


def own_stages(settings: DwiSettings, interfaces: Sequence[type] = _ADWF) -> Stages:
    """From the interfaces for the mask, the correction, the tensor fit and the registration."""
    mask, correct, tensor, register = interfaces
    correction = Node(AcceptCorrected() if settings.preprocessed else correct(), "correct", mem_gb=2)
    return Stages(
        chain("correction_wf", RAW, Node(mask(), "mask"), correction),
        Node(tensor(fit_method=settings.fit_method), "tensor", mem_gb=1),
        Node(register(template_file=settings.atlas.template_file), "register", mem_gb=1),
    )


def dipy_stages(settings: DwiSettings) -> Stages:
    return own_stages(settings, (DipyMask, DipyCorrection, DipyTensorFit, DipyRegistration))
