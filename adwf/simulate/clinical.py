"""Simulated clinical data: plausible in scale, and the record of no real person."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtri

SEVERITY = {"CN": 0.0, "SMC": 0.1, "EMCI": 0.35, "MCI": 0.5, "LMCI": 0.65, "AD": 1.0}

# The range that the Elecsys assay reports, in pg/mL.
_ABETA_RANGE = (200, 1700)


def simulate_clinical(
    diagnoses: Mapping[str, str], seed: int = 0, severity: np.ndarray | None = None
) -> pd.DataFrame:
    """A row a person. Scores, CSF and APOE follow the diagnosis or any `severity`; age, sex and site do not.

    As in a laboratory's table, amyloid beyond the assay's range is text such as `>1700`.
    """
    random = np.random.default_rng(seed)
    stage, count = np.array([SEVERITY[diagnosis] for diagnosis in diagnoses.values()]), len(diagnoses)
    level = stage if severity is None else severity

    def even_draws() -> np.ndarray:
        """Spread evenly within each diagnosis, so that chance cannot put a small MCI group beyond AD."""
        draws = pd.Series(random.random(count)).groupby(stage)
        return ((draws.rank() - 0.5) / draws.transform("size")).to_numpy()

    def lognormal(healthy: float, ill: float, spread: float) -> np.ndarray:
        return healthy * (ill / healthy) ** level * np.exp(spread * ndtri(even_draws()))

    low, high = _ABETA_RANGE
    abeta = [
        f">{high}" if x > high else f"<{low}" if x < low else f"{x:.0f}" for x in lognormal(1350, 620, 0.5)
    ]
    tau = lognormal(220, 370, 0.35)
    draws = np.column_stack([even_draws(), even_draws()])
    alleles = np.sort(np.where(draws < 0.13 + 0.32 * stage[:, None], 4, np.where(draws > 0.93, 2, 3)))
    # Dealt out in turn within each diagnosis, so that a small cohort is balanced too.
    turn = pd.Series(stage).groupby(stage).cumcount().to_numpy()
    return pd.DataFrame(
        {
            "participant_id": list(diagnoses),
            "diagnosis": list(diagnoses.values()),
            "age": random.normal(73, 6, count).round(1),
            "sex": np.where(turn % 2, "M", "F"),
            "site": np.where(turn // 2 % 2, "B", "A"),
            **clinical_scores(stage, level, random),
            "abeta42": abeta,
            "tau": tau.round(1),
            "ptau": (tau * lognormal(0.09, 0.1, 0.08)).round(1),
            "apoe_genotype": [f"{first}/{second}" for first, second in alleles],
        }
    )


def clinical_scores(
    stage: np.ndarray, severity: np.ndarray, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """MMSE and CDR. `stage` is the severity that is usual for the diagnosis."""
    level = severity.clip(0)
    mmse = np.clip(random.normal(29 - 6 * level**1.5, 0.9 + level), 0, 30).round().astype(int)
    mild = (stage < 1) | (random.random(len(stage)) < 0.4)
    return {"mmse": mmse, "cdr": np.select([stage < 0.2, mild], [0, 0.5], 1)}
