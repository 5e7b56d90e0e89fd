"""Register migrations from formats 1 to 3, and apply them while a model loads.

A migration edits a dict of deserialized values in place, and nested values are migrated before their parents:

    register_record("Knowledge", "recsys.FeatureStore", renamed={"told": "observed"})

    @state_migration("recsys.ratings.base.RatingModel")
    def _migrate_rating_model(state: State, parameters: State) -> None:
        rename_keys(state, scale_="rating_scale_")
        state.setdefault("titles_", None)  # absent before format 3

Models and encoders are identified by the import path of today's class, and a migration applies to its subclasses too.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from typing import Any

from authorlab.config.instantiation import import_target
from authorlab.serialization.records import get_record_classes

FIRST_CHECKSUMMED_FORMAT = 3
FIRST_STRICT_FORMAT = 4
BUILT_IN_PACKAGES = ("authorlab", "dgea", "recsys", "stylometry", "topicmodels")

type State = dict[str, Any]
type StateMigration = Callable[[State, State], None]

RECORD_MIGRATIONS: dict[str, tuple[str, Callable[[State], None]]] = {}
STATE_MIGRATIONS: defaultdict[str, list[StateMigration]] = defaultdict(list)
PARAMETER_MIGRATIONS: defaultdict[str, list[Callable[[State], None]]] = defaultdict(list)


def rename_keys(values: State, /, **new_names: str) -> None:
    """Rename the keys of `values` in place, as in `rename_keys(values, old="new")`. An absent key is skipped."""
    moved = {new: values.pop(old) for old, new in new_names.items() if old in values}
    values.update(moved)


def register_record(
    class_name: str,
    record_id: str,
    *,
    renamed: Mapping[str, str] | None = None,
    absent: Mapping[str, Any] | None = None,
    removed: Collection[str] = (),
    transform: Callable[[State], None] | None = None,
) -> None:
    """Register how a dataclass of formats 1 to 3 becomes one of today's.

    Args:
        class_name: The class's name in those formats.
        record_id: Today's `@storable` id.
        renamed: Today's name of each renamed field.
        absent: The value, under today's name, of each field that an old record may lack.
        removed: The fields to discard.
        transform: Any further edit of the fields, which runs last.
    """
    RECORD_MIGRATIONS[class_name] = (record_id, _build_edit(renamed, absent, removed, transform))


def register_parameters(
    target: str,
    *,
    renamed: Mapping[str, str] | None = None,
    absent: Mapping[str, Any] | None = None,
    removed: Collection[str] = (),
) -> None:
    """Register how a saved config of a model, encoder, task or data set becomes today's.

    Args:
        target: The import path of today's class or function.
        renamed: Today's name of each renamed parameter.
        absent: For a parameter that an old config lacks, the value that keeps its predictions, if not the default.
        removed: The parameters to discard.
    """
    PARAMETER_MIGRATIONS[target].append(_build_edit(renamed, absent, removed))


def state_migration(target: str) -> Callable[[StateMigration], StateMigration]:
    """Register a function `(state, parameters)` that edits the fitted attributes of the class at path `target`."""

    def register(migration: StateMigration) -> StateMigration:
        STATE_MIGRATIONS[target].append(migration)
        return migration

    return register


def migrate_record(class_name: str, values: State) -> str:
    """Migrate the field `values` of an old record in place, and return the `@storable` id of today's class."""
    # In those formats a plug-in's class shadowed a built-in one of the same name, so its fields tell them apart.
    for record_id, record_class in get_record_classes().items():
        is_namesake = record_class.__name__ == class_name and not is_built_in(record_class)
        if is_namesake and (class_name not in RECORD_MIGRATIONS or values.keys() == _get_field_names(record_class)):
            return record_id
    if class_name not in RECORD_MIGRATIONS:
        return class_name
    record_id, edit = RECORD_MIGRATIONS[class_name]
    edit(values)
    return record_id


def migrate_state(component_class: type, state: State, parameters: State) -> None:
    """Migrate the fitted attributes `state` of an old model or encoder in place, base classes first."""
    for path in _get_base_paths(component_class):
        for migration in STATE_MIGRATIONS.get(path, ()):
            migration(state, parameters)


def migrate_parameters(target: str, parameters: State) -> None:
    """Migrate the saved `parameters` of the class or function at path `target` in place."""
    component = import_target(target)
    for path in _get_base_paths(component) if isinstance(component, type) else [target]:
        for edit in PARAMETER_MIGRATIONS.get(path, ()):
            edit(parameters)


def is_built_in(component_class: type) -> bool:
    """Return whether `component_class` ships with authorlab, and so has migrations."""
    return component_class.__module__.partition(".")[0] in BUILT_IN_PACKAGES


def _build_edit(
    renamed: Mapping[str, str] | None,
    absent: Mapping[str, Any] | None,
    removed: Collection[str],
    transform: Callable[[State], None] | None = None,
) -> Callable[[State], None]:
    """Return a function that removes, renames, adds and then transforms the keys of a dict, in place."""

    def edit(values: State) -> None:
        for name in removed:
            values.pop(name, None)
        rename_keys(values, **renamed or {})
        for name, value in (absent or {}).items():
            values.setdefault(name, value)
        if transform:
            transform(values)

    return edit


def _get_field_names(record_class: type) -> set[str]:
    return {field.name for field in fields(record_class)}


def _get_base_paths(component_class: type) -> list[str]:
    return [f"{base.__module__}.{base.__qualname__}" for base in reversed(component_class.__mro__)]
