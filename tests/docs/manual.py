"""The manual's pages, and the commands, code and links in them."""

import re
import shlex
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

# adwf as the program, or as the image that a container runs.
_CALL = re.compile(r"^(?:python -m adwf|adwf|(?:docker|apptainer) run .*? adwf(?::full|\.sif)?) (.*)")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """The language, which is sh where none is given, and the text of each block of code."""
    return [(t.info or "sh", t.content) for t in tokens(page) if t.type in ("fence", "code_block")]


def commands(block):
    """Each line that calls adwf, with the arguments that adwf gets."""
    lines = (" ".join(line.split()) for line in re.split(r"\n|&&", block.replace("\\\n", " ")))
    return [(line, shlex.split(call[1], comments=True)) for line in lines if (call := _CALL.match(line))]


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [
        child.attrs.get("href") or child.attrs["src"]
        for child in inline
        if child.type in ("link_open", "image")
    ]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    headings = (found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def table_rows(page):
    """The cells of each row of every table, by the row's first name in backticks."""
    rows = (
        line.strip("| ").split(" | ")
        for line in page.read_text(encoding="utf-8").splitlines()
        if line.startswith("| `")
    )
    return {re.match(r"`([\w.]+)", cells[0])[1]: cells for cells in rows}
