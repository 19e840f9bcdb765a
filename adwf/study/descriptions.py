"""What a study says of its cohort without predicting anything: yearly change, and z-scores."""

from dataclasses import dataclass, replace

import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.clocks import timeline
from adwf.learn.parallel import TimedCall
from adwf.study.aims import EVERYONE
from adwf.study.change import Change, plan_change
from adwf.study.conditions import condition_column, unmet
from adwf.study.design import Design
from adwf.study.features import Features
from adwf.study.norms import Norms, plan_norms
from adwf.study.settings import Study


@dataclass(frozen=True)
class Descriptions:
    change: Change | None = None
    norms: Norms | None = None

    @property
    def controls(self) -> str:
        return self.norms.controls.group if self.norms else ""

    def tasks(self) -> list[TimedCall]:
        return self.change.tasks() if self.change else []

    def tables(self) -> dict[str, pd.DataFrame]:
        """Once the `tasks` have run."""
        parts = {"change": self.change, "zscores": self.norms}
        return {name: part.table() for name, part in parts.items() if part}

    def methods(self) -> list[str]:
        return [part.methods() for part in (self.change, self.norms) if part]


def plan_descriptions(
    cohort: Cohort, study: Study, features: Features, design: Design | None, notes: list[str]
) -> Descriptions:
    """Of the visits that meet `where`. A visit with no value for a condition keeps the person's last."""
    frame = cohort.frame.reset_index(drop=True)
    columns = (condition_column(cohort, each) for each in study.where)
    known = frame.assign(**{name: frame.groupby("participant_id")[name].ffill() for name in columns})
    visits = frame[unmet(replace(cohort, frame=known), study.where).isna()]
    aims = [each.contrast for each in design.comparisons] if design else []
    months = (design.times if design else timeline(frame)).months
    score = [aim.positive for aim in aims if study.outcome == "score"]
    groups = pd.Series(EVERYONE, frame.index)
    if "diagnosis" in frame:
        groups = frame.groupby("participant_id")["diagnosis"].transform("first")
        groups = (
            design.pooled(frame.assign(diagnosis=groups))["diagnosis"].fillna(groups) if design else groups
        )
    change = plan_change(visits.assign(diagnosis=groups), months, features, score, notes)
    return Descriptions(change, plan_norms(visits, features, study, aims, notes))
