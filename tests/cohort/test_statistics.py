import numpy as np
import pandas as pd
import pytest
from scipy import stats

from adwf.cohort import collect_cohort, load_cohort, statistics, write_cohort
from adwf.files import read_tsv
from tests.cohort.helpers import EXAMPLES, said, write_refusal, write_scan


def test_demographics_and_score_tests_follow_their_formulas(tmp_path):
    people = pd.read_csv(EXAMPLES / "simulated_participants.tsv", sep="\t")
    later = people.head(9).assign(session_id="2", age=99, mmse=0)  # people count once, at their first visit
    pd.concat([later, people.assign(session_id="1")]).to_csv(tmp_path / "visits.csv", index=False)
    write_cohort(load_cohort(tmp_path / "visits.csv"), tmp_path)

    found = read_tsv(tmp_path / "demographics.tsv").set_index("variable")
    ages = people.groupby("diagnosis")["age"]
    assert list(found.columns[:3]) == ["CN", "MCI", "AD"] and found.loc["n", "AD"] == "15"
    assert found.loc["age", "AD"] == f"{ages.mean()['AD']:.1f} ({ages.std()['AD']:.1f})"
    assert found.loc["age", "statistic"] == pytest.approx(15 * ages.mean().var() / ages.var().mean())
    assert found.loc["sex", "CN"] == "F 8 / M 7" and found.loc["sex", "p_value"] == pytest.approx(1)

    tests = read_tsv(tmp_path / "score_tests.tsv").set_index(["score", "group_a", "group_b"])
    scores = people.groupby("diagnosis")["mmse"]
    shares = scores.var()[["CN", "AD"]] / 15
    t = (scores.mean()["CN"] - scores.mean()["AD"]) / np.sqrt(shares.sum())
    p_value = 2 * stats.t.sf(t, 14 * shares.sum() ** 2 / (shares**2).sum())
    assert len(tests) == 6 and tests.loc[("mmse", "CN", "AD"), ["t", "p_value"]].tolist() == pytest.approx(
        [t, p_value]
    )


def test_small_counts_get_an_exact_p_value():
    frame = pd.DataFrame(
        {"participant_id": range(8), "diagnosis": ["CN"] * 4 + ["AD"] * 4, "site": list("aaaabbbb")}
    )
    (p_value,) = statistics.confounds(frame, pd.DataFrame())["p_value"]
    assert p_value == pytest.approx(2 / 70, abs=0.005)  # two of the 70 ways to deal eight people


def test_motion_scanner_and_failures_that_differ_are_pointed_out(tmp_path, table):
    for n in range(30):
        ill = n >= 10
        if n >= 20:
            write_refusal(tmp_path / "out", f"sub-{n}", "no b0")
        else:
            write_scan(
                tmp_path / "out",
                f"sub-{n}",
                [0.4] * 2,
                motion=ill + n / 100,
                model="AB"[ill],
                directions=30 + n % 2,
            )
    table(
        "bids/participants.tsv",
        "participant_id,dx\n" + "".join(f"{n},{'AD' if n >= 10 else 'CN'}\n" for n in range(30)),
    )
    found = collect_cohort(tmp_path / "out", tmp_path / "bids")
    write_cohort(found, tmp_path)
    differs = read_tsv(tmp_path / "confounds.tsv").set_index("variable")["differs"].to_dict()
    assert differs == {"mean_motion_mm": True, "scan_failed": True, "scanner": True, "protocol": False}
    assert "mean_motion_mm differs between the diagnoses" in said(found) and "protocol differs" not in said(
        found
    )


def test_without_diagnoses_no_earlier_statistics_stay_behind(tmp_path):
    write_cohort(load_cohort(EXAMPLES / "simulated_participants.tsv"), tmp_path)
    write_cohort(load_cohort(EXAMPLES / "simulated_biomarkers.csv"), tmp_path)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "excluded.tsv",
        "features.json",
        "features.tsv",
    ]
