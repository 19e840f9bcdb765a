"""The page of each new person, and the sections that the other outcomes add to the group's."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.report import write_group_report
from adwf.report.brain_views import CORTEX_LABELS, tract_labels
from adwf.run.predict import predict_tables
from adwf.simulate.tables import simulate_follow_up
from tests.report.pages import HOSTILE, soup
from tests.study.following import finished, saved

REGIONS = {"fa": list(tract_labels())[:6], "thickness": list(CORTEX_LABELS)[:6]}


@pytest.fixture(scope="module")
def table():
    table = simulate_follow_up(70, dict.fromkeys(REGIONS, 6), controls=40, converting=0.4, effect=2, sites=2)
    for family, regions in REGIONS.items():
        for number, region in enumerate(regions, 1):
            table[f"{family}_{region}"] = table.pop(f"{family}_region{number:02d}") / (
                20 if family == "fa" else 4
            )
    return table


@pytest.fixture(scope="module")
def study(table, tmp_path_factory):
    finished(table, folder := tmp_path_factory.mktemp("conversion"), outcome="conversion", permutations=9)
    return folder / "out"


def predicted(study, people, folder, overwrite=False):
    model = study / "models/AD-vs-MCI_combined_auto.json"
    predict_tables(model, [saved(people, folder, "new.csv")], folder / "new.tsv", None, None, overwrite, str)
    return folder / "new_people"


def newcomers(table, *names):
    return table.drop_duplicates("participant_id")[: len(names)].assign(participant_id=names)


def test_a_page_has_the_probability_and_each_region_in_the_colour_of_its_z_score(study, table, tmp_path):
    people = newcomers(table, "anna")
    low, high = f"thickness_{REGIONS['thickness'][2]}", f"fa_{REGIONS['fa'][4]}"
    people[low], people[high] = table[low].min(), table[high].max() + 0.05
    folder = predicted(study, people, tmp_path)
    page, scores = soup(folder / "anna.html"), read_tsv(folder / "zscores.tsv")
    assert (
        page.select_one(".tiles")
        .text.strip()
        .endswith(f"{read_tsv(tmp_path / 'new.tsv').probability[0]:.0%}")
    )
    assert "For research, not diagnosis" in page.select_one(".problem").text and "Simulated data" in page.text
    for column, shape, redder in ((low, "#cortex3", False), (high, "#tracts5", True)):
        region = page.find("use", href=shape)
        assert region.text.endswith(f"z = {scores[column][0]:+.1f}") and abs(scores[column][0]) > 2
        assert (np.argmax(to_rgb(region["fill"])) == 0) == redder
    assert len(page.select("use[fill]")) == 12


def test_names_stay_text_and_within_the_folder(study, table, tmp_path):
    folder = predicted(study, newcomers(table, HOSTILE, "up..and:away", "Ünal", "Önal"), tmp_path)
    pages = [soup(path) for path in folder.glob("*.html")]
    assert {page.h1.text for page in pages} == set(read_tsv(tmp_path / "new.tsv").participant_id)
    assert len(pages) == 4 and all(len(page.find_all("script")) == 1 for page in pages)


def test_a_refused_person_gets_the_reason_and_a_new_site_a_warning(study, table, tmp_path):
    people = newcomers(table, "far", "abroad").assign(site=["site1", "elsewhere"], age=[7, 70])
    folder = predicted(study, people, tmp_path)
    assert "There is no prediction: far outside the training range: age" in soup(folder / "far.html").text
    assert (
        not soup(folder / "far.html").select("use")
        and "none of the controls came from this site" in soup(folder / "abroad.html").text
    )


def test_someone_who_trained_the_model_is_told_so(study, table, tmp_path):
    people = newcomers(table, "sub-00001", "anna")
    people.loc[people.index[1], people.filter(like="fa_").columns] += 0.001
    folder = predicted(study, people, tmp_path)
    assert ["trained the model" in soup(folder / f"{name}.html").text for name in people.participant_id] == [
        True,
        False,
    ]


def test_old_pages_go_but_never_a_users_file(study, table, tmp_path):
    folder = predicted(study, newcomers(table, "anna", "bert"), tmp_path)
    (folder / "notes.html").write_text("mine")
    predicted(study, newcomers(table, "anna"), tmp_path)
    assert {path.name for path in folder.glob("*.html")} == {"anna.html", "notes.html"}
    with pytest.raises(InputError, match="adwf did not write it"):
        predicted(study, newcomers(table, "notes"), tmp_path)
    assert (folder / "notes.html").read_text() == "mine" and (folder / "anna.html").exists()


def test_the_report_of_conversion_has_its_curves_change_and_norms(study):
    page, results = soup(write_group_report(study)), read_tsv(study / "results.tsv").set_index("feature_set")
    assert f"{results.c_index['combined']:.2f} ({results.c_index_low['combined']:.2f} to" in page.table.text
    assert {"Associations with conversion", "Change over time", "Against the controls"} <= {
        h.text for h in page("h2")
    }
    assert {"kaplan_meier", "calibration_auto", "change"} <= {path.stem for path in study.glob("figures/*")}
    assert "censored at their last diagnosis" in page.text and "Harrell FE" in page.text
    assert "compared at each person's first analysed visit" in page.text


def test_the_report_of_a_score_names_it_as_text(table, tmp_path):
    name = "<b>{recall}</b>"
    finished(table.assign(**{name: table.mmse}), tmp_path, outcome="score", label=name, permutations=9)
    page, results = soup(write_group_report(tmp_path / "out")), read_tsv(tmp_path / "out/results.tsv")
    assert name in page.table.text and not page("b")
    assert f"{results.set_index('feature_set').r2['combined']:.2f}" in page.table.text
    assert (tmp_path / "out/figures/predicted.svg").exists()
