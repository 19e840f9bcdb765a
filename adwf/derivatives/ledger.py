"""Which files of a folder adwf wrote, so that it never replaces a user's own or edited ones."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from adwf.errors import InputError
from adwf.files import atomic_path, write_text

_ANY_CONTENT = ""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class Ledger:
    """A hidden file with a line for each file: its name in the folder, a tab, and a digest of its content.

    Without that file, the `inherited` names count as adwf's. Earlier releases recorded no more.
    """

    def __init__(self, path: Path, inherited: Iterable[str] = ()) -> None:
        self._path, self._folder = path, path.parent
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else inherited
        entries = (line.partition("\t")[::2] for line in lines)
        self._entries = {(name, mark) for name, mark in entries if not {"..", "/"} & set(Path(name).parts)}

    @property
    def names(self) -> list[str]:
        return sorted({name for name, _ in self._entries})

    def is_free(self, name: str) -> bool:
        """Whether there is no such file, or it is as adwf wrote it."""
        path = self._folder / name
        if not path.is_file():
            return not path.exists()
        return (name, _ANY_CONTENT) in self._entries or (name, _digest(path.read_bytes())) in self._entries

    def require_free(self, names: Iterable[str]) -> None:
        for name in names:
            if not self.is_free(name):
                why = "it was changed after adwf wrote it" if name in self.names else "adwf did not write it"
                remedy = "Move it away, write to another folder, or add --overwrite"
                raise InputError(self._folder / name, f"this run would replace the file, but {why}", remedy)

    def replace(self, texts: Mapping[str, str | bytes], outdated: Iterable[str] = ()) -> None:
        """Write `texts`, which appear in their order.

        Only when all are on disk do the `outdated` files go.
        """
        contents = {name: text.encode() if isinstance(text, str) else text for name, text in texts.items()}
        new, gone = {(name, _digest(content)) for name, content in contents.items()}, list(outdated)
        with ExitStack() as renames:
            for name in reversed(contents):
                renames.enter_context(atomic_path(self._folder / name)).write_bytes(contents[name])
            self._save(self._entries | new)  # after a kill, either content is adwf's
            for name in gone:
                (self._folder / name).unlink(missing_ok=True)
        replaced = {*texts, *gone}
        self._save({entry for entry in self._entries if entry[0] not in replaced} | new)

    def _save(self, entries: set[tuple[str, str]]) -> None:
        self._entries = entries
        if entries:
            write_text(self._path, "".join(f"{name}\t{mark}\n" for name, mark in sorted(entries)))
        else:
            self._path.unlink(missing_ok=True)
