"""Simulated feature tables with a known effect, or none, for tests and benchmarks of the group level."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

AFFECTED = 3  # the first so many features of each family carry the effect
_NAMED = {"csf": ("abeta42", "tau", "ptau"), "apoe": ("e4_carrier",)}


def simulate_table(
    groups: Mapping[str, int],
    families: Mapping[str, int],
    *,
    effect: float = 1.0,
    visits: int = 1,
    sites: int = 1,
    seed: int = 0,
) -> pd.DataFrame:
    """A row a visit, for so many people per group and so many features per family.

    `groups` go from healthiest to sickest, and the last lies `effect` standard deviations from the first.
    People have from one to `visits` visits, which resemble each other closely. Features correlate within a
    family and depend on age and site. MMSE follows the diagnosis whatever the effect.
    """
    rng = np.random.default_rng(seed)
    stage = rng.permutation(np.repeat(np.arange(len(groups)), list(groups.values())))
    n, severity = len(stage), stage / max(len(groups) - 1, 1)
    age, site = rng.normal(73, 7, n), rng.integers(sites, size=n)
    counts = rng.integers(1, visits + 1, n)
    person = np.repeat(np.arange(n), counts)
    visit = np.concatenate([np.arange(count) for count in counts])
    columns = {
        "participant_id": [f"sub-{index + 1:05d}" for index in person],
        "session_id": [f"ses-M{12 * index:03d}" for index in visit],
        "diagnosis": np.array(list(groups))[stage[person]],
        "age": (age[person] + visit).round(1),
        "sex": rng.choice(["F", "M"], n)[person],
        "site": [f"site{index + 1}" for index in site[person]],
        "mmse": np.minimum(rng.normal(29 - 7 * severity[person], 1.2).round(), 30),
    }
    for family, size in families.items():
        stable = 0.4 * rng.normal(size=(n, 1)) + 0.85 * rng.normal(size=(n, size))
        stable[:, :AFFECTED] -= effect * severity[:, None]
        stable += 0.5 * rng.normal(size=(sites, size))[site] - 0.02 * (age[:, None] - 73)
        values = stable[person] + 0.34 * rng.normal(size=(len(person), size))
        values = (stable[person] < -0.3).astype(float) if family == "apoe" else (10 + values).round(6)
        names = _NAMED.get(family) or tuple(f"region{index + 1:02d}" for index in range(size))
        columns |= {f"{family}_{name}": column for name, column in zip(names, values.T, strict=False)}
    return pd.DataFrame(columns)
