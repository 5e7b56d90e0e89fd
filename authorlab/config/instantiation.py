"""Build the object that a config describes, validating each parameter against its annotation."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from authorlab.utils.errors import UserError, format_error

# The keys of an option's YAML file that describe it, and are not passed to its `_target_`.
METADATA_KEYS = {
    "name",
    "about",
    "_target_",
    "needs",
    "needs_if",
    "provides",
    "columns",
    "author_column",
    "label_column",
    "space",
    "metrics",
    "usual_model",
}
VALIDATION_CONFIG = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def instantiate(config: Mapping[str, Any], group: str) -> Any:
    """Call the `_target_` of `config` with its parameters, rejecting unknown ones. `group` prefixes error messages."""
    target = import_target(config["_target_"])
    validators = get_parameter_validators(target)
    if unknown_keys := config.keys() - METADATA_KEYS - validators.keys():
        name = config.get("name") or target.__name__.lower()
        known_keys = ", ".join(validators) or "none, as a class does without @dataclass"
        raise UserError(f"{group}={name} has no parameter {min(unknown_keys)}; it has {known_keys}")
    return call_with_config(target, config, group)


def call_with_config(target: Callable[..., Any], config: Mapping[str, Any], group: str) -> Any:
    """Call `target` with the validated values of the keys of `config` that it takes. `group` prefixes errors."""
    arguments = {}
    for name, validator in get_parameter_validators(target).items():
        key = f"{group}.{name}"
        if name not in config:
            if inspect.signature(target).parameters[name].default is inspect.Parameter.empty:
                raise UserError(f"{key} has no value; give it one in the YAML file, or with +{key}=")
            continue
        try:
            arguments[name] = validator.validate_python(config[name])
        except ValidationError as error:
            reason = error.errors()[0]["msg"].replace("Input should", "it should").removeprefix("Value error, ")
            value = config[name]
            location = error.errors()[0]["loc"]
            if isinstance(value, Mapping) and location and location[0] in value:  # one key of a parameter group
                key = f"{key}.{location[0]}"
                value = value[location[0]]
            raise UserError(f"{key}={value} is not allowed: {reason}") from None
    return target(**arguments)


@cache
def get_parameter_validators(target: Callable[..., Any]) -> dict[str, TypeAdapter[Any]]:
    """Return a pydantic validator for each named parameter of `target`, built from its annotation."""
    annotations = get_type_hints(target, include_extras=True)
    return {
        name: _build_validator(annotations.get(name, Any))
        for name, parameter in inspect.signature(target).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def _build_validator(annotation: Any) -> TypeAdapter[Any]:
    """Return the validator of one parameter. A dataclass is a group of parameters, and rejects unknown keys."""
    if isinstance(annotation, type) and is_dataclass(annotation):
        return TypeAdapter(with_config(VALIDATION_CONFIG | ConfigDict(extra="forbid"))(annotation))
    return TypeAdapter(annotation, config=VALIDATION_CONFIG)


def import_target(path: str) -> Any:
    """Import the class or function at the dotted `path`."""
    module_name, _, attribute = path.rpartition(".")
    try:
        return getattr(import_module(module_name), attribute)
    except (ModuleNotFoundError, AttributeError) as error:
        raise UserError(f"cannot import _target_ {path}: {format_error(error)}") from error
