"""Save a fitted pipeline and load it again. The files hold no pickle and no import path."""

from functools import cached_property
from pathlib import Path
from typing import Any, override

import numpy as np

from authorlab.core.encoder import Encoder
from authorlab.core.model import Model
from authorlab.core.pipeline import Pipeline
from authorlab.serialization.configs import restore_targets, strip_targets
from authorlab.serialization.migrations import migrate_record, migrate_state
from authorlab.serialization.migrations.registry import FIRST_STRICT_FORMAT, is_built_in
from authorlab.serialization.model_files import FORMAT_VERSION, read_arrays, read_verified_manifest, write_model_files
from authorlab.serialization.schema import check_state, describe_deviations, is_fitted_name
from authorlab.serialization.values import Serializer, UnsupportedTypeError
from authorlab.utils.errors import UserError

JOB_CONFIG_KEYS = ("dataset", "task", "seed", "trainer", "callbacks")


def extract_job_config(config: dict[str, Any]) -> dict[str, Any]:
    """Return the part of a job's `config` that is saved beside its pipeline, with absolute paths."""
    return _resolve_paths({key: config[key] for key in JOB_CONFIG_KEYS if key in config})


def find_config_paths(config: Any) -> list[Path]:
    """Return the files and directories that `config` names, at any depth."""
    if not isinstance(config, dict):
        return []
    paths = [Path(str(value)).expanduser() for key, value in config.items() if _is_path(key, value)]
    return paths + [path for value in config.values() for path in find_config_paths(value)]


def _is_path(key: str, value: Any) -> bool:
    return (key == "path" or key.endswith("_path")) and isinstance(value, str | int)


def _resolve_paths(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _resolve_paths(item, name) for name, item in value.items()}
    return str(Path(str(value)).expanduser().resolve()) if _is_path(key, value) else value


def save_pipeline(pipeline: Pipeline, directory: Path, job_config: dict[str, Any]) -> None:
    """Write a fitted `pipeline` into a new `directory`, with the `job_config` that says how its data was read."""
    serializer = PipelineSerializer()
    manifest = {"usage": strip_targets(job_config), **serializer.serialize(pipeline)}
    write_model_files(directory, manifest, serializer.arrays)


def load_pipeline(directory: Path) -> tuple[Pipeline, dict[str, Any]]:
    """Return the fitted pipeline that is saved in `directory`, and its job config without `_target_` keys."""
    manifest = read_verified_manifest(directory)
    serializer = PipelineSerializer(read_arrays(directory), manifest["format"])
    return serializer.deserialize(manifest), strip_targets(manifest["usage"])


class PipelineSerializer(Serializer):
    """A `Serializer` that also converts pipelines, and migrates those of an earlier `format_version`."""

    def __init__(self, arrays: dict[str, np.ndarray] | None = None, format_version: int = FORMAT_VERSION) -> None:
        super().__init__(arrays)
        self.needs_migration = format_version < FIRST_STRICT_FORMAT

    @override
    def serialize(self, value: Any) -> Any:
        if not isinstance(value, Pipeline):
            return super().serialize(value)
        unfitted_components = value.clone().components
        states = {}
        deviations = {}
        for group, component in value.components.items():
            states[group] = self._serialize_state(
                component, unfitted_components[group], value.private_state.get(group, {})
            )
            deviations[group] = describe_deviations(type(component), states[group])
        return {"pipeline": strip_targets(value.config), "learned": states, "deviations": deviations}

    def _serialize_state(
        self, component: Model | Encoder, unfitted: Model | Encoder, private_state: dict[str, Any]
    ) -> dict[str, Any]:
        """Return the tree of every attribute in which `component` differs from its `unfitted` clone."""
        public_state = {name: value for name, value in vars(component).items() if name[0] != "_" or name[-1] == "_"}
        trees = {}
        for name, value in (private_state | public_state).items():
            is_cache = isinstance(getattr(type(component), name, None), cached_property)
            is_encoder_link = name == "encoder" and isinstance(value, Encoder)
            is_unchanged = name in vars(unfitted) and _is_equivalent(value, vars(unfitted)[name])
            if is_cache or is_encoder_link or (is_unchanged and not is_fitted_name(name)):
                continue
            try:
                trees[name] = self.serialize(value)
            except UnsupportedTypeError as error:
                if is_fitted_name(name) or not name.startswith("_"):
                    raise UserError(
                        f"cannot save {type(component).__name__}.{name}: {error}; store arrays, modules or lists, "
                        "or start the name with an underscore if prediction does not need it"
                    ) from error
        return trees

    @override
    def deserialize(self, tree: Any) -> Any:
        if not (isinstance(tree, dict) and "pipeline" in tree):
            return super().deserialize(tree)
        pipeline = Pipeline(restore_targets(strip_targets(tree["pipeline"])))
        outer_module = self.owner_module
        for group, component in pipeline.components.items():
            component_class = type(component)
            self.owner_module = component_class.__module__
            state = self.deserialize_items(tree["learned"][group])
            if state and self.needs_migration:
                migrate_state(component_class, state, pipeline.config[group])
                if is_built_in(component_class):  # what a plug-in declared at the time was not recorded
                    check_state(component_class, state, {})
            elif not self.needs_migration:
                check_state(component_class, state, tree["deviations"][group])
            vars(component).update(state)
        pipeline.snapshot_private_state()
        self.owner_module = outer_module
        return pipeline

    @override
    def build_record(self, record_id: str, values: dict[str, Any]) -> Any:
        if self.needs_migration:
            record_id = migrate_record(record_id, values)
        return super().build_record(record_id, values)


def _is_equivalent(value: Any, initial_value: Any) -> bool:
    """Return whether two values serialize identically. Two of one unsupported type count as equivalent."""
    serializer = PipelineSerializer()
    initial_serializer = PipelineSerializer()
    try:
        if serializer.serialize(value) != initial_serializer.serialize(initial_value):
            return False
    except UnsupportedTypeError:
        return type(value) is type(initial_value) and not _is_serializable(initial_value)
    return all(
        np.array_equal(array, initial_serializer.arrays[key], equal_nan=True)
        for key, array in serializer.arrays.items()
    )


def _is_serializable(value: Any) -> bool:
    try:
        PipelineSerializer().serialize(value)
    except UnsupportedTypeError:
        return False
    return True
