"""`python -m tagkit`."""

import sys

from tagkit.cli import main

if __name__ == "__main__":
    sys.exit(main())
