"""The folder beside a table of predictions, with a page for each person and everyone's z-scores."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import pandas as pd

from adwf.derivatives.ledger import Ledger
from adwf.errors import InputError
from adwf.files import tsv_text

_PAGES_IN_MEMORY = 200


class PeopleFiles:
    """`pages` has each person's file name. It is safe everywhere, and differs in more than letter case."""

    def __init__(self, predictions: Path, people: Iterable[str]) -> None:
        self.path = predictions.with_name(f"{predictions.stem}_people")
        self.z_scores = self.path / "zscores.tsv"
        self.pages: dict[str, str] = {}
        taken: dict[str, int] = {}
        for person in dict.fromkeys(people):
            stem = re.sub(r"[^A-Za-z0-9_-]+", "-", person)[:80].strip("-") or "person"
            repeats = taken[stem.lower()] = taken.get(stem.lower(), 0) + 1
            self.pages[person] = f"{stem}{f'.{repeats}' * (repeats > 1)}.html"
        if self.path.exists() and not self.path.is_dir():
            raise InputError(
                self.path,
                "adwf needs this name for the folder with each person's page, but a file already has it",
                "Move that file, or choose another --out",
            )
        self._ledger = Ledger(self.path / ".adwf-files")

    def require_free(self) -> None:
        self._ledger.require_free([self.z_scores.name, *self.pages.values()])

    def replace(self, z_scores: pd.DataFrame | None, pages: Iterable[tuple[str, str]]) -> None:
        """An earlier run's pages go, since they would pass for this one's."""
        self._ledger.replace({}, filter(self._ledger.is_free, self._ledger.names))
        if z_scores is not None:
            self._ledger.replace({self.z_scores.name: tsv_text(z_scores)})
        named = ((self.pages[person], page) for person, page in pages)
        while texts := dict(islice(named, _PAGES_IN_MEMORY)):
            self._ledger.replace(texts)
