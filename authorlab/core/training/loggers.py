"""The Lightning logger that forwards `self.log` to the job's tracker."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, override

import pandas as pd
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only

from authorlab.core.training.config import TrainingConfig
from authorlab.utils.errors import DivergedError


class TrackerLogger(Logger):
    """Forwards metrics to the tracker of `config`.

    Spawned processes have no tracker, so rank zero appends to `buffer_file`, and `flush_buffer` forwards that later.
    """

    def __init__(self, config: TrainingConfig, buffer_file: Path | None) -> None:
        super().__init__()
        self.config = config
        self.buffer_file = buffer_file

    @property
    @override
    def name(self) -> str:
        return ""

    @property
    @override
    def version(self) -> str:
        return ""

    @property
    def experiment(self) -> Any:
        """The W&B run or TensorBoard writer, as in Lightning's own loggers."""
        return self.config.tracker.experiment if self.config.tracker else None

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Do nothing, since the tracker already has the job's config."""

    @rank_zero_only
    @override
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if self.buffer_file:
            with self.buffer_file.open("a") as stream:
                print(json.dumps([metrics, step]), file=stream)
        else:
            self._forward(metrics, step)

    def log_table(self, key: str, columns: Any = None, data: Any = None, dataframe: Any = None) -> None:
        """Log a table from `columns` and `data`, or from `dataframe`, as Lightning's `WandbLogger` does."""
        if self.config.tracker:
            table = pd.DataFrame(data, columns=columns) if dataframe is None else dataframe
            self.config.tracker.log_table(self.config.name + key, table)

    def watch(self, model: Any, **options: Any) -> None:
        """Log the gradients of `model`, as Lightning's `WandbLogger` does."""
        if self.config.tracker:
            self.config.tracker.watch(model, **options)

    def flush_buffer(self) -> None:
        """Forward the metrics that spawned processes logged."""
        if self.buffer_file and self.buffer_file.exists():
            for line in self.buffer_file.read_text().splitlines():
                self._forward(*json.loads(line))

    def _forward(self, metrics: Mapping[str, float], step: int | None) -> None:
        """Send `metrics` to the job's tracker, or raise `DivergedError` if a loss is not finite."""
        if not all(math.isfinite(metrics.get(name, 0)) for name in ("train_loss", "val_loss")):
            raise DivergedError("training diverged; lower model.learning_rate")
        if values := {name: value for name, value in metrics.items() if name != "epoch"}:
            if self.config.tracker and "epoch" in metrics:
                self.config.tracker.log_epoch(metrics["epoch"])
            self.config.log(values, step or 0)
