"""The `adwf` command. Each command's module is imported only when it runs, so that `--help` is quick."""

from __future__ import annotations

import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from adwf.cli.console import NOTHING_DONE, say
from adwf.cli.parser import parse_arguments
from adwf.cli.resources import ONE_THREAD, limit_cores
from adwf.errors import InputError

_COMMANDS = {
    "app": "adwf.cli.app:run_app",
    "check": "adwf.cli.check:run_check",
    "classify": "adwf.cli.classify:run_classify",
    "predict": "adwf.cli.classify:run_predict",
    "demo": "adwf.cli.app:run_demo",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    args = parse_arguments(sys.argv[1:] if argv is None else list(argv))
    # Before NumPy or Nipype load. Work is spread over processes, so more threads would only contend.
    os.environ.update(ONE_THREAD, NIPYPE_NO_ET="1", NO_ET="1")
    if "nprocs" in args and not getattr(args, "slurm", None):
        args.nprocs = limit_cores(args.nprocs)
    previous_handler = signal.signal(signal.SIGTERM, _interrupt)
    try:
        return int(pkgutil.resolve_name(_COMMANDS[args.command])(args))
    except InputError as error:
        say(f"adwf: {error}")
    except OSError as error:
        say(f"adwf: {error}. What is finished is kept: mend this, then run the same command again.")
    except KeyboardInterrupt as interruption:
        say("adwf: stopped. What is finished is kept: run the same command again for the rest.")
        return 128 + int(interruption.args[0] if interruption.args else signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return NOTHING_DONE


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt(number)
