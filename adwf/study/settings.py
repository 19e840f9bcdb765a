"""A study's options, each declared once, and reading them from a TOML file. Imports nothing heavy."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import Meta

from adwf.derivatives.formats import format_version, migrate
from adwf.errors import InputError
from adwf.files import StrPath
from adwf.learn.recipe import AUTO, Recipe
from adwf.options import option

# Raise it whenever a change alters a study's figures: stored permutations and results are then redone.
ALGORITHM_VERSION = 3

COMBINED, BASELINE = "combined", "baseline"
SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "data").glob("*.toml"))}
USUAL_BASELINE = ("age", "sex", "site")
USUAL_COVARIATES = ("age", "sex", "education", "icv", "site")
USUAL_HORIZON = 36
VOXEL_PERMUTATIONS = 999
_LARGEST_COST = 1e6
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!="})
_CONDITION = re.compile(r"\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|==|!=|<|>|=)\s*([^<>=\s][^<>=]*?)\s*")


@dataclass(frozen=True)
class Study(Recipe):
    """What to compare and how. The defaults are the default study."""

    name: str = option("default", "Shown in the report. A file's study is named after the file")
    description: str = option("", "What the study is for")
    outcome: Literal["groups", "score", "conversion"] = option(
        "groups",
        "What to predict: which of two `groups` a person is in, the `score` in the column that `label` "
        "names, or how soon their `conversion` to a later diagnosis comes",
        "--outcome",
    )
    horizon: Annotated[int, Meta(ge=1, le=1200)] | None = option(
        None,
        f"For conversion, the month by which the risk is given. By default {USUAL_HORIZON}, or the nearest "
        "that the follow-up allows",
        "--horizon",
        "MONTHS",
    )
    label: str = option(
        "diagnosis",
        "The column with the groups, or with the score. `diagnosis_baseline` is each person's first "
        "diagnosis",
        "--label",
        "COLUMN",
    )
    contrasts: tuple[str, ...] = option(
        (),
        "Two groups to tell apart, such as `AD:CN`, with the positive class first. `+` pools groups, as in "
        "`0.5+1+2:0`. By default, every pair whose labels show which group is the patients. For conversion, "
        "`AD:MCI` means from MCI to AD, and is the default",
        "--contrast",
        "PATIENT:REFERENCE",
    )
    skip_absent_contrasts: bool = option(
        False, "Skip a listed contrast whose group is absent or too small, instead of refusing"
    )
    visits: Literal["first", "all"] = option("first", "Which visits of a person to use", "--visits")
    features: tuple[str, ...] = option(
        (),
        "The families, columns or globs that make up `combined`. By default, all of `feature_sets`, else "
        "every measurement in the tables, or every family in a dataset. Flags, codes, counters, dates and "
        "scores such as MMSE count only when named one by one",
        "--features",
        "GLOB",
    )
    used_features: tuple[str, ...] = option(
        (), "In a saved study, the columns that the default choice of features came to. They are chosen again"
    )
    id_column: str = option(
        "", "The column that names the people, in the tables that have it", "--id-column", "COLUMN"
    )
    id_endings: Literal["auto", "visit", "person"] = option(
        "auto",
        "Whether the ending of an identifier such as `P01_2` names a visit, or is a part of "
        "the person's name",
        "--id-endings",
    )
    visit_order: tuple[str, ...] = option(
        (),
        "The names of visits, earliest first, for when no month, date or age tells",
        "--visit-order",
        "VISIT",
    )
    where: tuple[str, ...] = option(
        (),
        "Use only the visits that meet this comparison of a column with a value, such as `csf_abeta42 < 980`",
        "--where",
        "CONDITION",
    )
    compare_with: tuple[str, ...] = option(
        (),
        "The columns or families of the `baseline` model, such as `mmse` or `apoe`. By default, "
        "age, sex and site",
        "--compare-with",
        "COLUMN",
    )
    adjust: tuple[str, ...] = option(
        ("age", "sex", "icv", "site"),
        "The columns to remove from the features inside each fold, or `none`. Head size (`icv`) is removed "
        "from volumes alone, and `site` turns on ComBat. The default ones and `education` may be absent",
        "--adjust",
        "COLUMN",
    )
    batch: Literal[
        "site", "scanner", "protocol", "field_strength", "freesurfer_version", "subfield_atlas"
    ] = option("site", "The column that ComBat harmonises by. The flag also turns ComBat on", "--batch")
    pool_versions: bool = option(
        False, "Pool values of different FreeSurfer versions or b-values without harmonising them"
    )
    cv: Literal["kfold", "loo", "holdout", "site"] = option("kfold", "The outer validation", "--cv")
    folds: Annotated[int, Meta(ge=2)] | None = option(
        None,
        "The outer folds of `kfold`, and of the AUC under `loo`. By default 10, or fewer for a small class. "
        "If you give it, a class with fewer people is an error",
        "--folds",
        "N",
    )
    repeats: Annotated[int, Meta(ge=1, le=1000)] | None = option(
        None,
        "Runs of the outer validation. By default 5, or 25 for `holdout`; `site` has one",
        "--repeats",
        "N",
    )
    holdout_fraction: Annotated[float, Meta(gt=0, le=0.5)] = option(
        0.2, "The share of the people that `holdout` tests on, at most 0.5"
    )
    permutations: Annotated[int, Meta(ge=0, le=100_000)] | None = option(
        None,
        "Permutations of the labels; 0 for none. By default 199, or more with over ten contrasts, so that a "
        "corrected p can reach 0.05",
        "--permutations",
        "N",
    )
    audit_leakage: bool = option(
        False, "Also show what selecting features on everyone would have scored", "--audit-leakage"
    )
    voxelwise: bool = option(
        False,
        "Also compare the groups in every voxel of the white-matter skeleton. It needs a dataset's maps, so "
        "it works at the group level alone",
        "--voxelwise",
    )
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = option(0, "One seed gives one result", "--seed", "N")
    feature_sets: dict[str, Annotated[tuple[str, ...], Meta(min_length=1)]] = option(
        {}, "Sets to validate alone, as `name = [families, columns or globs]`. By default, each family"
    )
    columns: dict[str, str] = option({}, """Your tables' names for adwf's columns, as `age = "Alter"`""")

    def __post_init__(self) -> None:
        super().__post_init__()
        if taken := [name for name in self.feature_sets if name.casefold() in (COMBINED, BASELINE, "")]:
            raise InputError("feature_sets", f"the name {taken[0]!r} is reserved", "Choose another")
        if max(self.C, *self.C_grid, *self.gamma_grid) > _LARGEST_COST:
            raise InputError("C, C_grid and gamma_grid", f"one is over {_LARGEST_COST:,.0f}", "Lower it")
        tidy = {
            "contrasts": map(_two_groups, self.contrasts),
            "adjust": (
                name.lower() if name.lower() in USUAL_COVARIATES else name
                for name in self.adjust
                if name.lower() != "none"
            ),
            "where": (" ".join(split_condition(condition)) for condition in self.where),
            "classifiers": self.classifiers,
        }
        for key, values in tidy.items():
            object.__setattr__(self, key, tuple(dict.fromkeys(values)))
        self._require_fitting_outcome()

    def _require_fitting_outcome(self) -> None:
        """Each option that is given must mean something for the outcome."""
        groups, conversion = self.outcome == "groups", self.outcome == "conversion"
        unfit = {
            "--horizon": self.horizon and not conversion,
            "--contrast": self.contrasts and self.outcome == "score",
            "more than one --contrast": len(self.contrasts) > 1 and conversion,
            "--visits all": self.visits == "all" and conversion,
            "a --classifier other than auto": self.classifiers != (AUTO,) and not groups,
            "--audit-leakage": self.audit_leakage and not groups,
            "--voxelwise": self.voxelwise and not groups,
        }
        if given := [name for name, found in unfit.items() if found]:
            raise InputError(
                f"--outcome {self.outcome}", f"it does not go with {given[0]}", "Change one of the two"
            )

    def resolved(self, n_contrasts: int) -> Self:
        """With the defaults filled in that depend on the scheme and on the table."""
        repeats = self.repeats or {"holdout": 25, "site": 1}.get(self.cv, 5)
        permutations = max(199, 20 * n_contrasts - 1) if self.permutations is None else self.permutations
        return replace(self, repeats=repeats, permutations=permutations)

    def reading(self) -> dict[str, Any]:
        """The keys that say how to read the tables, as `load_cohort` and `collect_cohort` take them."""
        columns = self.columns | ({"participant_id": self.id_column} if self.id_column else {})
        return {
            "label": "diagnosis" if self.outcome == "score" else self.label,
            "columns": columns,
            "id_endings": self.id_endings,
            "visit_order": self.visit_order,
            "follow_up": self.outcome == "conversion",
        }

    def recipe(self) -> Recipe:
        return Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})


def split_condition(condition: str) -> tuple[str, str, str]:
    """The column, the sign and the value."""
    if not (match := _CONDITION.fullmatch(condition.translate(_SIGNS))):
        remedy = 'Write one like "age >= 60", with <, <=, >, >=, = or !=, and repeat --where for more'
        raise InputError("where", f"{condition!r} is not one comparison of a column with a value", remedy)
    return match[1].strip("\"'`"), match[2], match[3].strip("\"'") or match[3]


def _two_groups(contrast: str) -> str:
    groups = [group.strip() for group in contrast.split(":")]
    if len(groups) != 2 or not all(groups):
        raise InputError("contrasts", f"{contrast!r} is not PATIENT:REFERENCE", "Write it like AD:CN")
    return ":".join(groups)


def load_study(source: StrPath | None = None, **overrides: Any) -> Study:
    """A shipped study by name, a TOML file, or with None the default study. Overrides of None are ignored."""
    study = Study()
    if source is not None and source != "default":
        path = SHIPPED.get(str(source), Path(source))
        if not path.is_file():
            raise InputError(source, "there is no such study", f"Name {', '.join(SHIPPED)} or a TOML file")
        try:
            settings = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(path, f"it is not valid TOML in UTF-8: {error}", "Correct it") from None
        if settings.get("format_version") == 1:
            from adwf.study.stored import choices_made

            settings |= choices_made(path, settings)
        study = study_of(settings, path)
    given = {key: value for key, value in overrides.items() if value is not None}
    implied: dict[str, Any] = {}
    if "contrasts" in given:
        implied["skip_absent_contrasts"] = False
    if "features" in given:
        implied |= {"feature_sets": {}, "used_features": ()}
    if "batch" in given:
        implied["adjust"] = (*study.adjust, "site")
    return _changed(study, implied | given, "the study's options")


def study_of(settings: Mapping[str, Any], source: StrPath) -> Study:
    """From the keys of a study file. One that gives no format version has today's."""
    return _changed(Study(), dict(settings), source)


def _changed(study: Study, settings: dict[str, Any], source: StrPath) -> Study:
    settings = migrate("study", settings.pop("format_version", format_version("study")), settings, source)
    keys = [field.name for field in fields(Study)]
    if unknown := [key for key in settings if key not in keys]:
        raise InputError(source, f"{unknown[0]} is not a key of a study", f"The keys are {', '.join(keys)}")
    try:
        return replace(study, **settings)
    except InputError as error:
        raise InputError(source, f"{error.source}: {error.cause}", error.remedy) from None
