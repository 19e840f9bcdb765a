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
    """One simulated person in one simulated scanner.

    Each random ingredient has its own stream, so turning one on leaves the others as they were.

    Attributes
    ----------
    seed, session
        `seed` picks the person. Another `session` is the same person with new noise, motion and dropout.
    shape, voxel_mm, centre_mm
        The acquired axial grid, and its centre relative to the middle of the brain (right, front, up).
        Without a shape it covers the head; few slices give partial coverage.
    directions, b0s, bval
        The b0s come first, then `directions` volumes for each b-value.
    snr
        White matter's b0 signal over the noise's standard deviation. `math.inf` gives no noise.
    motion_mm, motion_deg
        Each volume but the first draws three shifts and three turns, evenly within plus or minus these.
    eddy
        Shear and scale along the phase-encoding axis for a unit gradient at b = 1000; 0.02 is about 1.5 mm.
    distortion_mm, phase_encoding, readout_s
        The largest susceptibility shift, its BIDS direction, and the total readout time.
    dropout
        The share of the weighted volumes' slices that lose half their signal or more.
    coil_bias
        The logarithm of the gain at the brain's edge over that at its middle; 0.7 doubles it.
    zero_fill
        Slices are stored at this many times the acquired matrix, as GE scanners do.
    head_turn_deg
        About the vertical axis, or about the x, y and z axes.
    ventricle_scale
        The lateral ventricles' volume over that of the same person when healthy.
    neck_signal
        The neck's b0 signal over white matter's.
    effect, effect_tracts
        Disease: FA falls by this share, and MD rises by half of it, in tracts whose names start so.
    free_water
        The share of white matter's b0 signal that is free water.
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
