"""Compare runs and sweeps, or show a fitted model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

lazy import authorlab


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "directories", type=Path, nargs="+", metavar="DIR", help="run or sweep directories, or saved models"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="ending in .txt, .md, .tex, .csv or .html")
    parser.add_argument("--format", choices=["text", "markdown", "latex", "csv", "html"], help="by default, from --out")
    paper = parser.add_argument_group("one table for a paper, with the data sets side by side")
    paper.add_argument("--metric", action="append", default=[], metavar="NAME", help="a metric to show; repeatable")
    paper.add_argument(
        "--name",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="the display name of a model, metric or data set; repeatable",
    )
    paper.add_argument("--digits", type=int, help="decimal places")
    paper.add_argument("--baseline", metavar="MODEL", help="the model to test the others against")


def main(arguments: Namespace) -> None:
    """Run the command with the parsed `arguments`."""
    if malformed := [name for name in arguments.name if "=" not in name]:
        raise authorlab.UserError(f"--name {malformed[0]} needs the form OLD=NEW")
    report = authorlab.report(
        *arguments.directories,
        metrics=arguments.metric,
        names=dict(name.rsplit("=", 1) for name in arguments.name),
        digits=arguments.digits,
        baseline=arguments.baseline,
    )
    if arguments.out:
        report.save(arguments.out, arguments.format)
    else:
        print(report.render(arguments.format or "text"), end="")
