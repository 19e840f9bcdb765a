"""What every command says, and the statuses it ends with."""

import sys

ALL_DONE, SOME_FAILED, NOTHING_DONE = 0, 1, 2


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
