"""`task=profiling`: predict an attribute of unseen authors."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import AuthorScores
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import MethodResults, Outputs, Prediction, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.metrics.classification import compute_macro_f1
from authorlab.splits.cross_validation import IGNORE_SPLIT_HINT
from authorlab.splits.trials import assign_claimed_authors
from authorlab.tasks.authorship.top_authors import predict_authors
from authorlab.tasks.base import CrossValidatedTask
from authorlab.tasks.profiling.profiles import (
    assign_bands,
    build_profile_corpus,
    drop_shared_texts,
    find_natural_breaks,
    get_modal_values,
    join_texts_by_author,
    read_author_values,
)
from authorlab.tasks.ranking import compute_true_ranks
from authorlab.utils.errors import UserError, require_finite
lazy from authorlab.display.plotting import plot_heat_map

logger = logging.getLogger(__name__)


@dataclass
class Profiling(CrossValidatedTask):
    """Classify authors by all their texts, with any attributor.

    The model gets one row per author, whose class stands in for the author. Every fold, including those of the model's
    own calibration, is therefore author-disjoint.

    Attributes:
        target: An attribute of the authors, or a column of the data.
        bins: For a numeric target, the lower limit of every band but the first.
        max_numeric_classes: Without `bins`, the number of distinct numbers beyond which they are cut into bands.
        band_count: The number of those bands.
    """

    target: str | None
    bins: Annotated[list[float], Field(min_length=1)] | None
    max_numeric_classes: PositiveInt
    band_count: Annotated[int, Field(ge=2)]

    @override
    def training_rows(self, data: Corpus) -> Corpus:
        key = ("profiles", self.target, str(self.bins), self.max_numeric_classes, self.band_count, len(data))
        if key not in data.source.cache:  # a job splits its data twice
            data.source.cache[key] = self._build_profiles(data)
        return data.source.cache[key]

    @override
    def split(self, data: Corpus) -> Iterator[Fold]:
        if "split" in data.rows:
            splits = pd.Series(data.rows["split"].to_numpy()[data.link_rows]).groupby(data.link_authors).nunique()
            if splits.max() > 1:
                author = data.authors[splits.idxmax()]
                raise UserError(f"{author!r} is in two splits, which would leak the target; {IGNORE_SPLIT_HINT}")
        return super().split(self.training_rows(data))

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        true_classes = pd.Series(fold.test.authors[fold.test.first_authors])
        majority_class = fold.train.authors[np.bincount(fold.train.link_authors).argmax()]
        truth = fold.test.written_by(pipeline.authors)
        is_known = np.diff(truth.indptr) > 0
        evaluations = {}
        for method, scores in pipeline.ask(AuthorScores.author_scores, fold.test.anonymous()).items():
            predicted = pd.Series(pipeline.authors[require_finite(scores).argmax(axis=1)])
            is_correct = pd.Series(False, predicted.index)
            if is_known.any():
                is_correct[is_known] = compute_true_ranks(scores[is_known], truth[is_known])[0] == 1
            table = pd.DataFrame({"id": fold.test.ids, "value": true_classes, "predicted": predicted})
            table["accuracy"] = 100.0 * is_correct
            metrics = {
                "accuracy": table["accuracy"].mean(),
                "macro_f1": compute_macro_f1(true_classes, predicted, is_correct),
                "majority_accuracy": 100 * (true_classes == majority_class).mean(),
            }
            evaluations[method] = Evaluation(metrics, table)
        return evaluations

    def predict_profiles(self, pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
        """Return the `options.top` values of the target for each author of `data`, or each text without an author."""
        table = predict_authors(pipeline, build_profile_corpus(join_texts_by_author(data)), options)
        column = "value" if self.target in table.columns.drop("author") else self.target
        return table.rename(columns={"author": column})

    @override
    def get_outputs(self) -> Outputs:
        prediction = Prediction(self.predict_profiles, AuthorScores, ("text",), is_row_independent=False)
        return Outputs(predictions={"profiles": prediction})

    @override
    def get_default_prediction(self, input_columns: Collection[str]) -> str:
        return "profiles"

    @override
    def plot_results(self, results: MethodResults) -> Iterator[tuple[str, Figure]]:
        if len(table := results.read_table("predictions")):
            fractions = pd.crosstab(table["value"].rename(self.target), table["predicted"], normalize="index")
            yield "confusions", plot_heat_map("Confusion matrix", fractions)

    def _build_profiles(self, data: Corpus) -> Corpus:
        values = read_author_values(data, self.target)
        table = join_texts_by_author(drop_shared_texts(data))
        table = table[table["id"].isin(values.index)].reset_index(drop=True)
        if dropped_count := len(data.authors) - len(table):
            logger.info(
                "Authors left out for lacking a text of their own or a %s: %s.", self.target, f"{dropped_count:,}"
            )
        classes = pd.Index(self._assign_classes(values[table["id"]]))
        if classes.nunique() < 2:
            raise UserError(
                f"task.target={self.target} needs two values among the authors, and has {classes.nunique()}"
            )
        if "split" in data.rows:
            table["split"] = table["id"].map(get_modal_values(data, "split"))
        profiles = assign_claimed_authors(build_profile_corpus(table), np.arange(len(table)), classes)
        names = profiles.authors.sort_values()
        return replace(profiles, authors=names, authorship=profiles.written_by(names))

    def _assign_classes(self, values: pd.Series) -> np.ndarray:
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
        is_numeric = np.isfinite(numbers)
        if self.bins:
            if not is_numeric.all():
                raise UserError(
                    f"task.bins needs numbers, and {self.target} has the value {values[~is_numeric].iloc[0]!r}"
                )
            return assign_bands(numbers, sorted(set(self.bins)))
        if is_numeric.all() and len(set(numbers)) > max(self.max_numeric_classes, self.band_count):
            limits = find_natural_breaks(numbers, self.band_count)
            logger.info(
                "Cutting %s into bands, as task.bins=[%s] would.",
                self.target,
                ",".join(f"{limit:g}" for limit in limits),
            )
            return assign_bands(numbers, limits)
        return values.to_numpy(str)
