"""Skeleton values, free water and voxel-wise tests against phantoms' truth, FSL and DIPY.

python -m benchmarks.skeleton [CHECK...]

`tbss` needs FSL's tbss_skeleton and distancemap under FSLDIR, and the real scans in ADWF_TEST_DATA.
"""

import os
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from adwf.diffusion.atlas import load_regions
from adwf.diffusion.free_water import fit_free_water
from adwf.diffusion.images import load
from adwf.diffusion.interpolation import nearest_voxels
from adwf.diffusion.projection import project, skeleton_means
from adwf.diffusion.settings import Atlas
from adwf.diffusion.skeleton import MIN_LEVEL, skeleton_of
from adwf.diffusion.skeleton_grid import SkeletonGrid
from adwf.diffusion.warp import Warp, labels_at, sample_maps
from adwf.learn.voxel_tests import compare_voxels, corrected_p
from adwf.phrases import span
from adwf.simulate import PhantomSpec, simulate_scan
from adwf.tables.region_names import read_region_names
from benchmarks.measure import cpu_seconds, run_checks
from benchmarks.scans import real_scans, run_phantom, run_scan, scan_inputs, stored

SEEDS = (101, 102, 103)
BESIDE_THE_VENTRICLES = "corpus_callosum|Fornix_\\(column|Tapetum|Superior_fronto-occipital"


def rounded(values, decimals=2):
    return span(np.round(values, decimals))


def md_moved_by_atrophy(healthy, atrophied):
    """The mean change of MD beside the ventricles in percent: of whole regions, and on the skeleton."""
    near = healthy.stats["name"].str.contains(BESIDE_THE_VENTRICLES)
    pairs = [(healthy.stats, atrophied.stats), (healthy.skeleton_stats, atrophied.skeleton_stats)]
    return [float(100 * (after.md / before.md - 1)[near].abs().mean()) for before, after in pairs]


def ventricles(folder, options):
    for voxel_mm in (2.0, 3.0):
        specs = [PhantomSpec(seed=seed, voxel_mm=voxel_mm) for seed in SEEDS]
        runs = [[run_phantom(replace(spec, ventricle_scale=s), folder)[1] for s in (1, 3)] for spec in specs]
        whole, skeleton = np.transpose([md_moved_by_atrophy(*pair) for pair in runs])
        name = f"Ventricles x3, {voxel_mm:g} mm: change of MD beside them (%), whole regions; skeleton; ratio"
        yield name, f"{rounded(whole, 1)}; {rounded(skeleton, 1)}; {rounded(skeleton / whole)}"


def tbss(folder, options):
    def fsl(program, *arguments):
        command = [Path(os.environ["FSLDIR"], "bin", program), *arguments]
        subprocess.run(command, check=True, cwd=folder, env=os.environ | {"FSLOUTPUTTYPE": "NIFTI"})

    template, ours = load(Atlas.template_file), skeleton_of(Atlas.template_file)
    regions = load_regions(Atlas.labels_file, read_region_names(Atlas.names_file))
    scaled = template.data / np.percentile(template.data[template.data > 0], 99.5)
    template.save(folder / "mean.nii", scaled.astype(np.float32))
    fsl("tbss_skeleton", "-i", "mean", "-o", "skeleton")
    theirs = load(folder / "skeleton.nii").data > MIN_LEVEL
    template.save(folder / "stops.nii", (theirs | (template.data == 0)).astype(np.float32))
    template.save(folder / "no_tubes.nii", np.zeros(template.shape, np.float32))
    fsl("distancemap", "-i", "stops", "-o", "distance")
    labels, shared = (
        regions.image.data[theirs],
        nearest_voxels(template.shape, ours.points, np.linalg.inv(template.affine)),
    )
    yield "Share of adwf's skeleton voxels that are on FSL's", float(theirs.ravel()[shared].mean())

    found = {}
    for participant in ("bangalore", "prisma", "xa30", "toshiba", "sag"):
        run = run_scan(scan_inputs(real_scans(participant)[0]), folder)
        native, mask = (
            {m: load(getattr(run.tensor, f"{m}_file")) for m in ("fa", "md")},
            load(run.tensor.mask_file),
        )
        points = Warp.load(run.register.transform_file).points_on(template).reshape(-1, 3)
        values = np.nan_to_num(
            sample_maps([m.data for m in native.values()], mask.data > 0, mask.affine, points)
        )
        maps = dict(zip(native, values.T.reshape(2, *template.shape), strict=True))
        projected = project(maps, maps["fa"] > 0, template.affine, ours, None)
        means = skeleton_means(projected, ours, regions)
        for name, volume in maps.items():
            template.save(folder / f"{name}.nii", volume)
            fsl(
                "tbss_skeleton",
                "-i",
                "mean",
                "-p",
                str(MIN_LEVEL),
                "distance",
                "no_tubes",
                "fa",
                "out",
                "-a",
                name,
            )
            by_fsl = load(folder / "out.nii").data * (maps["fa"] > 0)
            on, both = by_fsl[theirs], (by_fsl.ravel()[shared] > 0) & np.isfinite(projected[name])
            known = means[name].notna() & run.skeleton_stats[name].notna()
            expected = [on[(labels == index) & (on > 0)].mean() for index in means["index"][known]]
            for what, pair in {
                "regions, from the same registered maps": (means[name][known], expected),
                "regions, as the workflow gives them": (run.skeleton_stats[name][known], expected),
                "shared voxels": (projected[name][both], by_fsl.ravel()[shared][both]),
            }.items():
                found.setdefault(f"Correlation of {name} with FSL's over {what}", []).append(
                    np.corrcoef(*pair)[0, 1]
                )
    yield from ((name, rounded(values, 3)) for name, values in found.items())


