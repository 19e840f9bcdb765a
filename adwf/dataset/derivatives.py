"""The names of a scan's or a visit's outputs, and the order in which they change.

The sidecar is removed first and written last, so outputs with a sidecar are always whole and of one run.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from adwf.dataset.locks import lock_for
from adwf.diffusion.settings import LDH_METRICS, Atlas
from adwf.errors import InputError
from adwf.files import atomic_path, read_json, write_json

FORMAT_VERSION = 1


def report_file(out_dir: Path, participant: str) -> Path:
    """A participant's report. It is removed whenever their outputs change, so one that exists is current."""
    return out_dir / f"{participant}.html"


@dataclass(frozen=True)
class Derivatives:
    """The outputs in `folder` whose names begin with the entities `stem`."""

    folder: Path
    stem: str

    modality: ClassVar[str]
    sidecar_suffix: ClassVar[str]
    _endings: ClassVar[str]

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
        return self._file(f"{self.sidecar_suffix}.json")

    @property
    def status(self) -> Path:
        return self._file("status.json")

    @property
    def log(self) -> Path:
        return self.out_dir / "logs" / f"{self.name}.txt"

    def read_sidecar(self) -> dict[str, Any]:
        """Empty unless the sidecar and every output that it lists are there."""
        try:
            sidecar = read_json(self.sidecar)
        except (FileNotFoundError, ValueError):
            return {}
        if sidecar.get("FormatVersion", 0) > FORMAT_VERSION:
            raise InputError(
                self.sidecar, "a newer adwf wrote it", "Upgrade adwf, or use another output folder"
            )
        return sidecar if all((self.folder / name).exists() for name in sidecar.get("Files", ())) else {}

    def publish(self, files: Mapping[Path, str | Path], sidecar: Mapping[str, Any]) -> None:
        """Replace the outputs by `files`, a mapping from final name to finished file."""
        with self._changing():
            self._remove_results()
            for target, source in files.items():
                with atomic_path(target) as partial:
                    shutil.copyfile(source, partial)
            self.status.unlink(missing_ok=True)
            self.log.unlink(missing_ok=True)
            names = sorted(target.name for target in files)
            write_json(self.sidecar, {"FormatVersion": FORMAT_VERSION, **sidecar, "Files": names})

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
        content = {
            "FormatVersion": FORMAT_VERSION,
            "Status": status,
            "Modality": self.modality,
            "Reason": reason,
        }
        if self.sidecar.exists() or not self.status.exists() or read_json(self.status) != content:
            with self._changing():
                self._remove_results()
                write_json(self.status, content)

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

    def _file(self, ending: str) -> Path:
        return self.folder / f"{self.stem}_{ending}"


@dataclass(frozen=True)
class DwiFiles(Derivatives):
    atlas: str = Atlas.name
    space: str = Atlas.space

    modality = "dwi"
    sidecar_suffix = "dwimap"
    # Under any atlas and space, so that nothing made with earlier settings stays behind.
    _endings = (
        r"(space-\w+_res-2_)?model-(tensor|ldh)_param-\w+_dwimap\.nii\.gz|desc-brain_mask\.nii\.gz"
        r"|atlas-\w+_(dseg\.nii\.gz|stats\.tsv)|desc-confounds_timeseries\.tsv|dwimap\.withdrawn"
        r"|desc-preproc_dwi\.(nii\.gz|bval|bvec)|from-\w+_to-dwi_mode-points_xfm\.nii\.gz"
    )

    def native(self, metric: str) -> Path:
        return self._file(_map_ending(metric))

    def template(self, metric: str) -> Path:
        return self._file(f"space-{self.space}_res-2_{_map_ending(metric)}")

    def corrected(self, extension: str) -> Path:
        return self._file(f"desc-preproc_dwi{extension}")

    @property
    def color_fa(self) -> Path:
        return self.native("colorfa")

    @property
    def mask(self) -> Path:
        return self._file("desc-brain_mask.nii.gz")

    @property
    def regions(self) -> Path:
        return self._file(f"atlas-{self.atlas}_dseg.nii.gz")

    @property
    def stats(self) -> Path:
        return self._file(f"atlas-{self.atlas}_stats.tsv")

    @property
    def confounds(self) -> Path:
        return self._file("desc-confounds_timeseries.tsv")

    @property
    def transform(self) -> Path:
        return self._file(f"from-{self.space}_to-dwi_mode-points_xfm.nii.gz")


@dataclass(frozen=True)
class AnatFiles(Derivatives):
    modality = "anat"
    sidecar_suffix = "morph"
    _endings = r"desc-(thickness|subfields)_morph\.tsv"

    @property
    def thickness(self) -> Path:
        return self._file("desc-thickness_morph.tsv")

    @property
    def subfields(self) -> Path:
        return self._file("desc-subfields_morph.tsv")


def _map_ending(metric: str) -> str:
    return f"model-{'ldh' if metric in LDH_METRICS else 'tensor'}_param-{metric}_dwimap.nii.gz"
