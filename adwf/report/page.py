"""The blocks that a report is made of, and writing them as one page with its figures beside it."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from adwf import __version__
from adwf.derivatives.ledger import Ledger

_TEMPLATES = Path(__file__).with_name("templates")
_FIGURE_LIST = ".adwf-figures"
_STAMP = "Simulated data"


@dataclass(frozen=True)
class Cell:
    """It sorts by `value`. `mark` is `strong`, `name` (unbroken too) or `flag` (needs a look)."""

    text: str
    value: float | None = None
    link: str = ""
    mark: str = ""


@dataclass(frozen=True)
class Table:
    """`sources` name the files with its values. The first `labels` and last `remarks` columns are words."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    sources: str
    labels: int = 1
    remarks: int = 0
    sortable: bool = False
    folded: bool = False

    @classmethod
    def of(cls, caption: str, rows: Iterable[Mapping[str, Any]], sources: str, **layout: Any) -> Table:
        """From rows that each give their cells by heading."""
        listed = list(rows)
        return cls(
            caption, list(next(iter(listed), ())), [list(r.values()) for r in listed], sources, **layout
        )


class Drawing(Protocol):
    def svg(self, title: str, stamp: str) -> str:
        """The whole document. The `stamp` is in it, and so goes wherever the figure is pasted."""


@dataclass(frozen=True)
class Figure:
    """It is also saved as `<name>.svg`. With `overlays`, readers can hide elements of the class overlay."""

    name: str
    title: str
    caption: str
    drawing: Drawing
    overlays: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""


@dataclass(frozen=True)
class Items:
    """`style` is `notes`, `references` or `links`."""

    items: Sequence[str | Cell]
    style: str = "notes"


@dataclass(frozen=True)
class Tiles:
    """Headline figures, by their names."""

    values: Mapping[str, str | Cell]


@dataclass(frozen=True)
class Card:
    """`picture` is a data URL. Marking the card adds its `line`, if it has one, to the sheet's text."""

    name: Cell
    picture: str
    remark: str
    line: str


@dataclass(frozen=True)
class ContactSheet:
    cards: Sequence[Card]


Block = Table | Figure | Paragraph | Items | Tiles | ContactSheet


def _has_content(block: Block) -> bool:
    return bool(block.rows if isinstance(block, Table) else block.items if isinstance(block, Items) else True)


@dataclass(frozen=True)
class Page:
    """`sections` have their blocks by title. Empty tables, lists and sections are left out."""

    title: str
    subtitle: str
    sections: Mapping[str, Iterable[Block]]
    simulated: bool

    def render(self, figures_dir: Path | None = None, page_dir: Path = Path()) -> str:
        """Save the figures in any `figures_dir`, and return the page. It is saved last, to show it whole."""
        sections = {title: list(filter(_has_content, blocks)) for title, blocks in self.sections.items()}
        figures = [block for blocks in sections.values() for block in blocks if isinstance(block, Figure)]
        drawings = {f.name: f.drawing.svg(f.title, _STAMP if self.simulated else "") for f in figures}
        saved = dict.fromkeys(drawings, "")
        if figures_dir:
            folder = figures_dir.relative_to(page_dir).as_posix()
            saved = {
                name: f"{folder}/{file}" for name, file in _replace_figures(figures_dir, drawings).items()
            }
        return _template().render(page=self, sections=sections, drawings=drawings, saved=saved)


def _replace_figures(folder: Path, drawings: Mapping[str, str]) -> dict[str, str]:
    """Returns each figure's file. An earlier report's figures go, but not a user's own or edited ones."""
    ledger, files = Ledger(folder / _FIGURE_LIST), {}
    for name in drawings:
        choices = (f"{name}{'_new' * repeats}.svg" for repeats in count())
        files[name] = next(filter(ledger.is_free, choices))
    outdated = [file for file in ledger.names if file not in files.values() and ledger.is_free(file)]
    ledger.replace({file: drawings[name] for name, file in files.items()}, outdated)
    return files


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    constants = {
        "version": __version__,
        "style": (_TEMPLATES / "report.css").read_text(encoding="utf-8"),
        "script": script,
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment.get_template("report.html", globals=constants)
