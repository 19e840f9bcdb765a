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
    """Simulate a feature table in which the groups differ by a known amount.

    Features correlate within a family, and depend on age and site. One person's visits resemble each other
    closely. MMSE follows the diagnosis even if `effect` is 0.

    Parameters
    ----------
    groups : mapping of str to int
        The number of people with each diagnosis, from healthiest to sickest: ``{"CN": 40, "AD": 40}``.
    families : mapping of str to int
        The number of features in each family: ``{"fa": 50}``. ``csf`` has at most three, and ``apoe`` one.
    effect : float, default=1.0
        How far the last group lies below the first, in standard deviations, in the first three features of
        each family. Any other groups are spaced evenly between them.
    visits : int, default=1
        Each person has between one and this many yearly visits.
    sites : int, default=1
        The number of sites.
    seed : int, default=0
        The seed of the random numbers.

    Returns
    -------
    pandas.DataFrame
        One row per visit, with ``participant_id``, ``session_id``, ``diagnosis``, ``age``, ``sex``, ``site``,
        ``mmse`` and the features, which are named like ``fa_region01``.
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


def simulate_follow_up(
    people: int,
    families: Mapping[str, int],
    *,
    effect: float = 1.0,
    affected: int = AFFECTED,
    converting: float = 0.3,
    controls: int = 0,
    sites: int = 1,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate people who start with MCI and return every six months, some of whom convert to AD.

    Whatever the `effect`, features fall steeply from conversion on, and converters are followed for longer.

    Parameters
    ----------
    people : int
        The number of people who start with MCI.
    families : mapping of str to int
        The number of features in each family, as in `simulate_table`.
    effect : float, default=1.0
        The standard deviation, between people, of the log hazard of converting.
    affected : int, default=3
        The hazard rises as this many features, the first of each family, fall.
    converting : float, default=0.3
        The approximate share of people who are seen to convert.
    controls : int, default=0
        The number of further people, who are CN at every visit.
    sites : int, default=1
        The number of sites.
    seed : int, default=0
        The seed of the random numbers.

    Returns
    -------
    pandas.DataFrame
        One row per visit, with the columns of `simulate_table`.
    """
    rng, count = np.random.default_rng(seed), people + controls
    start = simulate_table({"MCI": count}, families, effect=0, sites=sites, seed=seed)
    columns = [[c for c in start if c.startswith(f"{family}_")] for family in families]
    features = [column for own in columns for column in own]
    carrying = start[[column for own in columns for column in own[:affected]]].to_numpy()
    risk = -(carrying - carrying.mean(axis=0)).sum(axis=1)
    risk *= effect / risk.std()
    stay, onset = 6 * rng.integers(1, 11, count), rng.exponential(np.exp(-risk))
    onset = 6 * np.ceil(onset / np.quantile(onset / stay, converting) / 6)
    onset[people:] = np.inf
    last = np.where(onset <= stay, stay + 12, stay)
    person = np.repeat(np.arange(count), last // 6 + 1)
    months = np.concatenate([np.arange(0, end + 1, 6) for end in last])
    ill, visits = months >= onset[person], start.iloc[person].reset_index(drop=True)
    drift = (0.005 * months + ill)[:, None] + 0.3 * rng.normal(size=(len(person), len(features)))
    later = visits[features] - (months > 0)[:, None] * drift * ~np.char.startswith(features, "apoe")
    return visits.assign(
        session_id=[f"ses-M{month:03d}" for month in months],
        diagnosis=np.where(person >= people, "CN", np.where(ill, "AD", "MCI")),
        age=(visits["age"] + months / 12).round(1),
        mmse=np.minimum(rng.normal(27 - effect * 0.8 * risk[person] - 4 * ill, 1.5).round(), 30).clip(0),
        **later.round(6),
    )
