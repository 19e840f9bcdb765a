"""What really ran: the facts for run.json, and a methods paragraph written from them."""

from adwf import __version__
from adwf.derivatives.run import ContrastRecord, RunRecord
from adwf.learn.permutation import TEST_FOLDS
from adwf.phrases import joined, span
from adwf.references import cited_in
from adwf.study.design import Comparison, Design
from adwf.study.schedule import AUDIT_PERMUTATIONS
from adwf.study.settings import COMBINED, VOXEL_PERMUTATIONS, Study


def describe(design: Design, fingerprint: dict[str, str]) -> RunRecord:
    contrasts = [_describe_contrast(comparison, design.study) for comparison in design.comparisons]
    methods = " ".join(_sentences(design, contrasts))
    return RunRecord(
        "done",
        fingerprint=fingerprint,
        contrasts=contrasts,
        metric=design.metric,
        unused_columns=design.features.unused,
        notes=design.notes,
        methods=methods,
        references=cited_in(methods),
    )


def _describe_contrast(comparison: Comparison, study: Study) -> ContrastRecord:
    combined, repeats = comparison.sets[COMBINED], comparison.folds[-1].repeat + 1
    references, positives = combined.sample.people.tolist()
    return ContrastRecord(
        name=comparison.contrast.name,
        positive=comparison.contrast.positive,
        reference=comparison.contrast.reference,
        positive_people=positives,
        reference_people=references,
        visits=len(comparison.visits),
        folds=len(comparison.folds) // repeats,
        repeats=repeats,
        permutation_folds=min(TEST_FOLDS, positives, references) if study.permutations else None,
        feature_sets={name: len(subject.columns) for name, subject in comparison.sets.items()},
        adjusted=combined.covariates,
        batch=comparison.batch,
        permuted_within=comparison.permuted_within,
        baseline=comparison.baseline,
    )


def _scheme(study: Study, contrasts: list[ContrastRecord]) -> str:
    runs = "one run" if study.repeats == 1 else f"{study.repeats} repeats"
    if study.cv == "kfold":
        return f"{runs} of stratified cross-validation with {span(c.folds for c in contrasts)} folds"
    if study.cv == "holdout":
        return f"{runs} of stratified hold-out validation on {study.holdout_fraction:.0%} of the people"
    if study.cv == "site":
        return "leave-one-site-out validation"
    return f"leave-one-out validation, and the AUC by {runs} of stratified k-fold cross-validation"


def _named(covariates: list[str]) -> str:
    return joined("head size (for volumes)" if name == "icv" else name for name in covariates)


def _preparation(contrasts: list[ContrastRecord]) -> str:
    steps = ["missing values were imputed by the mean"]
    if batches := [contrast.batch for contrast in contrasts if contrast.batch]:
        steps.append(
            f"features were harmonised by {batches[0]} with ComBat (Johnson et al. 2007; means not shrunk)"
        )
    if adjusted := [name for contrast in contrasts for name in contrast.adjusted]:
        steps.append(f"the linear effects of {_named(adjusted)} were removed")
    steps.append("features were standardised")
    return f"Within each training fold, and without the diagnosis, {joined(steps)}."


def _sentences(design: Design, contrasts: list[ContrastRecord]) -> list[str]:
    study = design.study
    visits = {
        "first": "Each person gave their earliest visit that had every family of features.",
        "all": "People gave all visits with their first diagnosis, weighed equally and were never split.",
    }
    sentences = [
        f"Groups were classified in adwf {__version__}, with seed {study.seed}, by "
        f"{design.learner.phrase()}.",
        *([f"Only visits with {joined(study.where)} took part."] if study.where else []),
        visits[study.visits],
        f"Performance was estimated by {_scheme(study, contrasts)}.",
        _preparation(contrasts),
        *design.learner.methods(),
    ]
    sentences.append(
        "The AUC is the mean over folds. The 95% intervals and the paired comparisons count people, with the "
        "variance doubled for the overlap of training sets (after Nadeau and Bengio 2003)."
    )
    sentences.append(
        "Scores were turned into probabilities by a logistic curve (Platt 1999) that was fitted to inner "
        "folds of the training people, and so assume the share of patients among them."
    )
    if baseline := [name for contrast in contrasts for name in contrast.baseline]:
        sentences.append(f"The baseline is the same classifier on {joined(baseline)} alone.")
    if study.permutations:
        within = [f" within {c.permuted_within}" for c in contrasts if c.permuted_within]
        folds = span(contrast.permutation_folds or 0 for contrast in contrasts)
        sentences.append(
            f"The balanced accuracy of one nested run of {folds} folds on the "
            f"combined features was tested against {study.permutations:,} permutations of the labels between "
            f"people{''.join(within[:1])}, each repeating the whole procedure. P-values were corrected by "
            "the maximum statistic over classifiers, then across contrasts (Holm 1979)."
        )
    terms = [name for c in contrasts for name in (*c.adjusted, *([c.batch] if c.batch else []))]
    sentences.append(
        "Each feature was compared between the groups by a linear model at each person's first visit"
        + (f", with {_named(terms)} as covariates" if terms else "")
        + ". The difference was divided by the residual standard deviation (d), and p-values were corrected "
        "for the false discovery rate over all the features of a contrast (Benjamini and Hochberg 1995)."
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
