"""Write the reference of models, parameters and commands from the YAML files: python scripts/make_reference.py.

mkdocstrings builds the Python reference from the docstrings.
"""

import inspect
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from authorlab.cli import COMMANDS, CommandParser
from authorlab.config.catalog import list_options, load_option, resolve_defaults
from authorlab.config.instantiation import METADATA_KEYS, import_target
from authorlab.runs.compatibility import find_providers, is_compatible

ROOT = Path(__file__).resolve().parents[1]
CONFIGS = ROOT / "configs"
HEADER = "<!-- Written by scripts/make_reference.py. Edit the YAML files and docstrings, then run `make reference`. -->"
UNLISTED_KEYS = (METADATA_KEYS | {"usual", "painter"}) - {"name", "columns"}
GROUP_TITLES = {
    "dataset": "Data sets",
    "encoder": "Encoders",
    "task": "Tasks",
    "callbacks": "Callbacks",
    "logger": "Loggers",
    "search": "Searches",
}
DIRECTION_ARROWS = {True: " ↑", False: " ↓", None: ""}


def build_pages() -> dict[str, str]:
    """Return each page's text by its file name."""
    pages = {"models.md": iter_models(), "settings.md": iter_parameters(), "commands.md": iter_commands()}
    return {name: "\n\n".join([HEADER, *filter(None, blocks)]) + "\n" for name, blocks in pages.items()}


def iter_models() -> Iterator[str]:
    """Yield the Markdown blocks on each model: its purpose, equation, compatible options and parameters."""
    yield "# Models"
    yield "Each model's default task and encoder are in bold."
    for name, option in list_options("model").items():
        tasks = [task for task, config in list_options("task").items() if is_compatible(config, option)]
        encoders = find_providers(option, "encoder") if option.get("needs") else ["none"]
        docstring = inspect.getdoc(import_target(option["_target_"])) or ""
        yield f"## `{name}`"
        yield option["about"]
        yield re.split(r"\n+(?:Attributes|Args|Examples?):\n", docstring)[0]
        yield (
            f"Tasks: {_format_names(tasks, option['usual'].get('task'))}. "
            f"Encoders: {_format_names(encoders, option['usual'].get('encoder'))}."
        )
        yield _tabulate_option("model", name)


def iter_parameters() -> Iterator[str]:
    """Yield the Markdown blocks on the keys of every group but `model`."""
    primary_text = (CONFIGS / "config.yaml").read_text(encoding="utf-8")
    primary = yaml.safe_load(primary_text)
    yield "# Parameters"
    yield _tabulate_parameters("", {key: primary[key] for key in ("seed", "output_dir")}, primary_text)
    yield "## Trainer"
    yield _tabulate_option("trainer", "default")
    for group, title in GROUP_TITLES.items():
        yield f"## {title}"
        if group == "dataset":
            yield _tabulate_parameters("dataset.", primary["dataset"], primary_text)
        for name, option in list_options(group).items():
            yield f"### `{group}={name}`"
            yield option.get("about", "")
            yield _format_metrics(option.get("metrics", {}))
            yield _tabulate_option(group, name)
    rows = [(f"`{name}`", option.get("about", "")) for name, option in list_options("experiment").items()]
    yield "## Experiments"
    yield _format_table(("`experiment`", "Runs"), rows)


def iter_commands() -> Iterator[str]:
    """Yield the Markdown blocks on each command's arguments."""
    yield "# Commands"
    yield "Each also takes `--config-dir DIRECTORY`, which adds your own options."
    for name, module in COMMANDS.items():
        parser = CommandParser(add_help=False)
        module.add_arguments(parser)
        rows = [
            (
                f"`{action.option_strings[-1] if action.option_strings else action.metavar or action.dest}`",
                action.help or "",
            )
            for action in parser._actions
        ]
        yield f"## `authorlab {name}`"
        yield str(module.__doc__)
        yield _format_table(("Argument", "Meaning"), rows)


def _tabulate_option(group: str, name: str) -> str:
    """Tabulate an option's parameters, with the comments in its file and in those that it extends."""
    defaults = [default for default in resolve_defaults(f"{group}/{name}").defaults if default.package in ("", group)]
    text = "".join((CONFIGS / f"{default.config_path}.yaml").read_text(encoding="utf-8") for default in defaults)
    option = load_option(group, name)
    option.pop("columns", None)
    if option.get("name") == name:
        del option["name"]
    return _tabulate_parameters(f"{group}.", option, text)


def _tabulate_parameters(prefix: str, config: dict[str, Any], yaml_text: str) -> str:
    """Tabulate the leaves of `config`. A parameter's meaning is the comment after its key in `yaml_text`."""
    comments = dict(re.findall(r"(?m)^ *(\w+):.*? # (.*)$", yaml_text))
    rows = [
        (f"`{key}`", f"`{_format_default(value)}`", comments.get(key.rpartition(".")[2], ""))
        for key, value in _iter_leaves(prefix, config)
    ]
    return _format_table(("Parameter", "Default", "Meaning"), rows)


def _iter_leaves(prefix: str, config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if key in UNLISTED_KEYS:
            continue
        if isinstance(value, dict) and value:
            yield from _iter_leaves(f"{prefix}{key}.", value)
        else:
            yield f"{prefix}{key}", value


def _format_default(value: Any) -> str:
    if isinstance(value, str) and value.startswith("${"):
        return value
    return yaml.safe_dump([value], default_flow_style=True, width=10**6, allow_unicode=True).strip()[1:-1]


def _format_metrics(metrics: dict[str, dict[str, Any]]) -> str:
    names = [f"`{name}`{DIRECTION_ARROWS[entry.get('higher_is_better')]}" for name, entry in metrics.items()]
    return f"Metrics: {', '.join(names)}." if names else ""


def _format_names(names: list[str], default: str | None) -> str:
    return ", ".join(f"**`{name}`**" if name == default else f"`{name}`" for name in names)


def _format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    for file_name, page in build_pages().items():
        (ROOT / "docs/reference" / file_name).write_text(page, encoding="utf-8")
