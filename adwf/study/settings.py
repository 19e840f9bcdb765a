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
from adwf.options import option, with_parameters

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


@with_parameters
@dataclass(frozen=True)
class Study(Recipe):
    """What to predict, from which features, and how to validate it. Pass it to `run_study`.

    `Study()` is the default study. Use `load_study` to start from a shipped study or from a TOML file,
    whose keys are the parameters below.

    Parameters
    ----------
    {parameters}

    Raises
    ------
    adwf.errors.InputError
        If a value is not allowed, or if an option does not apply to the `outcome`.

    Examples
    --------
    >>> Study(contrasts=("AD:CN",), permutations=999).cv
    'kfold'
    """

    name: str = option(
        "default",
        "The study's name in the report. A study that is read from a file takes the file's name unless it "
        "gives its own",
    )
    description: str = option("", "Your own note on what the study is for")
    outcome: Literal["groups", "score", "conversion"] = option(
        "groups",
        "What to predict. `groups` tells two groups apart. `score` predicts the number in the column that "
        "`label` names. `conversion` predicts how soon people progress to a later diagnosis",
        "--outcome",
    )
    horizon: Annotated[int, Meta(ge=1, le=1200)] | None = option(
        None,
        "For conversion, report the risk of converting within this many months. The default is "
        f"{USUAL_HORIZON}, or the nearest time that the follow-up allows",
        "--horizon",
        "MONTHS",
    )
    label: str = option(
        "diagnosis",
        "The column that holds each person's group, or the score to predict. Give `diagnosis_baseline` to "
        "use each person's first diagnosis",
        "--label",
        "COLUMN",
    )
    contrasts: tuple[str, ...] = option(
        (),
        "Two groups to tell apart, with the patients first, such as `AD:CN`. Join groups with `+` to pool "
        "them, as in `0.5+1+2:0`. By default, adwf compares every pair of groups whose labels show which one "
        "is the patients. For conversion, `AD:MCI` means from MCI to AD, and is the default",
        "--contrast",
        "PATIENT:REFERENCE",
    )
    skip_absent_contrasts: bool = option(
        False,
        "If a listed contrast has a group that is absent or too small, skip that contrast instead of "
        "stopping with an error",
    )
    visits: Literal["first", "all"] = option(
        "first",
        "Which of a person's visits to use. `first` takes the earliest that has the features. `all` takes "
        "every such visit, keeps a person's visits in one fold, and gives each person the same weight",
        "--visits",
    )
    features: tuple[str, ...] = option(
        (),
        "The features of the main model, which the results call `combined`. Give families of measures such "
        "as `fa`, column names, or patterns such as `thickness_lh_*`. By default, adwf uses all of the "
        "study's `feature_sets`; without those, it uses every measurement in the tables, or every family in "
        "a BIDS dataset. Flags, codes, counters, dates and clinical scores such as MMSE are used only if you "
        "name each one",
        "--features",
        "GLOB",
    )
    used_features: tuple[str, ...] = option(
        (),
        "adwf fills this in when it saves a study. It lists the columns that were chosen by default, so that "
        "running the saved study uses the same ones",
    )
    id_column: str = option(
        "",
        "The column that identifies each person. By default, and in tables that lack this column, adwf looks "
        "for one itself",
        "--id-column",
        "COLUMN",
    )
    id_endings: Literal["auto", "visit", "person"] = option(
        "auto",
        "How to read identifiers such as `P01_1` and `P01_2`. `visit` takes them as two visits of one "
        "person, `person` takes them as two people, and `auto` lets adwf decide from the tables",
        "--id-endings",
    )
    visit_order: tuple[str, ...] = option(
        (),
        "The names of the visits, earliest first. Give them if the tables have no month, date or age that "
        "shows their order",
        "--visit-order",
        "VISIT",
    )
    where: tuple[str, ...] = option(
        (),
        "Use only the visits that meet a condition, such as `csf_abeta42 < 980`. A condition compares one "
        "column with one value. By default, no visit is left out in this way",
        "--where",
        "CONDITION",
    )
    compare_with: tuple[str, ...] = option(
        (),
        "The columns or families that the `baseline` model uses, such as `mmse` or `apoe`. The report tests "
        "whether the features predict better than this model. By default, it uses age, sex and site",
        "--compare-with",
        "COLUMN",
    )
    adjust: tuple[str, ...] = option(
        ("age", "sex", "icv", "site"),
        "The columns whose effects are removed from the features inside each training fold, or `none`. Head "
        "size (`icv`) is removed only from volumes, and `site` is removed by ComBat harmonisation. "
        "`education` and the default columns are skipped if the tables lack them",
        "--adjust",
        "COLUMN",
    )
    batch: Literal[
        "site", "scanner", "protocol", "field_strength", "freesurfer_version", "subfield_atlas"
    ] = option(
        "site",
        "The column whose differences ComBat harmonisation removes from the features. Giving the flag also "
        "turns ComBat on",
        "--batch",
    )
    pool_versions: bool = option(
        False,
        "Allow values from different FreeSurfer versions or b-values to be analysed together without "
        "harmonising them",
    )
    cv: Literal["kfold", "loo", "holdout", "site"] = option(
        "kfold",
        "How people are held out to test the model. `kfold` is k-fold cross-validation, `loo` leaves out one "
        "person at a time, `holdout` holds out a random share of the people, and `site` leaves out one site "
        "at a time",
        "--cv",
    )
    folds: Annotated[int, Meta(ge=2)] | None = option(
        None,
        "The number of folds for `kfold`, and for the AUC (area under the ROC curve) with `loo`. The default "
        "is 10, or fewer if a group is small. If you give a number, each group must have at least that many "
        "people",
        "--folds",
        "N",
    )
    repeats: Annotated[int, Meta(ge=1, le=1000)] | None = option(
        None,
        "How many times the validation is repeated with new random splits. The default is 5, or 25 for "
        "`holdout`. `site` runs once",
        "--repeats",
        "N",
    )
    holdout_fraction: Annotated[float, Meta(gt=0, le=0.5)] = option(
        0.2, "The share of the people that `holdout` holds out for testing. It can be at most 0.5"
    )
    permutations: Annotated[int, Meta(ge=0, le=100_000)] | None = option(
        None,
        "How many times the labels are shuffled to test the result against chance; 0 skips the test. The "
        "default is 199. With over ten contrasts it is higher, so that a corrected p-value can still reach "
        "0.05",
        "--permutations",
        "N",
    )
    audit_leakage: bool = option(
        False,
        "Also show how much the accuracy would be inflated if features were selected on everyone before "
        "cross-validation",
        "--audit-leakage",
    )
    voxelwise: bool = option(
        False,
        "Also compare the groups in every voxel of the white-matter skeleton, which runs along the centres "
        "of the tracts. This needs the maps of a BIDS dataset, so `adwf classify` cannot do it",
        "--voxelwise",
    )
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = option(
        0,
        "The seed for the random splits and shuffles. The same seed always gives the same result",
        "--seed",
        "N",
    )
    feature_sets: dict[str, Annotated[tuple[str, ...], Meta(min_length=1)]] = option(
        {},
        "Sets of features that each get a model of their own, written as `name = [families, columns or "
        "patterns]`. By default, each family is one set",
    )
    columns: dict[str, str] = option(
        {}, 'What your tables call the columns that adwf needs, written as `age = "Alter"`'
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if taken := [name for name in self.feature_sets if name.casefold() in (COMBINED, BASELINE, "")]:
            raise InputError(
                "feature_sets", f"the name {taken[0]!r} is reserved", "Give that set another name"
            )
        if max(self.C, *self.C_grid, *self.gamma_grid) > _LARGEST_COST:
            raise InputError(
                "C, C_grid and gamma_grid",
                f"one of the values is over {_LARGEST_COST:,.0f}",
                "Use a smaller value",
            )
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
                f"--outcome {self.outcome}",
                f"it does not go with {given[0]}",
                "Leave that option out, or choose another outcome",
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
        remedy = (
            'Write it like "age >= 60", with <, <=, >, >=, = or !=. For several conditions, repeat --where'
        )
        raise InputError("where", f"{condition!r} is not one comparison of a column with a value", remedy)
    return match[1].strip("\"'`"), match[2], match[3].strip("\"'") or match[3]


def _two_groups(contrast: str) -> str:
    groups = [group.strip() for group in contrast.split(":")]
    if len(groups) != 2 or not all(groups):
        raise InputError(
            "contrasts",
            f"{contrast!r} is not PATIENT:REFERENCE",
            "Name two groups with a colon between them and the patients first, as in AD:CN",
        )
    return ":".join(groups)


def load_study(source: StrPath | None = None, **overrides: Any) -> Study:
    """Load a study, and change some of its options.

    Parameters
    ----------
    source : str, path or None, default=None
        The name of a study that ships with adwf ("dti" or "multimodal"), or the path of a TOML file. None
        and "default" give the default study.
    **overrides
        Any parameters of `Study`. They replace the source's values, and a value of None is ignored. As on
        the command line, `features` also clears the source's `feature_sets`, `batch` also turns ComBat
        on, and `contrasts` turns `skip_absent_contrasts` off.

    Returns
    -------
    Study
        The study, with its values checked.

    Raises
    ------
    adwf.errors.InputError
        If there is no such study, if the file is not valid TOML, or if a key or a value is not allowed.

    Examples
    --------
    >>> load_study("dti", permutations=99).classifiers
    ('svm', 'lr')
    """
    study = Study()
    if source is not None and source != "default":
        path = SHIPPED.get(str(source), Path(source))
        if not path.is_file():
            raise InputError(
                source, "there is no such study", f"Give {', '.join(SHIPPED)} or the path of a TOML file"
            )
        try:
            settings = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(path, f"it is not valid TOML in UTF-8: {error}", "Correct the file") from None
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
