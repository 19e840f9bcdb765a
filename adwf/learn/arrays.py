"""Array types that pydantic can write to JSON and read back, for the parts of a saved model."""

from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

_AS_LIST = PlainSerializer(np.ndarray.tolist)


def _finite(values: list) -> np.ndarray:
    return np.asarray_chkfinite(values, dtype=float)


Floats = Annotated[np.ndarray, PlainValidator(_finite), _AS_LIST]
Indices = Annotated[np.ndarray, PlainValidator(lambda values: np.array(values, dtype=np.intp)), _AS_LIST]
Names = Annotated[np.ndarray, PlainValidator(lambda values: np.array(values, dtype=str)), _AS_LIST]
