"""The outputs of a scan or a visit: their names, reading them, and the order in which they change.

The sidecar is removed first and written last, so outputs with a sidecar are always whole and of one run.
"""

import math
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from adwf.derivatives.locks import lock_for
from adwf.derivatives.records import AnatomyRecord, ScanRecord, StatusRecord
from adwf.errors import InputError
from adwf.files import Row, atomic_path, number, read_rows
from adwf.measures import AnatomyFamily, MapFamily, ScanFamily, SkeletonFamily, families_of, map_ports

VisitName = tuple[str, str | None]
Values = dict[str, dict[str, float]]  # by family, then by region


def report_file(out_dir: Path, participant: str) -> Path:
    """A participant's report. It is removed whenever their outputs change, so one that exists is current."""
    return out_dir / f"{participant}.html"


def stored_visits(out_dir: Path, participant: str) -> list[VisitName]:
    """The visits of a participant that have outputs, or a record of why they have none."""
    top = out_dir / participant
    sessions = sorted(folder.name for folder in top.glob("ses-*/"))
    outside = any((top / modality).is_dir() for modality in (DwiFiles.modality, AnatFiles.modality))
    return [(participant, session) for session in [None] * outside + sessions]


@dataclass(frozen=True)
class Outputs[Sidecar: (ScanRecord, AnatomyRecord)]:
    """The outputs in `folder` whose names begin with the entities `stem`."""

    folder: Path
    stem: str

    modality: ClassVar[str]
    _suffix: ClassVar[str]
    _record: ClassVar[Any]
    _endings: ClassVar[str]

    @classmethod
    def of(cls, out_dir: Path, visit: VisitName, stem: str) -> Self:
        return cls(out_dir.joinpath(*filter(None, visit), cls.modality), stem)

    @classmethod
    def find(cls, out_dir: Path, visit: VisitName) -> list[Self]:
        """Those of a visit that have a sidecar, then those that have only a status."""
        folder = cls.of(out_dir, visit, "").folder
        paths = (path for end in (cls._suffix, "status") for path in sorted(folder.glob(f"sub-*_{end}.json")))
        return [cls(folder, stem) for stem in dict.fromkeys(path.name.rpartition("_")[0] for path in paths)]

    @property
    def participant(self) -> str:
        return self.stem.partition("_")[0]

    @property
    def out_dir(self) -> Path:
        return self.folder.parents[2 if self.folder.parent.name.startswith("ses-") else 1]

    @property
    def name(self) -> str:
        return f"{self.stem}_{self.modality}"

    @property
    def sidecar(self) -> Path:
        return self.file(f"{self._suffix}.json")

    @property
    def status(self) -> Path:
        return self.file("status.json")

    @property
    def log(self) -> Path:
        return self.out_dir / "logs" / f"{self.name}.txt"

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.stem}_{ending}"

    def read(self) -> Sidecar | StatusRecord:
        """The sidecar, or else the status. The maps need not be there: tables can be passed on alone."""
        return self._record.read(self.sidecar) if self.sidecar.exists() else StatusRecord.read(self.status)

    def finished(self) -> Sidecar | None:
        """The sidecar, if it and every output that it lists are there."""
        record = self._record.read_if_whole(self.sidecar)
        return record if record and all((self.folder / name).exists() for name in record.files) else None

    def publish(self, files: Mapping[Path, str | Path], record: Sidecar) -> None:
        """Replace the outputs by `files`, a mapping from final name to finished file."""
        with self._changing():
            self._remove_results()
            for target, source in files.items():
                with atomic_path(target) as partial:
                    shutil.copyfile(source, partial)
            self.status.unlink(missing_ok=True)
            self.log.unlink(missing_ok=True)
            record.files = sorted(target.name for target in files)
            record.write(self.sidecar)

    def withdraw(self) -> None:
        """Take the outputs out of use. The maps and tables themselves stay."""
        if self.sidecar.exists():
            with self._changing():
                self.sidecar.unlink(missing_ok=True)

    def forget(self) -> None:
        """Take outputs whose source is gone out of use. They cannot be made again, so nothing is lost."""
        with self._changing():
            if self.sidecar.exists():
                self.sidecar.replace(self.sidecar.with_suffix(".withdrawn"))
            for path in (self.status, self.log):
                path.unlink(missing_ok=True)

    def record(self, status: str, reason: str) -> None:
        """Say why there are no outputs: `refused`, `failed` or `skipped`."""
        record = StatusRecord(status, self.modality, reason)
        if self.sidecar.exists() or StatusRecord.read_if_whole(self.status) != record:
            with self._changing():
                self._remove_results()
                record.write(self.status)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with lock_for(self.out_dir, self.participant):
            report_file(self.out_dir, self.participant).unlink(missing_ok=True)
            yield

    def _remove_results(self) -> None:
        self.sidecar.unlink(missing_ok=True)
        own = re.compile(f"{re.escape(self.stem)}_({self._endings})")
        for path in self.folder.glob("sub-*"):
            if own.fullmatch(path.name):
                path.unlink()


