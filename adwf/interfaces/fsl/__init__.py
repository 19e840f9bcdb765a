"""The FSL engine: Nipype's FSL interfaces, mended, and the three stages that are built from them."""

from adwf.interfaces.fsl.correction import FslCorrection
from adwf.interfaces.fsl.registration import FslRegistration
from adwf.interfaces.fsl.tensor import FslTensorFit

__all__ = ["FslCorrection", "FslRegistration", "FslTensorFit"]
