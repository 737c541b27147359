"""The ``polydist`` command line.

Each subcommand has an ``add_*_parser`` function, which declares its options, and a ``run_*``
function. They are in `_geometry` (hull, ball, distance) and in modules named after the other
subcommands. The shared code is in `_arguments` (options), `_report` (text and JSON), `_output`
(output files), `_scoring` (labels and cross-validation), `_predictions` and `_startup`.

These modules import the solvers and all large libraries lazily, so that ``--help`` is fast.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from polydist.cli._compile import add_compile_parser
from polydist.cli._demo import add_demo_parser
from polydist.cli._exercises import add_exercises_parser
from polydist.cli._geometry import add_ball_parser, add_distance_parser, add_hull_parser
from polydist.cli._nodes import add_nodes_parser
from polydist.cli._playground import add_playground_parser
from polydist.cli._predict import add_predict_parser
from polydist.cli._report import escape_control_characters
from polydist.cli._startup import reduce_garbage_collection
from polydist.cli._svm import add_svm_parser

# In the order of the help text. To add a subcommand, add one entry.
_SUBCOMMANDS = (
    add_hull_parser,
    add_ball_parser,
    add_distance_parser,
    add_svm_parser,
    add_predict_parser,
    add_nodes_parser,
    add_exercises_parser,
    add_playground_parser,
    add_demo_parser,
    add_compile_parser,
)

_EXAMPLES = """examples:
  polydist hull points.csv --plot hull.pdf
  polydist distance cats.csv dogs.csv --method gilbert --plot steps.gif
  polydist svm penguins.csv --label species
  polydist svm --help"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments, without the program name. The default is ``sys.argv[1:]``.

    Returns
    -------
    int
        The exit status: 0 on success, 1 for an invalid file or value, 130 after Ctrl-C, and 141 if
        standard output was closed. Arguments that cannot be parsed raise ``SystemExit(2)``.
    """
    arguments = _build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may be unable to encode a label
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(record=True) as recorded:  # an error is the only line
            arguments.run(arguments)
        for warning in recorded:
            _print_error(f"warning: {warning.message}")
        sys.stdout.flush()
    except BrokenPipeError:  # as in `polydist ... | head`; prevent a second error at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, ValueError) as error:
        _print_error(str(error))
        return 1
    except MemoryError:
        _print_error("Out of memory. Use fewer rows or columns.")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run_process() -> int:
    """Run `main` as the only work of this process."""
    with reduce_garbage_collection():
        return main()


def _print_error(message: str) -> None:
    """Print `message` as one line on standard error."""
    print("polydist:", escape_control_characters(" ".join(message.splitlines())), file=sys.stderr)


class _OneLineErrorParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _print_error(f"{message}. See {self.prog} --help.")
        self.exit(2)


def _build_parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _OneLineErrorParser(
        prog="polydist",
        description="Compute and plot convex hulls, distances, enclosing balls and SVMs, with\n"
        "certified bounds.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=lambda _: parser.print_help())
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for add_parser in _SUBCOMMANDS:
        add_parser(subparsers)
    return parser
