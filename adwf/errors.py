"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """A file, option or value that the user gave cannot be used.

    It prints as ``source: cause. remedy.``, and keeps each parameter as an attribute of the same name.

    Parameters
    ----------
    source : str or path-like
        The file, folder or option that is at fault.
    cause : str
        What is wrong with it, as a clause that starts in lower case.
    remedy : str
        What the user can do about it, as a sentence.
    """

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
