"""Read finished run directories."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
lazy from matplotlib.figure import Figure

from authorlab.config.instantiation import METADATA_KEYS, instantiate
from authorlab.core.metric import Metric, find_metric, iter_method_metrics
from authorlab.core.outputs import MethodResults
from authorlab.core.persistence import find_config_paths
from authorlab.core.task import Task
from authorlab.runs.run_directory import RUN_FORMAT_VERSION
from authorlab.serialization.configs import restore_targets
from authorlab.serialization.migrations.runs import migrate_run
from authorlab.utils.errors import UserError, format_error
from authorlab.utils.files import read_json
lazy from authorlab.display.plotting import plot_lines

REPLICATE_KEYS = ("seed", "task.fold")  # runs that differ only in these are replicates
HARDWARE_KEYS = ("trainer.accelerator", "trainer.checkpoint_seconds", "trainer.log_every_n_steps")
MAX_CONVERGENCE_PLOTS = 3

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Run:
    """One finished job: its `directory`, and the contents of its `config`, `results` and `provenance` files."""

    directory: Path
    config: dict[str, Any]
    results: dict[str, Any]
    provenance: dict[str, Any]

    @classmethod
    def read(cls, directory: Path) -> Run:
        """Read the run in `directory`, which any release may have written."""
        try:
            config = yaml.safe_load((directory / "config.yaml").read_bytes())
            results = read_json(directory / "results.json")
            provenance = read_json(directory / "provenance.json")
        except (OSError, ValueError, yaml.YAMLError) as error:
            raise UserError(f"cannot read the run in {directory}: {format_error(error)}") from error
        if results["format"] > RUN_FORMAT_VERSION:
            raise UserError(f"the run in {directory} has format {results['format']}; upgrade authorlab to open it")
        migrate_run(config, results, provenance)
        return cls(directory, config, results, provenance)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per tested item, fold and method."""
        return self.read_table("predictions")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per fold, method and metric: `seed`, `split`, test/train `ratio`, `method`, `metric`, `value`."""
        rows = []
        for fold, split_checksum in zip(self.results["folds"], self.provenance["checksums"]["folds"]):
            ratio = fold["counts"]["test"] / fold["counts"]["train"]
            rows += [(self.config["seed"], split_checksum, ratio, *row) for row in iter_method_metrics(fold["metrics"])]
        return pd.DataFrame(rows, columns=["seed", "split", "ratio", "method", "metric", "value"])

    @cached_property
    def task(self) -> Task | None:
        """Its task, or None for a user's task whose config directory is not given."""
        try:
            return instantiate(restore_targets(self.config["task"], "task"), "task")
        except UserError:
            return None

    @property
    def sources(self) -> list[Path]:
        """The files and directories that it read."""
        return [*map(Path, self.provenance.get("inputs", [])), *find_config_paths(self.config)]

    @property
    def start_time(self) -> str:
        """When it started, in ISO 8601, or an empty string if that was not recorded."""
        return self.provenance.get("started", "")

    def read_table(self, name: str) -> pd.DataFrame:
        """Read `<name>.parquet`, or return an empty table if the run has none."""
        file = self.directory / f"{name}.parquet"
        return pd.read_parquet(file) if file.exists() else pd.DataFrame()

    def get_metric(self, name: str) -> Metric:
        """Return the metric `name` as this run's task declared it."""
        return find_metric(self.config["task"], name)

    def get_parameters(self, *groups: str) -> dict[str, str]:
        """Return the parameters of the config `groups` by dotted key, as overrides would set them."""
        parameters = _flatten_config({group: self.config.get(group) or {} for group in groups})
        return {key: value for key, value in parameters.items() if key not in REPLICATE_KEYS}

    @property
    def data_name(self) -> str:
        """The data set's option name, or for a user's file its name without the extension."""
        dataset = self.config["dataset"]
        return Path(str(dataset["path"])).stem if dataset["name"] == "table" else dataset["name"]

    def get_method_parameters(self) -> dict[str, str]:
        """Return the parameters of the model, of its encoder, and those of its training that can change a result."""
        training = self.get_parameters("trainer", "callbacks")
        training = {key: value for key, value in training.items() if key not in HARDWARE_KEYS and value != "None"}
        return self.get_parameters("model", "encoder") | training

    def iter_figures(self) -> Iterator[tuple[str, Figure]]:
        """Yield (name, figure) for the primary method's results, as the task draws them, and for the logged curves."""
        if self.task:
            yield from self.task.plot_results(pool_results("", [self]))
        if not (self.directory / "metrics.csv").exists():
            return
        points = pd.read_csv(self.directory / "metrics.csv").dropna().drop_duplicates(["name", "step"], keep="last")
        by_quantity = points.groupby(points["name"].str.replace(r".*/", "", regex=True))
        for quantity, rows in list(by_quantity)[:MAX_CONVERGENCE_PLOTS]:
            if rows["step"].nunique() > 1:
                curves = {name: curve.set_index("step")["value"].sort_index() for name, curve in rows.groupby("name")}
                yield f"convergence_{quantity}", plot_lines("Convergence", curves, "step", quantity)


def pool_results(label: str, runs: Sequence[Run], method: str = "") -> MethodResults:
    """Pool the tables of `runs` under `label`, for the scoring `method`, or by default for the primary one."""

    def read_table(name: str) -> pd.DataFrame:
        table = pd.concat([run.read_table(name) for run in runs], ignore_index=True)
        return table[table["method"] == (method or table["method"].iloc[0])] if len(table) else table

    return MethodResults(label, read_table)


def find_runs(directories: list[Path]) -> list[Run]:
    """Read the finished runs at any depth under `directories`, in natural order."""
    runs: dict[Path, Run] = {}
    for directory in directories:
        started = [file.parent for file in directory.rglob("provenance.json")]
        started = sorted((path for path in started if not path.name.startswith(".failed")), key=_to_natural_sort_key)
        finished = [path for path in started if (path / "results.json").exists()]
        if not finished:
            raise UserError(f"there is no finished run in {directory}")
        if len(finished) < len(started):
            logger.warning("Left out %d unfinished runs in %s.", len(started) - len(finished), directory)
        runs |= {path.resolve(): Run.read(path) for path in finished}
    return list(runs.values())


def _to_natural_sort_key(path: Path) -> str:
    return re.sub(r"(?<![.\d])\d+", lambda match: match[0].zfill(12), str(path))


def _flatten_config(config: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Return the parameters in `config` by dotted key. An option's `name` goes under its group's key."""
    flattened: dict[str, str] = {}
    for key, value in config.items():
        if key == "name" and not isinstance(value, dict):
            flattened[prefix.removesuffix(".")] = str(value)
        elif key in METADATA_KEYS:
            continue
        elif isinstance(value, dict):
            flattened |= _flatten_config(value, f"{prefix}{key}.")
        else:
            flattened[prefix + key] = str(value).replace(" ", "") if isinstance(value, list) else str(value)
    return flattened
