"""`task=classification`: predict an author's label from their embedding."""

from dataclasses import dataclass
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.tasks.temporal.base import TemporalTask
from authorlab.utils.console import track_progress
from authorlab.utils.errors import UserError, require_finite
lazy from authorlab.numerics.svm import fit_tuned_svm

HEADLINE_PERCENTAGE = 50  # `micro_f1` is the score at the training percentage nearest to this


@dataclass
class Classification(TemporalTask):
    """Predict each author's most frequent held-out label from their vector, with a linear SVM.

    Attributes:
        shares: The percentages of the authors to train the SVM on.
        repeats: The number of random splits per percentage.
        costs: The SVM costs to choose from, by cross-validation on the training authors.
    """

    shares: Annotated[list[Annotated[int, Field(gt=0, lt=100)]], Field(min_length=1)]
    repeats: PositiveInt
    costs: Annotated[list[PositiveFloat], Field(min_length=1)]

    @override
    def check(self, fold: Fold) -> None:
        if self._get_author_labels(fold).nunique() < 2:
            raise UserError(
                "task=classification needs held-out authors with different labels; check dataset.columns.label"
            )

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        labels = self._get_author_labels(fold)
        rows = pipeline.authors.get_indexer(labels.index)
        return {
            method: self._classify(require_finite(vectors[rows]), labels)
            for method, vectors in pipeline.ask(AuthorVectors.author_vectors).items()
        }

    def _get_author_labels(self, fold: Fold) -> pd.Series:
        """Return each author's most frequent held-out label. A tie goes to the first in alphabetical order."""
        texts = self.splitter().select_held_out_links(fold.test)
        link_labels = texts.require("label", "task=classification").to_numpy()[texts.link_rows]
        links = pd.DataFrame({"author": texts.authors[texts.link_authors], "label": link_labels}).query("label != ''")
        counts = links.groupby(["author", "label"]).size().sort_values(ascending=False, kind="stable")
        return counts.reset_index().drop_duplicates("author").set_index("author")["label"].sort_index()

    def _classify(self, vectors: np.ndarray, labels: pd.Series) -> Evaluation:
        metrics = {}
        tables = []
        with track_progress("Classifying", len(self.shares) * self.repeats) as advance:
            for percentage in self.shares:
                name = f"micro_f1_at_{percentage}"
                for repeat in range(self.repeats):
                    table = self._classify_split(vectors, labels, percentage, repeat)
                    tables.append(table.assign(**{name: 100.0 * (table["predicted"] == table["label"])}))
                    advance(1)
                metrics[name] = float(np.mean([table[name].mean() for table in tables[-self.repeats :]]))
        headline = f"micro_f1_at_{min(self.shares, key=lambda percentage: abs(percentage - HEADLINE_PERCENTAGE))}"
        predictions = pd.concat(tables, ignore_index=True)
        return Evaluation(
            {"micro_f1": metrics[headline], **metrics}, predictions.assign(micro_f1=predictions[headline])
        )

    def _classify_split(self, vectors: np.ndarray, labels: pd.Series, percentage: int, repeat: int) -> pd.DataFrame:
        """Train on a random `percentage` of the authors, and return the predictions for the others."""
        classes, class_names = pd.factorize(labels, sort=True)
        order = np.random.default_rng([self.split_seed, percentage, repeat]).permutation(len(labels))
        train, test = np.split(order, [np.clip(round(len(order) * percentage / 100), 1, len(order) - 1)])
        predicted = fit_tuned_svm(vectors[train], classes[train], self.costs).predict(vectors[test])
        columns = {"id": labels.index[test], "label": class_names[classes[test]], "predicted": class_names[predicted]}
        return pd.DataFrame({**columns, "share": percentage, "split": repeat})
