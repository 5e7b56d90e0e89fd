"""Convert between a job's config and its saved form, which names options and no import path."""

from typing import Any

from authorlab.config.catalog import list_options, load_option
from authorlab.serialization.migrations import migrate_parameters

COMPONENT_GROUPS = ("dataset", "encoder", "model", "task")
# These describe today's code, so they come from the option's YAML file and never from a saved config.
CODE_KEYS = ("_target_", "provides", "needs", "migration")


def strip_targets(config: Any) -> Any:
    """Return `config` without `_target_` keys, so that code can move and a saved file cannot request an import."""
    if isinstance(config, dict):
        return {key: strip_targets(value) for key, value in config.items() if key != "_target_"}
    if isinstance(config, list):
        return [strip_targets(value) for value in config]
    return config


def restore_targets(config: Any, group: str = "") -> Any:
    """Invert `strip_targets`, and migrate the parameters of a config that an earlier release saved.

    A parameter that is newer than `config` takes its default, unless a migration gives it another value.

    Args:
        config: A saved config, or any node of one.
        group: The key of that node in its parent, such as `model`.
    """
    if isinstance(config, list):
        return [restore_targets(value) for value in config]
    if not isinstance(config, dict):
        return config
    saved = {key: restore_targets(value, key) for key, value in config.items()}
    if group == "callbacks":
        return _restore_callbacks(saved)
    if group not in COMPONENT_GROUPS or "name" not in config:
        return saved
    defaults = {key: value for key, value in load_option(group, config["name"]).items() if key != "usual"}
    defaults.pop("defaults", None)
    parameters = {key: value for key, value in saved.items() if key not in CODE_KEYS}
    migrate_parameters(defaults["_target_"], parameters)
    if "metrics" in defaults:
        parameters["metrics"] = defaults["metrics"]
    return defaults | parameters


def _restore_callbacks(saved: dict[str, Any]) -> dict[str, Any]:
    built_in = {name: entry for option in list_options("callbacks").values() for name, entry in option.items()}
    return {name: entry and built_in.get(name, {}) | entry for name, entry in saved.items() if name != "about"}
