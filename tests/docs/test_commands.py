"""The manual's commands and code, run as they are written."""

import re
import tomllib
from pathlib import PosixPath

import pytest

from adwf.cli import values
from adwf.cli.parser import parse_arguments
from adwf.cli.request import study_from
from adwf.study import load_study
from tests.docs.manual import PAGES, ROOT, blocks, commands
from tests.docs.sandbox import furnish, run, shared_demo, steps


class Anywhere(PosixPath):
    """A reader's file or folder, which the parser takes to exist."""

    def is_dir(self):
        return True

    is_file = is_dir


def named(pages):
    return [pytest.param(page, id=page.name) for page in pages]


@pytest.mark.parametrize(
    "page", named(page for page in PAGES if any(commands(block) for _, block in blocks(page)))
)
def test_every_command_and_study_is_understood(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(values, "path", Anywhere)
    for language, block in blocks(page):
        if language == "toml":
            assert load_study(**tomllib.loads(block))
        for line, arguments in commands(block) if language == "sh" else ():
            if "--help" not in arguments:
                parsed = parse_arguments(arguments)
                assert parsed.run not in ("app:run_app", "classify:run_classify") or study_from(parsed), line


@pytest.mark.parametrize("page", named(page for page in PAGES if steps(page, on_demo=False)))
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    furnish(tmp_path)
    run(steps(page, on_demo=False), tmp_path)


@pytest.mark.parametrize("page", named(page for page in PAGES if steps(page, on_demo=True)))
def test_a_page_on_the_demo_runs_and_gives_the_files_that_it_names(page, tmp_path_factory):
    folder = shared_demo(tmp_path_factory).parent
    run(steps(page, on_demo=True), folder)
    promised = re.findall(r"`(demo/[\w./-]+)`", page.read_text(encoding="utf-8"))
    assert [path for path in promised if not (folder / path).exists()] == []
