"""The error metrics that the rating and polarity tasks share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import override

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.core.corpus import Corpus
from authorlab.core.outputs import MethodResults
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.splits.given import get_user_indices, is_rated
from authorlab.tasks.base import CrossValidatedTask
from authorlab.tasks.prediction_columns import build_excerpt_columns
from authorlab.tasks.recommendation.history_bands import BAND_LABELS, assign_bands, plot_by_history
from authorlab.utils.errors import UserError, require_finite


@dataclass
class RatingErrorTask(CrossValidatedTask):
    """A task that hides the test rows' ratings, and scores their predictions by RMSE and MAE."""

    @abstractmethod
    def predict_ratings(self, pipeline: Pipeline, unrated: Corpus) -> dict[str, pd.DataFrame]:
        """Return each method's table for the rows `unrated`, with `predicted`, and optionally `low` and `high`."""

    @override
    def check(self, fold: Fold) -> None:
        require_varied_ratings(fold.train.rows["rating"].to_numpy()[is_rated(fold.train)])

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        test = fold.test
        columns = {"id": test.ids, "author": test.authors[get_user_indices(test)]}
        if "item" in test.rows:
            columns["item"] = test.rows["item"].array.remove_unused_categories()
        columns |= build_excerpt_columns(test)
        columns["rating"] = test.rows["rating"].to_numpy(float)
        truth = pd.DataFrame(columns | _count_user_history(fold))
        return {
            method: _score_ratings(truth.join(predictions.reset_index(drop=True)))
            for method, predictions in self.predict_ratings(pipeline, test.without_column("rating")).items()
        }

    @override
    def plot_comparison(self, results: list[MethodResults], metric: str) -> Iterator[tuple[str, Figure]]:
        return plot_by_history(results, metric)


def require_varied_ratings(ratings: np.ndarray) -> None:
    """Raise `UserError` if `ratings` is empty or constant, in which case the data is implicit feedback."""
    if not len(ratings):
        raise UserError("no training row has a rating; check dataset.columns.rating")
    if ratings.min() == ratings.max():
        raise UserError(
            f"every training rating is {ratings[0]:g}, so there is none to predict; "
            "for clicks or purchases use task=ranking with model=recommender, ease or popular"
        )


def _count_user_history(fold: Fold) -> dict[str, np.ndarray]:
    """Count the training ratings and the training texts of each test row's user."""
    train = fold.train
    train_users = get_user_indices(train)
    has_text = (train.rows["text"] != "").to_numpy() if "text" in train.rows else np.zeros(len(train), bool)
    # A user who is absent from training has index -1, which selects the extra, empty bin.
    test_users = train.authors.get_indexer(fold.test.authors)[get_user_indices(fold.test)]
    return {
        name: np.bincount(train_users[mask], minlength=len(train.authors) + 1)[test_users]
        for name, mask in {"user_ratings": is_rated(train), "user_texts": has_text}.items()
    }


def _score_ratings(predictions: pd.DataFrame) -> Evaluation:
    """Compute the RMSE, MAE and interval coverage of `predictions`, and the errors by history length."""
    errors = require_finite(predictions["predicted"].to_numpy(float)) - predictions["rating"]
    predictions = predictions.assign(squared_error=errors**2, mae=errors.abs())
    metrics = {"rmse": float(np.sqrt(predictions["squared_error"].mean())), "mae": float(predictions["mae"].mean())}
    if "low" in predictions:
        is_covered = predictions["rating"].between(predictions["low"], predictions["high"])
        predictions["interval_coverage"] = 100.0 * is_covered
        metrics["interval_coverage"] = float(predictions["interval_coverage"].mean())
    by_history = pd.concat([_score_by_band(predictions, column) for column in ("user_ratings", "user_texts")])
    return Evaluation(metrics, predictions, {"by_history": by_history})


def _score_by_band(predictions: pd.DataFrame, length_column: str) -> pd.DataFrame:
    """Return the row count, RMSE and MAE in each band of the history length in `length_column`."""
    bands = assign_bands(predictions[length_column])
    row_counts = np.bincount(bands, minlength=len(BAND_LABELS))
    squared_errors = np.bincount(bands, predictions["squared_error"], len(BAND_LABELS))
    absolute_errors = np.bincount(bands, predictions["mae"], len(BAND_LABELS))
    columns = {
        "by": length_column,
        "band": BAND_LABELS,
        "rows": row_counts,
        "rmse": np.sqrt(squared_errors / row_counts.clip(1)),
        "mae": absolute_errors / row_counts.clip(1),
    }
    return pd.DataFrame(columns)[row_counts > 0]
