import textwrap

import pytest


@pytest.fixture
def table(tmp_path):
    """Writes an indented block of text as a file; in a .tsv, commas become tabs."""

    def write(name, text):
        text = textwrap.dedent(text).lstrip("\n")
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(",", "\t") if name.endswith(".tsv") else text, encoding="utf-8")
        return path

    return write
