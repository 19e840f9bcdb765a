import re
import shutil
from base64 import b64decode
from io import BytesIO
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.image import imread
from sklearn.svm import SVC

from adwf import __version__
from adwf.cohort.outliers import with_outliers
from adwf.errors import InputError
from adwf.files import read_json, read_tsv, write_json, write_tsv
from adwf.learn.learners import EliminationLearner
from adwf.learn.recipe import MOST_OWN_ROWS, Recipe
from adwf.learn.tuning import fit_rbf
from adwf.report import names, write_group_report
from adwf.report.brain_views import CORTEX_LABELS, tract_labels
from adwf.report.group.answer import answer_blocks
from adwf.report.group.folder import GroupFolder
from adwf.report.rows import interval
from adwf.simulate.tables import simulate_table
from tests.report.pages import FORMULA, HOSTILE, figure, soup, tables, words

ANSWER = "results.tsv, comparisons.tsv"


@pytest.fixture
def group(full_report, tmp_path):
    return shutil.copytree(full_report.parent, tmp_path / "group")


def test_it_opens_with_the_answer(full_report):
    assert soup(full_report).select_one("section .source").text == ANSWER
    (rows,) = tables(full_report, ANSWER)
    results = read_tsv(full_report.with_name("results.tsv"))
    combined, baseline = (results[results.feature_set == name] for name in ("combined", "baseline"))
    shown = [list(map(float, re.findall(r"[\d.]+", row["Balanced accuracy (95% interval)"]))) for row in rows]
    assert abs(combined.filter(like="balanced_accuracy").to_numpy() - shown).max() <= 0.00501
    assert [figure(row["p against chance"]) for row in rows] == pytest.approx(
        list(combined.p_corrected), abs=6e-4
    )
    assert [figure(row["Baseline"]) for row in rows] == pytest.approx(
        list(baseline.balanced_accuracy), abs=0.00501
    )
    assert (rows[0]["Contrast"], rows[0]["Reading"]) == ("AD vs CN", "Above chance and the baseline")


@pytest.mark.parametrize(
    ("p_chance", "gain", "p_gain", "reading"),
    [
        (0.051, 0.3, 0.001, "Not shown to be above chance"),
        (0.05, 0.3, 0.2, "Above chance; not shown to beat the baseline"),
        (0.01, -0.3, 0.001, "Above chance; not shown to beat the baseline"),
        (None, 0.3, 0.2, "Not tested against chance"),
    ],
)
def test_the_reading_claims_no_more_than_the_tests_show(group, p_chance, gain, p_gain, reading):
    write_tsv(group / "results.tsv", read_tsv(group / "results.tsv").assign(p_corrected=p_chance))
    comparisons = read_tsv(group / "comparisons.tsv").assign(difference=gain, p_value=p_gain)
    write_tsv(group / "comparisons.tsv", comparisons)
    table = next(answer_blocks(GroupFolder(group)))
    assert {row[-1].text for row in table.rows} == {reading}


def test_too_few_permutations_are_not_read_as_no_effect(hostile_report):
    assert tables(hostile_report, ANSWER)[0][0]["Reading"] == "Too few permutations to tell"


def test_every_figure_is_saved_and_every_table_has_its_file(full_report):
    saved = {path.name for path in full_report.parent.glob("figures/*.svg")}
    per_classifier = (
        "roc",
        "dimensions",
        "permutations",
        "top_features_1_AD-vs-CN",
        "calibration",
    )
    expected = {f"{name}_{classifier}" for name in per_classifier for classifier in ("svm", "lr")}
    expected |= {f"{name}_1_AD-vs-CN" for name in ("differences", "white_matter", "cortex")}
    assert {
        f"{name}.svg" for name in (*expected, "answer", "flow", "clinical_scores", "results_grid")
    } <= saved
    assert len(saved) == len(soup(full_report).select("figure svg"))
    sources = {name for source in soup(full_report).select(".source") for name in source.text.split(", ")}
    assert all((full_report.parent / name).is_file() for name in sources)
    shown = (
        "demographics",
        "score_tests",
        "confounds",
        "top_features",
        "leakage",
        "left_out",
        "differences",
        "subgroups",
    )
    assert {f"{name}.tsv" for name in shown} <= sources
    assert not re.search(r"\b(nan|None|inf)\b", words(full_report))


