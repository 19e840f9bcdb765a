"""Faults of whole volumes in a raw series: a wrong brightness, no brain in it, or drift.

They are judged on a thinned copy, by figures that head motion hardly changes.
"""

from dataclasses import dataclass

import numpy as np

from adwf.diffusion.artefacts import ghost_share, saturated_share
from adwf.diffusion.gradients import Gradients, low_shell, spans_tensor
from adwf.diffusion.images import Volume
from adwf.diffusion.interpolation import smooth
from adwf.diffusion.mask import MIN_BRAIN_MM3, brain_mask
from adwf.diffusion.remarks import Remarks

THINNED_MM = 5.0
MAX_GAIN = 0.22  # in log signal, as are the next two
MIN_DRIFT = 0.06
MIN_PART_STEPS = (0.01, 0.06)  # between b0s; between weighted volumes, which differ with their direction
MIN_LIKENESS = 0.6  # of the typical volume's correlation with the median
MAX_LEFT_OUT = 0.25
MAX_GHOST = 0.1
MAX_SATURATED = 0.005


@dataclass(frozen=True)
class Screened:
    """Which volumes to keep, and the factor that evens out each one's brightness."""

    kept: np.ndarray
    factors: np.ndarray
    remarks: Remarks

    def applied_to(self, image: Volume) -> Volume:
        if self.kept.all() and (self.factors == 1).all():
            return image
        return image.like(image.data[..., self.kept] * self.factors[self.kept].astype(np.float32))


def screen_series(image: Volume, gradients: Gradients, slice_axis: int, parts: np.ndarray) -> Screened:
    """`parts` gives the run that each volume is from."""
    steps = np.maximum(THINNED_MM / image.zooms, 1).round().astype(int)
    steps[slice_axis] = 1
    thin, zooms = np.ascontiguousarray(image.data[:: steps[0], :: steps[1], :: steps[2]]), image.zooms * steps
    groups = [np.flatnonzero(~gradients.weighted), *gradients.shells]
    b0, shell = (_median(thin[..., group]) for group in (groups[0], low_shell(gradients.bvals, groups[1:])))
    mask, count, remarks = brain_mask(b0, shell, zooms), len(parts), Remarks()
    if mask.sum() * zooms.prod() < MIN_BRAIN_MM3:  # making the mask will say so
        return Screened(np.ones(count, bool), np.ones(count), remarks)

    depth = smooth(mask, 6.0 / zooms)
    gains, unlike = _compare_volumes(thin, groups, depth >= min(0.9, np.median(depth[mask])))
    expected = _part_gains(gains, groups, parts)
    expected += _drift(gains - expected, groups, gradients.volumes, remarks)
    bad = unlike.copy()
    for group in groups:
        off = np.abs((gains - expected)[group] - np.median((gains - expected)[group]))
        bad[group] |= off > max(MAX_GAIN, 6 * np.median(off))
    if len(groups[0]) == 2 and not bad[groups[0]].any() and np.ptp((gains - expected)[groups[0]]) > MAX_GAIN:
        remarks.flags["uneven_b0"] = (
            "The two b0 volumes differ in brightness, so the diffusivities (MD, AD and RD) may be wrong."
        )
    _flag_artefacts(image.data[..., groups[0][0]], thin[..., groups[0][0]], mask, slice_axis, remarks)
    return Screened(keep_volumes(bad, gradients, remarks), np.exp(-expected), remarks)


def keep_volumes(bad: np.ndarray, gradients: Gradients, remarks: Remarks) -> np.ndarray:
    """The volumes that are not `bad`, in the shells that keep enough.

    Without the b0s or the tensor's shell the scan fails, and then all stay, to be looked at.
    """
    low, bad = low_shell(gradients.bvals, gradients.shells), bad.copy()
    numbers = ", ".join(map(str, gradients.volumes[bad]))
    for shell in gradients.shells:
        left = gradients.bvecs[shell[~bad[shell]]]
        bad[shell] |= bad[shell].mean() > MAX_LEFT_OUT or not spans_tensor(left)
    if bad[~gradients.weighted].all():
        remarks.failures.append(
            "every b0 volume has slices that lost signal, so diffusion cannot be measured in those slices"
        )
    elif bad[low].all():
        remarks.failures.append(f"too many volumes are faulty (their numbers, counting from 0: {numbers})")
    else:
        if bad.any():
            numbers = ", ".join(map(str, gradients.volumes[bad]))
            remarks.flags["volumes_left_out"] = (
                f"Faulty volumes were left out. Their numbers, counting from 0: {numbers}."
            )
        return ~bad
    return np.ones(len(bad), bool)


