"""One person is one person, joined to their own values, with their visits in order and the right group."""

import numpy as np
import pandas as pd
import pytest

from adwf.cohort import load_cohort
from adwf.cohort.twins import refuse_twins
from adwf.errors import InputError
from tests.safety.clinic import ILL, PEOPLE, people, random

REGIONS = [f"fa_r{n}" for n in range(30)]
NUMBERS = np.arange(1, PEOPLE + 1)


def twice(first, second):
    """Two similar visits of everyone, whose names follow these patterns."""
    table = people(REGIONS)
    later = table.assign(**{c: table[c] + random(n).normal(0, 0.4, PEOPLE) for n, c in enumerate(REGIONS)})
    named = (
        t.assign(participant_id=t["participant_id"].map(p.format))
        for t, p in ((later, second), (table, first))
    )
    return pd.concat(named)


@pytest.mark.parametrize(
    "names",
    ["{}_MR1 {}_MR2", "{}_bl {}_m12", "{}-V1 {}-V2", "{}t1 {}t2", "{} {}_followup", "{}.visit_2 {}.visit_10",
     "{}_20190302 {}_20200115", "{}_baseline {}_12m", "bl_{} m24_{}", "{}_pre {}_post", "{}_d0000 {}_d0412"],
)  # fmt: skip
def test_a_visit_in_an_identifier_is_that_persons(clinic, names):
    visits = clinic.design(twice(*names.split())).comparisons[0].visits
    pd.testing.assert_frame_equal(
        visits[["participant_id", *REGIONS]].reset_index(drop=True), people(REGIONS).drop(columns="diagnosis")
    )


def test_noise_with_visits_in_the_identifier_scores_chance(clinic):
    assert "is read as the visit MR2 of K000" in clinic.classify(twice("{}_MR1", "{}_MR2"), "--visits", "all")
    assert clinic.accuracy() < 0.68


@pytest.mark.parametrize("names", ["{}_1 {}_2", "{}a {}b", "{} {}-2"])
def test_an_ending_that_may_be_a_visit_is_asked_about(clinic, names):
    table = twice(*names.split())
    with pytest.raises(InputError, match=r"may be two visits of one person.*--id-endings visit"):
        clinic.design(table)
    sizes = [len(clinic.design(table, id_endings=way).comparisons[0].visits) for way in ("visit", "person")]
    assert sizes == [PEOPLE, 2 * PEOPLE]


