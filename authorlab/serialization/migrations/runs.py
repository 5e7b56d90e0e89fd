"""Migration of the run directories that earlier releases wrote."""

from typing import Any

DESCRIPTIVE_PREFIXES = ("r_", "cosine_", "p_", "interval_coverage")
LOSS_WORDS = {"error", "rmse", "mae", "perplexity", "loss"}


def migrate_run(config: dict[str, Any], results: dict[str, Any], provenance: dict[str, Any]) -> None:
    """Bring the contents of a run's `config.yaml`, `results.json` and `provenance.json` up to date, in place."""
    _drop_migration_keys(config)
    if "version" not in provenance:  # before 0.3.0, neither the code version nor a metric's direction was recorded
        provenance["version"] = provenance["versions"].get("authorlab", "")
        names = {key.partition("/")[0] for key in results["metrics"]}
        config["task"]["metrics"] = {name: {"higher_is_better": _infer_direction(name)} for name in names}


def _drop_migration_keys(node: Any) -> None:
    """Delete the `migration` entries that the configs of 0.3.0 had, which are not parameters."""
    if isinstance(node, dict):
        node.pop("migration", None)
        for value in node.values():
            _drop_migration_keys(value)


def _infer_direction(metric_name: str) -> bool | None:
    if metric_name.startswith(DESCRIPTIVE_PREFIXES):
        return None
    return not LOSS_WORDS.intersection(metric_name.split("_"))
