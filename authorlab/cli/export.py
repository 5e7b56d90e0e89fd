"""Write what a saved model has learned as a table: authors, items, trajectories, changes, distances or topics."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

lazy from authorlab.io.output import check_format, write_table
lazy from authorlab.notebook import Model
lazy from authorlab.runs.run_directory import check_output_path


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("run_dir", type=Path, metavar="RUN_DIR", help="a run directory or a saved model")
    parser.add_argument(
        "what",
        metavar="WHAT",
        help="a table that the model offers, such as authors, items, change_points, drift, distances or topics",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".csv, .tsv, .jsonl, .json, .parquet or .xlsx; else CSV is printed"
    )
    parser.add_argument("--words", type=int, default=10, help="words per topic or change (default 10)")
    parser.add_argument("--top", type=int, default=5, help="similar authors per author (default 5)")
    parser.add_argument(
        "--period", help="the period in which authors are compared, such as 2015; by default the latest"
    )
    parser.add_argument("--by", metavar="COLUMN", help="the column or author attribute for topic_effects and keyness")
    parser.add_argument("--groups", nargs="+", metavar="VALUE", help="the only values of --by to compare")
    parser.add_argument("--data", type=Path, metavar="PATH", help="the texts, if the training data has moved")


def main(arguments: Namespace) -> None:
    """Run the command with the parsed `arguments`."""
    check_format(arguments.out)
    with redirect_stdout(sys.stderr):  # keeps what libraries print out of the table
        model = Model.load(arguments.run_dir)
        check_output_path(arguments.out, [*model.sources, *filter(None, [arguments.data])])
        table = model.export(
            arguments.what,
            words=arguments.words,
            data=arguments.data,
            top=arguments.top,
            period=arguments.period,
            by=arguments.by,
            groups=arguments.groups,
        )
    write_table(table, arguments.out)
