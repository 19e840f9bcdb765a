"""Pictures that lie within a page."""

import base64
import io

import numpy as np
from PIL import Image


def data_url(pixels: np.ndarray, kind: str = "png") -> str:
    """`pixels` are rows of grey or RGB values from 0 to 255."""
    file = io.BytesIO()
    Image.fromarray(np.clip(pixels, 0, 255).round().astype(np.uint8)).save(file, kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
