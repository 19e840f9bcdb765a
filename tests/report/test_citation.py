"""What a reader is given to cite, and to look the settings up in."""

import re
from pathlib import Path

import pytest

from adwf import __version__
from adwf.diffusion.settings import DwiSettings
from adwf.study import Study


def test_the_citation_file_has_this_version():
    text = (Path(__file__).parents[2] / "CITATION.cff").read_text(encoding="utf-8")
    assert re.findall(r'^version: "(.+)"$', text, re.MULTILINE) == [__version__]


@pytest.mark.parametrize("settings", [DwiSettings, Study])
def test_a_docstring_gives_the_declared_meaning_of_every_option(settings):
    entries = re.findall(r"^(\w+) : .+, default=.+\n((?:    .+\n)+)", settings.__doc__, re.MULTILINE)
    assert {name: " ".join(text.split()) for name, text in entries} == {
        option.name: f"{option.meaning}." for option in settings.declared()
    }
