"""Fingerprints of what a result was made from. They follow content, so a copied dataset redoes nothing."""

import hashlib
import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from adwf.derivatives.locks import STATE_FOLDER
from adwf.derivatives.participant import Outputs
from adwf.files import read_json, require_content, write_json


def digest(content: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    return _read_digest(path, _stamp(path))


def source_digests(outputs: Outputs, sources: Iterable[Path]) -> list[str]:
    """The digests of a result's sources. A file that is untouched since the last run is not read again."""
    known = cached_digests(outputs)
    stamps = [(_stamp(path), path) for path in sources]
    current = {stamp: known.get(stamp) or _read_digest(path, stamp) for stamp, path in stamps}
    if not current.keys() <= known.keys():
        write_json(_cache_file(outputs), current)
    return [current[stamp] for stamp, _ in stamps]


def cached_digests(outputs: Outputs) -> dict[str, str]:
    """Those of the sources that the last run saw, by each file's stamp."""
    return read_json(_cache_file(outputs)) if _cache_file(outputs).exists() else {}


def _cache_file(outputs: Outputs) -> Path:
    return outputs.out_dir / STATE_FOLDER / "digests" / f"{outputs.name}.json"


def _stamp(path: Path) -> str:
    require_content(path)
    status = path.stat()
    # Unlike the modification time, the change time cannot be set back, as `cp -p` and rsync do.
    return f"{path.name} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@lru_cache(maxsize=64)
def _read_digest(path: Path, stamp: str) -> str:
    """`stamp` only keys the cache."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