def water_errors(phantom, run):
    """In the median voxel of the regions; in the worst true region; in the median and worst of the table."""
    error, labels = stored(run.free_water.fw_file) - phantom.water, run.stats["index"]
    in_table = np.abs(run.stats.fw - [phantom.water[phantom.labels == label].mean() for label in labels])
    in_map = np.abs([np.nanmean(error[phantom.labels == label]) for label in labels])
    return np.nanmedian(np.abs(error[phantom.labels > 0])), in_map.max(), in_table.median(), in_table.max()


def free_water(folder, options):
    for shells, snr in (((500.0, 1500.0), 30), ((1000.0, 2000.0), 30), ((1000.0, 2000.0), 20)):
        spec = PhantomSpec(
            voxel_mm=2.5, directions=30, b0s=3, bval=shells, snr=snr, motion_mm=1, motion_deg=1
        )
        specs = [
            replace(spec, seed=seed, free_water=share)
            for seed, share in zip(SEEDS, (0, 0.15, 0.3), strict=True)
        ]
        errors = np.transpose([water_errors(*run_phantom(each, folder, free_water=True)) for each in specs])
        name = (
            f"Free water, b = {span(shells)}, SNR {snr}: error of the map's median voxel; its worst region; "
        )
        yield name + "the table's median; its worst", "; ".join(rounded(each, 3) for each in errors)


def by_dipy(signal, bvals, bvecs):
    from dipy.core.gradients import gradient_table
    from dipy.reconst.fwdti import FreeWaterTensorModel

    return FreeWaterTensorModel(gradient_table(bvals, bvecs=bvecs)).fit(signal)


def free_water_against_dipy(folder, options):
    phantom = simulate_scan(PhantomSpec(directions=30, b0s=3, bval=(1000.0, 2000.0), snr=30, free_water=0.15))
    problem, found = (phantom.data[phantom.labels > 0], phantom.bvals, phantom.bvecs), {}
    fit_free_water(*problem)
    ours = cpu_seconds(lambda: found.update(adwf=fit_free_water(*problem)[0]))
    theirs = cpu_seconds(lambda: found.update(dipy=by_dipy(*problem).f))
    yield (
        "Free water: share of voxels within 0.01 of DIPY's",
        float(np.mean(abs(found["adwf"] - found["dipy"]) < 0.01)),
    )
    yield "Free water: DIPY's CPU time over adwf's", theirs / ours


def voxelwise(folder, options):
    grid, positive = SkeletonGrid(Atlas.template_file), np.arange(24) % 2 == 1
    spec = PhantomSpec(motion_mm=1, motion_deg=1, effect_tracts=("Superior_longitudinal_fasciculus_L",))

    def scanned(seed, effect):
        files = run_phantom(replace(spec, seed=seed, effect=effect), folder)[1].warp.template_files
        return grid.values({"fa": files[0], "md": files[1]})

    def found(values, groups, seed, permutations):
        ages = np.random.default_rng(seed).normal(size=(len(groups), 1)) + groups[:, None]
        tests = [compare_voxels(each, groups, ages, permutations, seed) for each in values.swapaxes(0, 1)]
        return np.any([p <= 0.05 for p in corrected_p(tests)], axis=0)

    healthy = np.array([scanned(seed, 0) for seed in range(len(positive))])
    ill = np.array([scanned(seed, 0.2) if positive[seed] else own for seed, own in enumerate(healthy)])
    places = (np.argwhere(grid.voxels) @ grid.template.affine[:3, :3].T + grid.template.affine[:3, 3]).astype(
        "f4"
    )
    lesion, marked = labels_at(load(Atlas.labels_file), places) == 42, found(ill, positive, 0, 999)
    yield "A lesion of 20% in 12 of 24 people: share of its voxels found", float(marked[lesion].mean())
    distances = np.linalg.norm(places[marked][:, None] - places[lesion], axis=2).min(axis=1)
    yield "The same: the farthest voxel that was found, in mm from the lesion", float(distances.max())
    shuffles = (np.random.default_rng(seed).permutation(positive) for seed in range(200))
    errors = [found(healthy[:, :, ::4], groups, seed, 199).any() for seed, groups in enumerate(shuffles)]
    yield (
        "Share of 200 shuffles of the labels with any voxel found, on every fourth voxel",
        float(np.mean(errors)),
    )


def voxelwise_speed(folder, options):
    grid, files = SkeletonGrid(Atlas.template_file), run_phantom(PhantomSpec(), folder)[1].warp.template_files
    maps = dict(zip(("fa", "md", "ad", "rd", "ldhs", "ldhk"), files, strict=True))
    count = grid.values(maps).shape[1]
    yield "CPU seconds to project a person's six maps", cpu_seconds(lambda: grid.values(maps))
    for people in (30, 300):
        random = np.random.default_rng(0)
        test = (
            random.normal(size=(people, count)),
            np.arange(people) % 2 == 1,
            random.normal(size=(people, 2)),
        )
        yield (
            f"CPU seconds to test one map of {people} people",
            cpu_seconds(partial(compare_voxels, *test, 999, 0)),
        )


if __name__ == "__main__":
    run_checks(__doc__, [ventricles, tbss, free_water, free_water_against_dipy, voxelwise, voxelwise_speed])
