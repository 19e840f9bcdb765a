"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """Something the user gave cannot be used. Names the file (or option), the cause and the remedy."""

    def __init__(self, source: str | PathLike[str], cause: str, remedy: str) -> None:
        super().__init__(str(source), cause, remedy)  # all three, so that it crosses processes
        self.source, self.cause, self.remedy = str(source), cause, remedy

    def __str__(self) -> str:
        return f"{self.source}: {self.cause.rstrip('.')}. {self.remedy.rstrip('.')}."


@contextmanager
def gathered(problems: list) -> Iterator[None]:
    """End the block at an InputError and add it to `problems`, so that a check can name them all."""
    try:
        yield
    except InputError as problem:
        problems.append(problem)
