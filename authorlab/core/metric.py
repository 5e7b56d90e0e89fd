"""The declaration of a metric: its direction, its unit and optionally its function."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd

from authorlab.config.instantiation import call_with_config, import_target
from authorlab.utils.errors import UserError


@dataclass(frozen=True)
class Metric:
    """An entry of a task's `metrics`.

    Attributes:
        name: The metric's name. One with `*`, such as `micro_f1_at_*`, stands for a family.
        higher_is_better: Its direction, or None for a descriptive statistic that ranks nothing.
        unit: Its unit, such as `%`.
        function: Maps one method's predictions on one fold to a number, or to one number per row, which are averaged.
            Without it, the task computes the value.
    """

    name: str
    higher_is_better: bool | None
    unit: str = ""
    function: Callable[[pd.DataFrame], Any] | None = None

    def loss(self, value: float) -> float:
        """Return `value`, negated if higher is better."""
        return -value if self.higher_is_better else value


def load_metrics(task_config: Mapping[str, Any]) -> list[Metric]:
    """Validate the metrics that `task_config` declares, and import their functions."""
    metrics = []
    for name, entry in (task_config.get("metrics") or {}).items():
        if not isinstance(entry, dict) or entry.keys() - {"higher_is_better", "unit", "_target_"} or "/" in name:
            raise UserError(f"task.metrics.{name} takes higher_is_better, unit and _target_, and a name without /")
        function = import_target(entry["_target_"]) if "_target_" in entry else None
        metrics.append(call_with_config(Metric, {**entry, "name": name, "function": function}, f"task.metrics.{name}"))
    return metrics


def find_metric(task_config: Mapping[str, Any], key: str) -> Metric:
    """Return the metric of a result's `key`, `name` or `name/method`, without its function.

    A metric that `task_config` does not declare has no direction.
    """
    name = key.partition("/")[0]
    entries = task_config.get("metrics") or {}
    matches = [entry for pattern, entry in entries.items() if fnmatchcase(name, pattern)]
    entry = entries.get(name) or (matches[0] if matches else {})
    return Metric(name, entry.get("higher_is_better"), entry.get("unit", ""))


def iter_method_metrics(values: Mapping[str, float]) -> Iterator[tuple[str, str, float]]:
    """Yield (method, metric, value) for the keys of `values`, skipping `metric` where `metric/method` repeats it."""
    for key, value in values.items():
        metric, _, method = key.partition("/")
        if method or not any(other.startswith(f"{metric}/") for other in values):
            yield method, metric, value


def format_metric(value: float) -> str:
    """Format `value` with four decimals if it is a fraction or an error, and with two if it is a percentage."""
    return f"{value:.4f}" if 0 < abs(value) < 3 else f"{value:.2f}"
