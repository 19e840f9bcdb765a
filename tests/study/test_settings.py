from pathlib import Path

import pytest

from adwf.errors import InputError
from adwf.study import Study, load_study

ROOT = Path(__file__).parents[2]


def test_a_flag_overrides_the_study_and_none_does_not():
    study = load_study("dti", cv="kfold", seed=None, contrasts=["AD : CN", "AD:CN"])
    assert (study.cv, study.seed, study.permutations, study.contrasts) == ("kfold", 0, 1000, ["AD:CN"])
    assert not study.skip_absent_contrasts
    assert load_study("dti", batch="scanner").adjust == ["site"]


def test_default_permutations_let_a_corrected_p_reach_five_percent():
    assert load_study().resolved(6).permutations == 199
    assert 15 / (load_study().resolved(15).permutations + 1) <= 0.05
    assert load_study(permutations=199).resolved(15).permutations == 199


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("permutation = 5", "permutation is not a key"),
        ("folds = 1", "folds = 1"),
        ('folds = "5"', "folds = '5'"),
        ("C = nan", "C = nan"),
        ('classifiers = ["forest"]', "forest"),
        ("classifiers = []", "classifiers"),
        ('contrasts = ["AD-CN"]', "PATIENT:REFERENCE"),
        ('[feature_sets]\ncombined = ["fa"]', "reserved"),
        ("format_version = 2\nnovelty = 1", "Upgrade adwf"),
        ("cv = loo", "not valid TOML"),
    ],
)
def test_a_bad_study_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        load_study(tmp_path / "mine.toml")


def test_an_unknown_study_lists_the_shipped_ones():
    with pytest.raises(InputError, match="dti, multimodal"):
        load_study("dwi")


def test_the_manual_lists_every_key():
    manual = (ROOT / "docs/studies.md").read_text()
    assert [
        key for key in Study.model_fields if f"`{key}`" not in manual and f"`[{key}]`" not in manual
    ] == []
