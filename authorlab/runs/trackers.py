"""Experiment trackers, which record a job's config, curves, metrics and figures. The `logger` group selects one."""

import csv
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, override
from uuid import uuid4

lazy import pandas as pd
lazy import wandb
lazy import yaml
lazy from matplotlib.image import imread
lazy from tensorboardX import SummaryWriter

from authorlab.config.instantiation import import_target
from authorlab.utils.errors import UserError, format_error


@dataclass
class Tracker:
    """The base class of trackers. It records nothing."""

    job_type: str = field(init=False, default="fit")  # or the evaluated part: `test` or `validation`

    @property
    def experiment(self) -> Any:
        """The underlying W&B run or TensorBoard writer, if there is one."""
        return None

    def start(self, run_directory: Path, config: dict[str, Any], name: str, group: str | None) -> None:
        """Start tracking the job `name` of the sweep `group`, keeping any files in `run_directory`."""

    def log(self, values: Mapping[str, float], step: int) -> None:
        """Record one point of each curve in `values`. Every fit of a job counts `step` from zero."""

    def log_epoch(self, epoch: float) -> None:
        """Record the epoch of the next call of `log`."""

    def log_table(self, key: str, table: pd.DataFrame) -> None:
        """Record `table` under `key`, if the tracker supports tables."""

    def watch(self, network: Any, **options: Any) -> None:
        """Record the gradients of `network`, if the tracker supports that. `options` are those of `wandb.watch`."""

    def finish(self, metrics: Mapping[str, float] | None) -> None:
        """Record the final `metrics`, which are None if the job failed, and close the tracker."""


@dataclass
class CSVTracker(Tracker):
    """Writes `metrics.csv`. Reports plot convergence from that file, so the other trackers extend this one."""

    @override
    def start(self, run_directory: Path, config: dict[str, Any], name: str, group: str | None) -> None:
        self._run_directory = run_directory.resolve()
        self._file = (run_directory / "metrics.csv").open("a", newline="", encoding="utf-8", buffering=1)
        self._csv_writer = csv.writer(self._file)
        if not self._file.tell():
            self._csv_writer.writerow(["name", "step", "value"])

    @override
    def log(self, values: Mapping[str, float], step: int) -> None:
        self._csv_writer.writerows((name, step, value) for name, value in values.items())

    @override
    def finish(self, metrics: Mapping[str, float] | None) -> None:
        self._csv_writer.writerows((name, "", value) for name, value in (metrics or {}).items())
        self._file.close()


@dataclass
class FigureTracker(CSVTracker):
    """A tracker that also records a finished run's figures.

    Attributes:
        pictures: Whether to record them.
        painter: The import path of a function from a run directory to PNG files by name.
    """

    pictures: bool
    painter: str

    def _save_figures(self, metrics: Mapping[str, float] | None) -> dict[str, Path]:
        if not self.pictures or metrics is None:
            return {}
        return import_target(self.painter)(self._run_directory)


@dataclass
class TensorBoardTracker(FigureTracker):
    """Writes event files to `tensorboard/` in the run directory."""

    @property
    @override
    def experiment(self) -> Any:
        return self._writer

    @override
    def start(self, run_directory: Path, config: dict[str, Any], name: str, group: str | None) -> None:
        super().start(run_directory, config, name, group)
        self._writer = SummaryWriter(str(run_directory / "tensorboard"))
        self._writer.add_text("config", f"```\n{yaml.safe_dump(config, sort_keys=False)}```")

    @override
    def log(self, values: Mapping[str, float], step: int) -> None:
        super().log(values, step)
        for name, value in values.items():
            self._writer.add_scalar(name, value, step)

    @override
    def finish(self, metrics: Mapping[str, float] | None) -> None:
        super().finish(metrics)
        for name, value in (metrics or {}).items():
            self._writer.add_scalar(name, value, 0)
        for name, file in self._save_figures(metrics).items():
            self._writer.add_image(name, imread(file)[..., :3], dataformats="HWC")
        self._writer.close()


