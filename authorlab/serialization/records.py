"""The registry of dataclasses that a saved model may contain."""

from collections.abc import Callable
from dataclasses import MISSING, fields
from typing import Any, overload

from authorlab.utils.errors import UserError

_CLASS_BY_ID: dict[str, type] = {}
_ID_BY_CLASS: dict[type, str] = {}


@overload
def storable[Class: type](target: str, /) -> Callable[[Class], Class]: ...
@overload
def storable[Class: type](target: Class, /) -> Class: ...
def storable(target: Any, /) -> Any:
    """Register a dataclass, so that fitted attributes can hold its instances.

    The id and the field names are part of the saved format.

    Args:
        target: A namespaced id, as in `@storable("mine.Calibration")`. A bare `@storable` derives the id from the
            class's top-level module and its name.

    Returns:
        The class decorator, or for a bare `@storable` the class.
    """
    if isinstance(target, str):
        return lambda record_class: _register(target, record_class)
    return _register(f"{target.__module__.partition('.')[0]}.{target.__name__}", target)


def _register(record_id: str, record_class: type) -> type:
    """Register `record_class` under `record_id`, which no other class may have, and return the class."""
    registered = _CLASS_BY_ID.get(record_id, record_class)
    # Reloading a module registers the same class again.
    if (registered.__module__, registered.__qualname__) != (record_class.__module__, record_class.__qualname__):
        raise UserError(f"the storable id {record_id} is already used by a class in {registered.__module__}")
    _CLASS_BY_ID[record_id] = record_class
    _ID_BY_CLASS[record_class] = record_id
    return record_class


def get_record_id(record_class: type) -> str | None:
    """Return the id of `record_class`, or None if it is not `@storable`."""
    return _ID_BY_CLASS.get(record_class)


def get_record_classes() -> dict[str, type]:
    """Return the `@storable` classes that have been imported, by id."""
    return dict(_CLASS_BY_ID)


def build_record(record_id: str, values: dict[str, Any]) -> Any:
    """Construct the class `record_id` from its saved field `values`. An unknown or missing field raises `UserError`."""
    if record_id not in _CLASS_BY_ID:
        raise UserError(f"the saved model contains the class {record_id}, which its model's module does not define")
    record_class = _CLASS_BY_ID[record_id]
    declared = {field.name: field for field in fields(record_class)}
    required = {name for name, field in declared.items() if field.default is field.default_factory is MISSING}
    require_matching_state(record_id, unknown=values.keys() - declared.keys(), missing=required - values.keys())
    return record_class(**values)


def require_matching_state(owner: str, unknown: set[str], missing: set[str]) -> None:
    """Raise `UserError` if the saved state of the class `owner` has `unknown` attributes or lacks `missing` ones."""
    problems = []
    if unknown:
        problems.append(f"has the unknown attribute {', '.join(sorted(unknown))}")
    if missing:
        problems.append(f"lacks the attribute {', '.join(sorted(missing))}")
    if problems:
        raise UserError(
            f"the saved {owner} {' and '.join(problems)}; load it with the code that saved it, or fit it again"
        )
