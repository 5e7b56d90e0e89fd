"""The base class of every task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt
lazy from matplotlib.figure import Figure

from authorlab.core.corpus import Corpus
from authorlab.core.metric import Metric
from authorlab.core.outputs import MethodResults, Outputs, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold, Splitter
lazy from authorlab.display.elements import Table


@dataclass(frozen=True)
class Evaluation:
    """The results of one scoring method on one fold.

    Attributes:
        metrics: The value of each metric.
        predictions: One row per tested item, identified by the column `id`. A column named after a metric holds
            per-item values whose mean is the metric; reports run paired tests on those columns.
        tables: Further results, each saved as `<name>.parquet`.
    """

    metrics: dict[str, float]
    predictions: pd.DataFrame
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def of_items(cls, predictions: pd.DataFrame, *metrics: str) -> Evaluation:
        """Build an evaluation in which each of `metrics` is the mean of its column of `predictions`."""
        return cls({name: float(predictions[name].mean()) for name in metrics}, predictions)

    def measured(self, metrics: list[Metric]) -> Evaluation:
        """Return this evaluation with the values of those `metrics` that have a function."""
        values = dict(self.metrics)
        predictions = self.predictions
        for metric in metrics:
            if metric.function:
                value = np.asarray(metric.function(predictions), float)
                values[metric.name] = float(value.mean())
                if value.shape == (len(predictions),):
                    predictions = predictions.assign(**{metric.name: value})
        return Evaluation(values, predictions, self.tables)


@dataclass
class Task(ABC):
    """A data split, an evaluation of each fold's pipeline, and the outputs that go with them.

    A subclass is a dataclass. Its YAML file gives its parameters, the capabilities that it `needs`, and its `metrics`.

    Attributes:
        part: `test`, or `validation` to evaluate on a split of each fold's training part.
        split_seed: The seed of the split, which is independent of the model's.
    """

    swept_metrics: ClassVar[tuple[str, ...]] = ()  # plotted against a swept parameter, besides the primary one

    part: Literal["test", "validation"]
    split_seed: NonNegativeInt

    @abstractmethod
    def splitter(self) -> Splitter:
        """Return the splitter, which models also use for validation splits of their training data."""

    @abstractmethod
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        """Evaluate `pipeline`, fitted to `fold.train`, on `fold.test`, by method as `Pipeline.ask` names them."""

    def check(self, fold: Fold) -> None:  # noqa: B027
        """Raise `UserError` if `fold` cannot serve the task. It runs before any encoding or fitting."""

    def training_rows(self, data: Corpus) -> Corpus:
        """Return the rows of `data` that `fit` learns from."""
        return data

    def split(self, data: Corpus) -> Iterator[Fold]:
        """Yield the checked folds of `data`, for the test or validation `part`."""
        splitter = self.splitter()
        folds = splitter.folds(data) if self.part == "test" else splitter.validation_folds(data)
        for fold in folds:
            self.check(fold)
            yield fold

    @property
    def selected_fold(self) -> int | None:
        """The index of the only fold to run, or None to run all."""
        return None

    def estimate_fold_count(self, data: Corpus) -> int:
        """Return the expected number of folds of `data`, for the progress bar, without splitting it."""
        return 1

    def get_outputs(self) -> Outputs:
        """Return the predictions, exports and figures that a model fitted for this task adds to the built-in ones."""
        return Outputs()

    def get_default_prediction(self, input_columns: Collection[str]) -> str | None:
        """Return what `predict` computes for an input with `input_columns`, or None for the first that applies."""
        return None

    def complete_options(self, options: PredictOptions) -> PredictOptions:
        """Return the `options` of `predict` with the defaults that this task's parameters imply."""
        return options

    def plot_results(self, results: MethodResults) -> Iterator[tuple[str, Figure]]:
        """Yield (name, figure) for the `results` of one evaluation."""
        yield from ()

    def tabulate_results(self, results: MethodResults) -> Iterator[Table]:
        """Yield tables that break down the `results` of a report's best row."""
        yield from ()

    def plot_comparison(self, results: list[MethodResults], metric: str) -> Iterator[tuple[str, Figure]]:
        """Yield (name, figure) to compare the `results` of a report's rows on its first `metric`."""
        yield from ()
