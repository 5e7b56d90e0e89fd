"""Check that a task, a model and an encoder work together, from what each needs and provides."""

from typing import Any

from authorlab.config.catalog import find_option_files, list_options
from authorlab.core.capabilities import list_capabilities
from authorlab.utils.errors import UserError


def is_compatible(consumer: dict[str, Any], provider: dict[str, Any]) -> bool:
    """Return whether the config `provider` meets every need of the config `consumer`. Either side meets `a|b`."""
    provided = set(list_capabilities(provider))
    return all(provided.intersection(need.split("|")) for need in _list_needs(consumer))


def find_providers(consumer: dict[str, Any], group: str) -> list[str]:
    """Return the names of the options of `group` that meet the needs of the config `consumer`."""
    return [name for name, provider in list_options(group).items() if is_compatible(consumer, provider)]


def check_compatibility(config: dict[str, Any], evaluates: bool = True) -> None:
    """Raise `UserError` unless a job's encoder and models work together, and with its task if it `evaluates`."""
    has_groups = "encoder" in config and ("task" in config or not evaluates)
    if not has_groups or not {"name", "_target_"} <= config["model"].keys():
        raise UserError(
            "a model's YAML file starts with `# @package _global_`, has an encoder and a task in its defaults, "
            "and gives model.name and model._target_; see docs/guides/add-your-own.md"
        )
    if config["model"]["name"] not in find_option_files("model"):
        raise UserError(
            f"model.name is {config['model']['name']}; set it to its YAML file's name, by which saved models find it"
        )
    if evaluates:
        _check_pair(config, "task", "model")
    _check_pair(config, "model", "encoder")
    _check_nested_models(config["model"])


def _list_needs(consumer: dict[str, Any]) -> list[str]:
    conditional = [need for parameter, need in consumer.get("needs_if", {}).items() if consumer.get(parameter)]
    return [*(consumer.get("needs") or []), *conditional]


def _check_pair(config: dict[str, Any], consumer_group: str, provider_group: str) -> None:
    """Raise `UserError` unless the option of `provider_group` provides what that of `consumer_group` needs."""
    consumer = config[consumer_group]
    provider = config[provider_group]
    if not is_compatible(consumer, provider):
        raise UserError(
            f"{consumer_group}={consumer['name']} cannot work with {provider_group}={provider['name']}, "
            f"as it needs one that provides {' and '.join(_list_needs(consumer))}; "
            f"set {provider_group} to one of {', '.join(find_providers(consumer, provider_group))}"
        )


def _check_nested_models(value: Any) -> None:
    if isinstance(value, dict) and {"encoder", "model"} <= value.keys():
        check_compatibility(value, evaluates=False)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_nested_models(item)
