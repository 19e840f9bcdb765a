"""The manual's tables of options, made from their declarations: `python -m tests.docs.option_tables`."""

import json
import re

from adwf.diffusion.settings import DwiSettings
from adwf.files import write_text
from adwf.study import Study
from tests.docs.manual import ROOT


def _meaning(option):
    choices = ", ".join(f"`{choice}`" for choice in option.choices or ())
    return f"{option.meaning}." + (f" The choices are {choices}." if choices else "")


def _default(option):
    return "" if option.default in (None, "", (), {}) else f"`{json.dumps(option.default)}`"


def study_rows():
    yield "Key", "Flag", "Default", "Meaning"
    for option in sorted(Study.declared(), key=lambda option: not option.flag):
        key = f"[{option.name}]" if option.default == {} else option.name
        yield f"`{key}`", option.flag and f"`{option.flag}`", _default(option), _meaning(option)


def diffusion_rows():
    yield "Option", "Default", "Meaning"
    for option in DwiSettings.flags():
        yield f"`{option.flag}`", "" if option.kind is bool else f"`{option.default}`", _meaning(option)


TABLES = {ROOT / "docs/studies.md": study_rows, ROOT / "docs/commands.md": diffusion_rows}


def refreshed(page):
    """The page's text, with the table that has the same header made anew."""
    header, *rows = (f"| {' | '.join(row)} |\n" for row in TABLES[page]())
    table = header + "|---" * (header.count("|") - 1) + "|\n" + "".join(rows)
    text, count = re.subn(rf"{re.escape(header)}(\|.*\n)+", lambda _: table, page.read_text(encoding="utf-8"))
    assert count == 1, f"{page.name} needs one table with the header {header}"
    return text


if __name__ == "__main__":
    for page in TABLES:
        write_text(page, refreshed(page))