@dataclass
class WandBTracker(FigureTracker):
    """Logs each job as a Weights & Biases run, separate from any run that the caller has open.

    Attributes:
        mode: `offline` uploads nothing.
        project: The W&B project.
        entity: The W&B user or team.
        name: The run's name; by default the job's label.
        group: The run's group; by default the sweep directory's name.
        tags: The run's tags.
        predictions: Whether to log the predictions, which include excerpts of texts, as a table.
        artifact: Whether to log the saved model as an artifact.
    """

    mode: Literal["offline", "online"]
    project: str
    entity: str | None
    name: str | None
    group: str | None
    tags: list[str]
    predictions: bool = False
    artifact: bool = False

    @property
    @override
    def experiment(self) -> Any:
        return self._run

    @override
    def start(self, run_directory: Path, config: dict[str, Any], name: str, group: str | None) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # W&B sends error reports even when offline
        is_offline = self.mode == "offline"
        agent_run_id = os.environ.get("WANDB_RUN_ID") if "WANDB_SWEEP_ID" in os.environ else None
        try:
            self._run = wandb.init(
                mode=self.mode,
                project=self.project,
                entity=self.entity,
                dir=run_directory.resolve(),
                name=self.name or name,
                group=self.group or group,
                tags=self.tags,
                job_type=self.job_type,
                config=config,
                # An offline run cannot resume: its steps would restart, and `wandb sync` would drop one history.
                id=agent_run_id or (uuid4().hex[:12] if is_offline else _get_persistent_run_id(run_directory)),
                resume=None if is_offline else "allow",
                reinit="create_new" if wandb.run else "default",  # only the default sets the run of `wandb.log`
                settings=wandb.Settings(silent=is_offline, console="off", x_disable_stats=is_offline),
            )
        except wandb.Error as error:
            raise UserError(
                f"W&B did not start ({format_error(error)[:150]}); try `wandb login`, or logger=csv"
            ) from error
        super().start(run_directory, config, name, group)
        self._defined_curves: set[str] = set()

    @override
    def log(self, values: Mapping[str, float], step: int) -> None:
        super().log(values, step)
        # W&B's built-in step must increase, but each fit counts from zero, so `step` is logged as a metric.
        for name in values.keys() - self._defined_curves:
            self._run.define_metric(name, step_metric="step")
            self._defined_curves.add(name)
        self._run.log({**values, "step": step})

    @override
    def log_epoch(self, epoch: float) -> None:
        self._run.log({"epoch": epoch}, commit=False)

    @override
    def log_table(self, key: str, table: pd.DataFrame) -> None:
        self._run.log({key: wandb.Table(dataframe=table.head(wandb.Table.MAX_ARTIFACT_ROWS))})

    @override
    def watch(self, network: Any, **options: Any) -> None:
        self._run.watch(network, **options)

    @override
    def finish(self, metrics: Mapping[str, float] | None) -> None:
        super().finish(metrics)
        for name, value in (metrics or {}).items():
            self._run.summary.update({name: value, f"{self.job_type}/{name}": value})
        if metrics and self.predictions:
            self.log_table("predictions", pd.read_parquet(self._run_directory / "predictions.parquet"))
        if metrics is not None and self.artifact:
            self._run.log_artifact(self._run_directory / "model", f"model-{self._run.id}", "model")
        if figure_files := self._save_figures(metrics):
            self._run.log({name: wandb.Image(str(file)) for name, file in figure_files.items()})
        self._run.finish(exit_code=int(metrics is None))


def _get_persistent_run_id(run_directory: Path) -> str:
    """Return the W&B run id that is stored in `run_directory`, creating it on the job's first attempt."""
    id_file = run_directory / "wandb" / "id"
    if not id_file.exists():
        id_file.parent.mkdir(exist_ok=True)
        id_file.write_text(uuid4().hex[:12])
    return id_file.read_text()
