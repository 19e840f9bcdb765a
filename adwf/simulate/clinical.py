"""Simulated clinical data: plausible in scale, and the record of no real person."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

SEVERITY = {"CN": 0.0, "SMC": 0.1, "EMCI": 0.35, "MCI": 0.5, "LMCI": 0.65, "AD": 1.0}

# The range that the Elecsys assay reports, in pg/mL.
_ABETA_RANGE = (200, 1700)


def simulate_clinical(diagnoses: Mapping[str, str], seed: int = 0) -> pd.DataFrame:
    """A row a person. Scores, CSF and APOE follow the diagnosis; age, sex and site do not.

    As in a laboratory's table, amyloid beyond the assay's range is text such as `>1700`.
    """
    random = np.random.default_rng(seed)
    severity = np.array([SEVERITY[diagnosis] for diagnosis in diagnoses.values()])
    count = len(severity)

    def lognormal(healthy: float, ill: float, spread: float) -> np.ndarray:
        return healthy * (ill / healthy) ** severity * random.lognormal(0, spread, count)

    low, high = _ABETA_RANGE
    abeta = [
        f">{high}" if x > high else f"<{low}" if x < low else f"{x:.0f}" for x in lognormal(1350, 620, 0.3)
    ]
    tau = lognormal(220, 370, 0.25)
    draws = random.random((count, 2))
    alleles = np.sort(np.where(draws < 0.13 + 0.32 * severity[:, None], 4, np.where(draws > 0.93, 2, 3)))
    # Dealt out in turn within each diagnosis, so that a small cohort is balanced too.
    turn = pd.Series(severity).groupby(severity).cumcount().to_numpy()
    return pd.DataFrame(
        {
            "participant_id": list(diagnoses),
            "diagnosis": list(diagnoses.values()),
            "age": random.normal(73, 6, count).round(1),
            "sex": np.where(turn % 2, "M", "F"),
            "site": np.where(turn // 2 % 2, "B", "A"),
            "mmse": np.clip(random.normal(29 - 6 * severity**1.5, 0.9 + severity), 0, 30).round().astype(int),
            "cdr": np.select([severity < 0.2, (severity < 1) | (random.random(count) < 0.4)], [0, 0.5], 1),
            "abeta42": abeta,
            "tau": tau.round(1),
            "ptau": (tau * lognormal(0.09, 0.1, 0.08)).round(1),
            "apoe_genotype": [f"{first}/{second}" for first, second in alleles],
        }
    )
