"""Slices and projections of volumes whose axes are nearest RAS. Left is drawn on the left."""

from typing import NamedTuple

import numpy as np


class Plane(NamedTuple):
    """`axis` is the one looked along. `sides` name the picture's left and right."""

    name: str
    axis: int
    sides: str

    def size_mm(self, shape: tuple[int, ...], zooms: np.ndarray) -> np.ndarray:
        """Width and height."""
        return np.delete(np.array(shape[:3]) * zooms, self.axis)

    def cut(self, volume: np.ndarray, index: int) -> np.ndarray:
        return upright(volume.take(index, self.axis))


PLANES = (Plane("Axial", 2, "LR"), Plane("Coronal", 1, "LR"), Plane("Sagittal", 0, "PA"))


def upright(section: np.ndarray) -> np.ndarray:
    """A volume's two remaining axes as the rows and columns of a picture."""
    return section.swapaxes(0, 1)[::-1]
