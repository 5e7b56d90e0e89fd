"""A task with its own metric, prediction and figure: attribution that abstains when it is unsure."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import override

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from authorlab.core.capabilities import AuthorProbabilities
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import MethodResults, Outputs, Prediction, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.tasks.base import CrossValidatedTask

ABSTAIN = "(abstain)"


@dataclass
class SelectiveAttribution(CrossValidatedTask):
    """Name the most probable author only if their probability reaches `threshold`."""

    threshold: float

    def decide(self, pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
        """Return each text's most probable `author`, its `confidence`, and the `decision`."""
        probabilities = pipeline.call(AuthorProbabilities.author_probabilities, data.anonymous())
        authors = pipeline.authors[probabilities.argmax(axis=1)]
        confidence = probabilities.max(axis=1)
        decisions = np.where(confidence >= self.threshold, authors, ABSTAIN)
        return pd.DataFrame({"id": data.ids, "author": authors, "confidence": confidence, "decision": decisions})

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        table = self.decide(pipeline, fold.test, PredictOptions())
        truth = fold.test.written_by(pipeline.authors)
        table["accuracy"] = 100.0 * truth[np.arange(len(table)), pipeline.authors.get_indexer(table["author"])]
        table["coverage"] = 100.0 * (table["decision"] != ABSTAIN)
        evaluation = Evaluation.of_items(table, "accuracy", "coverage")
        accepted = table.loc[table["coverage"] > 0, "accuracy"]
        selective_accuracy = accepted.mean() if len(accepted) else 100.0
        return {"": replace(evaluation, metrics={"selective_accuracy": selective_accuracy, **evaluation.metrics})}

    @override
    def get_outputs(self) -> Outputs:
        return Outputs(predictions={"decisions": Prediction(self.decide, AuthorProbabilities, columns=("text",))})

    @override
    def get_default_prediction(self, input_columns: Collection[str]) -> str:
        return "decisions"

    @override
    def plot_results(self, results: MethodResults) -> Iterator[tuple[str, Figure]]:
        table = results.read_table("predictions")
        if len(table):  # `fit` evaluates nothing
            errors = 100 - table.sort_values("confidence", ascending=False)["accuracy"]
            figure = Figure()
            figure.suptitle("Risk against coverage")
            axes = figure.add_subplot(xlabel="coverage, in %", ylabel="error rate among accepted texts, in %")
            axes.plot(100 * np.arange(1, len(table) + 1) / len(table), errors.expanding().mean())
            yield "risk_coverage", figure
