"""Describe the options of each config group, and which encoders and tasks each model works with."""

from argparse import ArgumentParser, Namespace
from typing import Any

lazy from rich.console import Console
lazy from rich.table import Table

lazy from authorlab.config.catalog import list_options
lazy from authorlab.runs.compatibility import find_providers, is_compatible

GROUPS = ("dataset", "encoder", "model", "task", "experiment", "search", "logger", "callbacks")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("group", nargs="?", type=_to_singular, choices=GROUPS, help="by default, all groups")


def main(arguments: Namespace) -> None:
    """Run the command with the parsed `arguments`."""
    console = Console(markup=False, highlight=False)
    for group in [arguments.group] if arguments.group else GROUPS:
        table = Table(group, "", box=None, padding=(0, 2, 0, 0))
        table.columns[0].no_wrap = True
        for name, option in list_options(group).items():
            lines = [option.get("about", "")]
            if group == "model":
                lines += _describe_compatibility(option)
            table.add_row(name, "\n  ".join(lines))
        console.print(table, "")


def _to_singular(group: str) -> str:
    return group if group in GROUPS else group.removesuffix("s")


def _describe_compatibility(model_option: dict[str, Any]) -> list[str]:
    """Return one line that lists the model's encoders, and one that lists its tasks."""
    names_by_group = {
        "encoder": find_providers(model_option, "encoder") if model_option.get("needs") else ["none"],
        "task": [name for name, task in list_options("task").items() if is_compatible(task, model_option)],
    }
    lines = []
    for group, names in names_by_group.items():
        default = model_option["usual"].get(group)
        lines.append(f"{group}s: " + ", ".join(f"{name} (default)" if name == default else name for name in names))
    return lines
