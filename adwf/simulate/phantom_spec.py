"""What a simulated diffusion scan is made of."""

from dataclasses import dataclass, field

import numpy as np

from adwf.errors import InputError

Triple = tuple[float, float, float]

WHOLE_HEAD_MM = (198.0, 216.0, 156.0)
PHASE_ENCODINGS = ("i", "i-", "j", "j-")
MAX_VENTRICLE_SCALE = 4.0
MAX_STORED_VALUES = 500_000_000

_PERSON_STREAMS = ("anatomy",)
_SESSION_STREAMS = ("motion", "eddy", "dropout", "noise")


@dataclass(frozen=True)
class PhantomSpec:
    """The settings of a simulated diffusion scan: one person, one protocol and its artefacts.

    Each random ingredient has its own stream of random numbers, so turning one on does not change the others.

    Parameters
    ----------
    seed : int, default=0
        Picks the person.
    session : int, default=0
        Another value gives the same person with new noise, motion, eddy currents and dropout.
    shape : tuple of 3 int, optional
        The acquired axial grid, in voxels. By default it covers the head; few slices cover only a part.
    voxel_mm : float or tuple of 3 float, default=3.0
        The size of an acquired voxel, in mm.
    centre_mm : tuple of 3 float, default=(0, 0, 0)
        The centre of the grid, in mm to the right of, in front of and above the middle of the brain.
    directions : int, default=20
        The number of diffusion-weighted volumes at each b-value; at least 6.
    b0s : int, default=1
        The number of volumes without diffusion weighting. They come first.
    bval : float or tuple of float, default=1000.0
        The b-value of each shell, in s/mm².
    snr : float, default=20.0
        White matter's b0 signal divided by the noise's standard deviation. ``math.inf`` gives no noise.
    motion_mm, motion_deg : float, default=0.0
        The largest shift along, and rotation about, each axis. Every volume but the first draws its three
        shifts and three rotations uniformly between minus and plus these.
    eddy : float, default=0.0
        The shear and scaling that eddy currents cause along the phase-encoding axis, for a unit gradient at
        b = 1000. 0.02 moves tissue by about 1.5 mm.
    distortion_mm : float, default=0.0
        The largest shift from susceptibility distortion, in mm.
    phase_encoding : {"i", "i-", "j", "j-"}, default="j"
        The phase-encoding direction, as BIDS writes it.
    readout_s : float, default=0.05
        The total readout time, in seconds.
    dropout : float, default=0.0
        The share of the slices of weighted volumes that lose half of their signal or more.
    coil_bias : float, default=0.0
        The logarithm of how much brighter the brain's edge is than its middle; 0.7 makes it twice as bright.
    zero_fill : int, default=1
        Slices are stored at this many times the acquired matrix, as GE scanners do.
    head_turn_deg : float or tuple of 3 float, default=0.0
        The head's resting rotation in degrees: about the vertical axis, or about the x, y and z axes.
    ventricle_scale : float, default=1.0
        The volume of the lateral ventricles relative to that of the same person when healthy, from 1 to 4.
    neck_signal : float, default=0.35
        The neck's b0 signal relative to white matter's.
    effect : float, default=0.0
        The disease, from 0 to 1. In the affected tracts, FA is multiplied by ``1 - effect`` and MD by
        ``1 + effect / 2``.
    effect_tracts : tuple of str, default=("Cingulum", "Fornix", "Splenium", "Uncinate")
        A tract is affected if its name in the JHU atlas starts with one of these.
    free_water : float, default=0.0
        The share of white matter's b0 signal that comes from free water, from 0 to 1.

    Raises
    ------
    adwf.errors.InputError
        If a value cannot be simulated, or the scan would be too large.
    """

    seed: int = 0
    session: int = 0
    shape: tuple[int, int, int] | None = None
    voxel_mm: float | Triple = 3.0
    centre_mm: Triple = (0.0, 0.0, 0.0)
    directions: int = 20
    b0s: int = 1
    bval: float | tuple[float, ...] = 1000.0
    snr: float = 20.0
    motion_mm: float = 0.0
    motion_deg: float = 0.0
    eddy: float = 0.0
    distortion_mm: float = 0.0
    phase_encoding: str = "j"
    readout_s: float = 0.05
    dropout: float = 0.0
    coil_bias: float = 0.0
    zero_fill: int = 1
    head_turn_deg: float | Triple = 0.0
    ventricle_scale: float = 1.0
    neck_signal: float = 0.35
    effect: float = 0.0
    effect_tracts: tuple[str, ...] = ("Cingulum", "Fornix", "Splenium", "Uncinate")
    free_water: float = field(default=0.0, repr=False)  # a demo's folder is known by the text of its spec

    def __post_init__(self) -> None:
        rules = {
            "voxel_mm": (np.min(self.voxel_mm) > 0, "above 0"),
            "shape": (self.shape is None or min(self.shape) > 1, "2 or more along each axis"),
            "directions": (self.directions >= 6, "6 or more"),
            "b0s": (self.b0s >= 1, "1 or more"),
            "bval": (np.min(self.bval) > 0, "above 0"),
            "snr": (self.snr > 0, "above 0"),
            "phase_encoding": (self.phase_encoding in PHASE_ENCODINGS, f"in {PHASE_ENCODINGS}"),
            "readout_s": (self.readout_s > 0, "above 0"),
            "zero_fill": (self.zero_fill >= 1, "1 or more"),
            "ventricle_scale": (
                1 <= self.ventricle_scale <= MAX_VENTRICLE_SCALE,
                f"from 1 to {MAX_VENTRICLE_SCALE:g}",
            ),
            "effect": (0 <= self.effect <= 1, "from 0 to 1"),
            "free_water": (0 <= self.free_water <= 1, "from 0 to 1"),
        }
        for name, (holds, allowed) in rules.items():
            if not holds:
                cause = f"{getattr(self, name)!r} cannot be simulated"
                raise InputError(name, cause, f"Give a value that is {allowed}")
        volumes = self.b0s + self.directions * np.size(self.bval)
        if np.prod(self.grid_shape, dtype=float) * self.zero_fill**2 * volumes > MAX_STORED_VALUES:
            cause = f"the scan would hold over {MAX_STORED_VALUES:,} values"
            raise InputError("shape", cause, "Ask for fewer voxels or volumes")

    @property
    def spacing(self) -> np.ndarray:
        return np.ones(3) * self.voxel_mm

    @property
    def grid_shape(self) -> tuple[int, ...]:
        return self.shape or tuple(np.ceil(WHOLE_HEAD_MM / self.spacing).astype(int).tolist())

    @property
    def affine(self) -> np.ndarray:
        """Of the acquired grid. It is LAS, so FSL's b-vectors lie along the voxel axes."""
        steps = self.spacing * (-1, 1, 1)
        affine = np.diag([*steps, 1.0])
        affine[:3, 3] = self.centre_mm - steps * (np.array(self.grid_shape) - 1) / 2
        return affine

    @property
    def encoding_axis(self) -> int:
        return "ij".index(self.phase_encoding[0])

    @property
    def encoding_sign(self) -> int:
        return -1 if self.phase_encoding.endswith("-") else 1

    def random(self, stream: str) -> np.random.Generator:
        session = self.session if stream in _SESSION_STREAMS else 0
        return np.random.default_rng([self.seed, session, (_PERSON_STREAMS + _SESSION_STREAMS).index(stream)])


# ADNI 2's GE protocol, stored as 256 x 256 x 59 x 46.
ADNI_SPEC = PhantomSpec(shape=(128, 128, 59), voxel_mm=(2.734, 2.734, 2.7), directions=41, b0s=5, zero_fill=2)
