"""Entry point for ``python -m polydist``, which is equivalent to the ``polydist`` command."""

import sys

from polydist.cli import _run_process

if __name__ == "__main__":
    sys.exit(_run_process())