def test_the_roc_curve_as_drawn_has_the_area_in_the_table(full_report):
    drawing = ElementTree.parse(full_report.parent / "figures/roc_lr.svg")
    thick = (path for path in drawing.iterfind(".//{*}path") if "stroke-width: 2.1" in path.get("style", ""))
    curves = [path for path in thick if path.get("clip-path")]
    results = read_tsv(full_report.with_name("results.tsv")).query(
        "feature_set == 'combined' and classifier == 'lr'"
    )
    for curve, auc in zip(curves, results.auc, strict=True):
        coordinates = list(map(float, re.findall(r"[\d.]+", curve.get("d"))))
        xs, ys = coordinates[::2], coordinates[1::2]
        area = sum((xs[i + 1] - xs[i]) * (ys[0] - (ys[i] + ys[i + 1]) / 2) for i in range(len(xs) - 1))
        assert area / (xs[-1] - xs[0]) / (ys[0] - ys[-1]) == pytest.approx(auc, abs=0.003)


def test_the_methods_cite_what_ran_and_nothing_else(full_report):
    methods = soup(full_report).select("section")[-1].text
    run = read_json(full_report.with_name("run.json"))
    assert run["Methods"] in methods and all(reference in methods for reference in run["References"])
    assert "The data were simulated" in methods and "Gong" not in methods
    assert str(full_report.parents[1]) not in full_report.read_text()


def test_the_methods_say_which_steps_are_adwfs_own(full_report):
    methods = read_json(full_report.with_name("run.json"))["Methods"]
    assert f"adwf {__version__}" in methods and "scikit-learn" not in methods
    for method in ("ComBat", "recursive feature elimination"):
        assert f"adwf's own implementation of {method}" in methods


@pytest.mark.parametrize("rows", [MOST_OWN_ROWS, MOST_OWN_ROWS + 1])
def test_the_methods_say_from_which_size_libsvm_runs(rows):
    said = " ".join(EliminationLearner(Recipe(("rbf",))).methods())
    assert f"over {MOST_OWN_ROWS} visits, by LIBSVM" in said
    features = np.random.default_rng(0).normal(size=(rows, 2))
    with mock.patch.object(SVC, "fit", autospec=True, side_effect=SVC.fit) as fit:
        fit_rbf(features, features[:, 0] > 0, np.ones(rows), 1.0)
    assert fit.called == (rows > MOST_OWN_ROWS)


def test_names_with_markup_or_formulas_stay_text(hostile_report):
    page = soup(hostile_report)
    assert not page.select("img, b") and len(page.select("script")) == 1
    (demographics,) = tables(hostile_report, "demographics.tsv")
    assert {HOSTILE, FORMULA} <= demographics[0].keys()
    assert tables(hostile_report, "left_out.tsv")[0][0]["Participant"] == FORMULA
    for path in hostile_report.parent.glob("figures/*.svg"):
        assert re.fullmatch(r"[\w.-]+", path.name)
        assert not ElementTree.parse(path).findall(".//{*}script")
    assert not page.select(".simulated")


def test_sites_and_groups_that_begin_with_a_sign_are_shown_as_they_were_written(study_on):
    table = simulate_table({"-amyloid": 40, "+amyloid": 10}, {"fa": 3}, sites=2)
    table["site"] = table["site"].map({"site1": "+north", "site2": "-south"})
    report = study_on(table, contrasts=["+amyloid:-amyloid"])
    (rows,) = tables(report, "zscores.tsv")
    assert [row["Group"] for row in rows][1:] == ["Controls at +north", "Controls at -south", "+amyloid"]
    assert not re.search("'[+-]", words(report))


def test_regions_that_recur_are_listed_with_their_contrasts(study_on):
    report = study_on(simulate_table({"CN": 6, "MCI": 6, "AD": 6}, {"csf": 1}), contrasts=["AD:CN", "MCI:CN"])
    ((row,),) = tables(report, "recurring_regions.tsv")
    assert (row["Region"], row["Contrasts"], row["Measures"]) == ("Aβ42", "AD vs CN, MCI vs CN", "CSF")


def test_a_plain_table_with_coded_groups_and_no_covariates(study_on):
    table = simulate_table({"01": 6, "02": 6}, {"csf": 1}).drop(columns=["age", "sex", "site", "mmse"])
    report = study_on(
        table.rename(columns={"csf_abeta42": "marker"}),
        contrasts=["02:01"],
        cv="loo",
        folds=None,
        classifiers=["knn", "nb"],
    )
    (rows,) = tables(report, ANSWER)
    assert "Baseline" not in rows[0] and rows[0]["Reading"] == "Not tested against chance"
    kinds = [path.name.partition("_")[0] for path in report.parent.glob("figures/*")]
    assert kinds.count("top") == kinds.count("dimensions") == 1  # the two share their ranking
    assert not {"white", "cortex"} & set(kinds)