@pytest.mark.parametrize("pattern", ["{site:02}-{n:02}", "S{site}_M{n:02}", "{site}_V{n}", "T{site}_{n:03}"])
def test_people_numbered_within_sites_are_not_visits(clinic, pattern):
    names = [pattern.format(site=n % 3 + 1, n=n // 3 + 1) for n in range(PEOPLE)]
    table = people().assign(participant_id=names, sex=random().choice(["F", "M"], PEOPLE))
    assert len(clinic.design(table).comparisons[0].visits) == PEOPLE


def test_a_dataset_whose_participants_are_visits_is_asked_about(clinic):
    table = twice("sub-{}v1", "sub-{}v2")
    for person in table["participant_id"]:
        (clinic.folder / "bids" / person).mkdir(parents=True)
    table.to_csv(clinic.folder / "bids/participants.tsv", sep="\t", index=False)
    assert "sessions of one participant" in clinic.adwf(clinic.folder / "bids", clinic.out, "all", status=2)


@pytest.mark.parametrize("copied", [1, PEOPLE])
@pytest.mark.parametrize(("columns", "decimals"), [(REGIONS, 3), (REGIONS, 2), (("tau", "ptau", "abeta"), 3)])
def test_the_same_measurements_under_two_names_are_refused(clinic, copied, columns, decimals):
    table = people(columns)
    copy = table[:copied].round(decimals).assign(participant_id=[f"Z{n}" for n in range(copied)])
    both = pd.concat([table, copy]).assign(weight=random().normal(70, 9, PEOPLE + copied))
    with pytest.raises(InputError, match=r"same measurements.*K000 and Z0.*--exclude"):
        clinic.design(both)


@pytest.mark.parametrize("size", [30, 3000])
def test_limits_fillers_and_coarse_values_make_no_twins(size):
    rng = random(size)
    tau = rng.lognormal(5.5, 0.4, size)
    csf = np.column_stack(
        [rng.normal(1400, 500, size).clip(200, 1700), tau, tau / 10 + rng.normal(0, 2, size)]
    )
    csf[: size // 5] = csf.mean(axis=0)
    values = np.hstack([csf.round(), rng.normal(2.5, 0.15, (size, 4)).round(1), rng.random((size, 9)) < 0.05])
    visits = pd.DataFrame({"participant_id": range(size)})
    assert refuse_twins(visits, values, np.split(np.arange(16), [3, 7])) is None


def clinic_and_lab():
    keys = {"record_id": NUMBERS, "subject_id": random().permutation(NUMBERS)}
    clinic = pd.DataFrame(keys | {"diagnosis": np.where(ILL, "AD", "CN")})
    return clinic, pd.DataFrame({"record_id": NUMBERS, "tau": 200.5 + 300 * ILL + NUMBERS})


def has_own_tau(cohort):
    return ((cohort.frame["csf_tau"] > 400) == (cohort.frame["diagnosis"] == "AD")).all()


def test_tables_join_on_the_name_that_they_share(clinic):
    table, lab = clinic_and_lab()
    assert has_own_tau(clinic.load({"clinic": table, "lab": lab}))
    assert "record_id: read as participant_id" in clinic.adwf(
        "check", *clinic.save({"clinic": table, "lab": lab})
    )
    weights = pd.DataFrame({"subject_id": table["subject_id"], "weight": 50.5 + NUMBERS})
    frame = clinic.load({"clinic": table, "lab": lab, "weights": weights}).frame
    assert len(frame) == PEOPLE and set((frame["csf_tau"] - frame["weight"]) % 300) == {150}


def test_rival_joins_are_refused_until_one_is_named(clinic):
    table, lab = clinic_and_lab()
    for rival in (lab.rename(columns={"record_id": "id"}), lab.assign(subject_id=NUMBERS)):
        with pytest.raises(InputError, match=r"subject_id and record_id could each identify.*--id-column"):
            clinic.load({"clinic": table, "lab": rival})
        assert has_own_tau(clinic.load({"clinic": table, "lab": rival}, id_column="record_id"))


def test_a_record_of_a_visit_leads_to_its_person(clinic):
    table, lab = clinic_and_lab()
    table = table.assign(subject_id=(NUMBERS + 1) // 2, visit=2 - NUMBERS % 2)
    found = clinic.load({"clinic": table, "lab": lab})
    assert has_own_tau(found) and found.frame["participant_id"].nunique() == PEOPLE / 2


def test_a_second_name_for_people_that_repeats_is_asked_about(clinic):
    with pytest.raises(InputError, match=r"one person may count as two.*--id-column"):
        clinic.design(people().assign(patient_no=NUMBERS // 2))


def with_visits(*names):
    later = [people(seed=n).assign(visit=name, diagnosis="AD") for n, name in enumerate(names[1:])]
    return pd.concat([*later[::-1], people().assign(visit=names[0])])


@pytest.mark.parametrize(
    "names",
    [
        "baseline_arm_1,6_month_arm_1,12_month_arm_1",
        "initial,follow-up,follow-up 2",
        "screening,week 6,Month 3,1 year",
        "pre,post",
        "intake,v2,v10,final",
        "day 0,day 90",
        "test,retest",
        "visit A,visit B",
        "2019-12-01,2020-01-15",
    ],
)
def test_visits_go_by_what_their_names_mean(clinic, names):
    table = with_visits(*names.split(","))
    assert clinic.load(table).frame["session_id"].tolist()[: names.count(",") + 1] == names.split(",")
    assert clinic.design(table).comparisons[0].outcome.positive.sum() == PEOPLE / 2


def test_an_order_that_cannot_be_known_is_asked_for(clinic):
    table = with_visits("spring", "autumn")
    assert "--visit-order" in clinic.classify(table, status=2)
    checked = clinic.adwf("check", *clinic.save(table), "--visit-order", "spring", "autumn")
    assert "in the order spring, autumn" in checked and "AD (the patients)" in checked


@pytest.mark.parametrize(
    "pair",
    [
        "CU,AD",
        "Nondemented,Demented",
        "sMCI,pMCI",
        "A-,A+",
        "A-T-,A+T+",
        "Aβ negative,Aβ positive",
        "neg,pos",
        "non-converter,converter",
        "MCI-nc,MCI-c",
        "SCD,MCI",
        "Control,FTD",
        "no,yes",
        "unimpaired,impaired",
        "CN A-,CN A+",
    ],
)
def test_the_fields_labels_show_the_patients(clinic, pair):
    comparison = clinic.design(people(labels=pair.split(","))).comparisons[0]
    assert (comparison.outcome.positive == ILL).all()


@pytest.mark.parametrize("pair", ["1,2", "0,1", "alpha,beta", "FTD,AD", "A+T-,A-T+", "EMCI,sMCI"])
def test_other_labels_are_asked_about(clinic, pair):
    reference, patients = labels = pair.split(",")
    with pytest.raises(InputError, match=r"cannot tell whether .* is the patients.*--contrast"):
        clinic.design(people(labels=labels))
    comparison = clinic.design(people(labels=labels), contrasts=[f"{patients}:{reference}"]).comparisons[0]
    assert (comparison.outcome.positive == ILL).all()


def test_all_asks_for_the_contrast_before_any_scan(clinic):
    table = people(labels=("left", "right"))
    table["participant_id"] = "sub-" + table["participant_id"]
    for person in table["participant_id"]:
        (clinic.folder / "bids" / person).mkdir(parents=True)
    table.to_csv(clinic.folder / "bids/participants.tsv", sep="\t", index=False)
    assert "--contrast" in clinic.adwf(clinic.folder / "bids", clinic.out, "all", status=2)
    assert not clinic.out.exists()


def test_an_exclusion_is_never_lost_in_its_line(clinic):
    def left_out(line, table):
        (clinic.folder / "x.txt").write_text(line)
        return (
            load_cohort(clinic.save(table), exclude=clinic.folder / "x.txt")
            .excluded.iloc[:, :2]
            .to_numpy()
            .tolist()
        )

    with pytest.raises(InputError, match="3 may be a session or a part of the reason"):
        left_out("K001 3 slices dropped", people())
    assert left_out("K001 K002 moved # 3 slices dropped", people()) == [["K001", None], ["K002", None]]
    assert left_out("K001_MR2", twice("{}_MR1", "{}_MR2")) == [["K001", "MR2"]]
