"""The `authorlab` command. Each subcommand imports lazily, so that help and usage errors appear at once."""

import atexit
import gc
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn, TextIO, override

from authorlab.utils.errors import UserError, format_error
lazy from authorlab.config.catalog import add_config_dir

COMMANDS = {
    name: import_module(f"authorlab.cli.{name}")
    for name in ("inspect", "run", "fit", "predict", "export", "report", "list")
}
EXAMPLES = """examples:
  authorlab run experiment=quickstart
  authorlab inspect posts.csv
  authorlab run dataset.path=posts.csv model=kdgea
  authorlab run -m dataset.path=posts.csv model=average,kdgea task=identification,classification
  authorlab fit dataset.path=known/ model=ensemble output_dir=fitted && authorlab predict fitted disputed.txt"""


class CommandParser(ArgumentParser):
    """An argument parser that raises `UserError` instead of exiting."""

    @override
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv`, or by default in `sys.argv`, and return its exit code."""
    if argv is None:
        _configure_process()
    try:
        _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()  # inside the try block, so that a full disk gets a message
    except BrokenPipeError:  # the reader, such as `head`, closed the pipe
        _redirect_to_null(sys.stdout)
    except (UserError, OSError, MemoryError) as error:
        print(f"authorlab: {format_error(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("authorlab: interrupted", file=sys.stderr)
        return 130
    return 0


def _configure_process() -> None:
    """Apply the process-wide options that are safe only when authorlab is the main program."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # names come in every script, whatever the locale
    # The libraries create about a million objects on import, and collecting repeatedly meanwhile takes a second.
    gc.set_threshold(100_000)
    atexit.register(_skip_final_collection)  # it runs after the libraries' handlers, which are registered later


def _skip_final_collection() -> None:
    """Skip the garbage collection at exit, which outlasts a small job, and hide Triton's resulting leak report."""
    gc.freeze()
    sys.stderr.flush()
    _redirect_to_null(sys.stderr)


def _redirect_to_null(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _dispatch(argv: list[str]) -> None:
    """Parse `argv`, and run the command that it names."""
    parser = CommandParser(
        "authorlab",
        description="Model people from what they write.",
        epilog=EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for name, module in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.add_argument(
            "--config-dir", "-cd", action="append", default=[], help="a directory with your own configs"
        )
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv or ["--help"])  # prints the help or a usage error, and exits
    arguments = subparsers.choices[argv[0]].parse_intermixed_args(argv[1:])
    for directory in arguments.config_dir:
        add_config_dir(directory)
    COMMANDS[argv[0]].main(arguments)