@dataclass(frozen=True)
class DwiFiles(Outputs[ScanRecord]):
    modality = "dwi"
    _suffix = "dwimap"
    _record = ScanRecord
    # Under any atlas and space, so that nothing made with earlier settings stays behind.
    _endings = (
        r"(space-\w+_res-2_)?model-(tensor|ldh|freewater)_param-\w+_dwimap\.nii\.gz|desc-brain_mask\.nii\.gz"
        r"|atlas-\w+_(dseg\.nii\.gz|stats\.tsv)|desc-confounds_timeseries\.tsv|dwimap\.withdrawn"
        r"|atlas-\w+_desc-skeleton_dwimap\.tsv|desc-residuals_timeseries\.tsv|desc-(raw)?b0_dwimap\.nii\.gz"
        r"|desc-preproc_dwi\.(nii\.gz|bval|bvec)|from-\w+_to-dwi_mode-points_xfm\.nii\.gz"
    )

    def ports(self, atlas: str) -> dict[str, Path]:
        """Where the files are stored, by their ports in `init_dwi_wf`. Not every scan has every map."""
        return {port: self.map(family) for port, family in map_ports().items()} | {
            "color_fa_file": self.file("model-tensor_param-colorfa_dwimap.nii.gz"),
            "mask_file": self.file("desc-brain_mask.nii.gz"),
            "regions_file": self.file(f"atlas-{atlas}_dseg.nii.gz"),
            "stats_file": self.stats(atlas),
            "skeleton_file": self.skeleton(atlas),
            "confounds_file": self.file("desc-confounds_timeseries.tsv"),
            "residuals_file": self.file("desc-residuals_timeseries.tsv"),
            "raw_b0_file": self.file("desc-rawb0_dwimap.nii.gz"),
            "b0_file": self.file("desc-b0_dwimap.nii.gz"),
        }

    def corrected_ports(self, space: str) -> dict[str, Path]:
        """The same for the files of `save_corrected`."""
        return {
            "corrected_file": self.file("desc-preproc_dwi.nii.gz"),
            "corrected_bval_file": self.file("desc-preproc_dwi.bval"),
            "corrected_bvec_file": self.file("desc-preproc_dwi.bvec"),
            "transform_file": self.file(f"from-{space}_to-dwi_mode-points_xfm.nii.gz"),
        }

    def map(self, family: MapFamily, space: str = "") -> Path:
        grid = f"space-{space}_res-2_" if space else ""
        return self.file(f"{grid}model-{family.model}_param-{family.name}_dwimap.nii.gz")

    def stats(self, atlas: str) -> Path:
        return self.file(f"atlas-{atlas}_stats.tsv")

    def skeleton(self, atlas: str) -> Path:
        return self.file(f"atlas-{atlas}_desc-skeleton_dwimap.tsv")

    def values(self, record: ScanRecord) -> Values:
        """Of the families that the scan has. One from an earlier release lacks those added since."""
        with _table(self.stats(record.settings["atlas"])) as rows:
            regions = _by_region(rows)
            found = {
                family.name: {region: number(row[family.name]) for region, row in regions.items()}
                for family in families_of(MapFamily)
                if family.name in rows[0]
            }
        if (skeleton := self.skeleton(record.settings["atlas"])).name in record.files:
            with _table(skeleton) as rows:
                regions = _by_region(rows)
                for family in (each for each in families_of(SkeletonFamily) if each.source in rows[0]):
                    means = {region: number(row[family.source]) for region, row in regions.items()}
                    found[family.name] = _both_sides(means, regions) if family.bilateral else means
        for single in families_of(ScanFamily):
            members = (member for member in single.members or ("",) if single.column(member) in record.values)
            found[single.name] = {member: number(record.values[single.column(member)]) for member in members}
        return found


def _by_region(rows: list[Row]) -> dict[str, Row]:
    return {"_".join(row["name"].split()): row for row in rows}


def _both_sides(means: dict[str, float], rows: dict[str, Row]) -> dict[str, float]:
    """The mean of each pair `<name>_L` and `<name>_R`, by their skeleton voxels, as ENIGMA takes it."""
    pairs = {}
    for name in (region[:-2] for region in means if region.endswith("_L") and f"{region[:-1]}R" in means):
        left, right = (int(rows[f"{name}_{side}"]["voxels"]) for side in "LR")
        total = left * means[f"{name}_L"] + right * means[f"{name}_R"]
        pairs[name] = total / (left + right) if left + right else math.nan
    return pairs


@dataclass(frozen=True)
class AnatFiles(Outputs[AnatomyRecord]):
    modality = "anat"
    _suffix = "morph"
    _record = AnatomyRecord
    _endings = rf"desc-({'|'.join(each.table for each in families_of(AnatomyFamily))})_morph\.tsv"
    _endings += r"|morph\.withdrawn|([A-Za-z0-9]+-[^_]+_)*desc-(hippodeep_dseg|T1wcrop_morph)\.nii\.gz"

    def table(self, family: AnatomyFamily) -> Path:
        return self.file(f"desc-{family.table}_morph.tsv")

    def images(self, t1_file: str | Path) -> tuple[Path, Path]:
        """hippodeep's segmentation of one T1 image, and the part of that image around it."""
        entities = Path(t1_file).name.rpartition("_T1w")[0]
        endings = "desc-hippodeep_dseg.nii.gz", "desc-T1wcrop_morph.nii.gz"
        segmentation, crop = (self.folder / f"{entities}_{ending}" for ending in endings)
        return segmentation, crop

    def values(self, record: AnatomyRecord) -> Values:
        """A region's name joins its keys, as in `<hemisphere>_<name>`."""
        found = {}
        if record.before_volumes and all(record.hippocampus_volume.values()):
            sides = {"Left-Hippocampus": "lh", "Right-Hippocampus": "rh"}
            found["volume"] = {name: number(record.hippocampus_volume[side]) for name, side in sides.items()}
        for family in families_of(AnatomyFamily):
            if self.table(family).name in record.files:
                with _table(self.table(family)) as rows:
                    found[family.name] = {
                        "_".join(row[key] for key in family.keys): number(row[family.quantity])
                        for row in rows
                    }
        return found


@contextmanager
def _table(path: Path) -> Iterator[list[Row]]:
    try:
        yield read_rows(path)
    except (OSError, ValueError, LookupError) as error:
        remedy = "Delete the scan's outputs and run the participant level again"
        raise InputError(path, f"it is missing or damaged ({error})", remedy) from error
