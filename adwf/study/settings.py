"""A study's settings, read from a TOML file and checked."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from adwf.errors import InputError
from adwf.files import StrPath
from adwf.learn.recipe import GRID, NEIGHBORS, Recipe

# Raise it whenever a change alters a study's figures: stored permutations and results are then redone.
ALGORITHM_VERSION = 1
FORMAT_VERSION = 1
COMBINED, BASELINE = "combined", "baseline"

_SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "data").glob("*.toml"))}


def refuse_newer(source: StrPath, version: object) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        cause = f"it has format version {version}, and this adwf reads up to {FORMAT_VERSION}"
        raise InputError(source, cause, "Upgrade adwf")


def _two_groups(contrast: str) -> str:
    groups = [group.strip() for group in contrast.split(":")]
    if len(groups) != 2 or not all(groups):
        raise ValueError(f"{contrast!r} is not PATIENT:REFERENCE, such as AD:CN")
    return ":".join(groups)


_DISTINCT = AfterValidator(lambda values: list(dict.fromkeys(values)))
_SOME = Field(min_length=1)
_Cost = Annotated[float, Field(gt=0, le=1e6)]


class Study(BaseModel):
    """What to compare and how. The defaults are the default study; docs/studies.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    format_version: Literal[1] = 1
    name: str = "default"
    description: str = ""

    label: str = "diagnosis"
    contrasts: Annotated[list[Annotated[str, AfterValidator(_two_groups)]], _DISTINCT] = []
    skip_absent_contrasts: bool = False
    visits: Literal["first", "all"] = "first"
    features: list[str] = []
    adjust: Annotated[list[Literal["age", "sex", "education", "icv", "site"]], _DISTINCT] = [
        "age",
        "sex",
        "icv",
        "site",
    ]
    batch: Literal["site", "scanner", "protocol", "freesurfer_version"] = "site"

    classifiers: Annotated[list[Literal["svm", "lr", "rbf", "knn", "nb"]], _SOME, _DISTINCT] = ["svm"]
    ranker: Literal["auto", "svm", "lr"] = "auto"
    C: _Cost = 1.0
    C_grid: Annotated[list[_Cost], _SOME] = list(GRID)
    gamma_grid: Annotated[list[_Cost], _SOME] = list(GRID)
    neighbors: Annotated[list[Annotated[int, Field(ge=1, le=10_000)]], _SOME] = list(NEIGHBORS)
    tuning_draws: int = Field(default=0, ge=0, le=10_000)
    tuning_people: int = Field(default=10, ge=2)

    cv: Literal["kfold", "loo", "holdout", "site"] = "kfold"
    folds: int | None = Field(default=None, ge=2)
    repeats: int | None = Field(default=None, ge=1, le=1000)
    inner_folds: int = Field(default=5, ge=2)
    holdout_fraction: float = Field(default=0.2, gt=0, le=0.5)
    permutations: int = Field(default=199, ge=0, le=100_000)
    audit_leakage: bool = False
    seed: int = Field(default=0, ge=0, lt=2**63)

    feature_sets: dict[str, Annotated[list[str], _SOME]] = {}
    columns: dict[str, str] = {}

    @field_validator("feature_sets")
    @classmethod
    def _names_are_free(cls, sets: dict[str, list[str]]) -> dict[str, list[str]]:
        if taken := [name for name in sets if name.casefold() in (COMBINED, BASELINE, "")]:
            raise ValueError(f"the name {taken[0]!r} is reserved")
        return sets

    def resolved(self, n_contrasts: int) -> "Study":
        """With the defaults filled in that depend on the scheme and on the table."""
        repeats = self.repeats or {"holdout": 25, "site": 1}.get(self.cv, 5)
        permutations = self.permutations
        if "permutations" not in self.model_fields_set:  # enough for a corrected p to reach 0.05
            permutations = max(permutations, 20 * n_contrasts - 1)
        return self.model_copy(update={"repeats": repeats, "permutations": permutations})

    def recipe(self) -> Recipe:
        return Recipe(
            classifiers=tuple(self.classifiers),
            ranker=self.ranker,
            C=self.C,
            inner_folds=self.inner_folds,
            C_grid=tuple(self.C_grid),
            gamma_grid=tuple(self.gamma_grid),
            neighbors=tuple(self.neighbors),
            tuning_draws=self.tuning_draws,
            tuning_people=self.tuning_people,
        )


def load_study(source: StrPath | None = None, **overrides: Any) -> Study:
    """A shipped study by name, a TOML file, or with None the default study. Overrides of None are ignored."""
    settings: dict[str, Any] = {}
    if source is not None and source != "default":
        path = _SHIPPED.get(str(source), Path(source))
        if not path.is_file():
            raise InputError(source, "there is no such study", f"Name {', '.join(_SHIPPED)} or a TOML file")
        try:
            settings = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(path, f"it is not valid TOML in UTF-8: {error}", "Correct it") from None
        refuse_newer(path, settings.get("format_version"))
        _validated(settings, path)

    given = {key: value for key, value in overrides.items() if value is not None}
    if "contrasts" in given:
        settings["skip_absent_contrasts"] = False
    if "features" in given:
        settings["feature_sets"] = {}
    if "batch" in given and "adjust" not in given:
        settings["adjust"] = [*settings.get("adjust", Study().adjust), "site"]
    return _validated(settings | given, "the study's options")


def _validated(settings: dict[str, Any], source: StrPath) -> Study:
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        faults, remedy = [], "Correct it"
        for fault in error.errors():
            key = ".".join(part for part in fault["loc"] if isinstance(part, str))
            if fault["type"] == "extra_forbidden":
                faults.append(f"{key} is not a key of a study")
                remedy = f"The keys are {', '.join(Study.model_fields)}"
            else:
                faults.append(f"{key} = {fault['input']!r}: {fault['msg'].removeprefix('Value error, ')}")
        raise InputError(source, "; ".join(faults), remedy) from None
