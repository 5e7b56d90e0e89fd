"""Show how a file or a directory will be read, before any training."""

from argparse import ArgumentParser, Namespace

lazy from authorlab.inference.inspection import inspect


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("path", metavar="PATH", help="a table, a directory or an archive")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as dataset.columns.text=body")


def main(arguments: Namespace) -> None:
    """Run the command with the parsed `arguments`."""
    print(inspect(arguments.path, *arguments.overrides))
