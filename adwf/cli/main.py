"""The `adwf` command. Each command's module is imported only when it runs, so that `--help` is quick."""

import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from adwf.cli.console import NOTHING_DONE, say
from adwf.cli.parser import parse_arguments
from adwf.errors import InputError
from adwf.phrases import counted
from adwf.run.resources import ONE_THREAD, available_cores


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    args = parse_arguments(sys.argv[1:] if argv is None else list(argv))
    # Before NumPy or Nipype load. Work is spread over processes, so more threads would only contend.
    os.environ.update(ONE_THREAD, NIPYPE_NO_ET="1", NO_ET="1")
    if "nprocs" in args and not getattr(args, "slurm", None):
        if (args.nprocs or 0) > (cores := available_cores()):
            say(
                f"--nprocs {args.nprocs} is more than this job may use, so adwf is using "
                f"{counted(cores, 'core')}."
            )
        args.nprocs = min(args.nprocs or cores, cores)
    previous_handler = signal.signal(signal.SIGTERM, _interrupt)
    try:
        return int(pkgutil.resolve_name(f"adwf.cli.{args.run}")(args))
    except InputError as error:
        say(f"adwf: {error}")
    except OSError as error:
        say(f"adwf: {error}. Finished work is kept. Fix this problem, then run the same command again.")
    except KeyboardInterrupt as interruption:
        say("adwf: stopped. Finished work is kept. Run the same command again to do the rest.")
        return 128 + int(interruption.args[0] if interruption.args else signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return NOTHING_DONE


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt(number)
