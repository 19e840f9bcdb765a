"""What really ran: the facts for run.json, and a methods paragraph written from them."""

from typing import NamedTuple

from adwf import __version__
from adwf.derivatives.run import ContrastRecord, RunRecord
from adwf.learn.permutation import TEST_FOLDS
from adwf.phrases import joined, span
from adwf.references import cited_in
from adwf.study.covariates import covariate_phrase
from adwf.study.descriptions import Descriptions
from adwf.study.design import Comparison, Design
from adwf.study.schedule import AUDIT_PERMUTATIONS
from adwf.study.settings import COMBINED, VOXEL_PERMUTATIONS, Study


def describe(design: Design, described: Descriptions, fingerprint: dict[str, str]) -> RunRecord:
    contrasts = [_describe_contrast(comparison, design.study) for comparison in design.comparisons]
    methods = " ".join([*_sentences(design, contrasts), *described.methods()])
    return RunRecord(
        "done",
        fingerprint=fingerprint,
        contrasts=contrasts,
        metric=design.metric,
        controls=described.controls,
        unused_columns=design.features.unused,
        notes=design.notes,
        methods=methods,
        references=cited_in(methods),
    )


def _describe_contrast(comparison: Comparison, study: Study) -> ContrastRecord:
    combined, repeats = comparison.sets[COMBINED], comparison.folds[-1].repeat + 1
    positives, references, *_ = *(n for _, n in comparison.contrast.analysed(comparison.visits)), 0
    return ContrastRecord(
        name=comparison.contrast.name,
        positive=comparison.contrast.positive,
        reference=comparison.contrast.reference,
        positive_people=positives,
        reference_people=references,
        visits=len(comparison.visits),
        folds=len(comparison.folds) // repeats,
        repeats=repeats,
        permutation_folds=min(TEST_FOLDS, comparison.outcome.most_folds(combined.sample.person))
        if study.permutations
        else None,
        feature_sets={name: len(subject.columns) for name, subject in comparison.sets.items()},
        adjusted=combined.covariates,
        batch=comparison.batch,
        permuted_within=comparison.permuted_within,
        baseline=comparison.baseline,
        horizon=getattr(comparison.contrast, "horizon", None),
    )


def _scheme(study: Study, contrasts: list[ContrastRecord]) -> str:
    runs = "one run" if study.repeats == 1 else f"{study.repeats} repeats"
    if study.cv == "kfold":
        return f"{runs} of stratified cross-validation with {span(c.folds for c in contrasts)} folds"
    if study.cv == "holdout":
        return f"{runs} of stratified hold-out validation on {study.holdout_fraction:.0%} of the people"
    if study.cv == "site":
        return "leave-one-site-out validation"
    if study.outcome == "score":
        return "leave-one-out validation"
    paired = "AUC" if study.outcome == "groups" else "C-index and AUC"
    return f"leave-one-out validation, and the {paired} by {runs} of stratified k-fold cross-validation"


def _named(covariates: list[str]) -> str:
    return joined(map(covariate_phrase, covariates))


def _preparation(contrasts: list[ContrastRecord]) -> str:
    steps = ["missing values were replaced by the mean"]
    if batches := [contrast.batch for contrast in contrasts if contrast.batch]:
        steps.append(
            f"features were harmonised by {batches[0]} with adwf's own implementation of ComBat (after "
            "Johnson et al. 2007, but without shrinking the means)"
        )
    if adjusted := [name for contrast in contrasts for name in contrast.adjusted]:
        steps.append(f"the linear effects of {_named(adjusted)} were removed")
    steps.append("features were standardised")
    return f"Within each training fold, and without using the outcome, {joined(steps)}."


class _Wording(NamedTuple):
    """What differs between outcomes. `association` has a place for the covariates."""

    opening: str
    visits: str
    figures: list[str]
    tested: str
    association: str


_DOUBLED = (
    "The 95% confidence intervals and the paired comparisons treat people as the unit. Their variance was "
    "doubled to allow for the overlap between training sets (after Nadeau and Bengio 2003)."
)
_EARLIEST = "For each person, the earliest visit that had every family of features was used."
_WHOLE_PEOPLE = (
    "People were weighted equally, and a person's visits were never split between training and test sets."
)


def _of_groups(design: Design, first: ContrastRecord) -> _Wording:
    every_visit = f"All visits at which a person had their first diagnosis were used. {_WHOLE_PEOPLE}"
    probabilities = (
        "The classifier's scores were turned into probabilities by a logistic curve (after Platt 1999), "
        "which was fitted on inner folds of the training people. The probabilities therefore assume the "
        "share of patients among those people."
    )
    return _Wording(
        "Groups were classified",
        _EARLIEST if design.study.visits == "first" else every_visit,
        ["The area under the ROC curve (AUC) was averaged over the folds.", _DOUBLED, probabilities],
        "balanced accuracy",
        "Each feature was compared between the groups by a linear model at each person's first visit{}. The "
        "effect size d is the difference divided by the residual standard deviation.",
    )


