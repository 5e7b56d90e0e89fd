"""Train on all the data, and save the model."""

from argparse import ArgumentParser, Namespace

from authorlab.cli import run


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments, which are those of `run`, to `parser`."""
    run.add_arguments(parser)


def main(arguments: Namespace) -> None:
    """Run the command with the parsed `arguments`."""
    run.main(arguments, evaluates=False)
