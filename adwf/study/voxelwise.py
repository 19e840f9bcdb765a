"""voxelwise.tsv and its maps: where on the skeleton the two groups of each contrast differ."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adwf.cohort.assemble import visit_names
from adwf.cohort.statistics import SIGNIFICANCE
from adwf.derivatives.group import result_names
from adwf.derivatives.participant import VisitName
from adwf.diffusion.images import stream_image
from adwf.diffusion.skeleton_grid import SkeletonGrid
from adwf.errors import InputError
from adwf.learn.differences import group_differences
from adwf.learn.parallel import Progress, TimedCall, run_tasks
from adwf.learn.voxel_tests import VoxelTest, compare_voxels, corrected_p
from adwf.measures import MapFamily, SkeletonFamily
from adwf.study.design import Comparison, Design
from adwf.study.differences import first_visits
from adwf.study.settings import VOXEL_PERMUTATIONS

_SECONDS_A_MAP = 0.06
_SECONDS_A_VALUE = 2e-9  # in one permutation


@dataclass(frozen=True)
class TemplateMaps:
    """For each visit, each of its scans in use as its maps in the template's space, by their families."""

    template_file: Path
    scans: Mapping[VisitName, list[dict[str, Path]]]


@dataclass(frozen=True)
class _Model:
    """One contrast's people, and the maps that it has features of."""

    comparison: Comparison
    maps: list[str]
    visits: list[VisitName]
    positive: np.ndarray
    covariates: np.ndarray


class Voxelwise:
    """Making one refuses a study that cannot be tested voxel by voxel. Nothing is read until `run`."""

    def __init__(self, design: Design, source: TemplateMaps) -> None:
        self._source, self._grid, self._seed = source, SkeletonGrid(source.template_file), design.study.seed
        self._permutations = max(design.study.permutations or 0, VOXEL_PERMUTATIONS)
        self._models = [_model(design, comparison, source) for comparison in design.comparisons]
        self.names = result_names(
            "voxelwise",
            ".nii.gz",
            (_key(m, *rest) for m in self._models for rest in product(m.maps, ("t", "logp"))),
        )

    def run(self, nprocs: int, progress: Progress | None) -> tuple[pd.DataFrame, dict[str, bytes]]:
        """The table, and each map's content by its name in the study's folder."""
        maps = list(dict.fromkeys(["fa", *(name for model in self._models for name in model.maps)]))
        values: dict[VisitName, np.ndarray] = {}
        reading = [
            TimedCall(
                partial(_visit_values, self._grid, self._source.scans[visit], maps),
                _SECONDS_A_MAP * len(maps),
                partial(values.__setitem__, visit),
            )
            for visit in dict.fromkeys(visit for model in self._models for visit in model.visits)
        ]
        run_tasks(reading, nprocs)
        tests: dict[tuple[int, str], VoxelTest] = {}
        testing = [
            TimedCall(
                partial(_test, rows, model.positive, model.covariates, self._permutations, self._seed),
                _SECONDS_A_VALUE * (30 + len(rows)) * len(rows[0]) * self._permutations,
                partial(tests.__setitem__, (index, name)),
            )
            for index, model in enumerate(self._models)
            for name in model.maps
            for rows in [[values[visit][maps.index(name)] for visit in model.visits]]
        ]
        run_tasks(testing, nprocs, progress)
        table, images = [], dict[str, bytes]()
        for index, model in enumerate(self._models):
            own = [tests[index, name] for name in model.maps]
            for name, test, p in zip(model.maps, own, corrected_p(own), strict=True):
                files = {kind: self.names[_key(model, name, kind)] for kind in ("t", "logp")}
                images |= {files["t"]: self._image(test.t), files["logp"]: self._image(-np.log10(p))}
                table.append(
                    self._row(model, name, test.t, p) | {f"{kind}_file": f for kind, f in files.items()}
                )
        return pd.DataFrame(table), images

    def _image(self, values: np.ndarray) -> bytes:
        grid, file = self._grid.template, io.BytesIO()
        volume = grid.filled(self._grid.voxels, np.nan_to_num(values).astype(np.float32) + 0)
        stream_image(file, grid.stored(volume), grid.stored_affine)
        return file.getvalue()

    def _row(self, model: _Model, name: str, t: np.ndarray, p: np.ndarray) -> dict[str, Any]:
        peak, found = np.nan_to_num(np.abs(t)).argmax(), t[p <= SIGNIFICANCE]
        place = self._grid.template.affine[:3] @ [*np.argwhere(self._grid.voxels)[peak], 1]
        return {
            "contrast": model.comparison.contrast.name,
            "map": name,
            "n": len(model.visits),
            "voxels": np.isfinite(t).sum(),
            "lower": (found < 0).sum(),
            "higher": (found > 0).sum(),
            "peak_t": t[peak],
            "peak_p": p[peak],
            **dict(zip(("peak_x", "peak_y", "peak_z"), place, strict=True)),
            "permutations": self._permutations,
        }


def _key(model: _Model, name: str, kind: str) -> tuple[str, str, str, str]:
    return model.comparison.contrast.positive, model.comparison.contrast.reference, name, kind


def _model(design: Design, comparison: Comparison, source: TemplateMaps) -> _Model:
    """The people and covariates of differences.tsv, less those who lack a scan or a covariate."""
    known, columns = design.features.roles.known, {}
    for index, column in enumerate(comparison.everything.columns):
        if column in known and isinstance(family := known[column].family, MapFamily | SkeletonFamily):
            columns[family.source if isinstance(family, SkeletonFamily) else family.name] = index
    rows, people = first_visits(comparison)
    visits = visit_names(comparison.visits.iloc[rows])
    if not columns or not source.scans.keys() & set(visits):
        cause = f"the contrast {comparison.contrast.name} has no features from adwf's diffusion maps"
        raise InputError(
            "--voxelwise",
            cause,
            "Process the scans and name a map such as fa in --features, or leave out --voxelwise",
        )
    covariates = people.covariates[:, people.adjusts[:, list(columns.values())].any(axis=1)]
    kept = ~np.isnan(covariates).any(axis=1) & [visit in source.scans for visit in visits]
    positive, covariates = people.outcome.strata()[kept] == 1, covariates[kept]
    trial = np.random.default_rng(0).random((kept.sum(), 1))
    if np.isnan(
        group_differences(trial, positive, covariates, np.ones((covariates.shape[1], 1), bool))["p"][0]
    ):
        cause = f"in the contrast {comparison.contrast.name}, the covariates alone tell the groups apart"
        raise InputError("--voxelwise", cause, "Name fewer covariates after --adjust")
    return _Model(
        comparison,
        list(columns),
        [v for v, keep in zip(visits, kept, strict=True) if keep],
        positive,
        covariates,
    )


def _visit_values(grid: SkeletonGrid, scans: list[dict[str, Path]], maps: list[str]) -> np.ndarray:
    """(maps, voxels): the mean over the visit's scans that have a value."""
    sums, counts = np.zeros((2, len(maps), grid.voxels.sum()), np.float32)
    for files in scans:
        present = [index for index, name in enumerate(maps) if name in files]
        values = grid.values({maps[index]: files[maps[index]] for index in present})
        sums[present] += np.nan_to_num(values)
        counts[present] += np.isfinite(values)
    return sums / np.where(counts > 0, counts, np.nan)


def _test(rows: list[np.ndarray], *model: Any) -> VoxelTest:
    """The rows are stacked only here, so that one map at a time is held twice."""
    return compare_voxels(np.array(rows), *model)
