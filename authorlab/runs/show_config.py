"""Hydra's `--cfg` and `--info` flags."""

import logging
from typing import Any

import yaml
from omegaconf import OmegaConf

from authorlab.config.composition import (
    build_search_path_override,
    complete_overrides,
    compose_config,
    initialize_hydra,
)
from authorlab.runs.planning import Job, add_dataset_option
from authorlab.utils.errors import UserError


def format_config(job: Job, part: str, package: str | None, resolve: bool) -> str:
    """Format a job's config as YAML.

    Args:
        job: The job.
        part: `job`, `hydra` or `all`.
        package: A dotted key that selects one node, or None for the root.
        resolve: Whether to resolve the job's interpolations.

    Returns:
        The YAML text.
    """
    composed: Any = OmegaConf.to_container(compose_config(add_dataset_option(job.overrides)))
    hydra_node = composed.pop("hydra")
    node: Any = {} if part == "job" else {"hydra": hydra_node}
    if part != "hydra":
        node |= job.config if resolve else composed
    if package and package != "_global_":
        for key in package.split("."):
            if not isinstance(node, dict) or key not in node:
                raise UserError(f"the config has no {package}")
            node = node[key]
    header = f"# @package {package}\n" if package else ""
    return header + yaml.safe_dump(node, sort_keys=False, allow_unicode=True)


def print_info(job: Job, topic: str) -> None:
    """Print Hydra's information on `topic` for `job`, such as its search path, plug-ins or defaults list."""
    overrides = [build_search_path_override(), *complete_overrides(add_dataset_option(job.overrides))]
    with initialize_hydra() as global_hydra:
        application: Any = global_hydra.hydra
        level = logging.root.level
        handlers = list(logging.root.handlers)
        try:
            application.show_info(topic, "config", overrides)
        finally:  # Hydra prints by enabling debug logging on the root logger
            logging.root.handlers = handlers
            logging.root.setLevel(level)
