"""A model fitted on everyone, saved as JSON: loading one runs no code."""

from typing import Any, Literal, Self

import msgspec
import numpy as np

from adwf.derivatives.formats import format_version
from adwf.derivatives.records import Record
from adwf.learn.calibration import Calibration
from adwf.learn.decisions import Decision
from adwf.learn.norms import Norm
from adwf.learn.preparation import Preparation
from adwf.learn.survival import Risk


class Controls(msgspec.Struct, frozen=True):
    """The `norm` of these `columns` among so many `people` of a `group`.

    `sexes` are coded by their places. With `ages`, the norm's last covariate is the square of the age within
    that range. `methods` has the values that the controls had in each record of the method.
    """

    group: str
    people: int
    columns: list[str]
    covariates: list[str]
    sexes: list[str]
    ages: tuple[float, float] | None
    batch: str | None
    methods: dict[str, list[str]]
    norm: Norm


class Model(Record, rename=None):
    """`preparation` takes all of `features`; `decision` takes the `selected` ones of what it returns.

    `order` repeats the order of `features`, which a program that saves JSON may change. `ranges` has the
    lowest and highest training value of each column. The training rows and people are stored as digests
    alone. A model of groups has a `calibration`, and one of conversion a `risk`. For a score, `positive` is
    its column.
    """

    kind = "model"
    remedy = "Give an unedited file from the models folder of a study's results"
    version_key = "format_version"

    adwf_version: str
    positive: str
    reference: str
    feature_set: str
    classifier: str
    parameters: dict[str, float]
    label: str
    columns: dict[str, str]
    visits: Literal["first", "all"]
    features: dict[str, str]  # each column, in order, and its family
    levels: dict[str, list[str]]  # of the text columns, whose codes are their places here
    measured_by: dict[str, list[str]]
    covariates: list[str]
    batch: str | None
    preparation: Preparation
    selected: np.ndarray
    decision: Decision
    training_digests: list[str]
    training_people: list[str]
    order: list[str]
    categories: dict[str, list[str]]  # of the covariates that take a column for each but the first
    where: list[str]
    calibration: Calibration | None
    ranges: dict[str, tuple[float, float]]
    outcome: Literal["groups", "score", "conversion"]
    risk: Risk | None
    controls: Controls | None
    regions: dict[str, str]
    simulated: bool

    def score(
        self, features: np.ndarray, covariates: np.ndarray, batch: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A score per row, and which rows were harmonised."""
        prepared, harmonised = self.preparation.apply(features, covariates, batch)
        return self.decision.score(prepared[:, self.selected]), harmonised

    @classmethod
    def of(cls, content: Any) -> Self:
        model = msgspec.convert(content, cls, dec_hook=lambda _, values: np.asarray_chkfinite(values))
        if sorted(model.order) != sorted(model.features):
            raise ValueError("`order` and `features` name different columns")
        model.features = {column: model.features[column] for column in model.order}
        for key in ("levels", "ranges", "categories"):
            if unknown := getattr(model, key).keys() - {*model.features, *model.covariates}:
                raise ValueError(f"`{key}` names {min(unknown)!r}, which is not one of the model's columns")
        # Scoring one row proves that the arrays fit together.
        width = len(model.covariates) + sum(len(levels) - 2 for levels in model.categories.values())
        effects = model.preparation.batch_effects
        row = np.zeros((1, len(model.features))), np.zeros((1, width))
        model.score(*row, None if effects is None else effects.batches[-1:])
        if model.calibration and not (0 < model.calibration.prevalence < 1 and model.calibration.spread > 0):
            raise ValueError("its calibration has impossible values")
        if (model.outcome == "conversion") != bool(
            model.risk and min(model.risk.spread, model.risk.horizon) > 0
        ):
            raise ValueError("its `risk` entry does not fit its `outcome`")
        if controls := model.controls:
            if not set(controls.columns) <= set(model.features):
                raise ValueError("`controls` names a column that is not one of the model's features")
            width = len(controls.covariates) + bool(controls.ages)
            batches = np.array([*controls.norm.batches, ""])
            features, terms = (np.zeros((len(batches), size)) for size in (len(controls.columns), width))
            controls.norm.z_scores(features, terms, batches)
        return model

    def text(self) -> str:
        content = {self.version_key: format_version(self.kind)} | msgspec.structs.asdict(self)
        text = msgspec.json.encode(content, enc_hook=lambda array: array.tolist())
        return f"{text.decode()}\n"
