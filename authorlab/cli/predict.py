"""Apply a saved model to tables, text files or directories."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

from authorlab.utils.errors import UserError
from authorlab.utils.files import write_text
lazy from authorlab.display.html import render_page
lazy from authorlab.io.output import check_format, write_table
lazy from authorlab.notebook import Model
lazy from authorlab.runs.run_directory import check_output_path

PREDICT_ARGUMENTS = (
    "what",
    "top",
    "words",
    "open_set",
    "candidates",
    "known",
    "window",
    "history",
    "attributes",
    "items",
)
READ_ARGUMENTS = ("day_first", "encoding", "header", "sheet")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("run_dir", type=Path, metavar="RUN_DIR", help="a run directory or a saved model")
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="*",
        metavar="INPUT",
        help="tables, documents or directories; by default the users of --history",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help=".csv, .tsv, .jsonl, .json, .parquet, .xlsx or .html; else CSV is printed",
    )
    parser.add_argument(
        "--what",
        help="authors, evidence, rolling, ratios, clusters, style_changes, profiles, matches, topics, "
        "trajectories, ratings, items or polarities; "
        "by default the task's",
    )
    parser.add_argument("--top", type=int, default=5, help="authors per text, or items per user (default 5)")
    parser.add_argument("--words", type=int, default=5, help="words that support the most probable author (default 5)")
    parser.add_argument("--open-set", action="store_true", help='allow the prediction "none of these"')
    parser.add_argument("--candidates", nargs="+", metavar="NAME", help="the only authors that may be predicted")
    parser.add_argument("--known", type=Path, nargs="+", metavar="PATH", help="texts by the author to verify")
    parser.add_argument("--window", type=int, help="words per window of --what rolling (default 1000)")
    parser.add_argument(
        "--history", type=Path, metavar="FILE", help="more items or ratings of these users, used without retraining"
    )
    parser.add_argument("--attributes", type=Path, metavar="FILE", help="a table of new users' attributes")
    parser.add_argument("--items", type=Path, metavar="FILE", help="rank only these items, new or not, with their text")
    parser.add_argument("--data", type=Path, metavar="PATH", help="the training texts, if they have moved")
    parser.add_argument("--column", action="append", default=[], metavar="ROLE=NAME", help="such as text=body")
    parser.add_argument("--day-first", choices=["true", "false"], help="for dates such as 01/02/2024")
    parser.add_argument("--encoding", help="of files that are not Unicode, such as cp1250")
    parser.add_argument("--header", type=lambda names: names.split(","), help="for a table without one, as user,item")
    parser.add_argument("--sheet", action="append", help="of a workbook; by default those that hold the data")


def main(arguments: Namespace) -> None:
    """Run the command with the parsed `arguments`."""
    if not arguments.inputs and not arguments.history:
        raise UserError("predict needs an INPUT, or --history to list the next items of its users")
    writes_page = arguments.out is not None and arguments.out.suffix.lower() == ".html"
    if not writes_page:
        check_format(arguments.out)
    values = vars(arguments)
    options = {name: values[name] for name in PREDICT_ARGUMENTS}
    options |= {name: values[name] for name in READ_ARGUMENTS if values[name]}
    if arguments.column:
        options["columns"] = dict(assignment.partition("=")[::2] for assignment in arguments.column)
    side_tables = [values[name] for name in ("history", "attributes", "items", "data") if values[name]]
    with redirect_stdout(sys.stderr):  # keeps what libraries print out of the table
        model = Model.load(arguments.run_dir)
        check_output_path(arguments.out, [*model.sources, *arguments.inputs, *(arguments.known or []), *side_tables])
        if arguments.data:
            model.set_training_data(arguments.data)
        if not arguments.inputs:
            options["what"] = options["what"] or "items"
        request = model.prepare_prediction(arguments.inputs or [arguments.history], **options)
        if writes_page:
            write_text(arguments.out, render_page(request.build_page()))
            return
        table = request.compute_table()
    write_table(table, arguments.out)
