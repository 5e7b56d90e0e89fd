"""`task=matching`: rank submissions by each reviewer's expertise."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import override

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold, Splitter
from authorlab.core.task import Evaluation, Task
from authorlab.numerics.rows import iter_row_blocks
from authorlab.splits.cross_validation import get_split_labels
from authorlab.splits.inner import DEFAULT_INNER_SPLITTER
from authorlab.tasks.matching.predict import compute_affinities
from authorlab.tasks.prediction_columns import build_excerpt_columns
from authorlab.utils.errors import UserError


@dataclass(frozen=True)
class ExpertiseSplitter(Splitter):
    """Trains on the papers that reviewers wrote, and tests on the rated papers of the split `part`."""

    part: str = "test"

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        is_tested = data.require("rating", "task=matching, to be scored,").notna().to_numpy()
        if "split" in data.rows:
            is_tested = is_tested & (get_split_labels(data) == self.part)
        train = select_authored_papers(data)
        rated = data.take(is_tested)
        test = rated.by(train.authors)
        yield Fold(train, test, dropped={"rows by reviewers with no paper": len(rated) - len(test)})

    @override
    def hold_out(self, train: Corpus) -> Fold:
        return DEFAULT_INNER_SPLITTER.hold_out(train)

    @override
    def validation_folds(self, data: Corpus) -> Iterator[Fold]:
        if "split" not in data.rows or "validation" not in get_split_labels(data):
            raise UserError("task.part=validation needs rated rows whose split is validation; mark some")
        return ExpertiseSplitter("validation").folds(data)


@dataclass
class Matching(Task):
    """Order each reviewer's rated papers, against the `rating` that they gave their own expertise in each."""

    @override
    def splitter(self) -> Splitter:
        return ExpertiseSplitter()

    @override
    def training_rows(self, data: Corpus) -> Corpus:
        return select_authored_papers(data)

    @override
    def check(self, fold: Fold) -> None:
        ratings = pd.Series(fold.test.rows["rating"].to_numpy()[fold.test.link_rows])
        if not (ratings.groupby(fold.test.link_authors).nunique() > 1).any():
            raise UserError(
                "no reviewer has both papers of their own and two different ratings, so there is no order to test"
            )

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        texts = pipeline.encode(fold.test.anonymous())
        is_rated = fold.test.written_by(pipeline.authors)
        rows, reviewers = is_rated.nonzero()
        scores = [
            compute_affinities(pipeline, texts.take(block))[is_rated[block].nonzero()]
            for block in iter_row_blocks(*is_rated.shape)
        ]
        predictions = pd.DataFrame(
            {
                "id": fold.test.ids[rows],
                "author": pipeline.authors[reviewers],
                **{name: column.to_numpy()[rows] for name, column in build_excerpt_columns(texts).items()},
                "rating": fold.test.rows["rating"].to_numpy()[rows],
                "score": np.concatenate(scores),
            }
        )
        predictions["pair_loss"] = compute_pair_losses(predictions)
        return {"": Evaluation.of_items(predictions, "pair_loss")}

    @override
    def get_default_prediction(self, input_columns: Collection[str]) -> str:
        return "matches"


def select_authored_papers(data: Corpus) -> Corpus:
    """Return the unrated training rows of `data`. A rated row is a paper that its reviewer read but did not write."""
    is_authored = data.rows["rating"].isna().to_numpy() if "rating" in data.rows else np.ones(len(data), bool)
    if "split" in data.rows:
        is_authored = is_authored & (get_split_labels(data) == "train")
    if not is_authored.any():
        raise UserError(
            "task=matching needs the reviewers' own papers: rows with no rating, in the train split if there is one"
        )
    return data.take(is_authored)


def compute_pair_losses(predictions: pd.DataFrame) -> np.ndarray:
    """Return per-row values whose mean is the weighted pairwise loss of Stelmakh et al. (2023).

    Args:
        predictions: The columns `author`, `rating` and `score`.

    Returns:
        Each row's part of the rating gaps of misordered pairs, over the sum of all gaps. A tie counts half.
    """
    ratings = predictions["rating"].to_numpy(float)
    scores = predictions["score"].to_numpy(float)
    losses = np.zeros(len(predictions))
    total_gap = 0.0
    for rows in predictions.groupby("author").indices.values():
        rating_gaps = np.subtract.outer(ratings[rows], ratings[rows])
        score_gaps = np.subtract.outer(scores[rows], scores[rows])
        losses[rows] = np.sum(abs(rating_gaps) * (1 - np.sign(rating_gaps * score_gaps)) / 2, axis=1)
        total_gap += abs(rating_gaps).sum()
    return losses * len(predictions) / total_gap
