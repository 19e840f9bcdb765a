"""Every scan as a small picture, the worst first, to look through and to mark for exclusion."""

import numpy as np

from adwf.cohort.outliers import oddness
from adwf.derivatives.records import ScanRecord
from adwf.diffusion.images import load
from adwf.errors import InputError
from adwf.files import Row, read_tsv
from adwf.measures import map_ports
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Card, ContactSheet
from adwf.report.pixels import data_url

_WHITE_FA = 0.8
_SLICE_AT = np.array([0.47, 0.5, 0.45])  # of the template's box: beside the midline, and through the thalami
_BROKEN = ("failed", "refused")


def contact_sheet(folder: GroupFolder, scans: list[Row]) -> ContactSheet:
    """Failed scans lead, then those with the most flags, then the oddest of their protocol."""
    quality = read_tsv(folder.files.table("quality"))
    odd = oddness(quality).max(axis=1).fillna(0)[quality["scan"].isin([scan["scan"] for scan in scans])]

    def badness(index: int) -> tuple[bool, int, float]:
        return scans[index]["status"] in _BROKEN, len(scans[index].get("flags", "").split()), odd.iloc[index]

    shown = (scans[index] for index in sorted(range(len(scans)), key=badness, reverse=True))
    return ContactSheet([_card(folder, scan) for scan in shown if scan["status"] != "skipped"])


def _card(folder: GroupFolder, scan: Row) -> Card:
    status = "" if scan["status"] == "used" else scan["status"]
    return Card(
        name=folder.person(scan["participant_id"], scan["scan"].replace("_", " ")),
        picture=_picture(folder, scan),
        remark=", ".join(filter(None, (status, scan.get("flags", "").replace("_", " ")))),
        line=f"{scan['scan']}_dwi" if scan["status"] in ("used", "unused") else "",
    )


def _picture(folder: GroupFolder, scan: Row) -> str:
    """FA in the template's space, from above and from the side. Empty if the map is not there."""
    files = folder.scan_files(scan)
    if not (record := ScanRecord.read_if_whole(files.sidecar)):
        return ""
    try:
        fa = load(files.map(map_ports()["fa_file"], record.settings["space"])).data
    except InputError:
        return ""
    x, _, z = (_SLICE_AT * fa.shape).astype(int)
    above, side = fa[:, :, z].T[::-1], fa[x].T[::-1]
    height = max(len(above), len(side))
    views = np.hstack(
        [
            np.pad(view, [((height - len(view)) // 2, (height - len(view) + 1) // 2), (0, 0)])
            for view in (above, side)
        ]
    )
    return data_url(views * 255 / _WHITE_FA, "jpeg")
