import pytest

from adwf.cli.parser import parse_arguments
from adwf.cli.request import study_from
from adwf.errors import InputError
from adwf.interfaces import Classify
from adwf.study import Study, load_study


def test_a_flag_overrides_the_study_and_none_does_not():
    study = load_study("dti", cv="kfold", seed=None, contrasts=["AD : CN", "AD:CN"])
    assert (study.cv, study.seed, study.permutations, study.contrasts) == ("kfold", 0, 1000, ("AD:CN",))
    assert not study.skip_absent_contrasts
    assert load_study("dti", batch="scanner").adjust == ("site",)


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
        ("format_version = 99\nnovelty = 1", "Upgrade adwf"),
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


@pytest.mark.parametrize("option", Study.flags(), ids=lambda option: option.name)
def test_a_flag_and_a_nodes_input_set_the_same_key(option):
    value = next(
        v
        for v in option.choices or [{int: 7, bool: True, str: "A = a:B"}[option.kind]]
        if v != option.default
    )
    words = [option.flag] if option.kind is bool else [option.flag, str(value)]
    needs = {"outcome": "conversion"} if option.name == "horizon" else {}
    words += [f"--{key}={needed}" for key, needed in needs.items()]
    by_flag = study_from(parse_arguments(["classify", __file__, "--out", "out", *words]))
    assert getattr(by_flag, option.name) == ((value,) if option.several else value)
    assert (
        load_study(**{option.name: Classify(**{option.name: value}).optional(option.name)}, **needs)
        == by_flag
    )
