"""`python -m adwf`."""

import sys

from adwf.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
