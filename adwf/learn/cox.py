"""Cox's partial likelihood, with Efron's rule for the events that share a time."""

import numpy as np

_MOST_STEPS = 40
_LARGEST_RISK = 30.0  # a log hazard ratio; a sum of larger ones would lose the small


class RiskSets:
    """Who was still being followed at each event. People are compared only within their `stratum`."""

    def __init__(self, time: np.ndarray, event: np.ndarray, stratum: np.ndarray | None = None) -> None:
        stratum = np.zeros(len(time), int) if stratum is None else np.unique(stratum, return_inverse=True)[1]
        # Latest first, so that a risk set is a run of rows that ends with its own events.
        self._order = np.lexsort((event, -time, stratum))
        time, self._event, stratum = time[self._order], event[self._order], stratum[self._order]
        moment = np.cumsum(np.r_[0, (np.diff(time) != 0) | (np.diff(stratum) != 0)])
        self._rows = np.flatnonzero(self._event)
        own, self._times = moment[self._rows], time[self._rows]
        self._first = np.searchsorted(stratum, stratum[self._rows])
        self._end = np.searchsorted(moment, own, "right")
        self._first_tied = self._rows[np.searchsorted(own, own)]
        self._share_gone = (self._rows - self._first_tied) / (self._end - self._first_tied)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """Over each event's risk set, less the share of its tied events that has gone. Rows are last."""
        total = np.concatenate([np.zeros_like(values[..., :1]), values.cumsum(axis=-1)], axis=-1)
        end = total[..., self._end]
        return end - total[..., self._first] - self._share_gone * (end - total[..., self._first_tied])

    def _terms(self, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For sorted rows: their relative hazards, each event's sum of them, and their expected events."""
        hazard = np.exp((risk - risk.max()).clip(-_LARGEST_RISK))
        sums, size = np.maximum(self._sums(hazard), hazard[self._rows] / len(self._rows)), len(risk) + 1
        gone = self._share_gone / sums
        steps = np.bincount(self._first, 1 / sums, size) - np.bincount(self._first_tied, gone, size)
        steps -= np.bincount(self._end, 1 / sums - gone, size)
        return hazard, sums, hazard * steps.cumsum()[:-1].clip(0)

    def expected(self, risk: np.ndarray) -> np.ndarray:
        """How many events each row should have had, given the log hazard ratios. They sum to the events."""
        expected = np.empty(len(risk))
        expected[self._order] = self._terms(risk[self._order])[2]
        return expected

    def baseline_hazard(self, risk: np.ndarray, until: float) -> float:
        """The hazard up to that time of someone whose log hazard ratio is 0. There must be one stratum."""
        sums = self._terms(risk[self._order])[1]
        return float((1 / sums)[self._times <= until].sum() * np.exp(-risk.max()))

    def fit(self, columns: np.ndarray, precision: float = 1e-9) -> tuple[np.ndarray, np.ndarray]:
        """The log hazard ratios of standardised `columns` (rows, columns), and their covariance.

        `precision` is that of a normal prior about 0.
        """
        design, weights = np.ascontiguousarray(columns[self._order].T), np.zeros(columns.shape[1])
        prior = precision * np.eye(len(weights))
        for _ in range(_MOST_STEPS):
            hazard, sums, expected = self._terms(weights @ design)
            means = self._sums(design * hazard) / sums
            covariance = np.linalg.inv((design * expected) @ design.T - means @ means.T + prior)
            step = covariance @ (design @ (self._event - expected) - precision * weights)
            weights += step / max(1.0, np.std(step @ design))  # a long step could overshoot
            if np.abs(step).max() < 1e-7:
                break
        return weights, covariance
