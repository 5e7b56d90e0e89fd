"""`task=rating`: rating prediction."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import override

import pandas as pd

from authorlab.core.capabilities import Ratings
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Splitter
from authorlab.tasks.recommendation.holdout import HoldoutTask
from authorlab.tasks.recommendation.rating_errors import RatingErrorTask


@dataclass
class Rating(HoldoutTask, RatingErrorTask):
    """Predict how a user will rate an item, without the text of their review."""

    @override
    def splitter(self) -> Splitter:
        return self.build_holdout_splitter(implicit=False)

    @override
    def predict_ratings(self, pipeline: Pipeline, unrated: Corpus) -> dict[str, pd.DataFrame]:
        return pipeline.ask_encoded(Ratings.ratings, unrated.without_column("text"))

    @override
    def get_default_prediction(self, input_columns: Collection[str]) -> str:
        return "ratings" if "item" in input_columns else "items"
