"""What a BIDS sidecar says about phase encoding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_AXES = {"i": 0, "j": 1, "k": 2}


@dataclass(frozen=True)
class PhaseEncoding:
    """A field of f Hz moves signal by `sign * f * readout` voxels along the file's voxel `axis`."""

    axis: int
    sign: int
    readout: float


def positive_number(metadata: Mapping[str, Any], key: str) -> float | None:
    value = metadata.get(key)
    return float(value) if isinstance(value, int | float) and 0 < value < float("inf") else None


def named_axis(metadata: Mapping[str, Any], *keys: str) -> int | None:
    """The voxel axis that the first of these keys names, as `j` or `j-`."""
    axes = (_AXES.get(str(metadata.get(key)).removesuffix("-")) for key in keys)
    return next((axis for axis in axes if axis is not None), None)


def phase_axis(metadata: Mapping[str, Any]) -> int | None:
    return named_axis(metadata, "PhaseEncodingDirection", "PhaseEncodingAxis")


def readout_time(metadata: Mapping[str, Any], shape: Sequence[int]) -> float | None:
    """As stated or, failing that, as the converter estimated it. `shape` is the stored image's."""
    axis = phase_axis(metadata)
    lines = positive_number(metadata, "ReconMatrixPE") or (1 if axis is None else shape[axis])
    for source in ("", "Estimated"):
        spacing = positive_number(metadata, f"{source}EffectiveEchoSpacing") or 0
        if seconds := positive_number(metadata, f"{source}TotalReadoutTime") or spacing * (lines - 1):
            return seconds
    return None


def phase_encoding(metadata: Mapping[str, Any], shape: Sequence[int]) -> PhaseEncoding | None:
    """None unless axis, polarity and readout time are all stated: polarity is never guessed."""
    axis, readout = named_axis(metadata, "PhaseEncodingDirection"), readout_time(metadata, shape)
    if axis is None or not readout:
        return None
    return PhaseEncoding(axis, -1 if metadata["PhaseEncodingDirection"].endswith("-") else 1, readout)
