"""The options that `group`, `all` and `classify` share. Imports nothing heavy."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from adwf.cli import values
from adwf.learn.recipe import CLASSIFIERS

if TYPE_CHECKING:
    from adwf.study import Study

_PLAIN_KEYS = ("label", "features", "cv", "folds", "repeats", "permutations", "visits", "seed", "batch")


def add_study_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "study",
        "By default: a linear SVM (C = 1) with recursive feature elimination, nested in five repeats of "
        "10-fold cross-validation by person, for every pair of groups. A flag overrides the study.",
    ).add_argument
    add("--study", metavar="NAME|FILE.toml", help="dti, multimodal, or a study file of your own")
    add("--label", metavar="COLUMN", help="the column with the groups (default: diagnosis)")
    add(
        "--contrast",
        action="append",
        metavar="PATIENT:REFERENCE",
        help="two groups to tell apart, the positive class first; repeatable",
    )
    add("--classifier", action="append", choices=CLASSIFIERS, help="repeatable (default: svm)")
    add(
        "--features",
        action="extend",
        nargs="+",
        metavar="GLOB",
        help="the combined set (default: every known family, else the numeric columns). Identifiers, "
        "dates and scores such as MMSE count only when named one by one",
    )
    add("--cv", choices=("kfold", "loo", "holdout", "site"), help="the outer validation (default: kfold)")
    add("--folds", type=int, metavar="N", help="outer folds (default: 10, or fewer for a small class)")
    add("--repeats", type=int, metavar="N", help="default: 5, or 25 for holdout")
    add("--permutations", type=int, metavar="N", help="label permutations; 0 for none (default: 199)")
    add("--visits", choices=("first", "all"), help="which visits of a person to use (default: first)")
    add(
        "--adjust",
        nargs="+",
        choices=("age", "sex", "education", "icv", "site", "none"),
        metavar="NAME",
        help="what to remove from the features inside each fold: age, sex, education, icv (volumes only), "
        "site (by ComBat), or none (default: age sex icv site, where the table has them)",
    )
    add(
        "--batch",
        choices=("site", "scanner", "protocol", "freesurfer_version"),
        help="ComBat's batch column (default: site)",
    )
    add("--seed", type=int, metavar="N", help="one seed gives one result (default: 0)")
    add(
        "--audit-leakage",
        action="store_true",
        help="also show what selecting features on everyone would have scored, on true and permuted labels",
    )
    add(
        "--permutation-task",
        type=values.share,
        metavar="I/N",
        help="compute only this share of the permutations; a later run without it gathers them",
    )


def study_from(args: Namespace) -> Study:
    from adwf.study import load_study

    return load_study(
        args.study,
        contrasts=args.contrast,
        classifiers=args.classifier,
        adjust=args.adjust and [name for name in args.adjust if name != "none"],
        audit_leakage=args.audit_leakage or None,
        **{key: getattr(args, key) for key in _PLAIN_KEYS},
    )
