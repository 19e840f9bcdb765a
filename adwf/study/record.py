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
    steps = ["missing values were imputed by the mean"]
    if batches := [contrast.batch for contrast in contrasts if contrast.batch]:
        steps.append(
            f"features were harmonised by {batches[0]} with ComBat (Johnson et al. 2007; means not shrunk)"
        )
    if adjusted := [name for contrast in contrasts for name in contrast.adjusted]:
        steps.append(f"the linear effects of {_named(adjusted)} were removed")
    steps.append("features were standardised")
    return f"Within each training fold, and without the outcome, {joined(steps)}."


class _Wording(NamedTuple):
    """What differs between outcomes. `association` has a place for the covariates."""

    opening: str
    visits: str
    figures: list[str]
    tested: str
    association: str


_DOUBLED = (
    "The 95% intervals and the paired comparisons count people, with the variance doubled for the overlap of "
    "training sets (after Nadeau and Bengio 2003)."
)
_EARLIEST = "Each person gave their earliest visit that had every family of features."


def _of_groups(design: Design, first: ContrastRecord) -> _Wording:
    every_visit = "People gave all visits with their first diagnosis, weighed equally and were never split."
    probabilities = (
        "Scores were turned into probabilities by a logistic curve (Platt 1999) that was fitted to inner "
        "folds of the training people, and so assume the share of patients among them."
    )
    return _Wording(
        "Groups were classified",
        _EARLIEST if design.study.visits == "first" else every_visit,
        ["The AUC is the mean over folds.", _DOUBLED, probabilities],
        "balanced accuracy",
        "Each feature was compared between the groups by a linear model at each person's first visit{}. The "
        "difference was divided by the residual standard deviation (d)",
    )


def _of_score(design: Design, first: ContrastRecord) -> _Wording:
    every_visit = "People gave all visits with a score, weighed equally and were never split."
    return _Wording(
        f"The column {design.study.label} was predicted",
        _EARLIEST if design.study.visits == "first" else every_visit,
        ["The mean absolute error and R² are over the held-out predictions of all folds.", _DOUBLED],
        "R²",
        "Each feature was related to the score by a linear model at each person's first visit{}. Its slope "
        "for one standard deviation of the score was divided by the residual standard deviation (d)",
    )


def _of_conversion(design: Design, first: ContrastRecord) -> _Wording:
    earlier, later = first.reference, first.positive
    clocks = {"visit_date": "the visits' dates", "session_id": "the visits' names", "age": "the ages"}
    told = joined(clocks.get(column, f"the column {column}") for column in design.times.columns)
    return _Wording(
        f"The time from {earlier} to {later} was predicted",
        f"Each person started at their earliest visit with {earlier} that had every family of features, and "
        f"only that visit gave features. They converted at the first later visit with {later} or a later "
        "stage, even if a diagnosis afterwards took it back. All others, also those who improved, were "
        f"censored at their last diagnosis. Times came from {told}.",
        [
            "The C-index (Harrell et al. 1982) and the AUC compare only people of the same fold. The AUC, "
            f"the Brier score and the calibration slope are for conversion within {first.horizon:g} months, "
            "with people weighted by the inverse of their chance of still being followed (Uno et al. 2007).",
            _DOUBLED,
            "Scores were turned into risks by a Cox model that was fitted to inner folds of the training "
            "people.",
        ],
        "C-index",
        "Each feature was related to the hazard by a Cox model with Efron's rule for ties{}. The log hazard "
        "ratio is for one standard deviation of the feature (d)",
    )


def _sentences(design: Design, contrasts: list[ContrastRecord]) -> list[str]:
    study = design.study
    of_outcome = {"groups": _of_groups, "score": _of_score, "conversion": _of_conversion}[study.outcome]
    wording = of_outcome(design, contrasts[0])
    sentences = [
        f"{wording.opening} in adwf {__version__}, with seed {study.seed}, by {design.learner.phrase()}.",
        *([f"Only visits with {joined(study.where)} took part."] if study.where else []),
        wording.visits,
        f"Performance was estimated by {_scheme(study, contrasts)}.",
        _preparation(contrasts),
        *design.learner.methods(),
        *wording.figures,
    ]
    if baseline := [name for contrast in contrasts for name in contrast.baseline]:
        kind = "classifier" if study.outcome == "groups" else "model"
        sentences.append(f"The baseline is the same {kind} on {joined(baseline)} alone.")
    if study.permutations:
        within = [f" within {c.permuted_within}" for c in contrasts if c.permuted_within]
        folds = span(contrast.permutation_folds or 0 for contrast in contrasts)
        sentences.append(
            f"The {wording.tested} of one nested run of {folds} folds on the combined features was tested "
            f"against {study.permutations:,} permutations of the outcome between "
            f"people{''.join(within[:1])}, each repeating the whole procedure."
        )
    if study.permutations and study.outcome == "groups":
        sentences.append(
            "P-values were corrected by the maximum statistic over classifiers, then across contrasts "
            "(Holm 1979)."
        )
    terms = [name for c in contrasts for name in (*c.adjusted, *([c.batch] if c.batch else []))]
    sentences.append(
        wording.association.format(f", allowing for {_named(terms)}" if terms else "")
        + ", and p-values were corrected for the false discovery rate over all the features of a contrast "
        "(Benjamini and Hochberg 1995)."
    )
    if study.voxelwise:
        sentences.append(
            "The diffusion maps were projected onto the template's skeleton, smoothed along it, and "
            "compared by the same model in every voxel with nilearn (Abraham et al. 2014). P-values were "
            "corrected for the family-wise error over all the voxels and maps of a contrast, by the "
            f"largest t in each of {max(study.permutations or 0, VOXEL_PERMUTATIONS):,} permutations."
        )
    if study.audit_leakage:
        sentences.append(
            "As an audit, and not as a result, features were also selected on everyone before "
            f"cross-validation, with the true labels and with {AUDIT_PERMUTATIONS} permutations."
        )
    return sentences
