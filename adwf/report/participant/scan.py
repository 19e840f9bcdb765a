"""The section on one diffusion scan."""

from collections.abc import Iterator
from pathlib import Path

from adwf.derivatives.participant import DwiFiles
from adwf.derivatives.records import ScanRecord
from adwf.files import Row, number, read_rows
from adwf.measures import QUALITY, MapFamily, ScanFamily, families_of
from adwf.phrases import counted
from adwf.report import names
from adwf.report.page import Block, Cell, Figure, Items, Paragraph, Table, Tiles
from adwf.report.participant.b0 import b0_figures
from adwf.report.participant.motion import motion_chart
from adwf.report.participant.residuals import residual_figure
from adwf.report.participant.slices import slice_figures
from adwf.report.rows import fixed

_QUALITY_KEY = (
    "A good scan has little motion, little dropout (slices that lost their signal) and a high ratio of "
    "signal to noise. Three figures are better the closer they are to 1: the share of the contrast that the "
    "gradient directions explain, the correlation (r) with the template after registration, and the share of "
    "the atlas that the scan covers. FA is fractional anisotropy, and MD is mean diffusivity."
)
_PSMD_KEY = " PSMD, the peak width of skeletonised MD, is the spread of MD along the centres of the tracts."


def scan_blocks(files: DwiFiles, record: ScanRecord) -> Iterator[Block]:
    ports = files.ports(record.settings["atlas"])
    maps = [family for family in families_of(MapFamily) if files.map(family).name in record.files]
    doubtful = "" if record.quality["registration_ok"] else "registration_fit"
    yield Paragraph(_acquisition(record))
    tiles = {
        figure.label: Cell(
            fixed(number(record.quality[name]) * figure.shown_factor, figure.decimals),
            mark="flag" * (name == doubtful),
        )
        for name, figure in QUALITY.items()
        if name in record.quality
    }
    for family in (family for family in families_of(ScanFamily) if family.name in record.values):
        unit = f"(10⁻³ {family.unit})" if family.shown_factor == 1000 else family.unit
        tiles[f"{family.label} {unit}"] = Cell(
            fixed(number(record.values[family.name]) * family.shown_factor)
        )
    yield Tiles(tiles)
    yield Paragraph(_QUALITY_KEY + _PSMD_KEY * ("psmd" in record.values), "caption")
    yield Items([*record.flags.values(), *record.notes])
    if ports["residuals_file"].name in record.files:  # earlier releases kept neither these nor the b0s
        yield from b0_figures(files.stem, ports, record.distortion_correction != "none")
        yield residual_figure(files.stem, ports["residuals_file"])
    yield from slice_figures(files.stem, ports, maps)
    confounds = read_rows(ports["confounds_file"])
    if any(row["displacement"] for row in confounds):
        yield Figure(
            f"{files.stem}_desc-motion_dwi",
            "Head motion and slice dropout",
            "The upper panels show how far the head had shifted and turned in each volume. Displacement "
            "combines the two, as the root mean square movement within a ball of 80 mm radius. Dropout "
            "counts the slices that lost their signal. Flat lines near zero are good; look for sudden jumps, "
            "and for volumes with many dropped slices. The volumes that were used are numbered from 0. The "
            f"values are in {ports['confounds_file'].name}.",
            motion_chart(confounds),
        )
    yield _means("The mean of each map in each region", ports["stats_file"], maps)
    if ports["skeleton_file"].name in record.files:
        yield _means(
            "The same means along the centres of the tracts (the skeleton)", ports["skeleton_file"], maps
        )


def _acquisition(record: ScanRecord) -> str:
    protocol = record.protocol
    size = " \N{MULTIPLICATION SIGN} ".join(f"{round(mm, 2):g}" for mm in protocol.voxel_size)
    return (
        f"{protocol.scanner or 'Unknown scanner'}; {protocol.directions} directions at b = {protocol.shell} "
        f"s/mm²; {size} mm voxels; {counted(len(record.volumes_used), 'volume')} used. "
        f"Distortion correction: {names.DISTORTION[record.distortion_correction]}."
    )


def _means(title: str, stats_file: Path, maps: list[MapFamily]) -> Table:
    def cells(row: Row) -> dict[str, str | Cell]:
        values = {family: number(row[family.name]) * family.shown_factor for family in maps}
        covered = Cell(fixed(row["coverage"]), number(row["coverage"]))
        means = {family.label: Cell(fixed(value, family.decimals), value) for family, value in values.items()}
        return {"Region": names.region(row["name"]), "Share covered": covered, **means}

    stats = read_rows(stats_file)
    known = sum(1 for row in stats if row["fa"])
    caption = f"{title}. {known} of {len(stats)} regions have a value. Diffusivities are in 10⁻³ mm²/s."
    return Table.of(caption, map(cells, stats), stats_file.name, sortable=True, folded=True)
