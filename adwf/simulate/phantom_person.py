"""One simulated person's anatomy and tissue, in the scanner's space with the head at rest.

People differ by sums of sinusoids and by a flow out of the ventricles: no registration model draws them.
"""

import math
from dataclasses import dataclass
from typing import Self

import nibabel as nib
import numpy as np
from scipy.spatial.transform import Rotation

from adwf.errors import InputError
from adwf.simulate.phantom_field import Field, grid_points, move
from adwf.simulate.phantom_spec import PhantomSpec
from adwf.simulate.phantom_template import COLUMNS, ROWS, template_head

WHITE_SIGNAL = 1000.0
WATER_MD = 3.0e-3

_GREY_SIGNAL, _WATER_SIGNAL, _SCALP_SIGNAL = 1300.0, 2800.0, 200.0
_WHITE_MD, _GREY_MD, _MUSCLE_MD = 0.72e-3, 0.82e-3, 1.3e-3

# Landmarks in MNI space, mm.
_BRAIN_CENTRE = np.array([0.0, -18.0, 5.0])
_HEAD_RADII = np.array([[98.0], [118.0], [104.0]], np.float32)
_STEM_END = -67.0
_EYE = (33.0, 60.0, -42.0)
# Air beside the brain: centre, width and relative off-resonance. The frontal sinus, the ears, and the shim.
_CAVITIES = (
    ((0, 48, -20), 22, 1.0),
    ((50, -18, -34), 17, -0.55),
    ((-50, -18, -34), 17, -0.55),
    ((0, -80, 30), 45, -0.25),
)

_NODES_PER_VOXEL = 1.5  # so that a spline blurs about as much as a voxel does
_FINEST_NODE_MM = 1.25
_BEYOND_VIEW_MM = 25.0  # tissue this far outside the field of view can move into it
_HEAD_REACH_MM = 125.0


@dataclass(frozen=True)
class _Waves:
    """A smooth random function with a standard deviation of 1 in each channel."""

    frequencies: np.ndarray
    phases: np.ndarray
    weights: np.ndarray

    @classmethod
    def draw(cls, random: np.random.Generator, wavelength_mm: float, count: int, channels: int = 1) -> Self:
        frequencies = random.normal(size=(count, 3))
        lengths = wavelength_mm * random.uniform(0.7, 1.4, (count, 1))
        frequencies *= 2 * np.pi / lengths / np.linalg.norm(frequencies, axis=1, keepdims=True)
        phases = random.uniform(0, 2 * np.pi, (count, 1))
        weights = random.choice([-1, 1], (channels, count)) * math.sqrt(2 / count)
        return cls(*(part.astype(np.float32) for part in (frequencies, phases, weights)))

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.weights @ np.sin(self.frequencies @ points + self.phases)


def _ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.clip((values - zero) / (one - zero), 0, 1)


def _squared_distance(points: np.ndarray, centre: tuple[float, ...]) -> np.ndarray:
    return np.sum((points - np.array(centre, np.float32)[:, None]) ** 2, axis=0)