def _median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Sorting is several times quicker than `np.median`."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., count // 2] + ordered[..., (count - 1) // 2]) / 2


def _compare_volumes(
    thin: np.ndarray, groups: list[np.ndarray], inner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each volume's log brightness within its group, and whether it does not show what the others do."""
    gains, unlike = np.zeros(thin.shape[3]), np.zeros(thin.shape[3], bool)
    for group in (group for group in groups if len(group) > 1):
        logs = np.log(np.maximum(thin[inner][:, group], 1e-6))
        logs -= _median(logs)[:, None]
        # In the voxels that change least with direction, so that anisotropy does not pass for brightness.
        spread = _median(np.abs(logs - _median(logs.T)))
        gains[group] = _median(logs[spread <= np.median(spread)].T)
        whole = thin[::2, ::2, ::2].reshape(-1, thin.shape[3])[:, group]
        whole, typical = (each - each.mean(axis=0) for each in (whole, _median(whole)))
        likeness = typical @ whole / (np.linalg.norm(whole, axis=0) * np.linalg.norm(typical) + 1e-12)
        unlike[group] = likeness < MIN_LIKENESS * np.median(likeness)
    return gains, unlike


def _part_gains(gains: np.ndarray, groups: list[np.ndarray], parts: np.ndarray) -> np.ndarray:
    """Scanners may set their gain anew for each run. The b0s tell best, where both runs have some."""
    levels = np.zeros(len(gains))
    for part in np.unique(parts)[1:]:
        for index, group in enumerate(groups):
            own, earlier = group[parts[group] == part], group[parts[group] < part]
            if len(own) and len(earlier):
                step = np.median(gains[own]) - np.median((gains - levels)[earlier])
                levels[parts == part] = step * (abs(step) > MIN_PART_STEPS[index > 0])
                break
    return levels


def _drift(gains: np.ndarray, groups: list[np.ndarray], times: np.ndarray, remarks: Remarks) -> np.ndarray:
    """The log brightness that a steady drift has given each volume; zero unless there clearly is one."""
    largest = max(groups, key=len)
    # Theil and Sen's slope, written out because importing scipy.stats would add a tenth to a scan's time.
    first, second = largest[np.array(np.triu_indices(len(largest), 1))]
    slope = np.median((gains[second] - gains[first]) / (times[second] - times[first]))
    off = gains - slope * times
    scatter = 1.4826 * np.median(np.abs(off[largest] - np.median(off[largest])))
    error = scatter / (times[largest].std() * np.sqrt(len(largest)))
    if abs(slope) < max(MIN_DRIFT / np.ptp(times[largest]), 5 * error):
        return np.zeros(len(gains))
    members = np.array([np.isin(np.arange(len(gains)), group) for group in groups]).T
    elapsed = (times - times[0]) / np.ptp(times)
    steady = np.abs(off - members @ [np.median(off[group]) for group in groups]) < MAX_GAIN
    during = elapsed.clip(*elapsed[largest][[0, -1]])  # a curve must not be carried beyond what shows it
    design = np.column_stack([elapsed, (during - during[0]) * (during - during[-1]), members])
    drift = design[:, :2] @ np.linalg.lstsq(design[steady], gains[steady])[0][:2]
    remarks.flags["drift"] = (
        f"The signal drifted by {np.expm1(drift[-1]):+.0%} during the scan. adwf corrected this."
    )
    return drift


def _flag_artefacts(
    b0: np.ndarray, thin_b0: np.ndarray, mask: np.ndarray, slice_axis: int, remarks: Remarks
) -> None:
    if (ghost := ghost_share(thin_b0, mask, slice_axis)) > MAX_GHOST:
        remarks.flags["ghost"] = (
            "The images show a ghost: a copy of the head that is shifted by half the image and is "
            f"{ghost:.0%} as bright."
        )
    if saturated_share(b0, mask.mean()) > MAX_SATURATED:
        remarks.flags["saturated"] = (
            "The b0 image is saturated: its brightest voxels are clipped at one maximum value, so "
            "diffusivities are too low there."
        )
