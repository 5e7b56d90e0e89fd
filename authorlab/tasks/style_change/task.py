"""`task=style_change`: find the paragraph boundaries at which the author changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import override

import numpy as np
import pandas as pd

from authorlab.analysis.paragraphs import read_change_labels, split_documents
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.metrics.classification import compute_macro_f1
from authorlab.tasks.base import CrossValidatedTask
from authorlab.tasks.style_change.predict import predict_style_changes
from authorlab.utils.errors import UserError


@dataclass
class StyleChangeTask(CrossValidatedTask):
    """Predict each boundary of the held-out documents. The metrics pool the labelled boundaries of a fold.

    Data without a `style_changes` column is not split, and has no metric but the number of changes.
    """

    @override
    def split(self, data: Corpus) -> Iterator[Fold]:
        has_boundaries = np.array([len(paragraphs) > 1 for paragraphs in split_documents(data)])
        if not has_boundaries.any():
            raise UserError("no text has two paragraphs; end each paragraph with a line break")
        if "changes" in data.rows:
            yield from super().split(data.take(has_boundaries))
        else:
            yield Fold(data, data)

    @override
    def estimate_fold_count(self, data: Corpus) -> int:
        return super().estimate_fold_count(data) if "changes" in data.rows else 1

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        table = predict_style_changes(pipeline, fold.test.without_column("changes"), PredictOptions())
        table = table.rename(columns={"id": "document"})
        table.insert(0, "id", table["document"].astype(str) + "#" + table["boundary"].astype(str))
        metrics = {"changes_per_document": table["change"].sum() / len(fold.test)}
        documents = split_documents(fold.test)
        label_arrays = [
            np.full(len(paragraphs[1:]), np.nan) if labels is None else labels
            for paragraphs, labels in zip(documents, read_change_labels(fold.test, documents))
        ]
        true_changes = pd.Series(np.concatenate(label_arrays), dtype=float).dropna().astype(bool)
        if len(true_changes):
            table = table.loc[true_changes.index].assign(true_change=true_changes)
            is_correct = table["change"] == true_changes
            table["accuracy"] = 100.0 * is_correct
            macro_f1 = compute_macro_f1(true_changes.astype(str), table["change"].astype(str), is_correct)
            metrics = {"macro_f1": macro_f1, "accuracy": table["accuracy"].mean(), **metrics}
        return {"": Evaluation(metrics, table)}
