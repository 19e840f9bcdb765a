"""Every family of measures and every quality figure, declared once. Imports nothing heavy.

To add a family, compute it and declare it here. Files, tables, feature sets, figures and labels follow.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar, Literal, NamedTuple


@dataclass(frozen=True)
class Family:
    """Measures of one kind, whose columns are named `<name>_<region>`.

    `plausible` bounds what a living person can have, in `unit`. `members` are the regions or markers that are
    known beforehand. `methods` name the facts of a cohort's provenance that its values depend on. A family
    that is `on_request` makes features only when a study names it.
    """

    name: str
    label: str
    description: str
    unit: str = ""
    plausible: tuple[float, float] | None = None
    grows_with_head: bool = False
    drawn_on: Literal["tracts", "cortex"] | None = None
    members: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    decimals: int = 3
    on_request: bool = False

    modality: ClassVar[str] = "fluid"

    def column(self, region: str) -> str:
        return f"{self.name}_{region}" if region else self.name

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(self.column, self.members))


@dataclass(frozen=True)
class MapFamily(Family):
    """A diffusion map, averaged over each region. The step of its `model` gives it as `<name>_file`.

    Reports show its values times `shown_factor`, and `white` as white in every person's pictures.
    """

    drawn_on: Literal["tracts", "cortex"] | None = "tracts"
    model: Literal["tensor", "ldh", "freewater"] = "tensor"
    white: float = 1.0
    shown_factor: float = 1.0

    modality = "dwi"


@dataclass(frozen=True)
class SkeletonFamily(Family):
    """The map `source` on the skeleton, averaged over each region or, if `bilateral`, each pair of them."""

    source: str = ""
    bilateral: bool = False

    modality = "dwi"


@dataclass(frozen=True)
class ScanFamily(Family):
    """Values of a whole scan, which a step gives by their columns under `Values` in its `details`."""

    shown_factor: float = 1.0

    modality = "dwi"


@dataclass(frozen=True)
class AnatomyFamily(Family):
    """Values that are stored as `quantity` in the table `desc-<table>`. Its `keys` columns name the region.

    A family with `usual` values is charted for every person, over at least that span.
    """

    table: str = ""
    quantity: str = ""
    keys: tuple[str, ...] = ("hemisphere", "name")
    usual: tuple[float, ...] = ()

    modality = "anat"

    @property
    def port(self) -> str:
        return f"{self.table}_file"


class Measure(NamedTuple):
    """What a column of a feature table holds. `region` is empty for one value a scan."""

    family: Family
    region: str

    @property
    def column(self) -> str:
        return self.family.column(self.region)


def _diffusivity(name: str, label: str, description: str) -> MapFamily:
    return MapFamily(name, label, description, "mm²/s", (0, 0.005), white=0.002, shown_factor=1000)


def _with_skeleton(*families: Family) -> Iterator[Family]:
    """The families and, for each map among them, its means on the skeleton."""
    yield from families
    maps = [each for each in families if isinstance(each, MapFamily)]
    for bilateral, each in product((False, True), maps):
        kind = "bilateral" if bilateral else "skeleton"
        yield SkeletonFamily(
            f"{kind}_{each.name}",
            f"{kind.capitalize()} {each.label}",
            f"{each.description} on the skeleton{', left and right together' * bilateral}",
            each.unit,
            each.plausible,
            drawn_on=None if bilateral else "tracts",
            on_request=True,
            source=each.name,
            bilateral=bilateral,
        )
    names = tuple(each.name for each in maps)
    yield ScanFamily(
        "skeleton_mean", "Whole skeleton", "mean over the whole skeleton", members=names, on_request=True
    )


def _free_water(family: MapFamily) -> MapFamily:
    return replace(family, model="freewater", on_request=True)


FAMILIES: dict[str, Family] = {
    family.name: family
    for family in _with_skeleton(
        MapFamily("fa", "FA", "fractional anisotropy", plausible=(0, 1)),
        _diffusivity("md", "MD", "mean diffusivity"),
        _diffusivity("ad", "AxD", "axial diffusivity"),  # beside a diagnosis of AD, AD would mislead
        _diffusivity("rd", "RD", "radial diffusivity"),
        MapFamily("ldhs", "LDHs", "Spearman local diffusion homogeneity", plausible=(-1, 1), model="ldh"),
        MapFamily("ldhk", "LDHk", "Kendall local diffusion homogeneity", plausible=(0, 1), model="ldh"),
        _free_water(MapFamily("fw", "FW", "free-water fraction", plausible=(0, 1))),
        _free_water(MapFamily("fwfa", "FAt", "fractional anisotropy without free water", plausible=(0, 1))),
        _free_water(_diffusivity("fwmd", "MDt", "mean diffusivity without free water")),
        ScanFamily(
            "psmd",
            "PSMD",
            "peak width of the skeleton's MD",
            "mm²/s",
            (0, 0.005),
            on_request=True,
            shown_factor=1000,
        ),
        AnatomyFamily(
            "thickness",
            "Thickness",
            "cortical thickness",
            "mm",
            (0, 10),
            drawn_on="cortex",
            methods=("freesurfer_version", "cortical_atlas"),
            table="thickness",
            quantity="thickness",
            usual=(1, 4),
        ),
        AnatomyFamily(
            "subfield",
            "Subfields",
            "hippocampal subfield volume",
            "mm³",
            (0, 10_000),
            grows_with_head=True,
            methods=("freesurfer_version", "subfield_atlas"),
            decimals=1,
            table="subfields",
            quantity="volume",
            usual=(0, 800),
        ),
        AnatomyFamily(
            "volume",
            "Volumes",
            "volume of a brain structure",
            "mm³",
            grows_with_head=True,
            methods=("freesurfer_version",),
            decimals=1,
            table="volumes",
            quantity="volume",
            keys=("name",),
        ),
        # A family of its own, so that these smaller volumes never share a column with FreeSurfer's.
        AnatomyFamily(
            "hippodeep",
            "Hippocampus",
            "hippocampal volume by hippodeep",
            "mm³",
            (0, 10_000),
            grows_with_head=True,
            members=("lh_Hippocampus", "rh_Hippocampus"),
            methods=("hippodeep_version",),
            decimals=0,
            table="hippodeep",
            quantity="volume",
        ),
        # Cohorts ship these in several units and transformed, so no range holds.
        Family(
            "csf",
            "CSF",
            "marker in cerebrospinal fluid",
            members=("abeta42", "abeta40", "tau", "ptau"),
            methods=("csf_assay",),
        ),
        Family("plasma", "Plasma", "marker in blood plasma", methods=("plasma_assay",)),
        Family("apoe", "APOE", "APOE ε4 alleles", plausible=(0, 2), members=("e4_count", "e4_carrier")),
    )
}


def families_of[Kind: Family](kind: type[Kind]) -> list[Kind]:
    return [family for family in FAMILIES.values() if isinstance(family, kind)]


def map_ports(model: str | None = None) -> dict[str, MapFamily]:
    """The maps of one model, or of all, by the name of the Nipype port that carries each."""
    return {f"{each.name}_file": each for each in families_of(MapFamily) if model in (None, each.model)}


class QualityFigure(NamedTuple):
    """`worse` is 1 if higher is worse, -1 if lower is, and 0 if both are.

    A difference from other scans under `slack` is too small to point out.
    """

    label: str
    heading: str
    worse: int
    slack: float
    decimals: int = 2
    shown_factor: float = 1.0


QUALITY = {
    "mean_motion_mm": QualityFigure("Motion between volumes, mean (mm)", "Mean step, mm", 1, 0.5),
    "max_motion_mm": QualityFigure("Motion between volumes, largest (mm)", "Largest step, mm", 1, 1.0),
    "max_displacement_mm": QualityFigure("Farthest from the first b0 (mm)", "Farthest, mm", 1, 2.0),
    "dropout_percent": QualityFigure("Dropout (% of slices)", "Dropout, %", 1, 1.0),
    "snr": QualityFigure("Signal to noise", "SNR", -1, 2.0, decimals=0),
    "gradient_fit": QualityFigure("Gradient fit (share of the contrast)", "Gradient fit", -1, 0.04),
    "registration_fit": QualityFigure("Registration fit (r)", "Registration fit", -1, 0.03),
    "coverage": QualityFigure("Atlas covered (share)", "Covered", -1, 0.05),
    "whole_brain_fa": QualityFigure("Whole-brain FA", "Brain FA", 0, 0.02, decimals=3),
    "whole_brain_md": QualityFigure(
        "Whole-brain MD (10⁻³ mm²/s)", "Brain MD, 10⁻³ mm²/s", 0, 1e-4, shown_factor=1000
    ),
    "euler_number": QualityFigure("Euler number of the surfaces", "Euler number", -1, 60, decimals=0),
}
