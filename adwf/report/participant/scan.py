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
            "Displacement is the root mean square over a ball of 80 mm radius. Volumes count from 0, among "
            f"those used. The values are in {ports['confounds_file'].name}.",
            motion_chart(confounds),
        )
    yield _means("Regional means", ports["stats_file"], maps)
    if ports["skeleton_file"].name in record.files:
        yield _means("Means on the skeleton", ports["skeleton_file"], maps)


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
        return {"Region": names.region(row["name"]), "Covered": covered, **means}

    stats = read_rows(stats_file)
    known = sum(1 for row in stats if row["fa"])
    caption = f"{title}, diffusivities in 10⁻³ mm²/s: {known} of {len(stats)} regions have a value"
    return Table.of(caption, map(cells, stats), stats_file.name, sortable=True, folded=True)
