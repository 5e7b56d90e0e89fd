"""Compare the saved attributes of a model or an encoder with those that its class declares.

A class declares a fitted attribute with an annotation, or by assigning `self.name_` in a method. The file lists how the
state deviated from that declaration when it was saved, so any other difference means that the class has changed.
"""

import inspect
from collections.abc import Collection
from typing import Any

from authorlab.serialization.records import require_matching_state


def is_fitted_name(name: str) -> bool:
    """Return whether `name` follows the convention for fitted attributes: it ends in an underscore."""
    return name.endswith("_") and not name.startswith("__")


def describe_deviations(component_class: type, saved_names: Collection[str]) -> dict[str, list[str]]:
    """Return how `saved_names` differ from the attributes that `component_class` declares.

    Returns:
        `undeclared`, the names that are saved though the class never mentions them, and `unset`, the fitted attributes
        without a default that the fit did not assign.
    """
    declared = _get_declared_names(component_class)
    required = {name for name in declared if is_fitted_name(name) and not hasattr(component_class, name)}
    return {"undeclared": sorted(set(saved_names) - declared), "unset": sorted(required - set(saved_names))}


def check_state(component_class: type, saved_names: Collection[str], saved_deviations: dict[str, Any]) -> None:
    """Raise `UserError` if `saved_names` deviate from `component_class` other than by `saved_deviations`."""
    deviations = describe_deviations(component_class, saved_names)
    require_matching_state(
        component_class.__name__,
        unknown=set(deviations["undeclared"]) - set(saved_deviations.get("undeclared", ())),
        missing=set(deviations["unset"]) - set(saved_deviations.get("unset", ())),
    )


def _get_declared_names(component_class: type) -> set[str]:
    """Return the attribute names that `component_class` or a base annotates, or assigns in a method."""
    names: set[str] = set()
    for base in component_class.__mro__:
        names.update(inspect.get_annotations(base))
        names.update(vars(base).get("__static_attributes__", ()))
    return names
