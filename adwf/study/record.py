"""What really ran: the facts for run.json, and a methods paragraph written from them."""

from importlib.metadata import version
from typing import Any

from adwf import __version__
from adwf.learn.permutation import TEST_FOLDS
from adwf.learn.sample import class_sizes
from adwf.study.design import Comparison, Design
from adwf.study.schedule import AUDIT_PERMUTATIONS
from adwf.study.settings import COMBINED, Study

_CLASSIFIERS = {
    "svm": "a linear support vector machine",
    "lr": "logistic regression",
    "rbf": "a support vector machine with a radial basis kernel",
    "knn": "k-nearest neighbours",
    "nb": "Gaussian naive Bayes",
}
_REFERENCES = {
    "Guyon et al. 2002": "Guyon I, Weston J, Barnhill S, Vapnik V (2002). Gene selection for cancer "
    "classification using support vector machines. Machine Learning 46, 389-422.",
    "Johnson et al. 2007": "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray "
    "expression data using empirical Bayes methods. Biostatistics 8, 118-127.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization error. "
    "Machine Learning 52, 239-281.",
    "Holm 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6, 65-70.",
}


def versions() -> dict[str, str]:
    return {"adwf": __version__} | {name: version(name) for name in ("numpy", "scipy", "numba", "pandas")}


def describe(design: Design) -> dict[str, Any]:
    contrasts = [_describe_contrast(comparison, design.study) for comparison in design.comparisons]
    methods = " ".join(_sentences(design.study, contrasts))
    return {
        "Contrasts": contrasts,
        "UnusedColumns": design.features.unused,
        "Notes": design.notes,
        "Methods": methods,
        "References": [citation for mention, citation in _REFERENCES.items() if mention in methods],
    }


def _describe_contrast(comparison: Comparison, study: Study) -> dict[str, Any]:
    combined = comparison.sets[COMBINED]
    sample, repeats = combined.sample, comparison.folds[-1].repeat + 1
    positives, references = class_sizes(sample.positive, sample.person)
    return {
        "Name": comparison.contrast.name,
        "Positive": comparison.contrast.positive,
        "Reference": comparison.contrast.reference,
        "PositivePeople": positives,
        "ReferencePeople": references,
        "Visits": len(comparison.visits),
        "Folds": len(comparison.folds) // repeats,
        "Repeats": repeats,
        "PermutationFolds": min(TEST_FOLDS, positives, references) if study.permutations else None,
        "FeatureSets": {name: len(subject.columns) for name, subject in comparison.sets.items()},
        "Adjusted": combined.covariates,
        "Batch": comparison.batch,
        "PermutedWithin": comparison.permuted_within,
        "Baseline": comparison.baseline,
    }


def _joined(items: list[str]) -> str:
    *first, last = dict.fromkeys(items)
    return f"{', '.join(first)} and {last}" if first else last


def _span(contrasts: list[dict[str, Any]], key: str) -> str:
    low, high = min(c[key] for c in contrasts), max(c[key] for c in contrasts)
    return str(low) if low == high else f"{low} to {high}"


def _scheme(study: Study, contrasts: list[dict[str, Any]]) -> str:
    runs = "one run" if study.repeats == 1 else f"{study.repeats} repeats"
    if study.cv == "kfold":
        return f"{runs} of stratified cross-validation with {_span(contrasts, 'Folds')} folds"
    if study.cv == "holdout":
        return f"{runs} of stratified hold-out validation on {study.holdout_fraction:.0%} of the people"
    if study.cv == "site":
        return "leave-one-site-out validation"
    return f"leave-one-out validation, and the AUC by {runs} of stratified k-fold cross-validation"


def _preparation(contrasts: list[dict[str, Any]]) -> str:
    steps = ["missing values were imputed by the mean"]
    if batches := [contrast["Batch"] for contrast in contrasts if contrast["Batch"]]:
        steps.append(
            f"features were harmonised by {batches[0]} with ComBat (Johnson et al. 2007; means not shrunk)"
        )
    if adjusted := [name for contrast in contrasts for name in contrast["Adjusted"]]:
        names = ["head size (from volumes)" if name == "icv" else name for name in adjusted]
        steps.append(f"the linear effects of {_joined(names)} were removed")
    steps.append("features were standardised")
    return f"Within each training fold, and without the diagnosis, {_joined(steps)}."


def _sentences(study: Study, contrasts: list[dict[str, Any]]) -> list[str]:
    rankers = [_CLASSIFIERS[study.recipe().ranker_for(classifier)] for classifier in study.classifiers]
    visits = {
        "first": "Each person gave their earliest visit that had every family of features.",
        "all": "People gave all visits with their first diagnosis, weighed equally and were never split.",
    }
    sentences = [
        f"Groups were classified with {_joined([_CLASSIFIERS[name] for name in study.classifiers])}, "
        f"with balanced class weights (adwf {__version__}, seed {study.seed}).",
        visits[study.visits],
        f"Performance was estimated by {_scheme(study, contrasts)}.",
        _preparation(contrasts),
        f"Features were eliminated one at a time (Guyon et al. 2002) by {_joined(rankers)} with "
        f"C = {study.C:g}, and their number was chosen by balanced accuracy over up to "
        f"{study.inner_folds} inner folds.",
    ]
    grids = {"rbf": ["the radial basis machine's C", "its gamma"], "knn": ["the number of neighbours"]}
    if tuned := [name for classifier in study.classifiers for name in grids.get(classifier, [])]:
        draws = f"{study.tuning_draws:,} random draws of {study.tuning_people} held-out training people"
        sentences.append(
            f"Tuning of {_joined(tuned)} used {draws if study.tuning_draws else 'the inner folds'}."
        )
    sentences.append(
        "The AUC is the mean over folds. The 95% intervals and the paired comparisons count people, with the "
        "variance doubled for the overlap of training sets (after Nadeau and Bengio 2003)."
    )
    if baseline := [name for contrast in contrasts for name in contrast["Baseline"]]:
        sentences.append(f"The baseline is the same classifier on {_joined(baseline)} alone.")
    if study.permutations:
        within = [
            f" within {contrast['PermutedWithin']}" for contrast in contrasts if contrast["PermutedWithin"]
        ]
        sentences.append(
            f"The balanced accuracy of one nested run of {_span(contrasts, 'PermutationFolds')} folds on the "
            f"combined features was tested against {study.permutations:,} permutations of the labels between "
            f"people{''.join(within[:1])}, each repeating the whole procedure. P-values were corrected by "
            "the maximum statistic over classifiers, then across contrasts (Holm 1979)."
        )
    if study.audit_leakage:
        sentences.append(
            "As an audit, and not as a result, features were also selected on everyone before "
            f"cross-validation, with the true labels and with {AUDIT_PERMUTATIONS} permutations."
        )
    return sentences