class Person:
    """Answers what lies at points of shape (3, n), in the scanner's RAS millimetres."""

    def __init__(self, spec: PhantomSpec) -> None:
        self._spec = spec
        self._template = template_head()
        random = spec.random("anatomy")
        angles = np.multiply(spec.head_turn_deg, (0, 0, 1) if np.isscalar(spec.head_turn_deg) else 1)
        self.turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
        size = random.uniform(0.90, 0.96) + random.uniform(-0.025, 0.025, 3)  # MNI's brain is a large one
        self._to_upright = nib.affines.from_matvec(self.turn.T / size[:, None], _BRAIN_CENTRE)
        self._lobes = _Waves.draw(random, 130, 6, channels=3)
        self._gyri = _Waves.draw(random, 50, 8, channels=3)
        self._sulci = _Waves.draw(random, 30, 8)
        self._texture = _Waves.draw(random, 25, 8, channels=2)
        tracts = max(self._template.names) + 1
        self._fa_gain = (random.normal(1, 0.015) + random.normal(0, 0.02, tracts)).astype(np.float32)
        self._md_gain = (random.normal(1, 0.015) + random.normal(0, 0.015, tracts)).astype(np.float32)
        diseased = self._tracts_named(spec.effect_tracts)
        self._fa_gain[diseased] *= 1 - spec.effect
        self._md_gain[diseased] *= 1 + spec.effect / 2
        self._growth_time = self._template.growth_time(spec.ventricle_scale)

    def _tracts_named(self, starts: tuple[str, ...]) -> list[int]:
        names = self._template.names
        for start in starts:
            if not any(name.startswith(start) for name in names.values()):
                raise InputError(
                    "effect_tracts",
                    f"no tract has a name that starts with {start!r}",
                    "Use the start of a name in the JHU atlas, such as Fornix",
                )
        return [index for index, name in names.items() if name.startswith(starts)]

    def to_template(self, points: np.ndarray) -> np.ndarray:
        """The same anatomy's position in MNI space."""
        points = move(self._to_upright, points)
        points += 1.5 * self._lobes.at(points)
        points += 0.7 * self._gyri.at(points)
        if steps := math.ceil(self._growth_time / 3):
            growth = self._template.growth
            pushed = np.flatnonzero(np.abs(growth.at(points)).max(axis=0) > 1e-3)
            moving, time = points[:, pushed], self._growth_time / steps
            for _ in range(steps):
                moving -= time * growth.at(moving - time / 2 * growth.at(moving))
            points[:, pushed] = moving
        return points

    def anatomy(self, template_points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The brain mask, the lateral ventricles and the tract labels at positions from `to_template`."""
        _, brain, ventricles = self._template.tissue.at(template_points)
        return brain > 0.5, ventricles > 0.5, self._template.labels_at(template_points)

    def off_resonance(self, points: np.ndarray) -> np.ndarray:
        """The susceptibility field, with a peak of about 1."""
        upright = move(self._to_upright, points)
        field = np.zeros(points.shape[1], np.float32)
        for centre, width, peak in _CAVITIES:
            field += peak * np.exp(np.maximum(_squared_distance(upright, centre) / (-2 * width**2), -30))
        return field

    def tissue(self) -> Field:
        """The b0 signal of free water and of tissue, and the latter times its tensor in the head's axes."""
        spec = self._spec
        step = np.maximum(spec.spacing / _NODES_PER_VOXEL, _FINEST_NODE_MM)
        reach = spec.spacing * spec.grid_shape / 2 + _BEYOND_VIEW_MM
        low = np.clip(spec.centre_mm - reach, -_HEAD_REACH_MM, _HEAD_REACH_MM)
        high = np.clip(spec.centre_mm + reach, -_HEAD_REACH_MM, _HEAD_REACH_MM)
        shape = tuple(np.ceil((high - low) / step).astype(int) + 1)
        affine = nib.affines.from_matvec(np.diag(step), low)
        points = grid_points(shape, affine)
        offset = move(self._to_upright, points) - _BRAIN_CENTRE[:, None].astype(np.float32)
        offset[2] = np.maximum(offset[2], 0)  # a dome on a column
        inside = np.flatnonzero(np.sum((offset / _HEAD_RADII) ** 2, axis=0) < 1)
        values = np.zeros((points.shape[1], 8), np.float32)
        for block in np.array_split(inside, len(inside) // 30_000 + 1):  # to stay in the processor's cache
            values[block] = self._compartments(self.to_template(points[:, block])).T
        return Field(values.reshape(*shape, 8), affine)

    def _compartments(self, points: np.ndarray) -> np.ndarray:
        x, y, z = points
        corded = np.stack([x, y, np.maximum(z, _STEM_END)])  # the stem's last slice runs on as the cord
        depth = self._template.depth.at(corded)[0]
        neck = _ramp(np.hypot(x / 58, (y + 18) / 66), 1.05, 0.95) * _ramp(z, -30, -45) * _ramp(depth, -4, -7)
        scalp = _ramp(depth, -6, -8) * _ramp(depth, -14, -12) * (1 - neck)
        eyes = _ramp(np.sqrt(_squared_distance(np.stack([np.abs(x), y, z]), _EYE)), 12, 10)

        values = np.zeros((8, len(x)), np.float32)
        values[0] = _WATER_SIGNAL * eyes
        values[1] = (_SCALP_SIGNAL * scalp + self._spec.neck_signal * WHITE_SIGNAL * neck) * (1 - eyes)
        values[2:5] = _MUSCLE_MD * values[1]
        near = np.flatnonzero(depth > -5)
        values[:, near] += self._brain(corded[:, near], depth[near])
        return values

    def _brain(self, points: np.ndarray, depth: np.ndarray) -> np.ndarray:
        mean_fa, brain, ventricles = self._template.tissue.at(points)
        labels = self._template.labels_at(points)
        white = _ramp(mean_fa, 0.13, 0.30)
        sulci = _ramp(np.abs(self._sulci.at(points)[0]), 0.35, 0.1) * _ramp(depth, 20, 12) * 0.7
        cisterns = 0.8 * _ramp(mean_fa, 0.05, 0.015)
        rim = _ramp(brain, 0.85, 0.65)
        water = np.maximum(
            np.maximum.reduce([sulci * _ramp(mean_fa, 0.2, 0.12), cisterns, rim]), _ramp(ventricles, 0.3, 0.7)
        )
        brain = _ramp(brain, 0.4, 0.6)

        fa_texture, md_texture = 1 + 0.03 * self._texture.at(points)
        # One brain has sharper and higher FA than the mean of many.
        fa = (
            np.minimum((0.06 + 0.9 * mean_fa) * (0.8 + 0.25 * white), 0.82)
            * fa_texture
            * self._fa_gain[labels]
        )
        fa = np.minimum(fa, 0.95)
        md = (_GREY_MD + (_WHITE_MD - _GREY_MD) * white) * md_texture * self._md_gain[labels]
        stick = fa / np.sqrt(3 - 2 * fa**2)  # the share of the trace along the fibre alone, for this FA
        identity = np.equal(ROWS, COLUMNS)[:, None]
        tensor = md * ((1 - stick) * identity + 3 * stick * self._template.fibres.at(points))
        signal = (_GREY_SIGNAL + (WHITE_SIGNAL - _GREY_SIGNAL) * white) * brain * (1 - water)
        seeped = signal * white * np.float32(self._spec.free_water)
        return np.vstack(
            [_WATER_SIGNAL * brain * water + seeped, signal - seeped, (signal - seeped) * tensor]
        )
