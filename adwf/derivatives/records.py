"""The JSON files that adwf stores, as typed records."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import msgspec
from msgspec import Struct

from adwf.derivatives.formats import NewerFormat, format_version, migrate
from adwf.errors import InputError
from adwf.files import StrPath, json_text, read_json, write_text


class Record(Struct, rename="pascal", omit_defaults=True):
    """`kind` names its format, and `remedy` is what to do about a damaged file."""

    kind: ClassVar[str]
    remedy: ClassVar[str] = "Delete it, and repeat the adwf command that wrote it"
    version_key: ClassVar[str] = "FormatVersion"

    @classmethod
    def read(cls, path: StrPath) -> Self:
        try:
            content = read_json(path)
            return cls.of(migrate(cls.kind, content[cls.version_key], content, path))
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError) as error:
            cause = f"it is not an adwf {cls.kind} file, or it is damaged ({error})"
            raise InputError(path, cause, cls.remedy) from None

    @classmethod
    def read_if_whole(cls, path: Path) -> Self | None:
        """None for a file that is absent or damaged, and so has to be made again. A newer one is refused."""
        try:
            return cls.read(path)
        except NewerFormat:
            raise
        except InputError:
            return None

    @classmethod
    def of(cls, content: Any) -> Self:
        return msgspec.convert(content, cls)

    def text(self) -> str:
        return json_text({self.version_key: format_version(self.kind)} | msgspec.to_builtins(self))

    def write(self, path: StrPath) -> Path:
        return write_text(path, self.text())


class Fingerprint(Struct, rename="pascal", omit_defaults=True):
    """Digests of what a result was made from, and the version of the algorithm that made it."""

    inputs: str
    algorithm: int
    settings: str = ""


class ScanProtocol(Struct, rename="pascal"):
    manufacturer: Any
    model: Any
    shell: int
    directions: int
    voxel_size: list[float]

    @property
    def scanner(self) -> str:
        return " ".join(str(part) for part in (self.manufacturer, self.model) if part)

    @property
    def name(self) -> str:
        """Rounded, so that scans of one protocol share it."""
        sizes = "x".join(f"{round(size, 1):g}" for size in sorted(self.voxel_size))
        return f"b{50 * round(self.shell / 50)} {self.directions}dir {sizes}mm"


class Acquisition(Record):
    """All that is copied from the source's sidecar, which can also hold names, dates and addresses."""

    manufacturer: str | int | float | None = None
    manufacturers_model_name: str | int | float | None = None
    magnetic_field_strength: str | int | float | None = None
    echo_time: str | int | float | None = None
    repetition_time: str | int | float | None = None
    phase_encoding_direction: str | int | float | None = None
    total_readout_time: str | int | float | None = None


class ScanRecord(Acquisition, kw_only=True):
    """A diffusion scan's sidecar. `motion_correction` names the program, where an engine has several.

    `flags` are what someone should look at. A scan with a `failure` has maps, but no regional values.
    """

    kind = "scan"

    protocol: ScanProtocol
    volumes_used: list[int]
    notes: list[str]
    flags: dict[str, str] = {}
    failure: str = ""
    distortion_correction: Literal["reverse", "fieldmap", "none"]
    motion_correction: str = ""
    quality: dict[str, bool | float | None]
    values: dict[str, float | None] = {}
    sources: list[str]
    settings: dict[str, Any]
    versions: dict[str, str]
    fingerprint: Fingerprint
    files: list[str] = []

    @property
    def simulated(self) -> bool:
        return self.manufacturer == "Simulated"


class AnatomyRecord(Record, kw_only=True):
    """The sidecar of a visit's anatomy. `source` leads from the dataset to a subject that the user gave.

    It has the version of FreeSurfer or that of hippodeep, whose `sources` are T1 images. `flags` and
    `failure` are as for a scan. One from `before_volumes` has no table of volumes, and no Euler number.
    """

    kind = "anatomy"

    freesurfer_version: str = msgspec.field(name="FreeSurferVersion", default="")
    hippodeep_version: str = ""
    stream: str = ""
    atlas: str = ""
    subfield_atlas: str | None
    intracranial_volume: float | None
    hippocampus_volume: dict[str, float | None]
    notes: list[str]
    flags: dict[str, str] = {}
    failure: str = ""
    quality: dict[str, float] = {}
    before_volumes: bool = False
    simulated: bool = False
    source: str = ""
    sources: list[str] = []
    versions: dict[str, str] = {}
    fingerprint: Fingerprint | None = None
    files: list[str] = []


class StatusRecord(Record):
    """Why a scan or a visit has no outputs."""

    kind = "status"

    status: str
    modality: str
    reason: str


class SubjectRecord(Record, kw_only=True):
    """What adwf made a FreeSurfer subject from (`t1` or `copied`), its stream, and how far recon-all got."""

    kind = "subject"

    t1: list[dict[str, str]] | None = None
    copied: list[dict[str, str]] | None = None
    inputs: int = 1
    synth_seg: bool | None = None
    finished: bool = False


class FamilyRecord(Struct, rename="pascal"):
    """A family's declaration, as it travels with a feature table. `columns` leads to each one's region."""

    label: str
    description: str
    unit: str
    plausible: tuple[float, float] | None
    grows_with_head: bool
    columns: dict[str, str]


class FeaturesRecord(Record):
    """features.json. `families` counts the columns of each family that hold values.

    `withheld` has the columns that their own tables showed to be no features, each with the reason.
    """

    kind = "features"

    notes: list[str]
    provenance: dict[str, Any]
    families: dict[str, int]
    measures: dict[str, FamilyRecord]
    withheld: dict[str, str] = {}
