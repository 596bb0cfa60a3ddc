"""`python -m squad2_plugins` is the `squad2` command."""

import sys

from squad2_plugins.cli import main

if __name__ == "__main__":
    sys.exit(main())