def test_without_a_classification_it_gives_the_reason_and_the_quality(derivatives):
    report = derivatives / "group/report.html"
    assert read_json(derivatives / "group/run.json")["Reason"] in soup(report).select_one(".problem").text
    (scans,) = tables(report, "quality.tsv")
    assert [scan["Status"].partition(":")[0] for scan in scans] == ["used", "refused"]
    links = {link["href"] for link in soup(report).select("main a")}
    assert links == {"../sub-01.html", "../sub-02.html"}
    assert "Gong G (2013)" in words(report) and "Fischl B (2012)" in words(report)
    assert soup(report).select(".simulated")


def test_a_scan_far_from_the_others_is_flagged_on_its_bad_side_only(derivatives, tmp_path):
    group = shutil.copytree(derivatives / "group", tmp_path / "group")
    quality = read_tsv(group / "quality.tsv").iloc[[0] * 10]
    quality = quality.assign(mean_motion_mm=[0.3, 0.4] * 4 + [0.5, 3.0], snr=[30.0] * 8 + [90, 5])
    quality = quality.assign(scan=[f"sub-01_run-{run}" for run in range(10)], flags=None).reset_index(
        drop=True
    )
    write_tsv(group / "quality.tsv", with_outliers(quality))
    page = soup(write_group_report(group))
    assert [cell.text for cell in page.select(".sortable .flag")] == ["3.00", "5"]
    assert page.select_one(".sheet li").text.split()[-4:] == ["map", "sub-01", "run-9", "outlier"]
    assert [list(row.values())[2:] for row in tables(group / "report.html", "quality.tsv")[0]] == [
        ["3.00", "0.40"],
        ["5", "30"],
    ]


def test_regions_of_another_atlas_are_not_drawn_on_ours(group):
    record = read_json(group / "features.json")
    record["Provenance"] |= {"Diffusion": {"atlas": "mine"}, "cortical_atlas": {"Destrieux": 60}}
    write_json(group / "features.json", record)
    write_group_report(group)
    assert not [*group.glob("figures/white_matter*"), *group.glob("figures/cortex*")]


def test_it_repeats_exactly_whatever_the_users_matplotlib_settings_and_leaves_them_alone(group, full_report):
    with pyplot.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert write_group_report(group).read_bytes() == full_report.read_bytes()
        assert pyplot.rcParams["axes.facecolor"] == "black" and not pyplot.get_fignums()


def test_an_unfinished_folder_or_a_newer_format_is_refused(group):
    write_json(group / "run.json", {"FormatVersion": 2})
    with pytest.raises(InputError, match="Upgrade adwf"):
        write_group_report(group)
    (group / "run.json").unlink()
    with pytest.raises(InputError, match=r"no run\.json"):
        write_group_report(group)


def test_brains_show_group_differences_even_where_a_weight_has_the_other_sign(study_on):
    """The second region shares the first one's noise, so the model subtracts it, though both are thinner."""
    rng, table = np.random.default_rng(0), simulate_table({"CN": 150, "AD": 150}, {})
    ill, shared = table["diagnosis"] == "AD", rng.normal(2.5, 0.2, 300)
    for region, loss in (("entorhinal", 0.3), ("precuneus", 0.1)):
        table[f"thickness_lh_{region}"] = shared - loss * ill + rng.normal(0, 0.05, 300)
    report = study_on(table)
    weights = read_tsv(report.with_name("top_features.tsv")).query("feature_set == 'combined'")["weight"]
    assert weights.min() < 0 < weights.max() and "2 are lower in AD and none is higher" in words(report)
    (cortex,) = report.parent.glob("figures/cortex*")
    for encoded in re.findall(r'base64,\s*([^"]+)', cortex.read_text())[1:]:  # the first is the colour bar
        pixels = imread(BytesIO(b64decode(encoded)))
        assert (pixels[..., 0] - pixels[..., 2]).max() < 0.1

    (rows,) = (each for each in tables(report, "results.tsv") if "Set" in each[0])
    assert [row["Set"] for row in rows] == ["Thickness", "Baseline"]


@pytest.mark.parametrize(
    ("name", "readable"),
    [
        ("lh_rostralmiddlefrontal", "left rostral middle frontal"),
        ("Cingulum_(hippocampus)_R", "right cingulum (hippocampus)"),
        ("Posterior_thalamic_radiation_(include_optic_radiation)_L", "left posterior thalamic radiation"),
        ("rh_CA1", "right CA1"),
    ],
)
def test_regions_have_readable_names(name, readable):
    assert names.region(name) == readable


def test_no_two_regions_share_a_name():
    regions = [*tract_labels(), *CORTEX_LABELS]
    assert len(set(map(names.region, regions))) == len(regions)


def test_a_bound_that_rounds_to_zero_keeps_its_sign():
    assert interval("0.16", "-0.0006", "0.31", "+") == "+0.16 (\N{MINUS SIGN}0.00 to +0.31)"
    assert interval("0.16", "0.0006", "0.31", "+") == "+0.16 (+0.00 to +0.31)"
