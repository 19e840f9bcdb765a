"""Kaplan-Meier curves of people who are grouped by the risk that they got while held out."""

import numpy as np
import scipy  # loads scipy.stats only when a curve is drawn

from adwf.learn.calibration import bin_count, equal_bins
from adwf.learn.metrics import Scored, wilson
from adwf.learn.outcomes import TimeToEvent

RISKS = ("low", "middle", "high")
_MOST_STEPS = 200


def curves_by_risk(scored: Scored, outcome: TimeToEvent) -> dict[str, np.ndarray]:
    """A curve for each third of the people. The scores of all the folds must share a scale."""
    rows, scores = _mean_by_row(scored)
    bins = equal_bins(scores, len(RISKS))
    names = {1: RISKS[1:2], 2: RISKS[::2], 3: RISKS}[bins.max() + 1]
    curves = []
    for index, name in enumerate(names):
        own = outcome.take(rows[bins == index])
        months = np.unique(np.r_[0.0, own.time])
        months = months[np.unique(np.linspace(0, len(months) - 1, _MOST_STEPS).round().astype(int))]
        curves.append({"risk": np.full(len(months), name), "months": months} | kaplan_meier(own, months))
    return _stacked(curves)


def risk_bins(probabilities: Scored, outcome: TimeToEvent) -> dict[str, np.ndarray]:
    """People in equal groups by their probability: its mean, and the share with the event by the horizon."""
    rows, values = _mean_by_row(probabilities)
    bins, found = equal_bins(values, bin_count(min(len(rows), 4 * outcome.event.sum()))), []
    for members in np.arange(bins.max() + 1)[:, None] == bins:
        end = kaplan_meier(outcome.take(rows[members]), np.array([outcome.horizon]))
        observed = {"observed": 1 - end["event_free"], "low": 1 - end["high"], "high": 1 - end["low"]}
        found.append(
            {"people": members.sum(keepdims=True), "predicted": values[members].mean(keepdims=True)}
            | observed
        )
    return _stacked(found)


def _mean_by_row(scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    rows, values = (np.concatenate(arrays) for arrays in zip(*scored, strict=True))
    rows, index = np.unique(rows, return_inverse=True)
    return rows, np.bincount(index, values) / np.bincount(index)


def _stacked(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def kaplan_meier(outcome: TimeToEvent, at: np.ndarray) -> dict[str, np.ndarray]:
    """At these times: the people still followed, and the share without the event with its 95% interval."""
    time, event = outcome.time, outcome.event
    curve = scipy.stats.ecdf(scipy.stats.CensoredData.right_censored(time, ~event)).sf
    free = curve.evaluate(at)
    # Greenwood's variance is turned into a number of people for Wilson's interval, which holds at 0 and 1.
    followed = len(time) - np.searchsorted(np.sort(time), curve.quantiles)
    events = np.bincount(np.searchsorted(curve.quantiles, time), event)
    terms = np.r_[0.0, np.cumsum(events / np.maximum(followed * (followed - events), 1))]
    greenwood = free**2 * terms[np.searchsorted(curve.quantiles, at, "right")]
    at_risk = len(time) - np.searchsorted(np.sort(time), at)
    known = np.maximum(np.where(free > 0, at_risk, event.sum()), 1).astype(float)
    people = np.divide(free * (1 - free), greenwood, out=known, where=greenwood > 0)
    low, high = wilson(free, people)
    return {"at_risk": at_risk, "event_free": free, "low": low, "high": high}