def _of_score(design: Design, first: ContrastRecord) -> _Wording:
    every_visit = f"All visits with a score were used. {_WHOLE_PEOPLE}"
    return _Wording(
        f"The column {design.study.label} was predicted",
        _EARLIEST if design.study.visits == "first" else every_visit,
        [
            "The mean absolute error and R² were computed from the held-out predictions of all folds.",
            _DOUBLED,
        ],
        "R²",
        "Each feature was related to the score by a linear model at each person's first visit{}. The effect "
        "size d is the feature's change for one standard deviation of the score, divided by the residual "
        "standard deviation.",
    )


def _of_conversion(design: Design, first: ContrastRecord) -> _Wording:
    earlier, later = first.reference, first.positive
    clocks = {"visit_date": "the visits' dates", "session_id": "the visits' names", "age": "the ages"}
    told = joined(clocks.get(column, f"the column {column}") for column in design.times.columns)
    return _Wording(
        f"The time from {earlier} to {later} was predicted",
        f"Each person's follow-up started at their earliest visit with {earlier} that had every family of "
        "features, and only that visit's features were used. A person converted at the first later visit "
        f"with {later} or a more advanced stage, even if that diagnosis was later reversed. All others, "
        f"including those who improved, were censored at their last diagnosis. Times were taken from {told}.",
        [
            "The C-index (Harrell et al. 1982) and the area under the ROC curve (AUC) compared only people "
            "within the same fold. The AUC, the Brier score and the calibration slope refer to conversion "
            f"within {first.horizon:g} months. For these, people were weighted by the inverse of their "
            "probability of still being followed (after Uno et al. 2007).",
            _DOUBLED,
            "The model's scores were turned into risks by a second Cox model, which was fitted on inner "
            "folds of the training people.",
        ],
        "C-index",
        "Each feature was related to the hazard of conversion by a Cox model with Efron's rule for ties{}. "
        "The effect size d is the log hazard ratio for one standard deviation of the feature.",
    )


def _sentences(design: Design, contrasts: list[ContrastRecord]) -> list[str]:
    study = design.study
    of_outcome = {"groups": _of_groups, "score": _of_score, "conversion": _of_conversion}[study.outcome]
    wording = of_outcome(design, contrasts[0])
    sentences = [
        f"{wording.opening} with adwf {__version__} (random seed {study.seed}), using "
        f"{design.learner.phrase()}.",
        "Unless another package is named, each step of this analysis ran in adwf's own implementation, and a "
        "citation gives the published method that the step follows.",
        *([f"Only visits with {joined(study.where)} were used."] if study.where else []),
        wording.visits,
        f"Performance was estimated by {_scheme(study, contrasts)}.",
        _preparation(contrasts),
        *design.learner.methods(),
        *wording.figures,
    ]
    if baseline := [name for contrast in contrasts for name in contrast.baseline]:
        kind = "classifier" if study.outcome == "groups" else "model"
        sentences.append(f"As a baseline, the same {kind} was trained on {joined(baseline)} alone.")
    if study.permutations:
        within = [f" within {c.permuted_within}" for c in contrasts if c.permuted_within]
        folds = span(contrast.permutation_folds or 0 for contrast in contrasts)
        sentences.append(
            f"To test against chance, the {wording.tested} of one nested {folds}-fold cross-validation on "
            f"the combined features was compared with {study.permutations:,} permutations of the outcome "
            f"between people{''.join(within[:1])}. Each permutation repeated the whole procedure."
        )
    if study.permutations and study.outcome == "groups":
        sentences.append(
            "These p-values were corrected across classifiers by the maximum statistic, and then across "
            "contrasts by Holm's method (Holm 1979)."
        )
    terms = [name for c in contrasts for name in (*c.adjusted, *([c.batch] if c.batch else []))]
    sentences.append(
        wording.association.format(f", adjusted for {_named(terms)}" if terms else "")
        + " The p-values of these models were corrected for the false discovery rate over all the features "
        "of a contrast (Benjamini and Hochberg 1995), with SciPy."
    )
    if study.voxelwise:
        sentences.append(
            "adwf projected the diffusion maps onto the template's white-matter skeleton and smoothed them "
            "along it. The groups were then compared by the same linear model in every voxel, with nilearn's "
            "permuted_ols (Abraham et al. 2014). P-values were corrected for the family-wise error over all "
            "the voxels and maps of a contrast, using the largest t in each of "
            f"{max(study.permutations or 0, VOXEL_PERMUTATIONS):,} permutations."
        )
    if study.audit_leakage:
        sentences.append(
            "To show the effect of data leakage, and not as a result, features were also selected on "
            f"everyone before cross-validation, both with the true labels and with {AUDIT_PERMUTATIONS} "
            "permutations of them."
        )
    return sentences
